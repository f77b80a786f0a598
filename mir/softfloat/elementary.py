"""The exp, log, pow and trigonometric families, rounded to nearest, with C's special cases."""

from __future__ import annotations

import functools
import math

from mir.floats import FloatFormat
from mir.softfloat import series
from mir.softfloat.rounding import (
    NEAREST,
    decode,
    encode,
    is_finite,
    is_inf,
    is_nan,
    is_zero,
    magnitude,
    one,
    propagate_nan,
    shift_rounding,
)

_SPARE_BITS = 64


def _trusted_bits(format: FloatFormat) -> int:
    # The hardest cases to round need a little over twice the format's precision.
    return 2 * format.fraction_bits + 32


def _precision(format: FloatFormat) -> int:
    """Enough for the trusted bits to survive a cancellation, as in log x near 1."""
    return _trusted_bits(format) + format.fraction_bits + _SPARE_BITS


def _fixed(format: FloatFormat, a: int) -> tuple[int, int]:
    """A finite float in fixed point, and the precision, which grows for tiny and huge ones."""
    mantissa, exponent = decode(format, a)
    precision = _precision(format) + abs(exponent + mantissa.bit_length())
    return mantissa << exponent + precision, precision


def _finish(format: FloatFormat, mantissa: int, exponent: int) -> int:
    """Drops the untrusted bits first, so that a result that is exactly a tie rounds as one."""
    noise, negative = mantissa.bit_length() - _trusted_bits(format), mantissa < 0
    size = shift_rounding(abs(mantissa), noise, negative, NEAREST)
    return encode(format, -size if negative else size, exponent + noise)


