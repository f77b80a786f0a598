"""Inverses that are found by trying the forward rule, for counts, conversions and float sums.

If a run of operands gives only results that are ruled out, the run is ruled out. That needs no
second statement of the operation, so it is right in every mode in which the rule is.
"""

from __future__ import annotations

from collections.abc import Callable

from analysis.algebra.bounds import nonzero
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.ranges import RANGES
from analysis.domains.spans import Span
from analysis.rulebook.context import Context
from analysis.rulebook.registry import inverse, transfer
from analysis.rules.inverses import spreads_nan

_WIDEST = 64  # a search takes a step for each bit


@inverse("G_CTLZ", "G_CTLZ_ZERO_UNDEF", "G_CTPOP", "G_SEXT_INREG")
@inverse("G_SITOFP", "G_UITOFP", "G_FPTOSI", "G_FPTOUI", "G_FPTOSI_SAT", "G_FPTOUI_SAT")
def by_search(op: Context, result: Fact, source: Fact) -> tuple[Fact]:
    return (_searched(op, result, source, lambda part: (part,)),)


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
    if rhs.value is not None and not op.same(0, 1):
        return _searched(op, result, lhs, lambda part: (part, rhs)), rhs
    if lhs.value is not None and not op.same(0, 1):
        return lhs, _searched(op, result, rhs, lambda part: (lhs, part))
    return lhs, rhs


def _searched(
    op: Context, result: Fact, source: Fact, operands: Callable[[Fact], tuple[Fact, ...]]
) -> Fact:
    """The source, with each end of its ranges moved inwards as far as the rule allows."""
    if op.type.is_vector or source.width > _WIDEST or source.is_bottom:
        return source  # in a vector, a condition may not speak of this lane, which may be poison

    def is_possible(first: int, last: int) -> bool:
        part = source.meet_part(RANGES, ((first, last),))
        return not result.meet(transfer(op, *operands(part))[0].common).is_bottom

    def shaved(first: int, last: int) -> Span:
        if not is_possible(first, first):
            first = _boundary(lambda end: is_possible(first, end), first, last)
        if not is_possible(last, last):
            last = _boundary(lambda end: is_possible(end, last), last, first)
        return first, last

    spans = [shaved(*span) for span in source.ranges if is_possible(*span)]
    return source.meet_part(RANGES, tuple(span for span in spans if span[0] <= span[1]))


def _boundary(holds: Callable[[int], bool], outside: int, inside: int) -> int:
    """A number next to one of which `holds` is false, as it is of `outside`."""
    while abs(inside - outside) > 1:
        middle = (inside + outside) // 2
        outside, inside = (outside, middle) if holds(middle) else (middle, inside)
    return inside
