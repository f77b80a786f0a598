"""IEEE 754 arithmetic: compute exactly on integers, then round once."""

from __future__ import annotations

import math

from mir.floats import FloatFormat
from mir.softfloat.rounding import (
    NEAREST,
    Rounding,
    decode,
    encode,
    is_finite,
    is_inf,
    is_nan,
    is_zero,
    magnitude,
    propagate_nan,
)

_GUARD_BITS = 3


def _cancelled(format: FloatFormat, a: int, b: int, rounding: Rounding) -> int:
    """IEEE 754 6.3: the zero that is the exact sum of terms with the signs of `a` and `b`."""
    return (a | b if rounding is Rounding.DOWNWARD else a & b) & format.sign_bit


def _exact_sum(a: int, a_exponent: int, b: int, b_exponent: int) -> tuple[int, int]:
    if a_exponent > b_exponent:
        return (a << a_exponent - b_exponent) + b, b_exponent
    return a + (b << b_exponent - a_exponent), a_exponent


def add(format: FloatFormat, a: int, b: int, rounding: Rounding = NEAREST) -> int:
    if is_finite(format, a) and is_finite(format, b):
        total, exponent = _exact_sum(*decode(format, a), *decode(format, b))
        if total:
            return encode(format, total, exponent, rounding)
        return _cancelled(format, a, b, rounding)
    if is_nan(format, a) or is_nan(format, b) or a ^ b == format.sign_bit:
        return propagate_nan(format, a, b)
    return a if is_inf(format, a) else b


def subtract(format: FloatFormat, a: int, b: int, rounding: Rounding = NEAREST) -> int:
    return add(format, a, b if is_nan(format, b) else b ^ format.sign_bit, rounding)


def multiply(format: FloatFormat, a: int, b: int, rounding: Rounding = NEAREST) -> int:
    sign = (a ^ b) & format.sign_bit
    if is_finite(format, a) and is_finite(format, b):
        (x, x_exponent), (y, y_exponent) = decode(format, a), decode(format, b)
        return sign | encode(format, x * y, x_exponent + y_exponent, rounding)
    if is_nan(format, a) or is_nan(format, b) or is_zero(format, a) or is_zero(format, b):
        return propagate_nan(format, a, b)
    return sign | format.infinity


def fma(
    format: FloatFormat, a: int, b: int, c: int, rounding: Rounding = NEAREST, scale: int = 0
) -> int:
    """`(a * b + c) * 2**scale`, rounded once."""
    if not (is_finite(format, a) and is_finite(format, b)):
        if is_nan(format, a) or is_nan(format, b) or is_nan(format, c):
            return propagate_nan(format, a, b, c)
        return add(format, multiply(format, a, b), c)
    if not is_finite(format, c):
        return c if is_inf(format, c) else propagate_nan(format, c)
    (x, x_exponent), (y, y_exponent) = decode(format, a), decode(format, b)
    total, exponent = _exact_sum(x * y, x_exponent + y_exponent, *decode(format, c))
    if total:
        return encode(format, total, exponent + scale, rounding)
    return _cancelled(format, a ^ b, c, rounding)


def divide(format: FloatFormat, a: int, b: int, rounding: Rounding = NEAREST) -> int:
    sign, top, bottom = (a ^ b) & format.sign_bit, magnitude(format, a), magnitude(format, b)
    if max(top, bottom) > format.infinity or (top == bottom and top in (0, format.infinity)):
        return propagate_nan(format, a, b)
    if top == format.infinity or not bottom:
        return sign | format.infinity
    if bottom == format.infinity or not top:
        return sign
    (x, x_exponent), (y, y_exponent) = decode(format, top), decode(format, bottom)
    extra = y.bit_length() + format.fraction_bits + _GUARD_BITS
    quotient, rest = divmod(x << extra, y)
    quotient |= rest != 0  # sticky
    return encode(
        format, -quotient if sign else quotient, x_exponent - y_exponent - extra, rounding
    )


