"""Measurements that the docs quote. None of them is a test."""
