"""Systems, which turn a recording into a decision."""
