"""Vector reductions, as repeated applications of the scalar opcode."""

from __future__ import annotations

import itertools

from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define
from mir.interpreter.values import Lane, Value, lanes_of

_INTEGER = ("ADD", "MUL", "AND", "OR", "XOR", "SMIN", "SMAX", "UMIN", "UMAX")
_UNORDERED = {
    "G_VECREDUCE_FADD": "G_FADD",
    "G_VECREDUCE_FMUL": "G_FMUL",
    "G_VECREDUCE_FMIN": "G_FMINNUM",
    "G_VECREDUCE_FMAX": "G_FMAXNUM",
    "G_VECREDUCE_FMINIMUM": "G_FMINIMUM",
    "G_VECREDUCE_FMAXIMUM": "G_FMAXIMUM",
}
_MOST_REORDERED = 8  # more lanes than this are folded in order until this many are left


def _fold(op: Operation, scalar: str, lanes: tuple[Lane, ...]) -> Lane:
    combine, total = op.on_lanes(scalar), lanes[0]
    for lane in lanes[1:]:
        total = combine(total, lane)
    return total


@define(Kind.VALUE, *(f"G_VECREDUCE_{stem}" for stem in _INTEGER))
def reduce_integers(op: Operation, vector: Value) -> Lane:
    total = _fold(op, op.name.replace("VECREDUCE_", ""), lanes_of(vector))
    return None if total is None else op.any_extension(total, op.operand_types[0].width, op.width)


@define(Kind.VALUE, "G_VECREDUCE_SEQ_FADD", "G_VECREDUCE_SEQ_FMUL")
def reduce_in_order(op: Operation, start: Lane, vector: Value) -> Lane:
    return _fold(op, op.name.replace("VECREDUCE_SEQ_", ""), (start, *lanes_of(vector)))


@define(Kind.VALUE, *_UNORDERED)
def reduce_in_any_order(op: Operation, vector: Value) -> Lane:
    scalar, given = _UNORDERED[op.name], lanes_of(vector)
    ordered = max(len(given) - _MOST_REORDERED, 0) + 1
    lanes = [_fold(op, scalar, given[:ordered]), *given[ordered:]]
    while len(lanes) > 1:
        pairs = list(itertools.combinations(range(len(lanes)), 2))
        first, second = pairs[op.pick(*range(len(pairs)))]
        lanes[first] = op.on_lanes(scalar)(lanes[first], lanes[second])
        del lanes[second]
    return lanes[0]
