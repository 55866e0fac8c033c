"""The stages that train systems and run them on tables."""
