"""Gaussian mixtures: the model, additive statistics, the update rules, and scoring."""
