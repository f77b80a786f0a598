"""Operations that move bits between registers and lanes, and never quiet or flush them."""

from __future__ import annotations

import itertools

import z3

from gisel.smt import terms
from gisel.smt.semantics.fastmath import checked_result
from gisel.smt.semantics.integer import extend_with_anything
from gisel.smt.step import Lane, Step, Value, apply, lanewise, whole
from gisel.smt.terms import Term, any_of, at_least, field, first_of, select
from mir import ShuffleMask


def size_of(value: Value) -> int:
    return sum(lane.bits.size() for lane in value)


def bits_at(value: Value, low: int, width: int) -> Lane:
    """A run of bits across lanes, the first lane lowest; poison if it touches a poison lane."""
    pieces, poisons, start = [], [], 0
    for lane in value:
        first, end = max(low - start, 0), min(low + width - start, lane.bits.size())
        if first < end:
            pieces.append(field(lane.bits, first, end - first))
            poisons.append(lane.poison)
        start += lane.bits.size()
    return Lane(terms.concatenate(pieces), any_of(*poisons))


def regroup(value: Value, width: int) -> Value:
    """The same bits in lanes of another width."""
    if all(lane.bits.size() == width for lane in value):
        return value
    return [bits_at(value, low, width) for low in range(0, size_of(value), width)]


def select_lane(condition: Term, if_true: Lane, if_false: Lane) -> Lane:
    return Lane(
        select(condition, if_true.bits, if_false.bits),
        select(condition, if_true.poison, if_false.poison),
    )


def with_flags(step: Step, value: Value) -> Value:
    """A moved value under the instruction's fast-math flags."""
    if step.flags.isdisjoint(("nnan", "ninf", "nsz")) or not step.form.format:
        return value
    return [apply(step, checked_result, [lane])[0] for lane in value]


@whole("G_BITCAST")
def _reinterpret(step: Step, value: Value) -> list[Value]:
    order = -1 if step.setting.target.is_big_endian else 1
    return [regroup(value[::order], step.width)[::order]]


@whole("COPY", "G_MERGE_VALUES", "G_BUILD_VECTOR", "G_CONCAT_VECTORS", "G_CONSTANT_FOLD_BARRIER")
def _join(step: Step, *operands: Value) -> list[Value]:
    return [regroup([lane for operand in operands for lane in operand], step.width)]


@whole("G_UNMERGE_VALUES")
def _split(step: Step, value: Value) -> list[Value]:
    lanes, count = regroup(value, step.width), step.type.lanes
    return [lanes[first : first + count] for first in range(0, len(lanes), count)]


@whole("G_BUILD_VECTOR_TRUNC")
def _build_truncating(step: Step, *scalars: Value) -> list[Value]:
    return [[bits_at(scalar, 0, step.width) for scalar in scalars]]


lanewise("G_SPLAT_VECTOR", "G_DUP")(extend_with_anything)


@lanewise("G_IMPLICIT_DEF", "IMPLICIT_DEF")
def _undefined(step: Step) -> Term:
    return step.anything("undef", step.width)


@whole("G_EXTRACT")
def _extract(step: Step, value: Value) -> list[Value]:
    lows = range(step.number(), step.number() + step.type.size, step.width)
    return [[bits_at(value, low, step.width) for low in lows]]


@whole("G_INSERT")
def _insert(step: Step, value: Value, inserted: Value) -> list[Value]:
    low, end = step.number(), step.number() + size_of(inserted)

    def kept(first: int, last: int) -> Value:
        edges = sorted({first, last, *range(first + -first % step.width, last, step.width)})
        return [bits_at(value, a, b - a) for a, b in itertools.pairwise(edges)]

    return [regroup(kept(0, low) + inserted + kept(end, step.type.size), step.width)]


@whole("G_EXTRACT_SUBVECTOR")
def _extract_subvector(step: Step, vector: Value) -> list[Value]:
    return [vector[step.number() : step.number() + step.type.lanes]]


@whole("G_INSERT_SUBVECTOR")
def _insert_subvector(step: Step, vector: Value, part: Value) -> list[Value]:
    return [vector[: step.number()] + part + vector[step.number() + len(part) :]]


def _is_index(index: Term, position: int) -> Term:
    return terms.FALSE if position >> index.size() else z3.simplify(index == position)


@whole("G_EXTRACT_VECTOR_ELT")
def _extract_element(step: Step, vector: Value, indices: Value) -> list[Value]:
    (index,) = indices
    hits = [(_is_index(index.bits, position), lane) for position, lane in enumerate(vector)]
    bits = first_of(*((hit, lane.bits) for hit, lane in hits), otherwise=vector[0].bits)
    poison = first_of(*((hit, lane.poison) for hit, lane in hits), otherwise=terms.TRUE)
    return [apply(step, extend_with_anything, [Lane(bits, any_of(poison, index.poison))])]


@whole("G_INSERT_VECTOR_ELT")
def _insert_element(step: Step, vector: Value, element: Value, indices: Value) -> list[Value]:
    (index,), (new,) = indices, apply(step, extend_with_anything, element)
    bad = any_of(index.poison, z3.simplify(at_least(index.bits, len(vector))))
    lanes = [select_lane(_is_index(index.bits, at), new, old) for at, old in enumerate(vector)]
    return [[Lane(lane.bits, any_of(lane.poison, bad)) for lane in lanes]]


@whole("G_SHUFFLE_VECTOR")
def _shuffle(step: Step, first: Value, second: Value) -> list[Value]:
    lanes, mask = first + second, step.immediate(ShuffleMask).lanes
    return [[Lane(_undefined(step)) if index is None else lanes[index] for index in mask]]


@whole("G_SELECT")
def _select(step: Step, conditions: Value, if_true: Value, if_false: Value) -> list[Value]:
    conditions = conditions * (len(if_true) // len(conditions))
    result = []
    for condition, *arms in zip(conditions, if_true, if_false, strict=True):
        chosen = select_lane(terms.bit(condition.bits, 0), *arms)
        result.append(Lane(chosen.bits, any_of(condition.poison, chosen.poison)))
    return [with_flags(step, result)]
