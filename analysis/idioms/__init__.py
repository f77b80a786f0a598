"""Runs of instructions that are taken as a whole. Importing a module registers its recognizers."""

from analysis.idioms import calls, fractions, unpacking

__all__ = ["calls", "fractions", "unpacking"]
