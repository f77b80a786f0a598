"""Exact arithmetic on sets of extended reals, before any rounding.

Zeros and infinities follow the tables of IEEE 754 clauses 6.1, 6.3 and 7.2. On the other numbers
of one sign each operation is monotone in each operand, so the ends of the intervals bound it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from analysis.floats.sets import Floats

# A set of signs is a mask of these.
PLUS, MINUS = 1, 2
BOTH = PLUS | MINUS
OPPOSITE = (0, MINUS, PLUS, BOTH)
TIMES = ((0, 0, 0, 0), (0, PLUS, MINUS, BOTH), OPPOSITE, (0, BOTH, BOTH, BOTH))

Span = tuple[int, int, int]  # one sign, and the least and greatest magnitude, both above zero

_MANY_DIGITS = 1 << 20
# Enough to round to any format; see `_sticky`.
_QUOTIENT_DIGITS = 56


class Reals(NamedTuple):
    """Numbers `n * 2**scale` with `n` an integer in one of `spans` that has at most `digits`
    significant bits, and the zeros and infinities of the given signs."""

    spans: tuple[Span, ...] = ()
    scale: int = 0
    digits: int = _MANY_DIGITS
    zeros: int = 0
    infinities: int = 0
    invalid: bool = False  # an operation on numbers may have made a NaN

    @classmethod
    def of(cls, floats: Floats) -> Reals:
        """The values of the numbers in the set, with one span for each sign."""
        format = floats.format
        precision, infinity = format.fraction_bits, format.infinity
        zeros = infinities = 0
        hulls: dict[int, tuple[int, int]] = {}
        for first, last in floats.ranges:
            sign, low, high = (PLUS, first, last) if first >= 0 else (MINUS, ~last, ~first)
            zeros |= sign * (low == 0)
            infinities |= sign * (high == infinity)
            if high > 0 and low < infinity:
                least, greatest = hulls.get(sign, (infinity, 0))
                hulls[sign] = min(least, low or 1), max(greatest, min(high, infinity - 1))
        if not hulls:
            return cls(zeros=zeros, infinities=infinities)
        may_be_set = ~floats.zero | 1 << precision
        trailing = (may_be_set & -may_be_set).bit_length() - 1
        lowest = min(hulls.values())[0] >> precision or 1

        def units(magnitude: int) -> int:
            exponent = magnitude >> precision or 1
            significand = magnitude - (exponent - 1 << precision)
            return significand << exponent - lowest >> trailing or 1

        spans = tuple((sign, units(low), units(high)) for sign, (low, high) in hulls.items())
        scale = lowest - format.bias - precision + trailing
        return cls(spans, scale, precision + 1 - trailing, zeros, infinities)

    @classmethod
    def integers(cls, low: int, high: int, trailing_zeros: int = 0) -> Reals:
        """The integers from `low` to `high` that are multiples of `2**trailing_zeros`."""
        first, last = -(-low >> trailing_zeros), high >> trailing_zeros
        spans = ((PLUS, max(first, 1), last), (MINUS, max(-last, 1), -first))
        spans_left = tuple(span for span in spans if span[1] <= span[2])
        return cls(spans_left, trailing_zeros, zeros=PLUS * (low <= 0 <= high))

    @property
    def signs(self) -> int:
        """The signs of the finite numbers other than zero."""
        signs = 0
        for span in self.spans:
            signs |= span[0]
        return signs

    def at_scale(self, scale: int) -> tuple[Span, ...]:
        """The spans in a unit that is no larger."""
        shift = self.scale - scale
        return tuple([(sign, low << shift, high << shift) for sign, low, high in self.spans])

    def join(self, other: Reals) -> Reals:
        parts = [part for part in (self, other) if part.spans]
        scale = min((part.scale for part in parts), default=0)
        return Reals(
            tuple(span for part in parts for span in part.at_scale(scale)),
            scale,
            max((part.digits for part in parts), default=1),
            self.zeros | other.zeros,
            self.infinities | other.infinities,
            self.invalid or other.invalid,
        )

    def with_signs(self, signs: int) -> Reals:
        """Only the members that have one of these signs."""
        spans = tuple(span for span in self.spans if span[0] & signs)
        zeros, infinities = self.zeros & signs, self.infinities & signs
        return Reals(spans, self.scale, self.digits, zeros, infinities, self.invalid)

    def _signed(self, signs: tuple[int, ...]) -> Reals:
        """The same magnitudes, with each set of signs replaced by its entry in the table."""
        spans = tuple((signs[sign], low, high) for sign, low, high in self.spans)
        zeros, infinities = signs[self.zeros], signs[self.infinities]
        return Reals(spans, self.scale, self.digits, zeros, infinities, self.invalid)


ONE = Reals.integers(1, 1)._replace(digits=1)


def negate(x: Reals) -> Reals:
    return x._signed(OPPOSITE)


def absolute(x: Reals) -> Reals:
    return x._signed((0, PLUS, PLUS, PLUS))


def add(x: Reals, y: Reals, cancelled: int = PLUS) -> Reals:
    """`cancelled` is the sign of an exact zero sum of opposites, which the rounding mode sets."""
    scale = min(x.scale, y.scale) if x.spans and y.spans else x.scale if x.spans else y.scale
    x_spans = x.at_scale(scale) if x.spans else ()
    y_spans = y.at_scale(scale) if y.spans else ()
    spans = [*(x_spans if y.zeros else ()), *(y_spans if x.zeros else ())]
    zeros = x.zeros & y.zeros | (cancelled if x.zeros & OPPOSITE[y.zeros] else 0)
    for x_sign, x_low, x_high in x_spans:
        for y_sign, y_low, y_high in y_spans:
            if x_sign == y_sign:
                spans.append((x_sign, x_low + y_low, x_high + y_high))
                continue
            # With one term at least 2**e, the other is below 2**(e - 1) and cancels little, or
            # both are multiples of 2**(e - digits). So no difference lies between that and 0.
            gap = 1 << max(max(x_low, y_low).bit_length() - 1 - max(x.digits, y.digits), 0)
            if x_high - y_low >= gap:
                spans.append((x_sign, max(x_low - y_high, gap), x_high - y_low))
            if y_high - x_low >= gap:
                spans.append((y_sign, max(y_low - x_high, gap), y_high - x_low))
            if x_low <= y_high and y_low <= x_high:
                zeros |= cancelled
    infinities = x.infinities & (BOTH if y.spans or y.zeros else y.infinities)
    infinities |= y.infinities if x.spans or x.zeros else 0
    invalid = x.invalid or y.invalid or bool(x.infinities & OPPOSITE[y.infinities])
    return Reals(_hulls(spans), scale, _MANY_DIGITS, zeros, infinities, invalid)


def cancel(x: Reals, cancelled: int = PLUS) -> Reals:
    """A number less itself."""
    return Reals(zeros=cancelled if x.spans or x.zeros else 0, invalid=bool(x.infinities))


def multiply(x: Reals, y: Reals) -> Reals:
    spans = [
        (TIMES[x_sign][y_sign], x_low * y_low, x_high * y_high)
        for x_sign, x_low, x_high in x.spans
        for y_sign, y_low, y_high in y.spans
    ]
    x_signs, y_signs = x.signs, y.signs
    return Reals(
        _hulls(spans),
        x.scale + y.scale,
        x.digits + y.digits - (x.digits == 1 or y.digits == 1),
        TIMES[x.zeros][y.zeros | y_signs] | TIMES[x_signs][y.zeros],
        TIMES[x.infinities][y.infinities | y_signs] | TIMES[x_signs][y.infinities],
        x.invalid or y.invalid or bool((x.zeros and y.infinities) or (x.infinities and y.zeros)),
    )


def square(x: Reals) -> Reals:
    """A number times itself, which is never negative and never zero times infinity."""
    return multiply(absolute(x), absolute(x))._replace(invalid=x.invalid)


def divide(x: Reals, y: Reals) -> Reals:
    shift = max((high.bit_length() for _, _, high in y.spans), default=0) + _QUOTIENT_DIGITS
    spans = [
        (
            TIMES[x_sign][y_sign],
            _sticky(*divmod(x_low << shift, y_high)),
            _sticky(*divmod(x_high << shift, y_low)),
        )
        for x_sign, x_low, x_high in x.spans
        for y_sign, y_low, y_high in y.spans
    ]
    x_signs, y_signs = x.signs, y.signs
    return Reals(
        _hulls(spans),
        x.scale - y.scale - shift,
        x.digits if y.digits == 1 else _MANY_DIGITS,
        TIMES[x.zeros][y_signs | y.infinities] | TIMES[x_signs][y.infinities],
        TIMES[x.infinities][y_signs | y.zeros] | TIMES[x_signs][y.zeros],
        x.invalid or y.invalid or bool((x.zeros and y.zeros) or (x.infinities and y.infinities)),
    )


def reciprocal(x: Reals) -> Reals:
    return divide(ONE, x)


def reciprocal_square_root(x: Reals) -> Reals:
    """Inexact in the last digits, so for approximations only."""
    return reciprocal(square_root(x))


def divide_by_itself(x: Reals) -> Reals:
    return (ONE if x.spans else Reals())._replace(invalid=bool(x.zeros or x.infinities))


def square_root(x: Reals) -> Reals:
    """The root of -0 is -0, and that of any other negative number is NaN."""
    shift = 2 * _QUOTIENT_DIGITS + x.scale % 2

    def root(units: int) -> int:
        floor = math.isqrt(units << shift)
        return _sticky(floor, (units << shift) - floor * floor)

    spans = tuple((sign, root(low), root(high)) for sign, low, high in x.spans if sign == PLUS)
    invalid = x.invalid or bool((x.signs | x.infinities) & MINUS)
    return Reals(spans, (x.scale - shift) // 2, _MANY_DIGITS, x.zeros, x.infinities & PLUS, invalid)


def remainder(x: Reals, y: Reals) -> Reals:
    """C's fmod: exact, with the sign of x, no larger than x, and smaller than y."""
    scale = min(x.scale, y.scale) if y.spans else x.scale
    y_spans = y.at_scale(scale) if y.spans else ()
    spans = list(x.at_scale(scale)) if y.infinities else []
    zeros = x.zeros if y.spans or y.infinities else 0
    for sign, x_low, x_high in x.at_scale(scale):
        for _, y_low, y_high in y_spans:
            if x_high < y_low:
                low, high = x_low, x_high
            elif y_low == y_high and x_low // y_low == x_high // y_low:
                low, high = x_low % y_low, x_high % y_low
            else:
                low, high = 0, min(x_high, y_high - 1)
            zeros |= sign * (low == 0)
            if high:
                spans.append((sign, low or 1, high))
    invalid = bool(x.infinities or y.zeros)
    return Reals(tuple(spans), scale, _MANY_DIGITS, zeros, 0, invalid)


