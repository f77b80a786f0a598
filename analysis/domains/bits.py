"""The domain of known bits. The lattice itself is `KnownBits`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from analysis.domains.domain import PATIENCE, Ascent, Below, Domain, Draft, Shape, Term, pick
from analysis.domains.known_bits import KnownBits, low_mask


class Bits(Domain[KnownBits]):
    name = "bits"

    def top(self, width: int) -> KnownBits:
        return KnownBits(width)

    def bottom(self, width: int) -> KnownBits:
        return KnownBits.bottom(width)

    def join(self, left: KnownBits, right: KnownBits) -> KnownBits:
        return left.join(right)

    def meet(self, left: KnownBits, right: KnownBits) -> KnownBits:
        return left.meet(right)

    def contains(self, part: KnownBits, value: int, lane: Shape) -> bool:
        return value in part

    def reduce(self, part: KnownBits, lane: Draft) -> KnownBits:
        return part  # `SignBits` looks for a contradiction, once it has added its own bits

    def widen(self, old: KnownBits, new: KnownBits, lane: Shape, ascent: Ascent) -> KnownBits:
        """In the end, gives up every bit from the lowest one that is still changing."""
        lost = old.known & ~new.known
        if ascent.changes <= PATIENCE or not lost:
            return new
        kept = (lost & -lost) - 1
        return KnownBits(new.width, new.zero & kept, new.one & kept)

    def every(self, width: int) -> Iterator[KnownBits]:
        return map(KnownBits.parse, map("".join, itertools.product("01?", repeat=width)))

    def draw(self, member: int, lane: Shape, below: Below) -> KnownBits:
        width = lane.width
        mask, low = low_mask(width), low_mask(below(width + 1))
        known = pick(below, 0, mask, low, mask ^ low, below(mask + 1), 1 << (width - 1))
        return KnownBits(width, known & ~member, known & member)

    def encode(self, part: KnownBits, bits: Term, lane: Shape) -> Term:
        return (bits & part.known) == part.one


BITS = Bits()
