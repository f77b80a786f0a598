"""Lowerings, one family of operations a module. The targets' tables choose among them."""
