"""Sets of bit patterns, as spans of unsigned integers in ascending order."""

from __future__ import annotations

import functools
from typing import NamedTuple

from analysis.domains.known_bits import low_mask
from mir import FloatFormat, FPClass

Span = tuple[int, int]  # the first member and the last
Spans = tuple[Span, ...]


class Cells(NamedTuple):
    """A partition of a lane's bit patterns. Within a cell, bits and numbers rise or fall together.

    An integer has three: zero, the positive numbers and the negative ones. A float has twelve: each
    class, with the NaNs apart by sign.
    """

    firsts: tuple[int, ...]
    lasts: tuple[int, ...]
    classes: tuple[int, ...]


@functools.lru_cache(1024)
def cells_of(width: int, format: FloatFormat | None) -> Cells:
    if format:
        sizes = (0, 1, format.fraction_mask + 1, format.infinity, format.infinity + 1)
        starts = {
            sign | size for sign in (0, format.sign_bit) for size in (*sizes, format.quiet_nan)
        }
    else:
        starts = {0, 1, 1 << (width - 1)} if width else {0}
    firsts = tuple(sorted(starts))
    lasts = (*(first - 1 for first in firsts[1:]), low_mask(width))
    classes = (format.classify(first) if format else FPClass.ALL for first in firsts)
    return Cells(firsts, lasts, tuple(map(int, classes)))


def wrapped(width: int, least: int, greatest: int) -> Spans:
    """The integers from `least` to `greatest`, modulo 2**width."""
    mask = low_mask(width)
    if least > greatest:
        return ()
    if greatest - least >= mask:
        return ((0, mask),)
    first, last = least & mask, greatest & mask
    return ((first, last),) if first <= last else ((0, last), (first, mask))


def intersection(left: Spans, right: Spans) -> Spans:
    return tuple(
        [
            (first if first > low else low, last if last < high else high)
            for first, last in left
            for low, high in right
            if first <= high and low <= last
        ]
    )


def merged(spans: Spans) -> Spans:
    """The same set, with neighbours made one."""
    found: list[Span] = []
    for first, last in sorted(spans):
        if found and first <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(found[-1][1], last)
        else:
            found.append((first, last))
    return tuple(found)


def next_member(value: int, zero: int, one: int) -> int:
    """The least integer from `value` up that has the `zero` bits clear and the `one` bits set.

    It is wider than the masks if nothing as narrow has them.
    """
    wrong = (value & zero) | (~value & one)
    if not wrong:
        return value
    # Raise one bit, and make all below it as small as can be. If the highest wrong bit must be
    # set, it is that bit. If it must be clear, it is the nearest one above that is free to rise.
    step = 1 << (wrong.bit_length() - 1)
    if step & zero:
        free = ~value & ~zero & -step
        step = free & -free
    return (value & -step) | step | (one & (step - 1))
