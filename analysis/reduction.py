"""How known bits, sign bits and floating-point classes sharpen each other.

Both functions return the best description of the values that satisfy all that they are given,
so one pass is enough. They work on bare masks because every new fact passes through them.
"""

from __future__ import annotations

import functools

from mir.floats import FloatFormat, FPClass


def reduce_integer(width: int, zero: int, one: int, sign_bits: int) -> tuple[int, int, int]:
    """One known bit among the sign bits settles all of them."""
    mask = (1 << width) - 1
    copies = mask ^ mask >> sign_bits
    if zero & copies:
        zero |= copies
    if one & copies:
        one |= copies
    return zero, one, max(sign_bits, width - min(zero ^ mask, one ^ mask).bit_length())


def reduce_float(
    format: FloatFormat, zero: int, one: int, sign_bits: int, classes: int
) -> tuple[int, int, int, int]:
    """Splits the values by class and sign, drops the empty parts, and joins the rest."""
    mask = (1 << format.width) - 1
    copies = mask ^ mask >> sign_bits
    all_zero = all_one = mask
    possible = significant = 0
    by_sign = ((zero | copies, one), (zero, one | copies))
    for negative, ((sign_zero, sign_one), parts) in enumerate(
        zip(by_sign, _parts(format), strict=True)
    ):
        if sign_zero & sign_one:
            continue
        for member, part_zero, part_one, some_set, some_clear in parts:
            part_zero |= sign_zero
            part_one |= sign_one
            if not classes & member or part_zero & part_one:
                continue
            if some_set:
                candidates = some_set & ~part_zero
                if not candidates:
                    continue
                if not candidates & candidates - 1:
                    part_one |= candidates
            if some_clear:
                candidates = some_clear & ~part_one
                if not candidates:
                    continue
                if not candidates & candidates - 1:
                    part_zero |= candidates
            possible |= member
            all_zero &= part_zero
            all_one &= part_one
            significant |= mask ^ (part_one if negative else part_zero)
    return all_zero, all_one, format.width - significant.bit_length(), possible


@functools.cache
def _parts(format: FloatFormat) -> list[list[tuple[int, int, int, int, int]]]:
    """For each sign, each class with its clear bits, its set bits, the field in which some bit is
    set, and the field in which some bit is clear."""
    exponent, fraction, quiet = format.infinity, format.fraction_mask, format.quiet_bit
    shapes = {
        FPClass.SNAN: (quiet, exponent, fraction, 0),
        FPClass.QNAN: (0, exponent | quiet, 0, 0),
        FPClass.INF: (fraction, exponent, 0, 0),
        FPClass.NORM: (0, 0, exponent, exponent),
        FPClass.SUB: (exponent, 0, fraction, 0),
        FPClass.ZERO: (exponent | fraction, 0, 0, 0),
    }
    return [
        [(int(classes & (side | FPClass.NAN)), *shape) for classes, shape in shapes.items()]
        for side in (FPClass.POSITIVE, FPClass.NEGATIVE)
    ]
