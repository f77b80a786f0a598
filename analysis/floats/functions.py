"""Bounds on the elementary functions, with the special cases of C's Annex F.

Each function gives a set that holds the true result; the caller allows for a library's error.
Where a function is monotone, the bounds are its values at the ends, moved outward by a hair.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from analysis.floats import estimates, reals
from analysis.floats.estimates import PI, Estimate
from analysis.floats.reals import BOTH, MINUS, ONE, OPPOSITE, PLUS, Reals

_Bound = Fraction | int
_Piece = tuple[int, _Bound, _Bound]  # a set of signs, and bounds on the magnitude

# 2**_RANGE overflows every format, and its reciprocal underflows.
_RANGE = 1200
_HUGE = 2**_RANGE
_OVERFLOWING = Fraction(800)  # and so does the exponential of this
_WIDEST_ANGLE = 1024  # of which the phase is worked out
_UNIT = Fraction(1)
# Less than a double's last place, and more than an estimate's error or a quotient's last digit.
_HAIR = Fraction(1, 2**54)

# The natural logarithm of each base.
BASE_2, BASE_E, BASE_10 = estimates.log(Fraction(2)), _UNIT, estimates.log(Fraction(10))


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


def _around(signs: int, *ends: Fraction) -> _Piece:
    """From the least to the greatest of some estimates of a magnitude."""
    return signs, min(ends) * (1 - _HAIR), max(ends) * (1 + _HAIR)


def _one_if(condition: object) -> list[_Piece]:
    return [(PLUS, 1, 1)] if condition else []


def _monotone(function: Estimate, x: Reals, limit: Fraction) -> list[_Piece]:
    """Of a function that keeps the sign, is monotone, and no longer matters beyond the limit."""
    return [
        _around(sign, function(min(low, limit)), function(min(high, limit)))
        for sign, low, high in _pieces(x)
    ]


def exp(x: Reals, base: Fraction, error: Fraction = Fraction(0)) -> Reals:
    """`error` is a relative one in x."""
    pieces = _one_if(x.zeros)
    for sign, low, high in _pieces(x):
        powers = low * base * (1 - error), high * base * (1 + error)
        ends = [estimates.exp(min(power, _OVERFLOWING)) for power in powers]
        pieces.append(_around(PLUS, *(end if sign == PLUS else 1 / end for end in ends)))
    return _within(pieces, PLUS if x.infinities & MINUS else 0, x.infinities & PLUS)


def log(x: Reals, base: Fraction, error: Fraction = Fraction(0)) -> Reals:
    """Between 1/2 and 2, the logarithm to base 2 may be off by `error`, but keeps its sign."""
    # No other float is nearer to 1 than this, and no other's logarithm is nearer to 0.
    nearest, slack = Fraction(1, 2 ** min(x.digits, _RANGE)), error * BASE_2
    pieces: list[_Piece] = []
    for sign, low, high in _pieces(x):
        # The logarithms of numbers below 1 mirror those of their reciprocals.
        for side, near, far in ((PLUS, low, high), (MINUS, 1 / high, 1 / low)):
            if sign == PLUS and far > 1:
                least, greatest = estimates.log(max(near, _UNIT)), estimates.log(far)
                if near < 2:
                    least = max(least - slack, nearest * BASE_2)
                if far < 2:
                    greatest = min(greatest + slack, BASE_2)
                pieces.append(_around(side, least / base, greatest / base))
    infinities = x.infinities & PLUS | (MINUS if x.zeros else 0)
    return _within(pieces, PLUS * may_be_one(x), infinities, (x.signs | x.infinities) & MINUS)


def power(x: Reals, y: Reals, log_error: Fraction, product_error: Fraction) -> Reals:
    """|x|**y is exp2(y * log2 |x|), and 1 wherever that product is zero times infinity."""
    exponent = reals.multiply(y, log(reals.absolute(x), BASE_2, log_error))
    magnitude = exp(exponent, BASE_2, product_error).join(ONE if exponent.invalid else Reals())
    may_be_fraction = bool(y.spans) and y.scale < 0
    may_be_odd = y.scale <= 0 and any(high >= 1 for _, _, high in _pieces(y))
    if may_be_odd and (x.signs | x.zeros | x.infinities) & MINUS:
        magnitude = magnitude.join(reals.negate(magnitude))
    return magnitude._replace(invalid=may_be_fraction and bool(x.signs & MINUS))


def integer_power(x: Reals, *, may_be_odd: bool) -> Reals:
    """Only the sign is known: the multiplications come in any order, and may overflow midway."""
    negative = may_be_odd and (x.signs | x.zeros | x.infinities) & MINUS
    return _within([(BOTH if negative else PLUS, 0, _HUGE)])


def _by_quarters(
    function: Estimate, signs: tuple[int, ...], peak: int, x: Reals, *, is_odd: bool
) -> Iterator[_Piece]:
    """A function that has these signs in the quarters of a turn, and is monotone in each.

    Its magnitude is 0 at one end of a quarter and `peak` at the other: an odd one starts at 0.
    """
    for sign, low, high in _pieces(x):
        if high > _WIDEST_ANGLE or high - low > 2 * PI:
            yield BOTH, 0, peak
            continue
        first, last = math.floor(2 * low / PI), math.floor(2 * high / PI)
        for quarter in range(first, last + 1):
            start, stop = (0, peak) if is_odd == (quarter % 2 == 0) else (peak, 0)
            own = signs[quarter % 4]
            own, least, greatest = _around(
                OPPOSITE[own] if is_odd and sign == MINUS else own,
                abs(function(low)) if quarter == first else Fraction(start),
                abs(function(high)) if quarter == last else Fraction(stop),
            )
            yield own, least, min(greatest, peak)


def sin(x: Reals) -> Reals:
    pieces = _by_quarters(estimates.sin, (PLUS, PLUS, MINUS, MINUS), 1, x, is_odd=True)
    return _within(pieces, x.zeros, invalid=x.infinities)


def cos(x: Reals) -> Reals:
    pieces = _by_quarters(estimates.cos, (PLUS, MINUS, MINUS, PLUS), 1, x, is_odd=False)
    return _within([*pieces, *_one_if(x.zeros)], invalid=x.infinities)


def tan(x: Reals) -> Reals:
    def quotient(angle: Fraction) -> Fraction:
        return estimates.sin(angle) / estimates.cos(angle)

    # No double is within 2**-62 of an odd multiple of pi/2. That still lets a half overflow.
    pieces = _by_quarters(quotient, (PLUS, MINUS, PLUS, MINUS), 2**70, x, is_odd=True)
    return _within(pieces, x.zeros, invalid=x.infinities)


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


def may_be_one(x: Reals) -> bool:
    return any(sign == PLUS and low <= 1 <= high for sign, low, high in _pieces(x))


def _exceeds_one(x: Reals) -> bool:
    return bool(x.infinities) or any(high > 1 for _, _, high in _pieces(x))


def asin(x: Reals) -> Reals:
    pieces = (
        _around(sign, estimates.asin(low), estimates.asin(min(high, _UNIT)))
        for sign, low, high in _pieces(x)
        if low <= 1
    )
    return _within(pieces, x.zeros, invalid=_exceeds_one(x))


def acos(x: Reals) -> Reals:
    pieces = [_around(PLUS, PI / 2)] if x.zeros else []
    below_one = 1 - Fraction(1, 2 ** min(x.digits, _RANGE))
    for sign, low, high in _pieces(x):
        if sign == MINUS and low <= 1:
            ends = (PI - estimates.acos(end) for end in (low, min(high, _UNIT)))
            pieces.append(_around(PLUS, *ends))
        elif low < 1:
            pieces.append(_around(PLUS, estimates.acos(low), estimates.acos(min(high, below_one))))
    return _within(pieces, PLUS * may_be_one(x), invalid=_exceeds_one(x))


def atan(x: Reals) -> Reals:
    pieces = _monotone(estimates.atan, x, Fraction(_HUGE))
    return _within([*pieces, _around(x.infinities, PI / 2)], x.zeros)


def atan2(y: Reals, x: Reals) -> Reals:
    """The angle has the sign of y: atan(y / x) to the right, and pi less that to the left."""
    angles = _right_angles(y, x.with_signs(PLUS))
    mirrored = _right_angles(y, reals.negate(x.with_signs(MINUS)))
    pieces = [_around(sign, PI - low, PI - high) for sign, low, high in _pieces(mirrored)]
    return angles.join(_within([*pieces, _around(mirrored.zeros, PI)]))


def _right_angles(y: Reals, x: Reals) -> Reals:
    """Where the quotient is invalid, 0 over 0 has the angle 0 and inf over inf has pi/4."""
    corner = _around(y.infinities if x.infinities else 0, PI / 4)
    return atan(reals.divide(y, x)).join(_within([corner], y.zeros if x.zeros else 0))


def tanh(x: Reals) -> Reals:
    return _within([*_monotone(estimates.tanh, x, _OVERFLOWING), (x.infinities, 1, 1)], x.zeros)


def sinh(x: Reals) -> Reals:
    return _within(_monotone(estimates.sinh, x, _OVERFLOWING), x.zeros, x.infinities)


def cosh(x: Reals) -> Reals:
    pieces = _monotone(estimates.cosh, reals.absolute(x), _OVERFLOWING)
    return _within([*pieces, *_one_if(x.zeros)], infinities=PLUS if x.infinities else 0)
