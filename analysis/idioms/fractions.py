"""Takes `x - floor(x)` as a whole. Seen as any two numbers, its operands say nothing of it."""

from __future__ import annotations

from analysis.rulebook.registry import recognizer
from analysis.rulebook.rule import Equivalent
from mir import Function, Instruction


@recognizer("G_FSUB")
def fraction(function: Function, difference: Instruction) -> Equivalent | None:
    """Gives the rule a third operand: the number whose floor the second one is."""
    if not difference.form.is_whole or len(difference.uses) != 2:
        return None
    x, whole = difference.uses
    floor = function.definition(whole)
    if floor and floor.opcode == "G_FFLOOR" and floor.form.is_whole and floor.uses == (x,):
        is_one_type = len({function.types.get(name) for name in difference.virtuals}) == 1
        if is_one_type and "nsz" not in floor.flags:
            return Equivalent("G_FSUB", (x, whole, x), difference.flags)
    return None
