"""Sets of floats, as intervals in the order from -inf to +inf.

A number's *rank* is its place in that order: the encoding of its magnitude if it is positive and
the complement of that if it is negative. So +0 has rank 0, -0 has rank -1, and `~` negates.
"""

from __future__ import annotations

import functools
from bisect import bisect
from collections.abc import Iterable
from typing import NamedTuple

from analysis.domains.exponents import (
    ANY_EXPONENT,
    NO_EXPONENTS,
    Exponents,
    coarsened,
    reduce_exponents,
)
from mir.environment import Flush
from mir.floats import FloatFormat, FPClass

# Plain integers, because arithmetic on an IntFlag is many times slower.
SNAN, QNAN, NINF, NNORM, NSUB, NZERO, PZERO, PSUB, PNORM, PINF = (1 << n for n in range(10))
NAN = SNAN | QNAN
_NEGATED = {PZERO: NZERO, PSUB: NSUB, PNORM: NNORM, PINF: NINF}

Range = tuple[int, int]  # the first and last rank, both of one sign


class Floats(NamedTuple):
    """The NaNs of the classes `nans`, and the numbers in `ranges` whose magnitudes have every
    `zero` bit clear and every `one` bit set. Nothing is kept of a NaN's sign or payload."""

    format: FloatFormat
    ranges: tuple[Range, ...] = ()
    nans: int = 0
    zero: int = 0
    one: int = 0

    @classmethod
    def of(
        cls,
        format: FloatFormat,
        classes: int,
        zero: int = 0,
        one: int = 0,
        exponents: Exponents = ANY_EXPONENT,
    ) -> Floats:
        """The floats that all this describes, with one range for each class."""
        zero &= format.sign_bit - 1
        one &= format.sign_bit - 1
        ranges = []
        for positive, negative in _NEGATED.items():
            if classes & (positive | negative):
                low, high = _magnitudes(format, positive, zero, one, exponents)
                if classes & positive and low <= high:
                    ranges.append((low, high))
                if classes & negative and low <= high:
                    ranges.append((~high, ~low))
        return cls(format, tuple(ranges), classes & NAN, zero, one)

    @classmethod
    def constant(cls, format: FloatFormat, bits: int) -> Floats:
        return cls.of(format, int(format.classify(bits)), ~bits, bits)

    @property
    def is_empty(self) -> bool:
        return not self.ranges and not self.nans

    @property
    def least(self) -> int:
        """The lowest rank. There must be a number in the set."""
        return min(self.ranges)[0]

    @property
    def greatest(self) -> int:
        """The highest rank. There must be a number in the set."""
        return max(last for _, last in self.ranges)

    @property
    def classes(self) -> int:
        classes, starts = self.nans, _class_starts(self.format)
        for first, last in self.ranges:
            # The class bits are in the same order as the ranks.
            classes |= (2 * NINF << bisect(starts, last)) - (NINF << bisect(starts, first))
        return classes

    @property
    def exponents(self) -> Exponents:
        """The range of the exponents of the normal numbers."""
        format, (least, greatest) = self.format, NO_EXPONENTS
        for first, last in self.ranges:
            low, high = (first, last) if first >= 0 else (~last, ~first)
            if high > format.fraction_mask and low < format.infinity:
                least = min(least, (low >> format.fraction_bits) - format.bias)
                greatest = max(greatest, (high >> format.fraction_bits) - format.bias)
        return coarsened((least, greatest))

    def may_be(self, classes: FPClass | int) -> bool:
        return bool(self.classes & int(classes))

    def known_bits(self) -> tuple[int, int]:
        """The bits that are clear in every member, and those that are set in every member."""
        format = self.format
        sign_bit = format.sign_bit
        zero = one = everything = 2 * sign_bit - 1
        for first, last in self.ranges:
            low, high = (first, last) if first >= 0 else (~last | sign_bit, ~first | sign_bit)
            shared = everything & -1 << (low ^ high).bit_length()
            zero &= ~low & shared | self.zero
            one &= low & shared | self.one
        if self.nans:
            zero &= format.quiet_bit if self.nans == SNAN else 0
            one &= format.quiet_nan if self.nans == QNAN else format.infinity
        return zero, one

    def join(self, other: Floats) -> Floats:
        """The members of either."""
        nans = self.nans | other.nans
        if not self.ranges or not other.ranges:
            return (self if self.ranges else other).with_nans(nans)
        ranges = tuple(dict.fromkeys(self.ranges + other.ranges))
        return Floats(self.format, ranges, nans, self.zero & other.zero, self.one & other.one)

    def with_nans(self, nans: int) -> Floats:
        """The same numbers, with these classes of NaN in place of its own."""
        return Floats(self.format, self.ranges, nans, self.zero, self.one)

    def with_ranges(self, ranges: Iterable[Range]) -> Floats:
        """Other numbers that have the same known bits in their magnitudes."""
        return Floats(self.format, tuple(ranges), self.nans, self.zero, self.one)

    def between(self, first: int, last: int) -> Floats:
        """The numbers whose ranks are from `first` to `last`."""
        return self.within([(first, last)])

    def within(self, bounds: Iterable[tuple[int, int]]) -> Floats:
        """The numbers whose ranks are between any of these pairs."""
        ranges = [
            (max(low, first), min(high, last))
            for first, last in bounds
            if first <= last
            for low, high in self.ranges
            if low <= last and first <= high
        ]
        return Floats(self.format, tuple(ranges), 0, self.zero, self.one)

    def negated(self) -> Floats:
        return self.with_ranges((~last, ~first) for first, last in self.ranges)

    def absolute(self) -> Floats:
        return self.with_ranges((a, b) if a >= 0 else (~b, ~a) for a, b in self.ranges)

    def subnormals(self) -> Floats:
        largest = self.format.fraction_mask
        return self.within([(~largest, ~1), (1, largest)])

    def without_subnormals(self) -> Floats:
        normal, infinity = self.format.fraction_mask + 1, self.format.infinity
        return self.within([(~infinity, ~normal), (~0, 0), (normal, infinity)]).with_nans(self.nans)

    def flushed(self, ways: tuple[Flush, ...]) -> Floats:
        """The set after each subnormal has been treated in any one of these ways."""
        if ways == (Flush.KEEP,) or not (tiny := self.classes & (NSUB | PSUB)):
            return self
        zeros = PZERO if Flush.POSITIVE_ZERO in ways else 0
        if Flush.SIGNED_ZERO in ways:
            zeros |= (NZERO if tiny & NSUB else 0) | (PZERO if tiny & PSUB else 0)
        kept = self if Flush.KEEP in ways else self.without_subnormals()
        return kept.join(Floats.of(self.format, zeros, zero=-1))

    def with_either_zero(self) -> Floats:
        """The set as `nsz` sees it, where a zero may have either sign."""
        if not self.may_be(NZERO | PZERO):
            return self
        return self.join(Floats.of(self.format, NZERO | PZERO, zero=-1))


@functools.cache
def _class_starts(format: FloatFormat) -> tuple[int, ...]:
    """The lowest rank of each class of numbers above -inf."""
    normal, infinity = format.fraction_mask + 1, format.infinity
    return -infinity, -normal, ~0, 0, 1, normal, infinity


def _magnitudes(
    format: FloatFormat, positive_class: int, zero: int, one: int, exponents: Exponents
) -> Range:
    """The least and greatest encodings in a class that have the known bits."""
    if positive_class == PZERO:
        return 0, 0
    if positive_class == PINF:
        return format.infinity, format.infinity
    low, high = one & format.fraction_mask, ~zero & format.fraction_mask
    if positive_class == PSUB:
        return low or high & -high or 1, high
    least, greatest = reduce_exponents(format, zero, one, exponents)
    shift = format.fraction_bits
    return least + format.bias << shift | low, greatest + format.bias << shift | high
