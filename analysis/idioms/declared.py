"""What a load from a kernel's arguments, or from the sizes of its launch, is declared to give.

llc merges and widens such loads, and then drops their `!range`. So the bounds are found from the
address: a segment's pointer plus constants.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import attrs

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.arguments import Source, source_of
from analysis.idioms.unpacking import constant_in
from analysis.rulebook.composing import bits_of, joined, promised, resized
from analysis.rulebook.context import Context
from analysis.rulebook.registry import current_book, recognizer, rule, transfer
from analysis.rulebook.rule import Equivalent
from mir import Function, Instruction
from mir.internal import SEGMENT_POINTERS, Promise, fields_from, segment_in

DECLARED_LOAD = "declared load"

_EXTENSIONS = {"G_LOAD": "G_ANYEXT", "G_ZEXTLOAD": "G_ZEXT", "G_SEXTLOAD": "G_SEXT"}
_CONSTANT_SPACE = 4
_DEPTH = 16


class _Load(NamedTuple):
    opcode: str
    detail: Hashable  # for that opcode's own rule
    width: int  # of a lane in memory
    fields: tuple[tuple[int, Promise], ...]  # each with its first bit, counted from the load's


@recognizer(*_EXTENSIONS)
def load_from_segment(function: Function, load: Instruction) -> Equivalent | None:
    pointer = function.types.get(load.uses[0]) if len(load.uses) == len(load.defs) == 1 else None
    if not pointer or pointer.address_space != _CONSTANT_SPACE or not load.form.is_whole:
        return None
    via: list[str] = []
    # Otherwise it stays a load, until an edit to one of the instructions on the way.
    operation = DECLARED_LOAD if _fields(function, load, via) else load.opcode
    return Equivalent(operation, load.uses, load.flags, via=tuple(via))


def _fields(function: Function, load: Instruction, via: list[str]) -> list[tuple[int, Promise]]:
    type, size = function.types.get(load.defs[0]), load.memory[0].size if load.memory else None
    if not type or not size or type.is_scalable or size > type.size or size % (8 * type.lanes):
        return []
    segment, offset = _address(function, load.uses[0], via)
    starts = ((8 * (each.offset - offset), each) for each in fields_from(function, segment))
    return [(start, each.promise) for start, each in starts if -8 * each.size < start < size]


def _address(function: Function, register: str, via: list[str]) -> tuple[str | None, int]:
    """The segment that a pointer is in, if that is plain, and how far."""
    offset = 0
    while len(via) < _DEPTH and (source := function.definition(register)):
        via.append(register)
        if source.operation in SEGMENT_POINTERS:
            return SEGMENT_POINTERS[source.operation], offset
        if source.opcode == "COPY" and source.uses[0][0] == "$" and not source.undef_uses:
            is_live_in = source_of(source) is Source.ARGUMENT
            return segment_in(function, source.uses[0]) if is_live_in else None, offset
        if source.opcode not in ("COPY", "G_PTR_ADD") or not source.form.is_whole:
            break
        if source.opcode == "G_PTR_ADD":
            step = constant_in(function, source.uses[1], via)
            if step is None or function.types[source.uses[1]].size != 64:
                break
            offset = (offset + step) % (1 << 64)
        register = source.uses[0]
    return None, 0


def _inspect(function: Function, load: Instruction) -> _Load:
    own = current_book().rules.get(load.opcode)
    detail = own.inspect(function, load) if own and own.inspect else None
    width = (load.memory[0].size or 0) // function.types[load.defs[0]].lanes
    return _Load(load.opcode, detail, width, tuple(_fields(function, load, [])))


@rule(DECLARED_LOAD, lanewise=False, poison=True, inspect=_inspect)
def declared_load(op: Context, pointer: Lanes) -> Lanes:
    load: _Load = op.detail
    (loaded,) = transfer(attrs.evolve(op, operation=load.opcode, detail=load.detail), pointer)
    declared = (_lane(load, index * load.width) for index in range(op.type.lanes))
    return Lanes.of(
        lane.meet(resized(fact, op.width, _EXTENSIONS[load.opcode]))
        for lane, fact in zip(loaded, declared, strict=True)
    )


def _lane(load: _Load, low: int) -> Fact:
    """It is made of the fields, or the parts of them, that lie in it, and of the gaps between."""
    pieces, reached, end = [], low, low + load.width
    for start, promise in load.fields:
        first, stop = max(start, reached), min(start + promise.width, end)
        if first < stop:
            if first > reached:
                pieces.append(Fact.top(first - reached))
            pieces.append(bits_of(promised(promise), first - start, stop - first))
            reached = stop
    return joined([*pieces, Fact.top(end - reached)] if reached < end else pieces)
