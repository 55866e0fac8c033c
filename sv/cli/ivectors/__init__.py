"""Stages for full covariances and i-vectors."""
