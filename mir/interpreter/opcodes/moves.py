"""Constants, copies, selects, and the opcodes that regroup bits and lanes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define
from mir.interpreter.undef import Undef, used
from mir.interpreter.values import Lane, Value, lanes_of, ones, pack, unpack
from mir.llt import LLT
from mir.operands import FloatLiteral, IntLiteral, ShuffleMask


def shaped(type: LLT, lanes: Iterable[Lane]) -> Value:
    """Lanes as a value of `type`, which may be a scalar."""
    value = tuple(lanes)
    return value if type.is_vector else value[0]


@define(Kind.CONSTANT, "G_CONSTANT", "G_FCONSTANT")
def constant(op: Operation) -> Value:
    literal = op.immediates[0]
    bits = literal.bits if isinstance(literal, IntLiteral | FloatLiteral) else op.immediate(0)
    return shaped(op.type, [bits & ones(op.width)] * op.type.lanes)


@define(Kind.CONSTANT, "G_VSCALE")
def vscale(op: Operation) -> int:
    return op.immediate(0) * op.vscale & ones(op.width)


@define(Kind.CONSTANT, "G_STEP_VECTOR")
def step_vector(op: Operation) -> Value:
    return tuple(index * op.immediate(0) & ones(op.width) for index in range(op.type.lanes))


@define(Kind.VALUE, "G_IMPLICIT_DEF", "IMPLICIT_DEF")
def implicit_def(op: Operation) -> Value:
    return op.undefined(op.type)


@define(Kind.EFFECT, "G_FREEZE")
def freeze(op: Operation, a: Value) -> Value:
    return shaped(op.type, (op.arbitrary(op.width) if x is None else x for x in lanes_of(a)))


def _regroup(parts: Iterable[Value], source: LLT, result: LLT) -> Value:
    """Values of type `source`, laid end to end and read as `result`."""
    lanes = tuple(lane for part in parts for lane in lanes_of(part))
    if source.width == result.width and len(lanes) == result.lanes:
        return shaped(result, lanes)
    value = unpack(*pack(used(lanes), source.width), result)
    if not any(isinstance(lane, Undef) for lane in lanes):
        return value

    def as_undefined(index: int, bits: Lane) -> Lane:
        """A lane that holds undefined bits is as undefined as they were."""
        first, low = divmod(index * result.width, source.width)
        pieces = lanes[first : first + -(-(low + result.width) // source.width)]
        depths = [piece.depth for piece in pieces if isinstance(piece, Undef)]
        if bits is None or not depths:
            return bits
        mask = ones(result.width)
        return Undef(bits, lambda: pack(used(pieces), source.width)[0] >> low & mask, max(depths))

    return shaped(result, itertools.starmap(as_undefined, enumerate(lanes_of(value))))


@define(Kind.MOVE, "COPY", "G_CONSTANT_FOLD_BARRIER")
def copy(op: Operation, a: Value) -> Value:
    source = op.operand_types[0]
    return a if source is op.type else _regroup([a], source, op.type)


@define(Kind.MOVE, "G_BITCAST")
def bitcast(op: Operation, a: Value) -> Value:
    if not op.is_big_endian:
        return _regroup([a], op.operand_types[0], op.type)
    # A bitcast is a store and a load, which put lane 0 at the most significant end.
    backwards = _regroup(lanes_of(a)[::-1], op.operand_types[0], op.type)
    return shaped(op.type, lanes_of(backwards)[::-1])


@define(Kind.MOVE, "G_MERGE_VALUES", "G_CONCAT_VECTORS")
def merge(op: Operation, *parts: Value) -> Value:
    return _regroup(parts, op.operand_types[0], op.type)


@define(Kind.MOVE, "G_UNMERGE_VALUES")
def unmerge(op: Operation, a: Value) -> Value | tuple[Value, ...]:
    count = op.type.lanes
    joined = LLT(op.width, count * len(op.types), is_vector=True)
    lanes = lanes_of(_regroup([a], op.operand_types[0], joined))
    parts = tuple(shaped(op.type, lanes[at : at + count]) for at in range(0, len(lanes), count))
    return parts if len(parts) > 1 else parts[0]


@define(Kind.VALUE, "G_EXTRACT")
def extract(op: Operation, a: Value) -> Value:
    offset, (bits, poison) = op.bit_count(0), pack(a, op.operand_types[0].width)
    return unpack(bits >> offset, poison >> offset, op.type)


@define(Kind.VALUE, "G_INSERT")
def insert(op: Operation, a: Value, part: Value) -> Value:
    offset, part_type = op.bit_count(0), op.operand_types[1]
    kept = ~(ones(part_type.size) << offset)
    (bits, poison), (new_bits, new_poison) = pack(a, op.width), pack(part, part_type.width)
    return unpack(bits & kept | new_bits << offset, poison & kept | new_poison << offset, op.type)


@define(Kind.MOVE, "G_SELECT")
def select(op: Operation, condition: Value, a: Value, b: Value) -> Value:
    if not isinstance(condition, tuple):
        if condition is None:
            return shaped(op.type, [None] * op.type.lanes)
        return a if condition & 1 else b
    rows = zip(condition, lanes_of(a), lanes_of(b), strict=True)
    return tuple(None if chosen is None else x if chosen & 1 else y for chosen, x, y in rows)


def _fit(op: Operation, lane: Lane, operand: int) -> Lane:
    """A lane of an operand, at the result's width."""
    width = op.operand_types[operand].width
    if lane is None or width == op.width:
        return lane
    return lane & ones(op.width) if width > op.width else op.any_extension(lane, width, op.width)


