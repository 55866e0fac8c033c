"""A study's results as a table, figures and a page."""
