"""Bounds on the elementary functions, with the special cases of C's Annex F.

Each function gives a set that holds the true result; the caller allows for a library's error.
The bounds are coarse, as a rule to a power of two, since a fact keeps little more than that.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from analysis.floats import reals
from analysis.floats.reals import BOTH, MINUS, ONE, PLUS, Reals

_Bound = Fraction | int
_Piece = tuple[int, _Bound, _Bound]  # a set of signs, and bounds on the magnitude

# 2**_RANGE overflows every format, and its reciprocal underflows.
_RANGE = 1200
_HUGE = 2**_RANGE
_UNIT = Fraction(1)
_BELOW_HALF_PI, _ABOVE_HALF_PI = Fraction(3, 2), Fraction(8, 5)

# Bounds on the base-2 logarithm of each base.
BASE_2 = Fraction(1), Fraction(1)
BASE_E = Fraction(144, 100), Fraction(145, 100)
BASE_10 = Fraction(332, 100), Fraction(333, 100)
_Base = tuple[Fraction, Fraction]


def _pieces(x: Reals) -> Iterator[tuple[int, Fraction, Fraction]]:
    unit = Fraction(2) ** x.scale
    return ((sign, low * unit, high * unit) for sign, low, high in x.spans)


def _within(
    pieces: Iterable[_Piece], zeros: int = 0, infinities: int = 0, invalid: object = False
) -> Reals:
    spans = tuple(
        (sign, math.floor(low * _HUGE) or 1, math.ceil(high * _HUGE))
        for signs, low, high in pieces
        for sign in (PLUS, MINUS)
        if signs & sign
    )
    return Reals(spans, -_RANGE, zeros=zeros, infinities=infinities, invalid=bool(invalid))


def _power_of_two(exponent: int) -> Fraction:
    return Fraction(2) ** max(-_RANGE, min(exponent, _RANGE))


def _floor_log2(value: Fraction) -> int:
    estimate = value.numerator.bit_length() - value.denominator.bit_length()
    return estimate - (value < Fraction(2) ** estimate)


def _one_if(condition: object) -> list[_Piece]:
    return [(PLUS, 1, 1)] if condition else []


def exp(x: Reals, base: _Base) -> Reals:
    pieces = _one_if(x.zeros)
    for sign, low, high in _pieces(x):
        least, greatest = math.floor(low * base[0]), math.ceil(high * base[1])
        if sign == MINUS:
            least, greatest = -greatest, -least
        pieces.append((PLUS, _power_of_two(least), _power_of_two(greatest)))
    return _within(pieces, PLUS if x.infinities & MINUS else 0, x.infinities & PLUS)


def log(x: Reals, base: _Base) -> Reals:
    # No other float is nearer to 1 than this, and no other's logarithm is nearer to 0.
    nearest = _power_of_two(-x.digits)
    pieces: list[_Piece] = []
    for sign, low, high in _pieces(x):
        if sign == PLUS:
            # The logarithms of numbers below 1 mirror those of their reciprocals.
            for side, near, far in ((PLUS, low, high), (MINUS, 1 / high, 1 / low)):
                if far > 1:
                    least = max(Fraction(_floor_log2(near)), nearest)
                    pieces.append((side, least / base[1], (_floor_log2(far) + 1) / base[0]))
    infinities = x.infinities & PLUS | (MINUS if x.zeros else 0)
    return _within(pieces, PLUS * may_be_one(x), infinities, (x.signs | x.infinities) & MINUS)


def power(x: Reals, y: Reals) -> Reals:
    """|x|**y is exp2(y * log2 |x|), and 1 wherever that product is zero times infinity."""
    exponent = reals.multiply(y, log(reals.absolute(x), BASE_2))
    magnitude = exp(exponent, BASE_2).join(ONE if exponent.invalid else Reals())
    may_be_fraction = bool(y.spans) and y.scale < 0
    may_be_odd = y.scale <= 0 and any(high >= 1 for _, _, high in _pieces(y))
    if may_be_odd and (x.signs | x.zeros | x.infinities) & MINUS:
        magnitude = magnitude.join(reals.negate(magnitude))
    return magnitude._replace(invalid=may_be_fraction and bool(x.signs & MINUS))


def integer_power(x: Reals, *, may_be_odd: bool) -> Reals:
    """Only the sign is known: the multiplications come in any order, and may overflow midway."""
    negative = may_be_odd and (x.signs | x.zeros | x.infinities) & MINUS
    return _within([(BOTH if negative else PLUS, 0, _HUGE)])


def sin(x: Reals) -> Reals:
    # Up to 3, sin(x) / x is between 1/32 and 1.
    pieces = (
        (sign, low / 32, min(high, _UNIT)) if high <= 3 else (BOTH, 0, 1)
        for sign, low, high in _pieces(x)
    )
    return _within(pieces, x.zeros, invalid=x.infinities)


def cos(x: Reals) -> Reals:
    pieces = [
        (PLUS, Fraction(1, 16), 1) if high <= _BELOW_HALF_PI else (BOTH, 0, 1)
        for _, _, high in _pieces(x)
    ]
    return _within([*pieces, *_one_if(x.zeros)], invalid=x.infinities)


def off_by(x: Reals, error: Fraction) -> Reals:
    """The numbers that are no further than `error` from a member."""
    pieces: list[_Piece] = [(BOTH, 0, error)] if x.zeros else []
    for sign, low, high in _pieces(x):
        pieces.append((sign, max(low - error, Fraction(0)), high + error))
        if low <= error:
            pieces.append((BOTH, 0, error))
    return _within(pieces, invalid=x.invalid)


def greatest_magnitude(x: Reals) -> Fraction:
    """Of the finite members."""
    return max((high for _, _, high in _pieces(x)), default=Fraction(0))


def tan(x: Reals) -> Reals:
    # No double is within 2**-62 of an odd multiple of pi/2. That still lets a half overflow.
    pieces = (
        (sign, low, 10 * high) if high <= _BELOW_HALF_PI else (BOTH, 0, 2**70)
        for sign, low, high in _pieces(x)
    )
    return _within(pieces, x.zeros, invalid=x.infinities)


def may_be_one(x: Reals) -> bool:
    return any(sign == PLUS and low <= 1 <= high for sign, low, high in _pieces(x))


def _exceeds_one(x: Reals) -> bool:
    return bool(x.infinities) or any(high > 1 for _, _, high in _pieces(x))


def asin(x: Reals) -> Reals:
    pieces = (
        (sign, low, _ABOVE_HALF_PI * min(high, _UNIT)) for sign, low, high in _pieces(x) if low <= 1
    )
    return _within(pieces, x.zeros, invalid=_exceeds_one(x))


def acos(x: Reals) -> Reals:
    pieces: list[_Piece] = [(PLUS, _BELOW_HALF_PI, _ABOVE_HALF_PI)] if x.zeros else []
    for sign, low, high in _pieces(x):
        if sign == MINUS and low <= 1:
            pieces.append((PLUS, _BELOW_HALF_PI, 2 * _ABOVE_HALF_PI))
        elif low < 1:  # acos(x) is at least 1 - x
            pieces.append((PLUS, max(1 - high, _power_of_two(-x.digits)), _ABOVE_HALF_PI))
    return _within(pieces, PLUS * may_be_one(x), invalid=_exceeds_one(x))


def _saturating(x: Reals, limit: _Bound) -> Reals:
    """An odd function that is between 3x/4 and x up to 1, and then rises toward `limit`."""
    pieces: list[_Piece] = [(x.infinities, Fraction(3, 4), limit)]
    for sign, low, high in _pieces(x):
        pieces.append((sign, min(low, _UNIT) * Fraction(3, 4), min(high, Fraction(limit))))
    return _within(pieces, x.zeros)


def atan(x: Reals) -> Reals:
    return _saturating(x, _ABOVE_HALF_PI)


def tanh(x: Reals) -> Reals:
    return _saturating(x, 1)


def atan2(y: Reals, x: Reals) -> Reals:
    """The angle has the sign of y: atan(y / x) to the right, at least pi/2 to the left."""
    right = x.with_signs(PLUS)
    # Where the quotient is invalid, 0 over 0 has the angle 0 and inf over inf has pi/4.
    corners: list[_Piece] = [(y.infinities if right.infinities else 0, Fraction(3, 4), 1)]
    if (x.signs | x.zeros | x.infinities) & MINUS:
        corners.append((y.signs | y.zeros | y.infinities, _BELOW_HALF_PI, 2 * _ABOVE_HALF_PI))
    return atan(reals.divide(y, right)).join(_within(corners, y.zeros if right.zeros else 0))


def _above_exp(value: Fraction) -> Fraction:
    return _power_of_two(math.ceil(value * BASE_E[1]))


def sinh(x: Reals) -> Reals:
    pieces = (
        (sign, low, 2 * high if high <= 1 else _above_exp(high)) for sign, low, high in _pieces(x)
    )
    return _within(pieces, x.zeros, x.infinities)


def cosh(x: Reals) -> Reals:
    pieces = [(PLUS, 1, _above_exp(high)) for _, _, high in _pieces(x)]
    return _within([*pieces, *_one_if(x.zeros)], infinities=PLUS if x.infinities else 0)
