"""Running work: over a table's entries, as jobs here or on Slurm, and as the stale steps of a recipe."""
