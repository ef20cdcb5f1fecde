"""R's lm() for Python."""

__version__ = "0.1.0"
