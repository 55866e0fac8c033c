"""Speaker verification in noise and reverberation."""

__version__ = "0.1.0"
