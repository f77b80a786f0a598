"""What an integer comparison says of its operands, and what they say of it."""

from __future__ import annotations

import functools

from analysis.algebra.bounds import nonzero, within
from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits

_OPPOSITES = [("eq", "ne"), ("ult", "uge"), ("ule", "ugt"), ("slt", "sge"), ("sle", "sgt")]
INVERSE = {**dict(_OPPOSITES), **{second: first for first, second in _OPPOSITES}}


def assume(predicate: str, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    """The members of each operand for which the comparison can hold."""
    if predicate == "eq":
        return lhs.meet(rhs), rhs.meet(lhs)
    if predicate == "ne":
        return _other_than(lhs, rhs.value), _other_than(rhs, lhs.value)
    if predicate[1] == "g":
        rhs, lhs = assume(predicate.replace("g", "l"), rhs, lhs)
        return lhs, rhs
    signed, gap = predicate[0] == "s", predicate[2] == "t"
    least, greatest = Interval.of(lhs, signed).least, Interval.of(rhs, signed).greatest
    return (
        within(lhs, Interval(least, greatest - gap), signed),
        within(rhs, Interval(least + gap, greatest), signed),
    )


def decide(predicate: str, lhs: Fact, rhs: Fact) -> bool | None:
    """The outcome, if it is the same for all members."""
    if not _can_hold(predicate, lhs, rhs):
        return False
    return None if _can_hold(INVERSE[predicate], lhs, rhs) else True


def holds_of_equals(predicate: str) -> bool:
    return predicate in ("eq", "ule", "uge", "sle", "sge")


def _can_hold(predicate: str, lhs: Fact, rhs: Fact) -> bool:
    if predicate == "eq":
        return not lhs.meet(rhs).is_bottom
    if predicate == "ne":
        return lhs.value is None or lhs.value != rhs.value
    if predicate[1] == "g":
        lhs, rhs = rhs, lhs
    signed, gap = predicate[0] == "s", predicate[2] == "t"
    return Interval.of(lhs, signed).least + gap <= Interval.of(rhs, signed).greatest


def _other_than(fact: Fact, value: int | None) -> Fact:
    if value is None:
        return fact
    if value == fact.value:
        return fact.meet(KnownBits.bottom(fact.width))
    below = within(fact, Interval(0, value - 1), signed=False)
    return below.join(within(fact, Interval(value + 1, fact.bits.mask), signed=False))


@functools.lru_cache(CACHE_SIZE)
def assume_truth(test: Fact, outcome: bool) -> Fact:
    """A condition that has had this outcome.

    Some targets test the lowest bit and some the whole register; this holds for both.
    """
    if not outcome:
        return test.meet(KnownBits(test.width, zero=1))
    return test.meet(KnownBits(1, one=1)) if test.width == 1 else nonzero(test)
