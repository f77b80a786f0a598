"""How a rule is registered, what it is told, and how it is applied to facts."""
