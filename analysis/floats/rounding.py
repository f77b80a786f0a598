"""From exact values back to floats, or to integers. Rounding is monotone, so ends map to ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from analysis.floats.reals import BOTH, MINUS, PLUS, Reals
from analysis.floats.sets import NZERO, PZERO, QNAN, Floats
from mir import FloatFormat, Flush

# Rounds the magnitude `units / 2**shift`, for a positive shift, to an integer.
Direction = Callable[[int, int], int]


def _down(units: int, shift: int) -> int:
    return units >> shift


def _up(units: int, shift: int) -> int:
    return -(-units >> shift)


def _half_up(units: int, shift: int) -> int:
    return (units >> shift - 1) + 1 >> 1


def _half_even(units: int, shift: int) -> int:
    return units + (1 << shift - 1) - 1 + (units >> shift & 1) >> shift


class Rounding(NamedTuple):
    """For each sign, the directions that give the least and the greatest magnitude."""

    positive: tuple[Direction, Direction]
    negative: tuple[Direction, Direction]
    cancelled: int = PLUS  # the signs that x - x can have


NEAREST_EVEN = Rounding((_half_even, _half_even), (_half_even, _half_even))
NEAREST_AWAY = Rounding((_half_up, _half_up), (_half_up, _half_up))
TOWARD_ZERO = Rounding((_down, _down), (_down, _down))
UPWARD = Rounding((_up, _up), (_down, _down))
DOWNWARD = Rounding((_down, _down), (_up, _up), MINUS)
ANY_ROUNDING = Rounding((_down, _up), (_down, _up), BOTH)


def to_floats(
    x: Reals,
    format: FloatFormat,
    rounding: Rounding = NEAREST_EVEN,
    outputs: tuple[Flush, ...] = (Flush.KEEP,),
) -> Floats:
    """The results of rounding to the format, and of flushing as `outputs` allows."""
    precision, normal = format.fraction_bits, format.fraction_mask + 1
    ranges = _special_ranges(x, format)
    trailing, barely_normal = precision, 0
    for sign, low, high in x.spans:
        inward, outward = rounding.positive if sign == PLUS else rounding.negative
        first = _encode(low, x.scale, format, inward)
        last = _encode(high, x.scale, format, outward)
        ranges.append((first, last) if sign == PLUS else (~last, ~first))
        if trailing > 0:
            # A value with few digits is exact and keeps its trailing zeros, unless it is shifted
            # into a subnormal or overflows into the largest finite number.
            trailing = min(trailing, precision + 1 - min(x.digits, high.bit_length()))
            if first <= normal:
                trailing = min(trailing, x.scale + format.bias + precision - 1)
            if _down in (inward, outward) and last >= format.infinity - 1:
                trailing = 0
        if first == normal and low.bit_length() + x.scale <= 1 - format.bias:
            barely_normal |= sign
    zero = (1 << trailing) - 1 if trailing > 0 else 0
    floats = Floats(format, tuple(ranges), QNAN if x.invalid else 0, zero).flushed(outputs)
    if barely_normal and len(outputs) > 1:
        # Arm flushes before it rounds, so it loses a value that would round up to a normal.
        signed = Flush.SIGNED_ZERO in outputs
        zeros = NZERO if signed and barely_normal & MINUS else 0
        zeros |= PZERO if Flush.POSITIVE_ZERO in outputs or barely_normal & PLUS else 0
        return floats.join(Floats.of(format, zeros))
    return floats


def to_nearby_floats(x: Reals, format: FloatFormat, ulps: int) -> Floats:
    """The floats of the same sign within `ulps` of a member. Zeros and infinities are exact."""
    ranges = _special_ranges(x, format)
    for sign, low, high in x.spans:
        first = max(_encode(low, x.scale, format, _down) - ulps, 0)
        last = min(_encode(high, x.scale, format, _up) + ulps, format.infinity)
        ranges.append((first, last) if sign == PLUS else (~last, ~first))
    return Floats(format, tuple(ranges), QNAN if x.invalid else 0)


def before_rounding(floats: Floats) -> Reals:
    """The members, and every product of two floats that may have been rounded or flushed to one."""
    format, spans = floats.format, []
    beyond = 2 * (format.bias + format.fraction_bits + 1)  # no product has such an exponent

    def units(magnitude: int) -> int:
        exponent = magnitude >> format.fraction_bits or 1
        significand = magnitude - (exponent - 1 << format.fraction_bits)
        return significand << exponent - format.bias - format.fraction_bits + beyond

    for first, last in floats.ranges:
        sign, low, high = (PLUS, first, last) if first >= 0 else (MINUS, ~last, ~first)
        greatest = units(max(high, format.fraction_mask) + 1)
        least = units(low - 1) if low > 1 else 1
        spans.append((sign, least, greatest if high < format.infinity else 1 << 2 * beyond))
    members = Reals.of(floats)
    return Reals(tuple(spans), -beyond, zeros=members.zeros, infinities=members.infinities)


def to_integral(x: Reals, rounding: Rounding) -> Reals:
    """Rounds to whole numbers, keeping the sign even of a zero."""
    if x.scale >= 0:
        return x
    spans, zeros = [], x.zeros
    for sign, low, high in x.spans:
        inward, outward = rounding.positive if sign == PLUS else rounding.negative
        least, greatest = inward(low, -x.scale), outward(high, -x.scale)
        zeros |= sign * (least == 0)
        if greatest:
            spans.append((sign, least or 1, greatest))
    return Reals(tuple(spans), 0, x.digits, zeros, x.infinities, x.invalid)


def _special_ranges(x: Reals, format: FloatFormat) -> list[tuple[int, int]]:
    ranges = []
    for signs, rank in ((x.zeros, 0), (x.infinities, format.infinity)):
        if signs & PLUS:
            ranges.append((rank, rank))
        if signs & MINUS:
            ranges.append((~rank, ~rank))
    return ranges


def _encode(units: int, scale: int, format: FloatFormat, direction: Direction) -> int:
    """The encoding of the magnitude `units * 2**scale`."""
    precision, bias = format.fraction_bits, format.bias
    exponent = units.bit_length() - 1 + scale + bias
    if exponent > 2 * bias:
        return format.infinity - (direction is _down)
    if exponent < 1:
        exponent = 1
    shift = exponent - bias - precision - scale
    significand = direction(units, shift) if shift > 0 else units << -shift
    # The leading one of a normal adds 1 to the exponent field, and a carry out of it another.
    return (exponent - 1 << precision) + significand
