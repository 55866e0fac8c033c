"""Options that several stages share."""
