"""Inverses that are found by trying the forward rule, for counts, conversions and float sums.

If a run of operands gives only results that are ruled out, the run is ruled out. That needs no
second statement of the operation, so it is right in every mode in which the rule is. The opposite
operation only says where to try first.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

from analysis.algebra.bounds import nonzero
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.ranges import RANGES
from analysis.domains.spans import Span, merged
from analysis.rulebook.context import Context
from analysis.rulebook.registry import inverse, transfer
from analysis.rules.inverses import spreads_nan

_WIDEST = 64  # a search takes a step for each bit
_OPPOSITES = {
    **dict.fromkeys(("G_FPTOSI", "G_FPTOSI_SAT"), "G_SITOFP"),
    **dict.fromkeys(("G_FPTOUI", "G_FPTOUI_SAT"), "G_UITOFP"),
    "G_SITOFP": "G_FPTOSI_SAT",
    "G_UITOFP": "G_FPTOUI_SAT",
    "G_FPEXT": "G_FPTRUNC",
    "G_FPTRUNC": "G_FPEXT",
}


@inverse("G_CTLZ", "G_CTLZ_ZERO_UNDEF", "G_CTPOP", "G_SEXT_INREG")
@inverse("G_SITOFP", "G_UITOFP", "G_FPTOSI", "G_FPTOUI", "G_FPTOSI_SAT", "G_FPTOUI_SAT")
def by_search(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    opposite = _OPPOSITES.get(op.operation)
    undo = functools.partial(_opposite, opposite, op) if opposite else None
    return (_searched(op, result, source, lambda part: (part,), undo),)


@inverse("G_FPEXT", "G_FPTRUNC")
def change_format(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    return by_search(op, result, *spreads_nan(op, result, source))


@inverse("G_CTTZ", "G_CTTZ_ZERO_UNDEF")
def trailing_zeros(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    if op.width < source.width.bit_length() or (op.type.is_vector and "UNDEF" in op.operation):
        return (source,)  # the count may have wrapped, or be poison in a lane that is not used
    low = (1 << min(result.umin, source.width)) - 1
    lowest = (low + 1) & source.bits.mask if result.value is not None else 0
    source = source.meet(KnownBits(source.width, zero=low, one=lowest))
    return (nonzero(source) if result.umax < source.width else source,)


@inverse("G_FADD", "G_FSUB")
def float_sum(op: Context, result: Fact, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    lhs, rhs = spreads_nan(op, result, lhs, rhs)
    add, subtract = (functools.partial(_opposite, each, op) for each in ("G_FADD", "G_FSUB"))
    is_sum = op.operation == "G_FADD"
    if rhs.value is not None and not op.same(0, 1):
        undo = subtract if is_sum else add
        return _searched(op, result, lhs, lambda x: (x, rhs), lambda z: undo(z, rhs)), rhs
    if lhs.value is not None and not op.same(0, 1):
        back = (lambda z: subtract(z, lhs)) if is_sum else (lambda z: subtract(lhs, z))
        return lhs, _searched(op, result, rhs, lambda y: (lhs, y), back)
    return lhs, rhs


def _opposite(operation: str, op: Context, *operands: Fact) -> Fact:
    """Another operation, from the type of this one's result to that of its operands."""
    context = Context(operation, op.operand_types[:1], op.types * len(operands), op.env)
    return transfer(context, *operands)[0].common


def _searched(
    op: Context,
    result: Fact,
    source: Fact,
    operands: Callable[[Fact], tuple[Fact, ...]],
    undo: Callable[[Fact], Fact] | None,
) -> Fact:
    """The source, with each end of its ranges moved inwards as far as the rule allows."""
    if op.type.is_vector or source.width > _WIDEST or source.is_bottom:
        return source  # in a vector, a condition may not speak of this lane, which may be poison

    def is_possible(first: int, last: int) -> bool:
        part = source.meet_part(RANGES, ((first, last),))
        return not result.meet(transfer(op, *operands(part))[0].common).is_bottom

    @functools.cache
    def hints() -> list[int]:
        return _hints(result, undo) if undo else []

    def shaved(first: int, last: int) -> Span:
        if not is_possible(first, first):
            first = _boundary(lambda end: is_possible(first, end), first, last, hints())
        if not is_possible(last, last):
            last = _boundary(lambda end: is_possible(end, last), last, first, hints())
        return first, last

    spans = [shaved(*span) for span in source.ranges if is_possible(*span)]
    return source.meet_part(RANGES, tuple(span for span in spans if span[0] <= span[1]))


def _hints(result: Fact, undo: Callable[[Fact], Fact]) -> list[int]:
    """A boundary is likely near where the last result that is allowed comes from, or the first that
    is not, or with rounding to nearest halfway between."""
    wider = [(max(a - 1, 0), min(b + 1, result.bits.mask)) for a, b in merged(result.ranges)]
    outcomes = result, Fact.of(KnownBits(result.width), result.format, ranges=wider)
    ends = sorted({end for each in outcomes for span in undo(each).ranges for end in span})
    ends += [(low + high) // 2 for low, high in itertools.pairwise(ends)]
    return sorted({end + step for end in ends for step in (-1, 0, 1)})


def _boundary(holds: Callable[[int], bool], outside: int, inside: int, hints: list[int]) -> int:
    """A number next to one of which `holds` is false, as it is of `outside`."""
    while abs(inside - outside) > 1:
        hints = [each for each in hints if outside < each < inside or inside < each < outside]
        middle = hints[len(hints) // 2] if hints else (inside + outside) // 2
        outside, inside = (outside, middle) if holds(middle) else (middle, inside)
    return inside
