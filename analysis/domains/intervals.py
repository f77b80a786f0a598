"""Intervals of integers, which no width limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from analysis.domains.known_bits import low_mask
from analysis.domains.unknowns import greater, lesser

if TYPE_CHECKING:
    from analysis.domains.fact import Fact


class Interval(NamedTuple):
    least: int
    greatest: int

    @staticmethod
    def of(fact: Fact, signed: bool) -> Interval:
        return Interval(fact.smin, fact.smax) if signed else Interval(fact.umin, fact.umax)

    @staticmethod
    def of_type(width: int, signed: bool) -> Interval:
        least = -(1 << (width - 1)) if signed else 0
        return Interval(least, least + low_mask(width))

    @staticmethod
    def around(*numbers: int) -> Interval:
        return Interval(lesser(*numbers), greater(*numbers))

    def plus(self, other: Interval) -> Interval:
        return Interval(self.least + other.least, self.greatest + other.greatest)

    def minus(self, other: Interval) -> Interval:
        return Interval(self.least - other.greatest, self.greatest - other.least)

    def times(self, other: Interval) -> Interval:
        return Interval.around(*[left * right for left in self for right in other])

    def meet(self, other: Interval) -> Interval:
        return Interval(greater(self.least, other.least), lesser(self.greatest, other.greatest))

    def covers(self, other: Interval) -> bool:
        return self.least <= other.least and other.greatest <= self.greatest

    def overlaps(self, other: Interval) -> bool:
        return self.least <= other.greatest and other.least <= self.greatest
