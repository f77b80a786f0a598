"""The domain of floating-point classes, as the bits of an `FPClass`."""

from __future__ import annotations

import functools

from analysis.domains.bits import BITS
from analysis.domains.domain import Below, Domain, Draft, Shape, Term, pick
from analysis.domains.known_bits import KnownBits
from analysis.domains.sign_bits import SIGN_BITS
from mir.floats import FloatFormat, FPClass

_ALL = int(FPClass.ALL)
as_classes = functools.cache(FPClass)  # an enum is slow to call


class Classes(Domain[int]):
    """Without a format, any class at all stands for every value, and none for no value."""

    name = "classes"
    reads_floats = True

    def top(self, width: int) -> int:
        return _ALL

    def bottom(self, width: int) -> int:
        return 0

    def join(self, left: int, right: int) -> int:
        return int(left) | int(right)

    def meet(self, left: int, right: int) -> int:
        return int(left) & int(right)

    def contains(self, part: int, value: int, lane: Shape) -> bool:
        return bool(self.meet(part, lane.format.classify(value)) if lane.format else part)

    def reduce(self, part: int, lane: Draft) -> int | None:
        format, bits = lane.format, lane.part(BITS)
        if format is None:
            return _ALL if part else None
        if bits.value is not None:  # as most facts are
            return self.meet(part, format.classify(bits.one)) or None
        zero, one, sign_bits, classes = _by_class_and_sign(
            format, bits.zero, bits.one, lane.part(SIGN_BITS), int(part)
        )
        # Exact, so these need no second turn.
        lane.parts[BITS], lane.parts[SIGN_BITS] = KnownBits(lane.width, zero, one), sign_bits
        return classes or None

    def every(self, width: int) -> list[int]:
        return [_ALL]

    def draw(self, member: int, lane: Shape, below: Below) -> int:
        if lane.format is None:
            return _ALL
        return self.join(lane.format.classify(member), pick(below, 0, _ALL, below(_ALL + 1)))

    def encode(self, part: int, bits: Term, lane: Shape) -> Term:
        import z3

        if lane.format is None:
            return z3.BoolVal(bool(part))
        spans = (span for own, span in class_spans(lane.format) if own & part)
        return z3.Or([z3.And(z3.UGE(bits, first), z3.ULE(bits, last)) for first, last in spans])


CLASSES = Classes()


@functools.cache
def class_spans(format: FloatFormat) -> list[tuple[int, tuple[int, int]]]:
    """Each class with its first and last bit pattern. A class of NaN comes once for each sign."""
    magnitudes = (0, 1, format.fraction_mask + 1, format.infinity, format.infinity + 1)
    starts = [
        sign | start for sign in (0, format.sign_bit) for start in (*magnitudes, format.quiet_nan)
    ]
    ends = [*starts[1:], 1 << format.width]
    return [
        (int(format.classify(start)), (start, end - 1))
        for start, end in zip(starts, ends, strict=True)
    ]


def _by_class_and_sign(
    format: FloatFormat, zero: int, one: int, sign_bits: int, classes: int
) -> tuple[int, int, int, int]:
    """Splits the values by class and sign, drops the empty parts, and joins the rest.

    That is the best description of the values that satisfy all that is given.
    """
    mask = (1 << format.width) - 1
    copies = mask ^ (mask >> sign_bits)
    all_zero = all_one = mask
    possible = significant = 0
    by_sign = ((zero | copies, one), (zero, one | copies))
    for negative, ((sign_zero, sign_one), parts) in enumerate(
        zip(by_sign, _patterns(format), strict=True)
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
                if not candidates & (candidates - 1):
                    part_one |= candidates
            if some_clear:
                candidates = some_clear & ~part_one
                if not candidates:
                    continue
                if not candidates & (candidates - 1):
                    part_zero |= candidates
            possible |= member
            all_zero &= part_zero
            all_one &= part_one
            significant |= mask ^ (part_one if negative else part_zero)
    return all_zero, all_one, format.width - significant.bit_length(), possible


@functools.cache
def _patterns(format: FloatFormat) -> list[list[tuple[int, int, int, int, int]]]:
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
