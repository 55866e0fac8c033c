"""Error rates, costs, intervals, and the normalisation and calibration of scores."""