def sqrt(format: FloatFormat, a: int, rounding: Rounding = NEAREST) -> int:
    if is_zero(format, a) or a == format.infinity:
        return a
    if a > format.infinity:  # a NaN, or below zero
        return propagate_nan(format, a)
    mantissa, exponent = decode(format, a)
    extra = 2 * (format.fraction_bits + _GUARD_BITS) + exponent % 2
    square = mantissa << extra
    root = math.isqrt(square)
    return encode(format, root | (root * root != square), (exponent - extra) // 2, rounding)


def rsqrt(format: FloatFormat, a: int, rounding: Rounding = NEAREST) -> int:
    """`1 / sqrt(a)`, rounded once."""
    if is_zero(format, a) or a == format.infinity:
        return a ^ format.infinity
    if a > format.infinity:
        return propagate_nan(format, a)
    mantissa, exponent = decode(format, a)
    extra = 4 * (format.fraction_bits + _GUARD_BITS) + exponent % 2
    root = math.isqrt((1 << extra) // mantissa)
    inexact = root * root * mantissa != 1 << extra
    return encode(format, root | inexact, -(exponent + extra) // 2, rounding)


def _reduce(format: FloatFormat, a: int, b: int, *, to_nearest: bool) -> tuple[int, int]:
    """`a - q * b` and `q`, where `q` is `a / b` truncated or rounded. Always exact."""
    if not is_finite(format, a) or is_nan(format, b) or is_zero(format, b):
        return propagate_nan(format, a, b), 0
    if is_inf(format, b):
        return a, 0
    (x, x_exponent), (y, y_exponent) = decode(format, a), decode(format, b)
    exponent = min(x_exponent, y_exponent)
    divisor = abs(y) << y_exponent - exponent
    quotient, rest = divmod(abs(x) << x_exponent - exponent, divisor)
    if to_nearest and 2 * rest + (quotient & 1) > divisor:
        quotient, rest = quotient + 1, rest - divisor
    bits = encode(format, rest, exponent) ^ a & format.sign_bit
    return bits, -quotient if (a ^ b) & format.sign_bit else quotient


def fmod(format: FloatFormat, a: int, b: int) -> int:
    """C's fmod, which is LLVM's frem: the result has the sign of `a`, zero included."""
    return _reduce(format, a, b, to_nearest=False)[0]


def remainder(format: FloatFormat, a: int, b: int) -> int:
    """IEEE 754's remainder: the quotient is rounded to nearest, ties to even."""
    return _reduce(format, a, b, to_nearest=True)[0]


def remquo(format: FloatFormat, a: int, b: int) -> tuple[int, int]:
    """The remainder and the whole signed quotient, of which C promises only three bits."""
    return _reduce(format, a, b, to_nearest=True)


def ldexp(format: FloatFormat, a: int, power: int, rounding: Rounding = NEAREST) -> int:
    if is_nan(format, a):
        return a | format.quiet_bit
    if is_inf(format, a) or is_zero(format, a):
        return a
    mantissa, exponent = decode(format, a)
    return encode(format, mantissa, exponent + power, rounding)


def frexp(format: FloatFormat, a: int) -> tuple[int, int]:
    """A fraction in [0.5, 1) and a power of two. The power is 0 for a zero, infinity or NaN."""
    if not is_finite(format, a) or is_zero(format, a):
        return ldexp(format, a, 0), 0
    mantissa, exponent = decode(format, a)
    length = mantissa.bit_length()
    return encode(format, mantissa, -length), exponent + length


def rank(format: FloatFormat, a: int) -> int:
    """An integer that orders as the numbers do, with -0 just below +0."""
    return format.sign_bit - 1 - a if a & format.sign_bit else a


def compare(format: FloatFormat, a: int, b: int) -> int | None:
    """-1, 0 or 1 as `a` is less than, equal to or greater than `b`; None if unordered."""
    sign = format.sign_bit
    x, y = a & sign - 1, b & sign - 1
    if x > format.infinity or y > format.infinity:
        return None
    x, y = -x if a & sign else x, -y if b & sign else y
    return (x > y) - (x < y)
