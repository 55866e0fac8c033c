"""Rewrites that make an ONNX graph faster to run. They only propose: sv.embedding.rewrite.choice checks each result."""
