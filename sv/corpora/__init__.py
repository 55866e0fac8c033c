"""Corpora that need code of their own: TIMIT, and the synthetic voices."""
