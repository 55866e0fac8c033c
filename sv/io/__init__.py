"""Files: Kaldi's tables and models, audio, lists and data directories."""
