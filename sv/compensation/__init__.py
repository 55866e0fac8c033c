"""Methods that join the front end, noise, rooms and models."""
