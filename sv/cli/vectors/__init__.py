"""Stages for vectors from any extractor."""
