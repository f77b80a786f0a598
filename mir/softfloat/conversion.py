"""Conversions between float formats, and to and from integers."""

from __future__ import annotations

from mir.floats import FloatFormat
from mir.softfloat.rounding import (
    NEAREST,
    Rounding,
    decode,
    encode,
    is_finite,
    is_inf,
    shift_rounding,
)


def convert(source: FloatFormat, result: FloatFormat, a: int, rounding: Rounding = NEAREST) -> int:
    """`a` in another format. A NaN is quieted, and keeps its sign and its payload's top bits."""
    sign = result.sign_bit if a & source.sign_bit else 0
    if is_finite(source, a):
        return sign | encode(result, *decode(source, a), rounding)
    if is_inf(source, a):
        return sign | result.infinity
    payload = (a & source.fraction_mask) << result.fraction_bits >> source.fraction_bits
    return sign | result.quiet_nan | payload


def from_int(format: FloatFormat, value: int, rounding: Rounding = NEAREST) -> int:
    return encode(format, value, 0, rounding)


def to_int(format: FloatFormat, a: int, rounding: Rounding = Rounding.TOWARD_ZERO) -> int | None:
    """The integer that `a` rounds to, however large; None for an infinity or NaN."""
    if not is_finite(format, a):
        return None
    mantissa, exponent = decode(format, a)
    size = shift_rounding(abs(mantissa), -exponent, mantissa < 0, rounding)
    return -size if mantissa < 0 else size


def round_to_integral(format: FloatFormat, a: int, rounding: Rounding = NEAREST) -> int:
    """floor, ceil, trunc, round or rint, by `rounding`. A zero result has the sign of `a`."""
    value = to_int(format, a, rounding)
    if value is None:
        return convert(format, format, a)
    return a & format.sign_bit | encode(format, value, 0)
