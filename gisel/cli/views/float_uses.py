"""Guesses which registers are meant as floats. An s32 does not say, and only views care."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable

from analysis.internal import CACHE_SIZE
from mir import Function
from mir.internal import FLOAT_SLOTS, SIGNATURES, Form, register_slots

_MOVED_SLOTS = ("T", "U", "V", "W", "E", "any")
_INTEGER_SLOTS = frozenset("IJK")
_RESIZES = ("G_TRUNC", "G_ANYEXT")  # which also carry a half in and out of a 32-bit register
_ON_BITS = ("G_AND", "G_OR", "G_XOR", "G_ADD", "G_SUB", "G_SELECT", "G_PHI", "COPY")
_SPLITS = ("G_EXTRACT_VECTOR_ELT", "G_UNMERGE_VALUES")
# Their slots say less than their names do.
_FLOAT_RESULTS = ("G_ATOMICRMW_F", "G_VECREDUCE_F", "G_VECREDUCE_SEQ_F", "llvm.amdgcn.cvt.pkrtz")


def float_registers(function: Function, *also: str) -> set[str]:
    """Those that a float operation reads or writes, and those that moves tie to them."""
    return _tied_to(function, FLOAT_SLOTS, also)


def may_be_float(function: Function, register: str, floats: set[str]) -> bool:
    """So is what is only moved about, and what integer operations make of a float's bits."""
    if register not in _tied_to(function, _INTEGER_SLOTS, ()):
        return True
    return not floats.isdisjoint(_behind(function, register, _ON_BITS))


def may_rest_on(function: Function, register: str, floats: set[str]) -> bool:
    """Past a phi it may rest on any of them, since a compare can decide a branch."""
    behind = _behind(function, register) if floats else set()
    sources = filter(None, map(function.definition, behind))
    return not floats.isdisjoint(behind) or any(each.is_phi for each in sources)


def _behind(function: Function, register: str, through: Collection[str] | None = None) -> set[str]:
    """The register, and those that it is computed from by these opcodes, or by any."""
    pending, found = [register], {register}
    while pending:
        source = function.definition(pending.pop())
        if source and (through is None or source.opcode in through):
            pending += set(source.reads) - found
            found.update(source.reads)
    return found


def _tied_to(function: Function, slots: frozenset[str], also: Iterable[str]) -> set[str]:
    found = set(also)
    moves: dict[str, list[list[str]]] = {}
    types = function.types
    for instruction in function.instructions():
        positions, moved_positions = _roles(
            instruction.form, len(instruction.defs), len(instruction.uses), slots
        )
        registers = instruction.defs + instruction.uses
        found.update([registers[position] for position in positions])
        if len(moved_positions) > 1:
            group = [name for at in moved_positions if (name := registers[at]) in types]
            # One float lane does not make the others floats: kernel arguments share vectors.
            for name in group[-1:] if instruction.opcode in _SPLITS else group:
                moves.setdefault(name, []).append(group)

    pending = [name for name in found if name in types]
    found = set(pending)
    while pending:
        register = pending.pop()
        for group in moves.get(register, ()):
            if group and types[group[0]].width == types[group[-1]].width:
                pending += [name for name in group if name not in found]
                found.update(group)
                group.clear()
    return found


@functools.lru_cache(CACHE_SIZE)
def _roles(form: Form, defs: int, uses: int, wanted: frozenset[str]) -> tuple[list[int], list[int]]:
    """Among the defs and uses, those in the wanted slots and those whose bits are only moved."""
    if form.opcode == "COPY":
        return [], [0, 1]
    signature = SIGNATURES.get(form.operation)
    if signature is None or form.opcode in _RESIZES:
        return [], []
    results, sources = register_slots(signature, defs, uses)
    slots = (["F"] * defs if form.operation.startswith(_FLOAT_RESULTS) else results) + sources
    return (
        [position for position, slot in enumerate(slots) if slot in wanted],
        [position for position, slot in enumerate(slots) if slot in _MOVED_SLOTS],
    )
