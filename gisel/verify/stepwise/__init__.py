"""Proves a refinement one value at a time, so that only what has changed reaches the solver."""
