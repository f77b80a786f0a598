"""Between bit patterns and exact values, which are pairs meaning `mantissa * 2**exponent`."""

from __future__ import annotations

import enum

from mir.floats import FloatFormat


class Rounding(enum.Enum):
    """The five IEEE 754 rounding directions, named as in LLVM's constrained intrinsics."""

    NEAREST_EVEN = "tonearest"
    TOWARD_ZERO = "towardzero"
    UPWARD = "upward"
    DOWNWARD = "downward"
    NEAREST_AWAY = "tonearestaway"


NEAREST = Rounding.NEAREST_EVEN


def magnitude(format: FloatFormat, bits: int) -> int:
    return bits & format.sign_bit - 1


def is_nan(format: FloatFormat, bits: int) -> bool:
    return bits & format.sign_bit - 1 > format.infinity


def is_snan(format: FloatFormat, bits: int) -> bool:
    return format.infinity < bits & format.sign_bit - 1 < format.infinity | format.quiet_bit


def is_inf(format: FloatFormat, bits: int) -> bool:
    return bits & format.sign_bit - 1 == format.infinity


def is_finite(format: FloatFormat, bits: int) -> bool:
    return bits & format.infinity != format.infinity


def is_zero(format: FloatFormat, bits: int) -> bool:
    return not bits & format.sign_bit - 1


def is_subnormal(format: FloatFormat, bits: int) -> bool:
    return 0 < bits & format.sign_bit - 1 <= format.fraction_mask


def one(format: FloatFormat) -> int:
    return format.bias << format.fraction_bits


def propagate_nan(format: FloatFormat, *operands: int) -> int:
    """The first signaling NaN, quieted, else the first quiet one, else the default NaN."""
    for wanted in (is_snan, is_nan):
        for bits in operands:
            if wanted(format, bits):
                return bits | format.quiet_bit
    return format.quiet_nan


def decode(format: FloatFormat, bits: int) -> tuple[int, int]:
    """The signed mantissa and the exponent of a finite float."""
    field = (bits & format.infinity) >> format.fraction_bits
    mantissa = bits & format.fraction_mask
    if field:
        mantissa += format.fraction_mask + 1
    exponent = (field or 1) - format.bias - format.fraction_bits
    return -mantissa if bits & format.sign_bit else mantissa, exponent


def shift_rounding(size: int, shift: int, negative: bool, rounding: Rounding) -> int:
    """`size / 2**shift` as an integer, where `size` is the magnitude of a number."""
    if shift <= 0:
        return size << -shift
    # Beyond this, all that matters is that something less than a half is lost.
    shift = min(shift, size.bit_length() + 1)
    kept = size >> shift
    lost, half = size - (kept << shift), 1 << shift - 1
    if rounding is NEAREST:
        return kept + (lost + (kept & 1) > half)
    if rounding is Rounding.NEAREST_AWAY:
        return kept + (lost >= half)
    away = Rounding.DOWNWARD if negative else Rounding.UPWARD
    return kept + (lost > 0 and rounding is away)


def encode(format: FloatFormat, mantissa: int, exponent: int, rounding: Rounding = NEAREST) -> int:
    """Rounds `mantissa * 2**exponent` to a float. An exact zero is positive."""
    if not mantissa:
        return 0
    negative, size = mantissa < 0, abs(mantissa)
    # One less than the exponent field: adding the mantissa's leading bit completes it, and a
    # carry out of the rounding moves into the next binade by itself.
    field = max(size.bit_length() + exponent + format.bias - 2, 0)
    shift = field + 1 - format.bias - format.fraction_bits - exponent
    bits = (field << format.fraction_bits) + shift_rounding(size, shift, negative, rounding)
    if bits >= format.infinity:
        inward = Rounding.UPWARD if negative else Rounding.DOWNWARD
        bits = format.infinity - (rounding in (Rounding.TOWARD_ZERO, inward))
    return bits | format.sign_bit if negative else bits
