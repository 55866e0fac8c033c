"""The stages that extract features, and add or remove noise and reverberation."""
