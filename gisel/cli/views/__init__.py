"""Ways to show facts: listings, explanations and pictures."""
