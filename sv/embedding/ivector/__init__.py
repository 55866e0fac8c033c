"""I-vectors, in Kaldi's form of the model and in its files."""
