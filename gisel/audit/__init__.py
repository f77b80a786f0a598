"""Judges each canonicalize of lowered MIR, and each operand that may lack one."""
