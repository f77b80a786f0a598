"""Loads and stores. Memory is a chain of stores, each of one lane and with a guard."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from analysis import Context
from gisel.smt.dataflow.inputs import Inputs
from gisel.smt.dataflow.nodes import Node, Value, builtin
from gisel.smt.dataflow.operations import resize
from gisel.smt.step import UnencodableError
from mir import LLT, Instruction

if TYPE_CHECKING:
    from gisel.smt.dataflow.lifter import Lifter

_EXTENSIONS = {"G_LOAD": "G_ANYEXT", "G_ZEXTLOAD": "G_ZEXT", "G_SEXTLOAD": "G_SEXT"}
_SPACES = range(10)
# On these llc may move a load past a store, or out of the branch that guards it.
_PROMISES = ("invariant", "dereferenceable")


class Space(NamedTuple):
    """How an address space's pointers lead to bytes."""

    own: int | None  # its number, if it is a memory of its own
    apertures: tuple[tuple[int, int], ...]  # otherwise, each such space with its flat address
    is_big_endian: bool
    high_bits: int = 0  # that its narrow pointers leave out


class Access(NamedTuple):
    """What a load or a store asks of memory. If it is not so, behaviour is undefined."""

    space: Space
    size: int  # in bytes
    alignment: int
    period: int | None  # of a store: how many events have shown memory before it
    promises: tuple[str, ...]  # those of _PROMISES that it makes of its bytes


def space_of(inputs: Inputs, number: int) -> Space:
    addresses, is_big_endian = inputs.addresses, inputs.function.target.is_big_endian
    if addresses.aperture(number) is not None:
        return Space(number, (), is_big_endian)
    apertures = ((each, addresses.aperture(each)) for each in _SPACES)
    known = tuple((each, base) for each, base in apertures if base)
    return Space(None, known, is_big_endian, addresses.locate(number, 0))


def split_address(inputs: Inputs, pointer: Node) -> tuple[Node, int]:
    """A base and a constant, so that accesses to one place look alike however they are cut."""
    offset = 0
    while pointer.kind == "G_PTR_ADD" and (step := pointer.args[1].value) is not None:
        width = pointer.args[1].width
        pointer, offset = pointer.args[0], offset + step - ((step >> (width - 1)) << width)
    if pointer.value is not None:
        return inputs.constant(0, pointer.width), offset + pointer.value
    return pointer, offset


def _in_memory(inst: Instruction, type: LLT) -> LLT:
    size = min(inst.memory[0].size or type.size, type.size) if inst.memory else type.size
    is_scalar = inst.memory and inst.memory[0].type and not inst.memory[0].type.is_vector
    if size % type.lanes or (type.is_vector and is_scalar and size < type.size):
        raise UnencodableError("an access that does not divide among its lanes")
    return type.with_width(size // type.lanes)


def _address(
    lifter: Lifter, op: Context, inst: Instruction, pointers: Value, size: int
) -> tuple[Space, Node, int]:
    if len(pointers) > 1:
        raise UnencodableError(f"{op.operation} through a vector")
    inputs, pointer = lifter.inputs, lifter.graph.use(pointers[0])
    if pointers[0].is_undef:  # the interpreter takes any such access to be undefined
        inputs.is_exact = False
        if pointers[0].kind == "undef":
            pointer = lifter.graph.apply(builtin("in.range", pointer.width), pointer)  # poison
    space = space_of(inputs, op.operand_types[-1].address_space)
    alignment = min(inst.memory[0].alignment, 4096) if inst.memory else 1
    promises = tuple(flag for flag in _PROMISES if any(flag in m.flags for m in inst.memory))
    if promises and not lifter.graph.is_source:  # the interpreter takes no note of them
        inputs.is_exact = False
    period = lifter.period if op.operation == "G_STORE" else None
    access = Access(space, size, alignment, period, promises)
    lifter.hazard(builtin("access", 1, access), pointer)
    base, offset = split_address(inputs, pointer)
    return space, base, offset


def load(lifter: Lifter, op: Context, inst: Instruction, pointers: Value) -> list[Value]:
    graph, stored = lifter.graph, _in_memory(inst, op.type)
    size = (stored.size + 7) // 8
    space, base, offset = _address(lifter, op, inst, pointers, size)
    if stored.width % 8:
        padded = fetch(lifter, space, base, offset, 8 * size)
        bits = graph.apply(builtin("in.range", 8 * size, (0, 1 << stored.size)), padded)
        bits = bits if stored.size % 8 else padded
        lanes = graph.regroup([bits], [stored.width] * stored.lanes)[:: _order(lifter, space)]
    else:
        offsets = range(offset, offset + size, stored.width // 8)
        lanes = [fetch(lifter, space, base, at, stored.width) for at in offsets]
    if inst.memory and (ranges := lifter.function.range_of(inst.memory[0], stored.width)):
        lanes = [graph.apply(builtin("in.range", stored.width, *ranges), lane) for lane in lanes]
    return [[resize(graph, lane, op.width, _EXTENSIONS[op.operation]) for lane in lanes]]


def _order(lifter: Lifter, space: Space) -> int:
    """Of lanes that share bytes. A store pads them with zeros, and a load counts on that."""
    lifter.inputs.is_exact = False  # the interpreter lets the padding be anything
    return -1 if space.is_big_endian else 1


def fetch(lifter: Lifter, space: Space, base: Node, offset: int, width: int) -> Node:
    inputs, memory, offset = lifter.inputs, lifter.memory, offset % (1 << base.width)
    if lifter.graph.folds and base.value == 0:
        # Look past the stores that are surely elsewhere.
        while memory.kind == "store" and memory.args[2] is base:
            (where, at), (earlier, guard, _, lane) = memory.op.immediates, memory.args
            if (where, at, lane.width) == (space, offset, width) and guard is inputs.true:
                return lane
            if where != space or -width // 8 < offset - at < lane.width // 8:
                break
            memory = earlier
        start = inputs.addresses.locate(space.own or 0, offset | space.high_bits)
        data = [inputs.given_bytes.get(start + at, -1) for at in range(width // 8)]
        if memory is inputs.memory and -1 not in data:
            bits = int.from_bytes(data, "big" if space.is_big_endian else "little")
            return inputs.constant(bits, width)
    return lifter.graph.apply(builtin("load", width, space, offset), memory, base)


def store(
    lifter: Lifter, op: Context, inst: Instruction, value: Value, pointers: Value
) -> list[Value]:
    graph, stored = lifter.graph, _in_memory(inst, op.operand_types[0])
    size = (stored.size + 7) // 8
    space, base, offset = _address(lifter, op, inst, pointers, size)
    lanes = [graph.use(graph.slice(lane, 0, stored.width)) for lane in value]
    if stored.width % 8:
        packed = graph.concatenate(lanes[:: _order(lifter, space)])
        lanes = [resize(graph, packed, 8 * size, "G_ZEXT")]
    for index, lane in enumerate(lanes):
        at = (offset + index * lane.width // 8) % (1 << base.width)
        put = builtin("store", 0, space, at)
        lifter.memory = graph.apply(put, lifter.memory, graph.guard, base, lane)
    return []
