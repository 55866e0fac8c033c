"""The stages that make, check, copy and show data."""
