"""Floats in decimal."""

from __future__ import annotations

import decimal
import itertools
import math

from mir import FloatFormat, softfloat
from mir.internal import nearest

_PLAIN_DIGITS = 7  # before the point; more only if all are significant


def shortest(format: FloatFormat, bits: int) -> float:
    """The decimal with the fewest digits that reads back as this finite float."""
    size = softfloat.magnitude(format, bits)
    exact = decimal.Decimal(math.ldexp(*softfloat.decode(format, size)))
    # Above a power of two the floats lie further apart, so the nearest decimal may not be the one.
    decimals = (
        decimal.Context(digits, rounding).plus(exact)
        for digits in itertools.count(1)
        for rounding in (decimal.ROUND_HALF_EVEN, decimal.ROUND_UP)
    )
    found = next(each for each in decimals if nearest(format, *each.as_integer_ratio()) == size)
    return -float(found) if bits & format.sign_bit else float(found)


def in_decimal(format: FloatFormat, bits: int) -> str:
    """Such as `0.1`, `-inf` or `4.2949673e+09`. A NaN is named by its class."""
    if not softfloat.is_finite(format, bits):
        sign = "-" if bits & format.sign_bit else ""
        return sign + ("inf" if softfloat.is_inf(format, bits) else format.classify(bits).names[0])
    number = shortest(format, bits)
    text = repr(number)
    if abs(number) >= 10**_PLAIN_DIGITS and text.endswith("0.0"):
        return f"{number:.{len(text.strip('-0.')) - 1}e}"
    return text