@define(Kind.MOVE, "G_BUILD_VECTOR", "G_BUILD_VECTOR_TRUNC")
def build_vector(op: Operation, *lanes: Lane) -> Value:
    return tuple(_fit(op, lane, 0) for lane in lanes)


@define(Kind.MOVE, "G_SPLAT_VECTOR")
def splat(op: Operation, lane: Lane) -> Value:
    return shaped(op.type, [_fit(op, lane, 0)] * op.type.lanes)


@define(Kind.MOVE, "G_EXTRACT_VECTOR_ELT")
def extract_element(op: Operation, vector: Value, index: Lane) -> Lane:
    lanes = lanes_of(vector)
    return None if index is None or index >= len(lanes) else _fit(op, lanes[index], 0)


@define(Kind.MOVE, "G_INSERT_VECTOR_ELT")
def insert_element(op: Operation, vector: Value, lane: Lane, index: Lane) -> Value:
    lanes = lanes_of(vector)
    if index is None or index >= len(lanes):
        return shaped(op.type, [None] * len(lanes))
    return shaped(op.type, (*lanes[:index], _fit(op, lane, 1), *lanes[index + 1 :]))


def _subvector(op: Operation, part: LLT, vector: LLT) -> slice:
    start = op.immediate(0) * (op.vscale if part.is_scalable else 1)
    if not 0 <= start <= vector.lanes - part.lanes:
        op.unsupported(f"the subvector lies outside the vector, with vscale {op.vscale}")
    return slice(start, start + part.lanes)


@define(Kind.MOVE, "G_EXTRACT_SUBVECTOR")
def extract_subvector(op: Operation, vector: Value) -> Value:
    return shaped(op.type, lanes_of(vector)[_subvector(op, op.type, op.operand_types[0])])


@define(Kind.MOVE, "G_INSERT_SUBVECTOR")
def insert_subvector(op: Operation, vector: Value, part: Value) -> Value:
    lanes = list(lanes_of(vector))
    lanes[_subvector(op, op.operand_types[1], op.type)] = lanes_of(part)
    return tuple(lanes)


@define(Kind.MOVE, "G_SHUFFLE_VECTOR")
def shuffle(op: Operation, a: Value, b: Value) -> Value:
    mask, lanes = op.immediates[0], lanes_of(a) + lanes_of(b)
    assert isinstance(mask, ShuffleMask)
    indices = mask.lanes * (op.vscale if op.type.is_scalable else 1)
    chosen = (op.undefined_lane(op.width) if i is None else lanes[i] for i in indices)
    return shaped(op.type, chosen)


@define(Kind.MOVE, "G_VECTOR_COMPRESS")
def compress(op: Operation, vector: Value, mask: Value, rest: Value) -> Value:
    if None in lanes_of(mask):
        return (None,) * op.type.lanes
    if any(chosen not in (0, 1) for chosen in lanes_of(mask)):
        op.note_lapse("a mask whose lanes are not 0 or 1")
    rows = zip(lanes_of(vector), lanes_of(mask), strict=True)
    kept = tuple(lane for lane, chosen in rows if chosen and chosen & 1)
    return kept + lanes_of(rest)[len(kept) :]
