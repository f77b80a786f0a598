"""Runs of instructions that are taken as a whole. Importing a module registers its recognizers."""

from analysis.idioms import calls, declared, fractions, unpacking

__all__ = ["calls", "declared", "fractions", "unpacking"]
