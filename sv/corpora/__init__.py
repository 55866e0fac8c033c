"""Corpora, and how an experiment divides them."""
