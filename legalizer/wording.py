"""A fact in a few words, for the report."""

from __future__ import annotations

from analysis import Fact
from mir import Function
from mir.internal import FLOAT_SLOTS, SIGNATURES, register_slots, spell_float


def described(function: Function, register: str, fact: Fact) -> str:
    """Nothing for a literal, or for a value of which nothing is known."""
    source = function.definition(register)
    if fact.is_bottom or (source and source.opcode in ("G_CONSTANT", "G_FCONSTANT")):
        return ""
    if fact.format and is_float(function, register):
        is_news = fact.with_taints(False, False) is not Fact.top(fact.width, fact.format)
        return f"{register} can only be {float_values(fact)}" if is_news else ""
    values = _integer_values(fact)
    return f"{register} is {values}" if values else ""


def float_values(fact: Fact) -> str:
    """Its classes, and its bounds if they say more."""
    classes, format = " ".join(fact.classes.names), fact.format
    if format is None or fact.fmin is None or fact.fmax is None:
        return classes
    whole = Fact.of_classes(format, fact.classes)
    if (fact.fmin, fact.fmax) == (whole.fmin, whole.fmax):
        return classes
    least, greatest = (spell_float(format.name, bits) for bits in (fact.fmin, fact.fmax))
    return f"{classes}, from {least} to {greatest}"


def _integer_values(fact: Fact) -> str:
    if fact.value is not None:
        return f"always {fact.smin if fact.width > 1 else fact.value}"
    is_signed = fact.smax - fact.smin < fact.umax - fact.umin
    least, greatest = (fact.smin, fact.smax) if is_signed else (fact.umin, fact.umax)
    parts = [f"from {least} to {greatest}"] if greatest - least < fact.bits.mask else []
    if fact.bits != Fact.between(fact.width, least, greatest).bits:
        parts.append(f"0b{str(fact.bits).lstrip('0')}")
    return " and ".join(parts)


def is_float(function: Function, register: str) -> bool:
    """Whether it is made or used as one."""
    source = function.definition(register)
    for instruction in (*([source] if source else []), *function.users(register)):
        if signature := SIGNATURES.get(instruction.operation):
            defs, uses = instruction.defs, instruction.uses
            results, operands = register_slots(signature, len(defs), len(uses))
            slots = zip(defs + uses, results + operands, strict=True)
            if any(each == register and slot in FLOAT_SLOTS for each, slot in slots):
                return True
    return False
