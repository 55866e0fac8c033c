"""The stages that measure and transform scores."""
