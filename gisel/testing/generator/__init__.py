"""Random well-formed functions, drawn from the rule table."""

from gisel.testing.generator.recipes import drawable_operations
from gisel.testing.generator.regions import random_function

__all__ = ["drawable_operations", "random_function"]
