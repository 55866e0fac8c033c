"""Extractors, which turn a recording into frames or into one vector."""