def _ratio(format: FloatFormat, top: int, bottom: int) -> int:
    extra = bottom.bit_length() + _precision(format)
    return _finish(format, (top << extra) // bottom, -extra)


def _raise(format: FloatFormat, base: tuple[int, int], power: tuple[int, int]) -> int:
    """A positive base to a power, both exact pairs."""
    precision = _precision(format)
    logarithm = series.scale(series.log(*base, precision) * power[0], power[1])
    return _finish(format, *series.exp(logarithm, precision))


def _exponential(format: FloatFormat, a: int, base: int | None) -> int:
    if is_nan(format, a):
        return propagate_nan(format, a)
    if is_inf(format, a):
        return 0 if a & format.sign_bit else a
    mantissa, exponent = decode(format, a)
    if base:
        return _raise(format, (base, 0), (mantissa, exponent))
    precision = _precision(format)
    return _finish(format, *series.exp(series.scale(mantissa, exponent + precision), precision))


def exp(format: FloatFormat, a: int) -> int:
    return _exponential(format, a, None)


def exp2(format: FloatFormat, a: int) -> int:
    return _exponential(format, a, 2)


def exp10(format: FloatFormat, a: int) -> int:
    return _exponential(format, a, 10)


def _logarithm(format: FloatFormat, a: int, base: int | None) -> int:
    if is_zero(format, a):
        return format.sign_bit | format.infinity
    if a >= format.infinity:  # not finite, or below zero
        return a if a == format.infinity else propagate_nan(format, a)
    precision = _precision(format)
    unit = series.log(base, 0, precision) if base else 1 << precision
    return _ratio(format, series.log(*decode(format, a), precision), unit)


def log(format: FloatFormat, a: int) -> int:
    return _logarithm(format, a, None)


def log2(format: FloatFormat, a: int) -> int:
    return _logarithm(format, a, 2)


def log10(format: FloatFormat, a: int) -> int:
    return _logarithm(format, a, 10)


def _power(format: FloatFormat, a: int, mantissa: int, exponent: int) -> int:
    """`a` to the finite power `mantissa * 2**exponent`."""
    if not mantissa:
        return one(format)
    lowest_bit = exponent + (mantissa & -mantissa).bit_length() - 1
    size, sign = magnitude(format, a), a & format.sign_bit if lowest_bit == 0 else 0
    if size in (0, format.infinity):
        return sign | (size if mantissa > 0 else size ^ format.infinity)
    if size > format.infinity or (a != size and lowest_bit < 0):
        return propagate_nan(format, a)
    return sign | _raise(format, decode(format, size), (mantissa, exponent))


def pow(format: FloatFormat, a: int, b: int) -> int:
    if a == one(format):
        return a
    if is_finite(format, b):
        return _power(format, a, *decode(format, b))
    if is_nan(format, a) or is_nan(format, b):
        return propagate_nan(format, a, b)
    size = magnitude(format, a)
    if size == one(format):
        return size
    return format.infinity if (size > one(format)) == (b == format.infinity) else 0


def pown(format: FloatFormat, a: int, power: int) -> int:
    return _power(format, a, power, 0)


@functools.lru_cache(maxsize=256)
def _sin_cos(format: FloatFormat, a: int) -> tuple[int, int, int]:
    x, precision = _fixed(format, a)
    quadrant, angle = divmod(x, series.pi(precision) // 2)
    return *series.sin_cos(quadrant, angle, precision), precision


@functools.lru_cache(maxsize=256)
def _sin_cos_turns(format: FloatFormat, a: int) -> tuple[int, int, int]:
    x, precision = _fixed(format, a)
    quadrant, rest = divmod(4 * x, 1 << precision)
    angle = rest * series.pi(precision) >> precision + 1
    return *series.sin_cos(quadrant, angle, precision), precision


def sin(format: FloatFormat, a: int, *, turns: bool = False) -> int:
    """The sine of `a` radians, or of `a` whole turns."""
    if not is_finite(format, a):
        return propagate_nan(format, a)
    sine, _, precision = (_sin_cos_turns if turns else _sin_cos)(format, a)
    return _finish(format, sine, -precision) if sine else a & format.sign_bit


def cos(format: FloatFormat, a: int, *, turns: bool = False) -> int:
    if not is_finite(format, a):
        return propagate_nan(format, a)
    _, cosine, precision = (_sin_cos_turns if turns else _sin_cos)(format, a)
    return _finish(format, cosine, -precision)


def tan(format: FloatFormat, a: int) -> int:
    if not is_finite(format, a):
        return propagate_nan(format, a)
    sine, cosine, _ = _sin_cos(format, a)
    return _ratio(format, sine, cosine) if sine else a


def asin(format: FloatFormat, a: int) -> int:
    if magnitude(format, a) > one(format):
        return propagate_nan(format, a)
    x, precision = _fixed(format, a)
    angle = series.angle(abs(x), math.isqrt((1 << 2 * precision) - x * x), precision)
    return a & format.sign_bit | _finish(format, angle, -precision)


def acos(format: FloatFormat, a: int) -> int:
    if magnitude(format, a) > one(format):
        return propagate_nan(format, a)
    x, precision = _fixed(format, a)
    angle = series.angle(math.isqrt((1 << 2 * precision) - x * x), x, precision)
    return _finish(format, angle, -precision)


def atan(format: FloatFormat, a: int) -> int:
    return atan2(format, a, one(format))


def atan2(format: FloatFormat, a: int, b: int) -> int:
    if is_nan(format, a) or is_nan(format, b):
        return propagate_nan(format, a, b)
    if is_inf(format, a) or is_inf(format, b):
        y, x = int(is_inf(format, a)), int(is_inf(format, b))
    else:
        (y, y_exponent), (x, x_exponent) = decode(format, a), decode(format, b)
        lowest = min(y_exponent, x_exponent)
        y, x = abs(y) << y_exponent - lowest, abs(x) << x_exponent - lowest
    if not y:
        x = 1  # on the axis only the sign of x counts, even that of a zero
    precision = _precision(format) + max(x.bit_length() - y.bit_length(), 0)
    angle = series.angle(y, -x if b & format.sign_bit else x, precision)
    return a & format.sign_bit | _finish(format, angle, -precision)


def _sinh_cosh(format: FloatFormat, a: int) -> tuple[int, int, int]:
    """sinh |a| and cosh |a| as mantissas, and their common exponent."""
    x, precision = _fixed(format, magnitude(format, a))
    growing, exponent = series.exp(x, precision)
    fading = series.scale(1, -2 * exponent) // growing
    return growing - fading, growing + fading, exponent - 1


def sinh(format: FloatFormat, a: int) -> int:
    if not is_finite(format, a):
        return a if is_inf(format, a) else propagate_nan(format, a)
    odd, _, exponent = _sinh_cosh(format, a)
    return a & format.sign_bit | _finish(format, odd, exponent)


def cosh(format: FloatFormat, a: int) -> int:
    if not is_finite(format, a):
        return format.infinity if is_inf(format, a) else propagate_nan(format, a)
    _, even, exponent = _sinh_cosh(format, a)
    return _finish(format, even, exponent)


def tanh(format: FloatFormat, a: int) -> int:
    if not is_finite(format, a):
        return a & format.sign_bit | one(format) if is_inf(format, a) else propagate_nan(format, a)
    odd, even, _ = _sinh_cosh(format, a)
    return a & format.sign_bit | _ratio(format, odd, even)
