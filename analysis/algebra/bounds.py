"""Facts read as intervals, signed or unsigned, and facts cut down to an interval."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits
from analysis.domains.ranges import RANGES
from analysis.domains.spans import wrapped


def union(width: int, facts: Iterable[Fact]) -> Fact:
    """The join of some facts, in the first one's format; bottom if there are none."""
    distinct = dict.fromkeys(facts)
    return functools.reduce(Fact.join, distinct) if distinct else Fact.bottom(width)


@functools.lru_cache(CACHE_SIZE)
def by_sign(fact: Fact) -> tuple[Fact, ...]:
    """The non-negative part and the negative part, where they are not empty.

    In each part the sign bits are known bits.
    """
    sign = KnownBits(fact.width, zero=fact.bits.sign_bit)
    return tuple(part for part in (fact.meet(sign), fact.meet(~sign)) if not part.is_bottom)


def within(fact: Fact, interval: Interval, signed: bool) -> Fact:
    """The members of a fact that lie in an interval."""
    if interval.covers(Interval.of(fact, signed)):
        return fact
    inside = interval.meet(Interval.of_type(fact.width, signed))
    return fact.meet_part(RANGES, wrapped(fact.width, *inside))


def nonzero(fact: Fact) -> Fact:
    return within(fact, Interval(1, fact.bits.mask), signed=False)


def saturate(bits: KnownBits, exact: Interval, signed: bool) -> Fact:
    """A result held to its type's range, from its wrapped bits and its unwrapped interval."""
    width, limits = bits.width, Interval.of_type(bits.width, signed)
    parts = [within(Fact.of(bits), exact, signed)]
    if exact.least < limits.least:
        parts.append(Fact.constant(width, limits.least))
    if exact.greatest > limits.greatest:
        parts.append(Fact.constant(width, limits.greatest))
    return union(width, parts)
