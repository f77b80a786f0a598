"""Pointers and loads. Memory holds fixed bits or poison, and nothing else is known of it."""

from __future__ import annotations

import re

from analysis.algebra import arithmetic
from analysis.algebra.bounds import union, within
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule, transfer
from analysis.rules.moves import aligned
from mir import LLT, Function, GlobalRef, Instruction, StackRef

# The bits that a load reads into each lane, and the half-open intervals of its !range.
_Access = tuple[int | None, tuple[tuple[int, int], ...]]


@rule("G_INTTOPTR", "G_PTRTOINT")
def pointer_cast(op: Context, source: Fact) -> Fact:
    if op.width > source.width:
        return op.result(source.bits.zext(op.width))
    sign_bits = source.sign_bits - (source.width - op.width)
    return op.result(source.bits.trunc(op.width), sign_bits=sign_bits)


@rule("G_PTR_ADD")
def pointer_add(op: Context, base: Fact, offset: Fact) -> KnownBits:
    # Whether a narrow offset carries into the bits above it depends on the kind of pointer.
    width = min(base.width, offset.width)
    return arithmetic.add(base.bits.trunc(width), offset.bits.trunc(width)).anyext(base.width)


@rule("G_PTRMASK")
def pointer_mask(op: Context, pointer: Fact, mask: Fact) -> KnownBits:
    return pointer.bits & mask.bits.anyext(max(op.width, mask.width)).trunc(op.width)


def _stack_place(function: Function, instruction: Instruction) -> tuple[int, int | None]:
    reference = instruction.immediates[0]
    found = function.stack_object(reference) if isinstance(reference, StackRef) else None
    return found.alignment if found else 1, function.target.stack_address_bits


@rule("G_FRAME_INDEX", inspect=_stack_place)
def frame_index(op: Context) -> KnownBits:
    alignment, address_bits = op.detail or (1, None)
    address = KnownBits(min(address_bits or op.width, op.width)).zext(op.width)
    return address.meet(aligned(op.width, alignment))


def _global_place(function: Function, instruction: Instruction) -> tuple[int, int]:
    reference = instruction.immediates[0]
    if not isinstance(reference, GlobalRef):
        return 1, 0
    declaration = re.sub(r'"[^"]*"|;.*', "", function.module_ir.variable(reference.name))
    alignment = re.search(r", align (\d{1,10})\b", declaration)
    return int(alignment[1]) if alignment else 1, reference.offset


@rule("G_GLOBAL_VALUE", inspect=_global_place)
def global_value(op: Context) -> KnownBits:
    alignment, offset = op.detail or (1, 0)
    return arithmetic.add(aligned(op.width, alignment), KnownBits.constant(op.width, offset))


@rule("G_DYN_STACKALLOC")
def stack_allocation(op: Context, size: Fact) -> KnownBits:
    return aligned(op.width, op.immediates[0].value)


def _access(function: Function, instruction: Instruction) -> _Access:
    if len(instruction.memory) != 1:
        return None, ()
    (memory,), type = instruction.memory, function.types[instruction.defs[0]]
    size = memory.type.size if memory.type and memory.type.is_scalable == type.is_scalable else 0
    width, rest = divmod(size, type.lanes)
    if rest or not 0 < width <= type.width:
        return None, ()
    return width, tuple(function.range_of(memory, width))


@rule("G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD", poison=True, inspect=_access)
def load(op: Context, *address: Fact) -> Fact | KnownBits | None:
    width, ranges = op.detail or (None, ())
    if width is None:
        return None
    loaded = Fact.top(width, op.format if width == op.width else None)
    if ranges:
        loaded = union(width, (_in_range(loaded, start, stop) for start, stop in ranges))
    if width == op.width:
        return loaded
    extension = next((f"G_{kind}" for kind in ("SEXT", "ZEXT") if kind in op.operation), "G_ANYEXT")
    return transfer(Context(extension, (op.type.element,), (LLT(width),)), loaded)[0].common


@rule("G_INDEXED_LOAD", "G_INDEXED_ZEXTLOAD", "G_INDEXED_SEXTLOAD", poison=True, inspect=_access)
def indexed_load(
    op: Context, base: Fact, offset: Fact
) -> tuple[Fact | KnownBits | None, KnownBits]:
    return load(op), pointer_add(op, base, offset)


@rule("G_INDEXED_STORE", lanewise=False, strict=False)
def indexed_store(op: Context, value: Lanes, base: Lanes, offset: Lanes) -> Lanes:
    """The address that is written back takes no poison from the value."""
    return transfer(Context("G_PTR_ADD", op.types, op.operand_types[1:]), base, offset)[0]


def _in_range(values: Fact, start: int, stop: int) -> Fact:
    """A range runs upwards from its start, and may wrap around."""
    mask = values.bits.mask
    first, last = start & mask, (stop - 1) & mask
    if first <= last:
        return within(values, Interval(first, last), signed=False)
    upper = within(values, Interval(first, mask), signed=False)
    return upper.join(within(values, Interval(0, last), signed=False))
