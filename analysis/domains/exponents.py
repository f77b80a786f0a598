"""The domain of exponent ranges, which bounds the magnitude of a fact's normal numbers.

Known bits cannot: the exponent fields of 1.0 and 2.0 differ in every bit. An exponent is unbiased,
so (0, 7) stands for the magnitudes from 1 up to, but not including, 256.
"""

from __future__ import annotations

from analysis.domains.bits import BITS
from analysis.domains.classes import CLASSES
from analysis.domains.domain import Below, Domain, Draft, Shape, Term, pick
from mir.floats import FloatFormat, FPClass

Exponents = tuple[int, int]  # the least and the greatest

_BEYOND = 1 << 20
ANY_EXPONENT = -_BEYOND, _BEYOND
NO_EXPONENTS = _BEYOND, -_BEYOND

_FINE = 32  # within so many binades of 1, every exponent is told apart
_NORMAL = int(FPClass.NORM)


class ExponentRanges(Domain[Exponents]):
    """Every value that is no normal number is in every range."""

    name = "exponents"
    reads_floats = True

    def top(self, width: int) -> Exponents:
        return ANY_EXPONENT

    def bottom(self, width: int) -> Exponents:
        return NO_EXPONENTS

    def join(self, left: Exponents, right: Exponents) -> Exponents:
        return min(left[0], right[0]), max(left[1], right[1])

    def meet(self, left: Exponents, right: Exponents) -> Exponents:
        return max(left[0], right[0]), min(left[1], right[1])

    def contains(self, part: Exponents, value: int, lane: Shape) -> bool:
        format = lane.format
        if format is None or (value & format.infinity) in (0, format.infinity):
            return True
        return part[0] <= _exponent_of(value, format) <= part[1]

    def reduce(self, part: Exponents, lane: Draft) -> Exponents:
        if lane.format is None or not lane.part(CLASSES) & _NORMAL:
            return NO_EXPONENTS
        bits = lane.part(BITS)
        least, greatest = reduce_exponents(lane.format, bits.zero, bits.one, part)
        if least > greatest:
            lane.teach(CLASSES, ~_NORMAL)
        return least, greatest

    def widen(self, old: Exponents, new: Exponents, changes: int, lane: Shape) -> Exponents:
        return ANY_EXPONENT  # or a range would grow by one binade a sweep

    def every(self, width: int) -> list[Exponents]:
        return [ANY_EXPONENT]

    def draw(self, member: int, lane: Shape, below: Below) -> Exponents:
        if lane.format is None or below(3) == 0:
            return ANY_EXPONENT
        is_normal = lane.format.classify(member) & FPClass.NORM
        own = _exponent_of(member, lane.format) if is_normal else below(30) - 14
        return own - pick(below, 0, 0, 1, below(41)), own + pick(below, 0, 0, 1, below(41))

    def encode(self, part: Exponents, bits: Term, lane: Shape) -> Term:
        import z3

        format = lane.format
        if format is None:
            return z3.BoolVal(True)
        field = z3.Extract(format.width - 2, format.fraction_bits, bits)
        least, greatest = (exponent + format.bias for exponent in part)
        return z3.Or(field == 0, ~field == 0, z3.And(z3.UGE(field, least), z3.ULE(field, greatest)))


EXPONENTS = ExponentRanges()


def _exponent_of(value: int, format: FloatFormat) -> int:
    return ((value & format.infinity) >> format.fraction_bits) - format.bias


def coarsened(exponents: Exponents) -> Exponents:
    """A range whose far ends are round numbers, so that more results share one fact."""
    least, greatest = exponents
    return (
        least if least >= -_FINE else least & -_FINE,
        greatest if greatest <= _FINE else greatest | (_FINE - 1),
    )


def reduce_exponents(format: FloatFormat, zero: int, one: int, exponents: Exponents) -> Exponents:
    """The range, cut down to the exponents of the normal numbers that have these known bits."""
    field, shift = format.infinity, format.fraction_bits
    unknown = field & ~zero & ~one
    # A normal's field is neither all zeros nor all ones: there the lowest unknown bit flips.
    least, greatest = (one & field) or (unknown & -unknown), field & ~zero
    if greatest == field:
        greatest -= unknown & -unknown
    return (
        max(exponents[0], (least >> shift) - format.bias),
        min(exponents[1], (greatest >> shift) - format.bias),
    )
