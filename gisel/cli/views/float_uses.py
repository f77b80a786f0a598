"""Guesses which registers are meant as floats. An s32 does not say, and only views care."""

from __future__ import annotations

import functools

from analysis.internal import CACHE_SIZE
from mir import Function
from mir.internal import FLOAT_SLOTS, SIGNATURES, Form, register_slots

_MOVED_SLOTS = ("T", "U", "V", "W", "E", "any")
_SPLITS = ("G_EXTRACT_VECTOR_ELT", "G_UNMERGE_VALUES")
# Their slots say less than their names do.
_FLOAT_RESULTS = ("G_ATOMICRMW_F", "G_VECREDUCE_F", "G_VECREDUCE_SEQ_F", "llvm.amdgcn.cvt.pkrtz")


def float_registers(function: Function, *also: str) -> set[str]:
    """Those that a float operation reads or writes, and those that moves tie to them."""
    floats = set(also)
    moves: dict[str, list[list[str]]] = {}
    types = function.types
    for instruction in function.instructions():
        float_positions, moved_positions = _roles(
            instruction.form, len(instruction.defs), len(instruction.uses)
        )
        registers = instruction.defs + instruction.uses
        floats.update([registers[position] for position in float_positions])
        if len(moved_positions) > 1:
            group = [name for at in moved_positions if (name := registers[at]) in types]
            # One float lane does not make the others floats: kernel arguments share vectors.
            for name in group[-1:] if instruction.opcode in _SPLITS else group:
                moves.setdefault(name, []).append(group)

    pending = [name for name in floats if name in types]
    floats = set(pending)
    while pending:
        register = pending.pop()
        for group in moves.get(register, ()):
            if group and types[group[0]].width == types[group[-1]].width:
                pending += [name for name in group if name not in floats]
                floats.update(group)
                group.clear()
    return floats


@functools.lru_cache(CACHE_SIZE)
def _roles(form: Form, defs: int, uses: int) -> tuple[list[int], list[int]]:
    """Among an instruction's defs and uses, the floats and those whose bits are only moved."""
    if form.opcode == "COPY":
        return [], [0, 1]
    signature = SIGNATURES.get(form.operation)
    if signature is None:
        return [], []
    results, sources = register_slots(signature, defs, uses)
    slots = (["F"] * defs if form.operation.startswith(_FLOAT_RESULTS) else results) + sources
    return (
        [position for position, slot in enumerate(slots) if slot in FLOAT_SLOTS],
        [position for position, slot in enumerate(slots) if slot in _MOVED_SLOTS],
    )
