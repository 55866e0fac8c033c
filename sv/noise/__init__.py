"""Making, adding, estimating and subtracting noise."""
