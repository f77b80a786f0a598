"""Sets of floats, as intervals in the order from -inf to +inf.

A number's *rank* is its place in that order: the encoding of its magnitude if it is positive and
the complement of that if it is negative. So +0 has rank 0, -0 has rank -1, and `~` negates.
"""

from __future__ import annotations

import functools
from bisect import bisect
from collections.abc import Iterable
from typing import NamedTuple

from analysis.domains.spans import Spans, cells_of
from mir import FloatFormat, Flush, FPClass

# Plain integers, because arithmetic on an IntFlag is many times slower.
SNAN, QNAN, NINF, NNORM, NSUB, NZERO, PZERO, PSUB, PNORM, PINF = (1 << n for n in range(10))
NAN = SNAN | QNAN
_NONZERO = NINF | NNORM | NSUB | PSUB | PNORM | PINF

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
    def of(cls, format: FloatFormat, classes: int) -> Floats:
        """All the floats of these classes."""
        cells = zip(*cells_of(format.width, format), strict=True)
        spans = tuple([(first, last) for first, last, own in cells if own & classes])
        return cls.of_spans(format, spans, classes, zero=0 if classes & _NONZERO else -1)

    @classmethod
    def of_spans(
        cls, format: FloatFormat, spans: Spans, classes: int, zero: int = 0, one: int = 0
    ) -> Floats:
        """From bit patterns, of which no span crosses from one class into another."""
        sign_bit, magnitude = format.sign_bit, format.sign_bit - 1
        ranges = [
            (first, last) if first < sign_bit else (~(last ^ sign_bit), ~(first ^ sign_bit))
            for first, last in spans
            if first & magnitude <= format.infinity
        ]
        return cls(format, tuple(ranges), classes & NAN, zero & magnitude, one & magnitude)

    @classmethod
    def constant(cls, format: FloatFormat, bits: int) -> Floats:
        return cls.of_spans(format, ((bits, bits),), int(format.classify(bits)), ~bits, bits)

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
            classes |= ((2 * NINF) << bisect(starts, last)) - (NINF << bisect(starts, first))
        return classes

    @property
    def spans(self) -> Spans:
        """The members' bit patterns, but for what `known_bits` adds."""
        sign_bit, format = self.format.sign_bit, self.format
        spans = [(a, b) if a >= 0 else (~b | sign_bit, ~a | sign_bit) for a, b in self.ranges]
        if self.nans:
            first = format.infinity + 1 if self.nans & SNAN else format.quiet_nan
            last = sign_bit - 1 if self.nans & QNAN else format.quiet_nan - 1
            spans += (first, last), (first | sign_bit, last | sign_bit)
        return tuple(spans)

    def may_be(self, classes: FPClass | int) -> bool:
        return bool(self.classes & int(classes))

    def known_bits(self) -> tuple[int, int]:
        """Bits that are clear in every member, and bits that are set in every member."""
        format = self.format
        zero, one = self.zero & (format.sign_bit - 1), self.one & (format.sign_bit - 1)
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
        return kept.join(Floats.of(self.format, zeros))

    def with_either_zero(self) -> Floats:
        """The set as `nsz` sees it, where a zero may have either sign."""
        if not self.may_be(NZERO | PZERO):
            return self
        return self.join(Floats.of(self.format, NZERO | PZERO))


@functools.cache
def _class_starts(format: FloatFormat) -> tuple[int, ...]:
    """The lowest rank of each class of numbers above -inf."""
    normal, infinity = format.fraction_mask + 1, format.infinity
    return -infinity, -normal, ~0, 0, 1, normal, infinity
