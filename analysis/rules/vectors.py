"""Operations that move lanes about or regroup their bits. Each lane keeps its own taints."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from analysis.algebra import arithmetic
from analysis.algebra.bounds import union
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import LANE_LIMIT, Lanes
from analysis.domains.ranges import UNTRACKED
from analysis.domains.spans import Span, wrapped
from analysis.domains.unknowns import lesser
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from analysis.rules.comparison import winner
from mir import Function, Instruction


def field(fact: Fact, offset: int, width: int) -> Fact:
    """Some of a lane's bits."""
    if width == fact.width:
        return fact
    sign_bits = fact.sign_bits - (fact.width - offset - width)
    ranges = None
    if fact.ranges is not UNTRACKED:
        shifted = (wrapped(width, first >> offset, last >> offset) for first, last in fact.ranges)
        ranges = sorted(set(itertools.chain(*shifted)))
    part = Fact.of(fact.bits.extract(offset, width), sign_bits=sign_bits, ranges=ranges)
    return part.with_taints(fact.may_be_poison, fact.may_be_undef)


def _fitted(fact: Fact, width: int) -> Fact:
    """Truncated or any-extended. After legalization, a lane may be moved in a wider scalar."""
    if width <= fact.width:
        return field(fact, 0, width)
    return Fact.of(fact.bits.anyext(width)).with_taints(fact.may_be_poison, fact.may_be_undef)


def _glue(parts: Sequence[Fact]) -> Fact:
    """The lane made of these parts, lowest first."""
    if len(parts) == 1:
        return parts[0]
    width = zero = one = 0
    for part in parts:
        zero |= part.bits.zero << width
        one |= part.bits.one << width
        width += part.width
    return Fact.of(
        KnownBits(width, zero, one),
        sign_bits=parts[-1].sign_bits,
        ranges=_glued_ranges(parts),
        may_be_poison=any(part.may_be_poison for part in parts),
        may_be_undef=any(part.may_be_undef for part in parts),
    )


def _glued_ranges(parts: Sequence[Fact]) -> list[Span] | None:
    """Each span of the highest part, with the least and the greatest of all that is below it."""
    if any(part.ranges is UNTRACKED for part in parts):
        return None
    width = least = greatest = 0
    for part in parts[:-1]:
        least |= part.umin << width
        greatest |= part.umax << width
        width += part.width
    return [
        ((first << width) | least, (last << width) | greatest) for first, last in parts[-1].ranges
    ]


def _regroup(pieces: Iterable[Fact], width: int) -> Iterator[Fact]:
    """Lays the pieces end to end, lowest first, and cuts them into lanes of another width."""
    parts: list[Fact] = []
    missing = width
    for piece in pieces:
        offset = 0
        while offset < piece.width:
            taken = min(missing, piece.width - offset)
            parts.append(field(piece, offset, taken))
            offset, missing = offset + taken, missing - taken
            if not missing:
                yield _glue(parts)
                parts, missing = [], width


def _span(lanes: Lanes, start: int, stop: int) -> Iterator[Fact]:
    """The pieces that make up a range of a register's bits."""
    width = lanes.common.width
    while start < stop:
        lane, offset = divmod(start, width)
        taken = min(stop - start, width - offset)
        yield field(lanes[lane], offset, taken)
        start += taken


