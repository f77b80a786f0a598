"""The domain of exponent ranges, which bounds the magnitude of a fact's normal numbers.

Known bits cannot: the exponent fields of 1.0 and 2.0 differ in every bit. An exponent is unbiased,
so (0, 7) stands for the magnitudes from 1 up to, but not including, 256.
"""

from __future__ import annotations

from mir.floats import FloatFormat

Exponents = tuple[int, int]  # the least and the greatest

_BEYOND = 1 << 20
ANY_EXPONENT = -_BEYOND, _BEYOND
NO_EXPONENTS = _BEYOND, -_BEYOND

_FINE = 32  # within so many binades of 1, every exponent is told apart


def has_exponent_in(format: FloatFormat, value: int, exponents: Exponents) -> bool:
    """Whether a float is in the range, or is not a normal number."""
    field = value & format.infinity
    exponent = (field >> format.fraction_bits) - format.bias
    return field in (0, format.infinity) or exponents[0] <= exponent <= exponents[1]


def coarsened(exponents: Exponents) -> Exponents:
    """A range whose far ends are round numbers, so that more results share one fact."""
    least, greatest = exponents
    return (
        least if least >= -_FINE else least & -_FINE,
        greatest if greatest <= _FINE else greatest | _FINE - 1,
    )


def reduce_exponents(format: FloatFormat, zero: int, one: int, exponents: Exponents) -> Exponents:
    """The range, cut down to the exponents of the normal numbers that have these known bits."""
    field, shift = format.infinity, format.fraction_bits
    unknown = field & ~zero & ~one
    # A normal's field is neither all zeros nor all ones: there the lowest unknown bit flips.
    least, greatest = one & field or unknown & -unknown, field & ~zero
    if greatest == field:
        greatest -= unknown & -unknown
    return (
        max(exponents[0], (least >> shift) - format.bias),
        min(exponents[1], (greatest >> shift) - format.bias),
    )
