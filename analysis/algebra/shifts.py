"""Known bits of shifts by amounts that are only partly known, and of other bit permutations."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from analysis.algebra.arithmetic import urem
from analysis.domains.known_bits import KnownBits

Shift = Callable[[KnownBits, int], KnownBits]


def shl(bits: KnownBits, amount: KnownBits) -> KnownBits:
    return shift_by_any(KnownBits.shl, bits, amount, bits.width)


def lshr(bits: KnownBits, amount: KnownBits) -> KnownBits:
    return shift_by_any(KnownBits.lshr, bits, amount, bits.width)


def ashr(bits: KnownBits, amount: KnownBits) -> KnownBits:
    return shift_by_any(KnownBits.ashr, bits, amount, bits.width)


def fshl(high: KnownBits, low: KnownBits, amount: KnownBits) -> KnownBits:
    return _funnel(KnownBits.shl, high, low, amount).extract(low.width, low.width)


def fshr(high: KnownBits, low: KnownBits, amount: KnownBits) -> KnownBits:
    return _funnel(KnownBits.lshr, high, low, amount).trunc(low.width)


def _funnel(shift: Shift, high: KnownBits, low: KnownBits, amount: KnownBits) -> KnownBits:
    width = low.width
    if width & width - 1:
        room = max(amount.width, width.bit_length())
        amount = urem(amount.zext(room), KnownBits.constant(room, width))
    else:
        amount = amount.resize(width.bit_length() - 1)
    return shift_by_any(shift, low.anyext(2 * width).insert(width, high), amount, width)


def shift_by_any(shift: Shift, bits: KnownBits, amount: KnownBits, limit: int) -> KnownBits:
    """The join of the shifts by every amount below `limit`.

    Like a barrel shifter, it takes a step for each bit of the amount rather than for each amount.
    That loses nothing, because each bit of a result is a copy of just one bit.
    """
    result = KnownBits.bottom(bits.width)
    for least, unknown in _subsets_below(amount, limit):
        shifted = shift(bits, least)
        while unknown:
            step = unknown & -unknown
            shifted = shifted.join(shift(shifted, step))
            unknown ^= step
        result = result.join(shifted)
    return result


def _subsets_below(amount: KnownBits, limit: int) -> Iterator[tuple[int, int]]:
    """Splits the members below `limit` into sets, each a least member and bits that are free."""
    least, unknown = amount.one, amount.unknown & (1 << limit.bit_length()) - 1
    while least < limit:
        if least | unknown < limit:
            yield least, unknown
            return
        top = 1 << unknown.bit_length() - 1
        unknown ^= top
        if least | unknown < limit:
            yield least, unknown
            least |= top


def reverse(bits: KnownBits, group: int = 1) -> KnownBits:
    """With its groups of so many bits in the opposite order."""

    def flipped(mask: int) -> int:
        digits = f"{mask:0{bits.width}b}"
        groups = [digits[start : start + group] for start in range(0, bits.width, group)]
        return int("".join(reversed(groups)), 2)

    return KnownBits(bits.width, flipped(bits.zero), flipped(bits.one))
