"""Back ends, which turn two vectors into a score, and calibration, which turns a score into a decision."""
