"""Decides where canonicalizes go, and removes those that change nothing."""
