"""The blind system: multi-condition GMM supervectors from several spectral streams. docs/robust.md explains it."""
