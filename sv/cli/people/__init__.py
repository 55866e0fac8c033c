"""The stages that enrol, verify and identify people."""
