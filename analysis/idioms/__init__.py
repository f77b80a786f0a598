"""Runs of instructions that are taken as a whole. Importing a module registers its recognizers."""

from analysis.idioms import calls, unpacking

__all__ = ["calls", "unpacking"]
