"""Takes `x - floor(x)` and its kin as a whole. As any two numbers, their operands say nothing."""

from __future__ import annotations

from analysis.rulebook.registry import recognizer
from analysis.rulebook.rule import Equivalent
from analysis.rules.fp_convert import TO_WHOLE_NUMBER
from mir import Function, Instruction, Opaque

_SEEN_THROUGH = frozenset({"COPY", "G_FNEG", *TO_WHOLE_NUMBER})


@recognizer("G_FSUB", "G_FADD")
def fraction(function: Function, total: Instruction) -> Equivalent | None:
    """Gives G_FSUB's rule one operand again, with the opcode that rounds it to the other."""
    for source in map(function.definitions.get, total.uses):
        if source and source.form.opcode in _SEEN_THROUGH:
            return _fraction(function, total) if _is_of_one_type(function, total, 2) else None
    return None


def _fraction(function: Function, total: Instruction) -> Equivalent | None:
    via: list[str] = []

    def behind(register: str, *opcodes: str) -> Instruction | None:
        via.append(register)
        source = function.definition(register)
        if source is None or source.opcode not in opcodes or "nsz" in source.flags:
            return None
        return source if _is_of_one_type(function, source, 1) else None

    def original(register: str) -> str:
        copy = behind(register, "COPY")
        return copy.uses[0] if copy else register

    differences = [total.uses]
    if total.opcode == "G_FADD":
        negations = ((x, behind(y, "G_FNEG")) for x, y in (total.uses, total.uses[::-1]))
        differences = [(x, negation.uses[0]) for x, negation in negations if negation]
    for operands in differences:
        for x, whole in (operands, operands[::-1]):
            rounding = behind(original(whole), *TO_WHOLE_NUMBER)
            if rounding and original(rounding.uses[0]) == original(x):
                how = (Opaque(rounding.opcode),)
                return Equivalent("G_FSUB", (*operands, x), total.flags, how, tuple(via))
    if set(via) <= set(total.uses):
        return None
    # It stays as it is, until an edit to one of the instructions on the way.
    return Equivalent(total.opcode, total.uses, total.flags, via=tuple(via))


def _is_of_one_type(function: Function, instruction: Instruction, operands: int) -> bool:
    types = set(map(function.types.get, instruction.virtuals))
    is_uniform = len(types) == 1 and None not in types
    return is_uniform and instruction.form.is_whole and len(instruction.uses) == operands
