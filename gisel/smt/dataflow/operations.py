"""Instructions without effects. Moves leave no node, and a lanewise operation one for each lane."""

from __future__ import annotations

import functools
from collections.abc import Callable

import attrs

from analysis import Context
from gisel.smt.dataflow.graph import Graph
from gisel.smt.dataflow.nodes import Node, Value, builtin, size_of
from gisel.smt.step import UnencodableError
from mir import LLT, FloatLiteral, Immediate, IntLiteral, ShuffleMask
from mir.internal import SIGNATURES
from mir.interpreter.internal import SEMANTICS, Kind

# Takes the graph, the operation and its operands. Gives the lanes of all results end to end, in
# pieces of any size, or None if this form is no plain move.
Move = Callable[..., Value | None]

_MOVES: dict[str, Move] = {}
_VALUE_FLAGS = frozenset(["nnan", "ninf", "nsz"])


def _move(*operations: str) -> Callable[[Move], Move]:
    def register(move: Move) -> Move:
        _MOVES.update(dict.fromkeys(operations, move))
        return move

    return register


def compute(graph: Graph, op: Context, operands: list[Value]) -> list[Value]:
    """The results of an operation that does not need the machine."""
    kind, widths = op.operation, [type.width for type in op.types for _ in range(type.lanes)]
    moved = _MOVES[kind](graph, op, *operands) if kind in _MOVES else None
    if moved is not None:
        if size_of(moved) != sum(widths):
            raise UnencodableError(f"a {kind} between registers of different sizes")
        lanes, count = graph.regroup(moved, widths), op.type.lanes
        results = [lanes[first : first + count] for first in range(0, len(lanes), count)]
        return [with_flags(graph, op, *results)] if len(results) == 1 else results
    known, count = SEMANTICS.get(kind), op.type.lanes
    is_lanewise = kind in ("G_SELECT", "G_FREEZE") or (known and known.kind is Kind.LANE)
    if not is_lanewise or any(len(operand) not in (1, count) for operand in operands):
        return graph.lanes(op, [lane for operand in operands for lane in operand])
    one_lane = _one_lane(op)
    rows = [
        graph.lanes(one_lane, [operand[index % len(operand)] for operand in operands])
        for index in range(count)
    ]
    return [[lane for (lane,) in column] for column in zip(*rows, strict=True)]


@functools.lru_cache(maxsize=4096)
def _one_lane(op: Context) -> Context:
    if op.operation == "G_SELECT" and not op.flags and op.operand_types[0].width == 1:
        lane = LLT(op.width)  # as a phi has it
        return Context("G_SELECT", (lane,), (LLT(1), lane, lane))
    signature = SIGNATURES.get(op.operation)
    # What a true compare looks like depends on whether it is in a vector.
    is_boolean = signature is None or "B" in signature.results
    stays = is_boolean and op.types[-1].width > 1

    def cut(types: tuple[LLT, ...]) -> tuple[LLT, ...]:
        return tuple(
            LLT(each.width, 1, each.is_vector and stays, False, each.kind, each.address_space)
            for each in types
        )

    return attrs.evolve(op, types=cut(op.types), operand_types=cut(op.operand_types))


def with_flags(graph: Graph, op: Context, value: Value) -> Value:
    """A value that is moved, loaded or merged, under the instruction's fast-math flags."""
    if op.flags.isdisjoint(_VALUE_FLAGS) or not op.format:
        return value
    lane, formats = (LLT(op.width),), (op.format,)
    flagged = Context("COPY", lane, lane, op.env, (), op.flags & _VALUE_FLAGS, formats, formats)
    return [graph.apply(flagged, each) for each in value]


def resize(graph: Graph, lane: Node, width: int, extension: str = "G_ANYEXT") -> Node:
    if width <= lane.width:
        return graph.slice(lane, 0, width)
    return graph.apply(_extension(extension, width, lane.width), lane)


@functools.cache
def _extension(operation: str, width: int, source: int) -> Context:
    return Context(operation, (LLT(width),), (LLT(source),))


def _number(op: Context) -> int | None:
    return next((each.value for each in op.immediates if isinstance(each, Immediate)), None)


@_move("G_CONSTANT", "G_FCONSTANT")
def _constant(graph: Graph, op: Context) -> Value | None:
    literal = op.immediates[0]
    if not isinstance(literal, IntLiteral | FloatLiteral) or op.type.is_vector:
        return None
    bits = literal.signed if isinstance(literal, IntLiteral) else literal.bits
    return [graph.inputs.constant(bits, op.width)]


@_move("G_IMPLICIT_DEF", "IMPLICIT_DEF")
def _undefined(graph: Graph, op: Context) -> Value:
    return [graph.inputs.undef(op.width)] * op.type.lanes


@_move("COPY", "G_CONSTANT_FOLD_BARRIER", "G_MERGE_VALUES", "G_UNMERGE_VALUES")
@_move("G_BUILD_VECTOR", "G_CONCAT_VECTORS")
def _join(_: Graph, __: Context, *operands: Value) -> Value:
    return [lane for operand in operands for lane in operand]


@_move("G_BITCAST")
def _reinterpret(graph: Graph, op: Context, value: Value) -> Value:
    order = -1 if graph.inputs.function.target.is_big_endian else 1
    return graph.regroup(value[::order], [op.width] * op.type.lanes)[::order]


