"""The stages that run recipes and jobs."""
