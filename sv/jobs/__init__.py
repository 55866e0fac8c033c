"""Running jobs here or on Slurm, and running only the steps of a recipe that are out of date."""
