"""The domain of ranges, for integers and for floats: one span of bit patterns in each cell.

An `s32` does not say which it is, and within a cell (see `Cells`) the order of the bits is the
order of the unsigned numbers, of the signed ones, and of the floats' magnitudes. So one set of
spans gives exact ends in all three readings, and passes through a cast between them unharmed.
"""

from __future__ import annotations

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, ClassVar

from analysis.domains.bits import BITS
from analysis.domains.classes import CLASSES
from analysis.domains.domain import PATIENCE, Ascent, Below, Domain, Draft, Shape, Term, pick
from analysis.domains.known_bits import KnownBits, low_mask
from analysis.domains.range_rules import PIECEWISE, piecewise
from analysis.domains.sign_bits import SIGN_BITS
from analysis.domains.spans import (
    Span,
    Spans,
    cells_of,
    intersection,
    merged,
    next_member,
    wrapped,
)
from analysis.domains.unknowns import Unknown

# The ranges of a fact whose bits are a solver's terms. Code that reads them fails with a TypeError,
# and so is never mistaken for proved.
UNTRACKED: Any = object()


class Ranges(Domain[Spans]):
    name = "ranges"
    rules: ClassVar = dict.fromkeys(PIECEWISE, piecewise)

    def top(self, width: int) -> Spans:
        return ((0, low_mask(width)),)

    def bottom(self, width: int) -> Spans:
        return ()

    def join(self, left: Spans, right: Spans) -> Spans:
        if left is UNTRACKED or right is UNTRACKED:
            return left if left is UNTRACKED else right
        return tuple(sorted({*left, *right}))

    def meet(self, left: Spans, right: Spans) -> Spans:
        if left is UNTRACKED or right is UNTRACKED:
            return left if left is UNTRACKED else right
        return intersection(left, right)

    def contains(self, part: Spans, value: int, lane: Shape) -> bool:
        return any(first <= value <= last for first, last in part)

    def reduce(self, part: Spans, lane: Draft) -> Spans | None:
        """Cuts the spans at the cells, and moves each end inwards to a member of every domain.

        What the other domains then learn is exact, so they need no second turn.
        """
        bits, count, width = lane.part(BITS), lane.part(SIGN_BITS), lane.width
        is_symbolic = isinstance(bits.zero, Unknown) or isinstance(bits.one, Unknown)
        if part is UNTRACKED or is_symbolic or isinstance(count, Unknown):
            untracked: Spans = UNTRACKED
            return untracked
        if count > 1 and not bits.known & bits.sign_bit:
            size = 1 << (width - count)
            part = intersection(part, wrapped(width, -size, size - 1))
        spans, classes = _by_cell(part, bits, lane.part(CLASSES), lane)
        if not spans or not width:
            return spans or None
        # Between two members, every bit below the highest in which they differ takes both values,
        # unless it is known.
        mask = low_mask(width)
        zero, one, significant, sign_bit = mask, mask, 0, bits.sign_bit
        for first, last in spans:
            fixed = -1 << (first ^ last).bit_length()
            zero &= ~first & fixed
            one &= first & fixed
            significant |= last if last < sign_bit else mask ^ first
        lane.parts[BITS] = KnownBits(width, zero | bits.zero, one | bits.one)
        lane.parts[SIGN_BITS], lane.parts[CLASSES] = width - significant.bit_length(), classes
        return spans

    def widen(self, old: Spans, new: Spans, lane: Shape, ascent: Ascent) -> Spans:
        """An end that has moved goes on to the next landmark, or to the end of its cell."""
        cells = cells_of(lane.width, lane.format)
        before = {bisect_right(cells.firsts, span[0]) - 1: span for span in old}
        landmarks = ascent.landmarks if ascent.changes <= PATIENCE else ()
        found = []
        for first, last in new:
            cell = bisect_right(cells.firsts, first) - 1
            was_first, was_last = before.get(cell, (first, last))
            stops = [cells.firsts[cell], cells.lasts[cell]]
            stops[1:1] = [each for each in landmarks if stops[0] < each < stops[1]]
            if first < was_first:
                first = stops[bisect_right(stops, first) - 1]
            if last > was_last:
                last = stops[bisect_left(stops, last)]
            found.append((first, last))
        return tuple(found)

    def text(self, part: Spans) -> str:
        return "in " + " or ".join(f"{first:#x}..{last:#x}" for first, last in merged(part))

    def every(self, width: int) -> Iterator[Spans]:
        """Each interval, also those that wrap around. Unions of several are left to `draw`."""
        for least, size in itertools.product(range(1 << width), repeat=2):
            yield wrapped(width, least, least + size)

    def draw(self, member: int, lane: Shape, below: Below) -> Spans:
        width = lane.width
        if below(4) == 0:
            return self.top(width)

        def around(value: int) -> Spans:
            down, up = (pick(below, 0, 0, 1, below(1 << below(width + 1))) for _ in range(2))
            return wrapped(width, value - down, value + up)

        other = pick(below, member, member ^ (1 << (width - 1)), -member, 0, below(1 << width))
        return self.join(around(member), around(other))

    def encode(self, part: Spans, bits: Term, lane: Shape) -> Term:
        import z3

        return z3.Or([z3.ULE(bits - first, last - first) for first, last in merged(part)])


RANGES = Ranges()


def _by_cell(part: Spans, bits: KnownBits, classes: int, lane: Shape) -> tuple[Spans, int]:
    """One span for each cell that has a member, and the classes of those cells."""
    firsts, lasts, cell_classes = cells_of(lane.width, lane.format)
    zero, one, mask, classes = bits.zero, bits.one, bits.mask, int(classes)
    hulls: dict[int, Span] = {}
    found = 0
    for start, stop in part:
        start, stop = max(start, one), min(stop, mask ^ zero)
        for cell in range(bisect_right(firsts, start) - 1, bisect_right(firsts, stop)):
            if not classes & cell_classes[cell]:
                continue
            first = start if start > firsts[cell] else firsts[cell]
            last = stop if stop < lasts[cell] else lasts[cell]
            if first & zero or ~first & one:
                first = next_member(first, zero, one)
            if last & zero or ~last & one:
                last = mask - next_member(mask - last, one, zero)
            if first <= last:
                if cell in hulls:
                    first, last = min(first, hulls[cell][0]), max(last, hulls[cell][1])
                hulls[cell] = first, last
                found |= cell_classes[cell]
    return tuple(sorted(hulls.values())), found