def _blurred(op: Context, sources: Sequence[Lanes]) -> Fact:
    """What holds of any lane cut from the sources, at a cost that their length does not set."""
    common = union(sources[0].common.width, (lanes.common for lanes in sources))
    period = math.lcm(common.width, op.width)
    if period > LANE_LIMIT * min(common.width, op.width):
        return op.result().with_taints(common.may_be_poison, common.may_be_undef)
    return union(op.width, _regroup([common] * (period // common.width), op.width))


@rule("G_MERGE_VALUES", "G_UNMERGE_VALUES", lanewise=False, strict=False)
@rule("G_BUILD_VECTOR", "G_CONCAT_VECTORS", lanewise=False, strict=False)
def regroup(op: Context, *sources: Lanes) -> tuple[Lanes | Fact, ...]:
    results, count = len(op.types), op.type.lanes
    lanes = max(results * count, sum(map(len, sources)))
    if op.type.is_scalable or lanes > LANE_LIMIT * max(results, len(sources)):
        return (_blurred(op, sources),) * results
    facts = _regroup(itertools.chain(*sources), op.width)
    return tuple(Lanes.of(itertools.islice(facts, count)) for _ in op.types)


def _is_big_endian(function: Function, instruction: Instruction) -> bool:
    return function.target.is_big_endian


@rule("G_BITCAST", lanewise=False, strict=False, inspect=_is_big_endian)
def bitcast(op: Context, source: Lanes) -> Lanes | Fact:
    # A bitcast is a store and a load. Big-endian, those put lane 0 at the most significant end.
    (result,) = regroup(op, source.reversed() if op.detail else source)
    return result.reversed() if op.detail and isinstance(result, Lanes) else result


@rule("G_BUILD_VECTOR_TRUNC", lanewise=False, strict=False)
def build_truncated(op: Context, *sources: Lanes) -> Lanes:
    return Lanes.of(_fitted(source.common, op.width) for source in sources)


@rule("G_SPLAT_VECTOR")
def splat(op: Context, source: Fact) -> Fact:
    return _fitted(source, op.width)


@rule("G_VSCALE")
def vscale(op: Context) -> KnownBits:
    return arithmetic.mul(KnownBits(op.width), KnownBits.constant(op.width, op.immediates[0].bits))


@rule("G_STEP_VECTOR", lanewise=False)
def step_vector(op: Context) -> Lanes | KnownBits:
    if op.type.is_scalable or op.type.lanes > LANE_LIMIT:
        return vscale(op)
    step = op.immediates[0].bits
    return Lanes.of(Fact.constant(op.width, lane * step) for lane in range(op.type.lanes))


@rule("G_EXTRACT", "G_EXTRACT_SUBVECTOR", lanewise=False, strict=False)
def extract(op: Context, source: Lanes) -> Lanes | Fact:
    start = _bit_offset(op)
    if op.operand_types[0].is_scalable or op.type.size > LANE_LIMIT * min(
        op.width, source.common.width
    ):
        return _unaligned(op, source) if start % op.width else _blurred(op, [source])
    return Lanes.of(_regroup(_span(source, start, start + op.type.size), op.width))


@rule("G_INSERT", "G_INSERT_SUBVECTOR", lanewise=False, strict=False)
def insert(op: Context, base: Lanes, part: Lanes) -> Lanes | Fact:
    start, size = _bit_offset(op), op.operand_types[1].size
    if op.type.is_scalable or max(len(base), len(part)) > LANE_LIMIT:
        if start % op.width or size % op.width:
            return _unaligned(op, base, part)
        return base.common.join(_blurred(op, [part]))
    pieces = itertools.chain(_span(base, 0, start), part, _span(base, start + size, op.type.size))
    return Lanes.of(_regroup(pieces, op.width))


def _bit_offset(op: Context) -> int:
    return int(op.immediates[0].value) * (op.width if op.operation.endswith("SUBVECTOR") else 1)


def _unaligned(op: Context, *sources: Lanes) -> Fact:
    return op.result().with_taints(
        any(lanes.common.may_be_poison for lanes in sources),
        any(lanes.common.may_be_undef for lanes in sources),
    )


def _chosen_by(op: Context, index: Fact, lane: Fact) -> Fact:
    """A lane of the result, which is poison if the index is poison or out of range."""
    vector, lane = op.operand_types[0], _fitted(lane, op.width)
    if index.is_bottom or (index.umin >= vector.lanes and not vector.is_scalable):
        lane = Fact.bottom(op.width)
    may_overrun = not index.is_bottom and index.umax >= vector.lanes
    return lane.tainted(poison=index.may_be_poison or may_overrun, undef=index.may_be_undef)


@rule("G_EXTRACT_VECTOR_ELT", lanewise=False, strict=False)
def extract_element(op: Context, vector: Lanes, position: Lanes) -> Fact:
    index = position.common
    lanes = range(index.umin, min(index.umax + 1, len(vector)))
    if vector.is_uniform or index.umin + LANE_LIMIT < lanes.stop:
        return _chosen_by(op, index, vector.common)
    return _chosen_by(
        op,
        index,
        union(vector.common.width, (vector[lane] for lane in lanes if lane in index.bits)),
    )


@rule("G_INSERT_VECTOR_ELT", lanewise=False, strict=False)
def insert_element(op: Context, vector: Lanes, element: Lanes, position: Lanes) -> Lanes | Fact:
    index, new = position.common, _fitted(element.common, op.width).as_format(vector.common.format)
    if op.type.is_scalable or len(vector) > LANE_LIMIT:
        return _chosen_by(op, index, vector.common.join(new))
    lanes = list(vector)
    for lane in range(index.umin, min(index.umax + 1, len(lanes))):
        if lane in index.bits:
            lanes[lane] = new if index.value is not None else new.join(lanes[lane])
    return Lanes.of(lanes).map(lambda fact: _chosen_by(op, index, fact))


@rule("G_SHUFFLE_VECTOR", lanewise=False, strict=False)
def shuffle(op: Context, first: Lanes, second: Lanes) -> Lanes | Fact:
    undefined = op.result().tainted(undef=True)

    def pick(lane: int | None) -> Fact:
        if lane is None or not 0 <= lane < len(first) + len(second):
            return undefined
        return (first[lane] if lane < len(first) else second[lane - len(first)]).as_format(
            op.format
        )

    facts = map(pick, op.immediates[0].lanes)
    return union(op.width, facts) if op.type.is_scalable else Lanes.of(facts)


@rule("G_VECTOR_COMPRESS", lanewise=False)
def compress(op: Context, vector: Lanes, mask: Lanes, filler: Lanes) -> Lanes:
    return filler.map(vector.common.join)


def _combining(
    function: Callable[[KnownBits, KnownBits], KnownBits],
) -> Callable[[Fact, Fact], Fact]:
    return lambda lhs, rhs: Fact.of(function(lhs.bits, rhs.bits))


def _logic(function: Callable[[KnownBits, KnownBits], KnownBits]) -> Callable[[Fact, Fact], Fact]:
    return lambda lhs, rhs: Fact.of(
        function(lhs.bits, rhs.bits), sign_bits=lesser(lhs.sign_bits, rhs.sign_bits)
    )


_REDUCTIONS: dict[str, Callable[[Fact, Fact], Fact]] = {
    "G_VECREDUCE_ADD": _combining(arithmetic.add),
    "G_VECREDUCE_MUL": _combining(arithmetic.mul),
    "G_VECREDUCE_AND": _logic(KnownBits.__and__),
    "G_VECREDUCE_OR": _logic(KnownBits.__or__),
    "G_VECREDUCE_XOR": _logic(KnownBits.__xor__),
    "G_VECREDUCE_UMIN": lambda lhs, rhs: winner("ule", lhs, rhs),
    "G_VECREDUCE_UMAX": lambda lhs, rhs: winner("uge", lhs, rhs),
    "G_VECREDUCE_SMIN": lambda lhs, rhs: winner("sle", lhs, rhs),
    "G_VECREDUCE_SMAX": lambda lhs, rhs: winner("sge", lhs, rhs),
}


@rule(*_REDUCTIONS, lanewise=False)
def reduce_lanes(op: Context, vector: Lanes) -> Fact:
    combine, common = _REDUCTIONS[op.operation], vector.common
    if op.operand_types[0].is_scalable or len(vector) > LANE_LIMIT:
        # Any number of lanes: widen until combining two partial results adds nothing.
        result = common
        while not result.is_bottom and (wider := result.join(combine(result, result))) != result:
            result = wider
    elif any(fact.is_bottom for fact in vector):
        return Fact.bottom(op.width)
    else:
        facts = list(vector)
        while len(facts) > 1:  # pairwise, which loses less to rounding up than a chain does
            facts = [*map(combine, facts[::2], facts[1::2]), *facts[len(facts) & ~1 :]]
        result = facts[0]
        if op.operation == "G_VECREDUCE_ADD":
            for signed in (False, True):
                least, greatest = map(
                    sum, zip(*(Interval.of(fact, signed) for fact in vector), strict=True)
                )
                result = result.meet(Fact.between(common.width, least, greatest))
    return _fitted(result, op.width)
