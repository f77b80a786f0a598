"""Ranges of exponents: a coarse view of a fact's ranges, which tells of its normal numbers only.

An exponent is unbiased, so (0, 7) stands for the magnitudes from 1 up to, but not including, 256.
"""

from __future__ import annotations

from analysis.domains.spans import Spans
from mir import FloatFormat

Exponents = tuple[int, int]  # the least and the greatest

_BEYOND = 1 << 20
ANY_EXPONENT = -_BEYOND, _BEYOND
NO_EXPONENTS = _BEYOND, -_BEYOND


def exponents_of(ranges: Spans, format: FloatFormat | None) -> Exponents:
    """The ranges must be a fact's, so that none crosses from one class into another."""
    if format is None:
        return NO_EXPONENTS
    infinity, least, greatest = format.infinity, format.infinity, 0
    for first, last in ranges:
        first, last = first & infinity, last & infinity
        if 0 < first < infinity:
            least, greatest = min(least, first), max(greatest, last)
    if not greatest:
        return NO_EXPONENTS
    shift, bias = format.fraction_bits, format.bias
    return (least >> shift) - bias, (greatest >> shift) - bias


def with_exponents(exponents: Exponents, format: FloatFormat) -> Spans:
    """The normal numbers that have these exponents, and all that is no normal number."""
    least, greatest = (exponent + format.bias for exponent in exponents)
    first = max(least, 1) << format.fraction_bits
    last = min((greatest + 1) << format.fraction_bits, format.infinity) - 1
    sizes = [(0, format.fraction_mask), (first, last), (format.infinity, format.sign_bit - 1)]
    signs = (0, format.sign_bit)
    return tuple((sign + low, sign + high) for sign in signs for low, high in sizes if low <= high)
