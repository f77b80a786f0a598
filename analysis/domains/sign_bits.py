"""The domain of sign bits: how many of the top bits are equal, whatever they are."""

from __future__ import annotations

import functools

from analysis.domains.bits import BITS
from analysis.domains.domain import (
    CACHE_SIZE,
    PATIENCE,
    Ascent,
    Below,
    Domain,
    Draft,
    Shape,
    Term,
    pick,
)
from analysis.domains.known_bits import KnownBits
from analysis.domains.unknowns import branchless, greater, lesser


class SignBits(Domain[int]):
    name = "sign_bits"

    def top(self, width: int) -> int:
        return 1

    def bottom(self, width: int) -> int:
        return max(1, width)

    def join(self, left: int, right: int) -> int:
        return lesser(left, right)

    def meet(self, left: int, right: int) -> int:
        return greater(left, right)

    def contains(self, part: int, value: int, lane: Shape) -> bool:
        return _sign_bits_of(value, lane.width) >= part

    def reduce(self, part: int, lane: Draft) -> int | None:
        if not lane.width:
            return 1
        bits, count = _with_known_bits(lane.part(BITS), part)
        lane.parts[BITS] = bits  # exact, so it needs no second turn
        return None if bits.zero & bits.one else count

    def widen(self, old: int, new: int, lane: Shape, ascent: Ascent) -> int:
        return new if ascent.changes <= PATIENCE else 1

    def text(self, part: int) -> str:
        return f"{part} sign bits"

    def every(self, width: int) -> range:
        return range(1, width + 1)

    def draw(self, member: int, lane: Shape, below: Below) -> int:
        return pick(below, 1, 1 + below(_sign_bits_of(member, lane.width)))

    def encode(self, part: int, bits: Term, lane: Shape) -> Term:
        return (bits >> (lane.width - part)) == (bits >> (lane.width - 1))


SIGN_BITS = SignBits()


def _sign_bits_of(value: int, width: int) -> int:
    mask = (1 << width) - 1
    return max(1, width - min(value & mask, ~value & mask).bit_length())


@functools.lru_cache(CACHE_SIZE)
def _with_known_bits(bits: KnownBits, count: int) -> tuple[KnownBits, int]:
    zero, one, count = _settled(bits.width, bits.zero, bits.one, count)
    return KnownBits(bits.width, zero, one), count


@branchless
def _settled(width: int, zero: int, one: int, count: int) -> tuple[int, int, int]:
    """One known bit among the sign bits settles all of them."""
    count = greater(1, lesser(count, width))
    mask = (1 << width) - 1
    copies = mask ^ (mask >> count)
    if zero & copies:
        zero |= copies
    if one & copies:
        one |= copies
    return zero, one, greater(count, width - lesser(zero ^ mask, one ^ mask).bit_length())
