"""Facts read as intervals, signed or unsigned, and facts cut down to an interval."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from analysis.algebra.arithmetic import at_least, at_most
from analysis.domains.classes import class_spans
from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits, low_mask
from mir.floats import FloatFormat, FPClass


class Interval(NamedTuple):
    """The integers from `least` to `greatest`, which no width limits."""

    least: int
    greatest: int

    @staticmethod
    def of(fact: Fact, signed: bool) -> Interval:
        return Interval(fact.smin, fact.smax) if signed else Interval(fact.umin, fact.umax)

    @staticmethod
    def of_type(width: int, signed: bool) -> Interval:
        least = -1 << (width - 1) if signed else 0
        return Interval(least, least + low_mask(width))

    def plus(self, other: Interval) -> Interval:
        return Interval(self.least + other.least, self.greatest + other.greatest)

    def minus(self, other: Interval) -> Interval:
        return Interval(self.least - other.greatest, self.greatest - other.least)

    def times(self, other: Interval) -> Interval:
        corners = [left * right for left in self for right in other]
        return Interval(min(corners), max(corners))

    def covers(self, other: Interval) -> bool:
        return self.least <= other.least and other.greatest <= self.greatest

    def overlaps(self, other: Interval) -> bool:
        return self.least <= other.greatest and other.least <= self.greatest

    def wrapped(self, width: int) -> Fact:
        return Fact.between(width, self.least, self.greatest)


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
    result = fact.meet(KnownBits.bottom(fact.width))
    for part in by_sign(fact):
        offset = 1 << fact.width if signed and part.bits.one & part.bits.sign_bit else 0
        least, greatest = interval.least + offset, interval.greatest + offset
        part = part.meet(_bits_between(part.bits, least, greatest))
        if fact.format:
            part = part.meet(_classes_between(fact.format, least, greatest))
        result = result.join(part)
    return result


def nonzero(fact: Fact) -> Fact:
    return within(fact, Interval(1, fact.bits.mask), signed=False)


def _bits_between(bits: KnownBits, least: int, greatest: int) -> KnownBits:
    # What either bound settles can let the other settle more.
    while (narrower := at_most(at_least(bits, least), greatest)) != bits:
        bits = narrower
    return bits


def _classes_between(format: FloatFormat, least: int, greatest: int) -> FPClass:
    """The classes of the floats whose bits, read unsigned, lie in an interval."""
    classes = 0
    for member, (first, last) in class_spans(format):
        if first <= greatest and least <= last:
            classes |= member
    return FPClass(classes)


def saturate(bits: KnownBits, exact: Interval, signed: bool) -> Fact:
    """A result held to its type's range, from its wrapped bits and its unwrapped interval."""
    width, limits = bits.width, Interval.of_type(bits.width, signed)
    parts = [within(Fact.of(bits), exact, signed)]
    if exact.least < limits.least:
        parts.append(Fact.constant(width, limits.least))
    if exact.greatest > limits.greatest:
        parts.append(Fact.constant(width, limits.greatest))
    return union(width, parts)
