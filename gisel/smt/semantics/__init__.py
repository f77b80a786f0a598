"""What each operation computes, written apart from both the interpreter and the transfer rules."""

import collections

from gisel.smt import hook, step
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

SEMANTICS = collections.ChainMap(hook.GIVEN, step.SEMANTICS)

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
