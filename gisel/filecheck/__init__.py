"""Fixtures: .mir files whose RUN lines say what to run, and whose CHECK lines what it prints."""
