"""Shoebox rooms by the image method, and reverberation."""
