"""Partitions of a lane's values into facts, and members of a fact that are worth trying."""

from __future__ import annotations

import functools
import random

from analysis import Fact, KnownBits
from gisel.prove.trial import Slot
from gisel.smt.floats import class_bounds
from mir import FloatFormat, FPClass


@functools.cache
def cells(slot: Slot, *, split_nans: bool = True) -> tuple[Fact, ...]:
    """A float's ten classes, with the NaNs split by sign; an integer's two signs."""
    if slot.format and not split_nans:
        return tuple(Fact.of_classes(slot.format, single) for single in FPClass)
    sign = KnownBits(slot.width, zero=1 << slot.width - 1)
    halves = [Fact.of(bits, slot.format) for bits in (sign, ~sign)]
    parts = [half.meet(single) for single in FPClass for half in halves] if slot.format else halves
    return tuple(part for part in parts if not part.is_bottom)


@functools.cache
def magnitude_cells(width: int) -> tuple[Fact, ...]:
    """Integers by their sign and by how many bits they need."""
    patterns = [f"1{'?' * size}".rjust(width, "0") for size in range(width - 1)] + ["0" * width]
    positive = [KnownBits.parse(pattern) for pattern in patterns]
    return tuple(Fact.of(bits) for half in positive for bits in (half, ~half))


def name_of(cell: Fact) -> str:
    return " ".join(cell.classes.names) if cell.format else str(cell.bits)


@functools.cache
def landmarks(cell: Fact) -> tuple[int, ...]:
    """The ends of a cell, and places in between where results tend to change their class."""
    if cell.format is None:
        candidates = [cell.umin, cell.umax, cell.umin + 1, cell.umin + 8, cell.umax - 8]
    else:
        least, greatest = class_bounds(cell.classes, cell.format)
        sizes = [least, greatest, least + 1, *_round_numbers(cell.format)]
        candidates = [(cell.umin & cell.format.sign_bit) | size for size in sizes]
    return tuple(
        dict.fromkeys(bits for bits in candidates if 0 <= bits <= cell.umax and bits in cell)
    )


def _round_numbers(format: FloatFormat) -> list[int]:
    """1 and 1/2, the number after 1, and factors that scale a subnormal up and a normal down."""
    powers = (0, -1, format.fraction_bits, -format.bias // 2 - 1)
    sizes = [format.bias + power << format.fraction_bits for power in powers]
    return [*sizes, sizes[0] + 1]


def random_member(slot: Slot, chance: random.Random) -> int:
    """Bits that favour the edges."""
    if slot.format and chance.random() < 0.4:
        return chance.choice(landmarks(chance.choice(cells(slot))))
    if slot.format and chance.random() < 0.8:
        return _random_normal(slot.format, chance)
    size = chance.choice((slot.width, chance.randint(0, slot.width), min(slot.width, 5)))
    bits = chance.getrandbits(size)
    return bits ^ (1 << slot.width) - 1 if chance.random() < 0.25 else bits


def _random_normal(format: FloatFormat, chance: random.Random) -> int:
    """Often the first or last number with its exponent, where a wrong range of exponents shows."""
    bias, precision = format.bias, format.fraction_bits
    exponent = chance.choice((chance.randint(-4, 8), chance.randint(1 - bias, bias)))
    fraction = chance.choice((0, format.fraction_mask, chance.getrandbits(3) << precision - 3))
    return chance.getrandbits(1) * format.sign_bit | exponent + bias << precision | fraction
