"""Elementary functions in fixed point: an integer `x` stands for `x / 2**precision`.

Each result is within a few hundred units of the last place, so callers carry spare bits.
"""

from __future__ import annotations

import functools
import math

_SPARE_BITS = 32


def scale(value: int, shift: int) -> int:
    return value << shift if shift >= 0 else value >> -shift


def _odd_series(x: int, precision: int, *, alternating: bool) -> int:
    """x + x^3/3 + x^5/5 + ..., which is atanh; or atan, if the signs alternate."""
    square, power = x * x >> precision, abs(x)
    total, divisor = 0, 1
    while power:
        term = power // divisor
        total += -term if alternating and divisor & 2 else term
        power, divisor = power * square >> precision, divisor + 2
    return -total if x < 0 else total


def _taylor(x: int, precision: int) -> list[int]:
    """The terms x^n/n! of a non-negative x, summed apart for each n modulo 4."""
    sums, term, n = [0, 0, 0, 0], 1 << precision, 0
    while term:
        sums[n & 3] += term
        n += 1
        term = (term * x >> precision) // n
    return sums


@functools.cache
def pi(precision: int) -> int:
    # Machin: pi/4 = 4 atan(1/5) - atan(1/239).
    finer = precision + _SPARE_BITS
    large, small = (_odd_series((1 << finer) // n, finer, alternating=True) for n in (5, 239))
    return 16 * large - 4 * small >> _SPARE_BITS


@functools.cache
def ln2(precision: int) -> int:
    finer = precision + _SPARE_BITS
    return 2 * _odd_series((1 << finer) // 3, finer, alternating=False) >> _SPARE_BITS


def log(mantissa: int, exponent: int, precision: int) -> int:
    """The natural logarithm of the positive `mantissa * 2**exponent`."""
    # With m scaled into [2/3, 4/3], log m = 2 atanh((m - 1) / (m + 1)) converges quickly.
    shift = (3 * mantissa).bit_length() - 2
    ratio = (mantissa - (1 << shift) << precision) // (mantissa + (1 << shift))
    twos = (exponent + shift) * ln2(precision)
    return 2 * _odd_series(ratio, precision, alternating=False) + twos


def exp(x: int, precision: int) -> tuple[int, int]:
    """e^x as a mantissa and an exponent."""
    twos, rest = divmod(x, ln2(precision))
    return sum(_taylor(rest, precision)), twos - precision


def sin_cos(quadrant: int, angle: int, precision: int) -> tuple[int, int]:
    """The sine and cosine of `quadrant * pi/2 + angle`, for an angle in [0, pi/2]."""
    sums = _taylor(angle, precision)
    sine, cosine = sums[1] - sums[3], sums[0] - sums[2]
    cycle = (sine, cosine, -sine, -cosine)
    return cycle[quadrant % 4], cycle[(quadrant + 1) % 4]


def angle(y: int, x: int, precision: int) -> int:
    """atan2(y, x) for y >= 0. Only the ratio of the two matters."""
    if x < 0:
        return pi(precision) - angle(y, -x, precision)
    if y > x:
        return pi(precision) // 2 - angle(x, y, precision)
    ratio, unit = (y << precision) // x, 1 << precision
    for _ in range(2):  # atan t = 2 atan(t / (1 + sqrt(1 + t^2)))
        ratio = (ratio << precision) // (unit + math.isqrt(unit * unit + ratio * ratio))
    return 4 * _odd_series(ratio, precision, alternating=True)
