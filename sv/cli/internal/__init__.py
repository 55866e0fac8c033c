"""The stages that only the recipes call."""