def remainder_by_itself(x: Reals) -> Reals:
    return Reals(zeros=x.signs, invalid=bool(x.zeros or x.infinities))


def significand(x: Reals) -> Reals:
    """The first result of frexp: x scaled to be at least 1/2 and below 1."""
    digits = min(x.digits, _QUOTIENT_DIGITS)
    spans = []
    for sign, low, high in x.spans:
        length = high.bit_length()
        if low.bit_length() == length:
            spans.append((sign, low << digits >> length, high << digits >> length))
        else:
            spans.append((sign, 1 << digits - 1, (1 << digits) - 1))
    return Reals(tuple(spans), -digits, digits, x.zeros, x.infinities)


def scale_by(x: Reals, least: int, greatest: int) -> Reals:
    """x times any power of two from `2**least` to `2**greatest`."""
    # Past this, every float has overflowed or underflowed.
    least, greatest = (max(-2200, min(power, 2200)) for power in (least, greatest))
    spans = tuple((sign, low, high << greatest - least) for sign, low, high in x.spans)
    return Reals(spans, x.scale + least, x.digits, x.zeros, x.infinities, x.invalid)


def _sticky(floor: int, rest: int) -> int:
    """An inexact result with its last bit set, which rounds as the true one does provided that
    it has two more digits than the format."""
    return floor | (rest != 0)


def _hulls(spans: list[Span]) -> tuple[Span, ...]:
    """One span for each sign."""
    if len(spans) < 2:
        return tuple(spans)
    hulls: dict[int, Span] = {}
    for span in spans:
        sign, low, high = span
        _, least, greatest = hulls.get(sign, span)
        hulls[sign] = sign, low if low < least else least, high if high > greatest else greatest
    return tuple(hulls.values())
