"""Sees through floats that were packed into integers and taken out again.

Bits cannot say "a number or a quiet NaN", so such a round trip would lose a float's classes.
"""

from __future__ import annotations

from analysis.rulebook.registry import recognizer
from analysis.rulebook.rule import Equivalent
from mir import Function, Immediate, Instruction, IntLiteral

_DEPTH = 8
_KEEP_LOW_BITS = ("COPY", "G_BITCAST", "G_TRUNC", "G_ANYEXT", "G_ZEXT", "G_SEXT")


@recognizer("G_TRUNC")
def unpacked_lane(function: Function, truncation: Instruction) -> Equivalent | None:
    """llc reads a lane as `trunc(lshr(bitcast vector, offset))`, a half as `trunc(anyext x)`."""
    type = function.types.get(truncation.defs[0])
    if not type or type.is_vector or not type.float_format or not truncation.form.is_whole:
        return None
    via: list[str] = []
    register, offset, flags = truncation.uses[0], 0, truncation.flags
    while len(via) < _DEPTH and (whole := function.types.get(register)):
        if offset + type.width > whole.size or whole.is_scalable:
            break
        if whole.width == type.width and not function.target.is_big_endian:
            return Equivalent("G_EXTRACT", (register,), flags, (Immediate(offset),), tuple(via))
        source = None if whole.is_vector else _source(function, register, via)
        if source and source.opcode == "G_LSHR":
            amount = constant_in(function, source.uses[1], via)
            if amount is None:
                break
            offset += amount
        elif not source or source.opcode not in _KEEP_LOW_BITS:
            break
        register = source.uses[0]
    # It stays a truncation, until an edit to one of the instructions on the way.
    return Equivalent("G_TRUNC", truncation.uses, flags, via=tuple(via)) if len(via) > 1 else None


@recognizer("G_MERGE_VALUES")
def rejoined(function: Function, merge: Instruction) -> Equivalent | None:
    """A double that was only split into words."""
    split = _source(function, merge.uses[0], []) if merge.form.is_whole else None
    if not split or split.opcode != "G_UNMERGE_VALUES" or split.defs != merge.uses:
        return None
    is_same_type = function.types.get(split.uses[0]) is function.types.get(merge.defs[0])
    return Equivalent("COPY", split.uses, merge.flags, via=merge.uses) if is_same_type else None


@recognizer("G_BITCAST")
def cast_back(function: Function, cast: Instruction) -> Equivalent | None:
    """Floats that were cast to another type and back."""
    via: list[str] = []
    first = _source(function, cast.uses[0], via) if cast.form.is_whole else None
    if not first or first.opcode != "G_BITCAST":
        return None
    is_same_type = function.types.get(first.uses[0]) is function.types.get(cast.defs[0])
    return Equivalent("COPY", first.uses, cast.flags, via=tuple(via)) if is_same_type else None


def _source(function: Function, register: str, via: list[str]) -> Instruction | None:
    via.append(register)
    source = function.definition(register)
    return source if source and source.form.is_whole and "nsz" not in source.flags else None


def constant_in(function: Function, register: str, via: list[str]) -> int | None:
    """The constant that a register holds. Adds each register looked at to `via`."""
    source = _source(function, register, via)
    if source and source.opcode == "COPY":
        source = _source(function, source.uses[0], via)
    literal = source.immediates[0] if source and source.opcode == "G_CONSTANT" else None
    return literal.bits if isinstance(literal, IntLiteral) else None
