"""The front door: the command line, fixtures, proofs and reports."""

__version__ = "0.1.0"

__all__ = ["__version__"]
