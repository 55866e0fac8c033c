"""Conditions in which speech is heard, and copies of speech in them."""
