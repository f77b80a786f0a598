"""The two ends of `gisel run`: reading its inputs, and showing what came out."""