@_move("G_TRUNC", "G_ANYEXT", "G_ZEXT", "G_SEXT", "G_BUILD_VECTOR_TRUNC")
def _resize(graph: Graph, op: Context, *operands: Value) -> Value | None:
    if not op.flags.isdisjoint(("nuw", "nsw")):
        return None
    lanes = [lane for operand in operands for lane in operand]
    if "nneg" in op.flags:
        flagged = attrs.evolve(_extension("G_ZEXT", op.width, lanes[0].width), flags=["nneg"])
        return [graph.apply(flagged, lane) for lane in lanes] if op.operation == "G_ZEXT" else None
    return [resize(graph, lane, op.width, op.operation) for lane in lanes]


@_move("G_INTTOPTR", "G_PTRTOINT")
def _convert_pointer(graph: Graph, op: Context, value: Value) -> Value | None:
    return None if op.flags else [resize(graph, lane, op.width, "G_ZEXT") for lane in value]


@_move("G_SPLAT_VECTOR", "G_DUP")
def _splat(graph: Graph, op: Context, value: Value) -> Value | None:
    if len(value) > 1:
        return None
    return [resize(graph, value[0], op.width) for _ in range(op.type.lanes)]


@_move("G_EXTRACT", "G_EXTRACT_SUBVECTOR")
def _extract(graph: Graph, op: Context, value: Value) -> Value | None:
    low, unit = _number(op), 1 if op.operation == "G_EXTRACT" else op.width
    return None if low is None else graph.pieces(value, low * unit, op.type.size)


@_move("G_INSERT", "G_INSERT_SUBVECTOR")
def _insert(graph: Graph, op: Context, value: Value, part: Value) -> Value | None:
    low, unit = _number(op), 1 if op.operation == "G_INSERT" else op.width
    if low is None:
        return None
    end = low * unit + size_of(part)
    return graph.pieces(value, 0, low * unit) + part + graph.pieces(value, end, op.type.size - end)


def _index(vector: Value, indices: Value) -> int | None:
    index = indices[0].value
    return index if index is not None and index < len(vector) else None


@_move("G_EXTRACT_VECTOR_ELT", *(f"G_DUPLANE{width}" for width in (8, 16, 32, 64)))
def _extract_element(graph: Graph, op: Context, vector: Value, indices: Value) -> Value | None:
    index = _index(vector, indices)
    return None if index is None else [resize(graph, vector[index], op.width)] * op.type.lanes


@_move("G_INSERT_VECTOR_ELT")
def _insert_element(
    graph: Graph, op: Context, vector: Value, element: Value, indices: Value
) -> Value | None:
    if (index := _index(vector, indices)) is None:
        return None
    return [*vector[:index], resize(graph, element[0], op.width), *vector[index + 1 :]]


@_move("G_SHUFFLE_VECTOR")
def _shuffle(graph: Graph, op: Context, first: Value, second: Value) -> Value:
    lanes = first + second
    mask = next(each for each in op.immediates if isinstance(each, ShuffleMask))
    return [graph.inputs.undef(op.width) if at is None else lanes[at] for at in mask.lanes]


# AArch64's permutations


@_move("G_ZIP1", "G_ZIP2")
def _interleave(_: Graph, op: Context, first: Value, second: Value) -> Value:
    lanes = [lane for pair in zip(first, second, strict=True) for lane in pair]
    return lanes[len(first) :] if op.operation == "G_ZIP2" else lanes[: len(first)]


@_move("G_UZP1", "G_UZP2")
def _deinterleave(_: Graph, op: Context, first: Value, second: Value) -> Value:
    return (first + second)[int(op.operation == "G_UZP2") :: 2]


@_move("G_TRN1", "G_TRN2")
def _transpose(_: Graph, op: Context, first: Value, second: Value) -> Value:
    start = int(op.operation == "G_TRN2")
    return [lane for pair in zip(first[start::2], second[start::2], strict=True) for lane in pair]


@_move("G_REV16", "G_REV32", "G_REV64")
def _reverse(_: Graph, op: Context, value: Value) -> Value | None:
    group = int(op.operation.removeprefix("G_REV")) // op.width
    if group < 2 or len(value) % group:
        return None
    return [lane for at in range(0, len(value), group) for lane in value[at : at + group][::-1]]


@_move("G_EXT")
def _window(graph: Graph, op: Context, first: Value, second: Value, starts: Value) -> Value | None:
    start = starts[0].value
    if start is None or 8 * start >= op.type.size:
        return None
    return graph.pieces(first + second, 8 * start, op.type.size)


def unknown_function(graph: Graph, op: Context, label: str, args: Value) -> list[Value]:
    """A function of the arguments' bits, end to end. Two with one label can choose alike."""
    graph.inputs.is_exact = False
    size = sum(type.size for type in op.types)
    whole = graph.apply(attrs.evolve(builtin("unknown", 0, label, size), flags=op.flags), *args)
    results, low = [], 0
    for type in op.types:
        lows = range(low, low + type.size, type.width)
        results.append([graph.apply(builtin("bits", type.width, at), whole) for at in lows])
        low += type.size
    return results
