"""Experiments: how one divides a corpus, and its results as a table, figures and a page."""
