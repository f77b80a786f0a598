"""What each operation computes, written apart from both the interpreter and the transfer rules."""

from gisel.smt.semantics import (
    amdgpu,
    amdgpu_packed,
    arithmetic,
    integer,
    minmax,
    moves,
    reductions,
    targets,
)
from gisel.smt.step import SEMANTICS

__all__ = [
    "SEMANTICS",
    "amdgpu",
    "amdgpu_packed",
    "arithmetic",
    "integer",
    "minmax",
    "moves",
    "reductions",
    "targets",
]
