"""The values at the edges of a fact, and small changes that take a value towards or past one."""

from __future__ import annotations

import functools

from analysis import Fact
from analysis.internal import CACHE_SIZE, merged
from gisel.verify.draws import Draws


@functools.lru_cache(CACHE_SIZE)
def edges_of(fact: Fact) -> tuple[int, ...]:
    """The greatest and the least value in each reading, then the ends of every gap.

    An index below four means the same for every fact, so that several can be taken to one extreme.
    A domain that comes after the ranges may rule some of them out.
    """
    mask = fact.bits.mask
    ends = [fact.umax, fact.umin, fact.smax & mask, fact.smin & mask]
    others = [fact.fmax, fact.fmin, *(end for span in merged(fact.ranges) for end in span)]
    ends += dict.fromkeys(end for end in others if end is not None and end not in ends)
    return tuple(ends)


def mutated(value: int, width: int, draws: Draws) -> int:
    """A step up or down, of any size; one bit flipped; or one field set to an extreme."""
    kind = draws.below(5)
    if kind == 4:
        value ^= 1 << draws.below(width)
    elif kind < 2:
        step = 1 << draws.below(width) if kind else 1
        value += draws.pick((step, -step))
    else:
        size = min(draws.pick((8, 8, 16, 32, 4, width)), width)
        place, ones = size * draws.below(width // size), (1 << size) - 1
        field = draws.pick((ones, 0, ones, ones >> 1, ones ^ (ones >> 1)))
        value = (value & ~(ones << place)) | (field << place)
    return value & ((1 << width) - 1)
