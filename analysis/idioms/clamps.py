"""Takes a minimum of a maximum as one clamp."""

from __future__ import annotations

from analysis.rulebook.registry import recognizer
from analysis.rulebook.rule import Equivalent
from mir import Function, Instruction

_OPPOSITES = {"G_UMIN": "G_UMAX", "G_UMAX": "G_UMIN", "G_SMIN": "G_SMAX", "G_SMAX": "G_SMIN"}


@recognizer(*_OPPOSITES)
def clamp(function: Function, outer: Instruction) -> Equivalent | None:
    """No fact says "at most 127", so max(min(x, 127), -128) has to be taken as a whole."""
    if not outer.form.is_whole or len(outer.uses) != 2:
        return None
    opposite = _OPPOSITES[outer.opcode]
    for name, other in (outer.uses, outer.uses[::-1]):
        inner = function.definition(name)
        if inner and inner.opcode == opposite and inner.form.is_whole:
            operands = (name, other, *inner.uses)
            if len({function.types.get(each) for each in operands + outer.defs}) == 1:
                return Equivalent(outer.opcode, operands, outer.flags)
    return None
