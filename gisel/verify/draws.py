"""A source of random decisions, and the values at which rules break.

Everything random is built on `Draws.below`, where 0 is always the simplest outcome. So the same
code runs at full speed on a seed, and shrinks well under Hypothesis.
"""

from __future__ import annotations

import functools
import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import attrs

from mir import FloatFormat

T = TypeVar("T")


@attrs.frozen
class Draws:
    below: Callable[[int], int]  # a number from 0 up to the argument, which is left out

    @staticmethod
    def seeded(seed: int) -> Draws:
        source = random.Random(seed)
        fraction, large = source.random, source.randrange
        return Draws(lambda count: int(fraction() * count) if count < 1 << 32 else large(count))

    def between(self, least: int, greatest: int) -> int:
        return least + self.below(greatest - least + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def bits(self, width: int) -> int:
        return self.below(1 << width)


def integer(draws: Draws, width: int) -> int:
    """Mostly small numbers, extremes, and the neighbours of powers of two."""
    kind = draws.below(8)
    if kind < 2:
        value = draws.pick((0, 1, -1, 2, 3, -2, 4, width - 1, width, 7, 8))
    elif kind == 2:
        value = (1 << width - 1) + draws.between(-1, 1)
    elif kind == 3:
        value = (1 << draws.below(width)) + draws.pick((0, -1, 1))
    elif kind == 4:
        value = (1 << draws.below(width + 1)) - (1 << draws.below(width))
    elif kind == 5:
        value = draws.bits(draws.between(1, width)) ^ -draws.below(2)
    else:
        value = draws.bits(width)
    return value & (1 << width) - 1


@functools.cache
def _special_magnitudes(format: FloatFormat) -> tuple[int, ...]:
    """Both ends of each class. Zero and the signaling NaNs get extra turns."""
    one, infinity, quiet = format.bias << format.fraction_bits, format.infinity, format.quiet_nan
    least_normal = format.fraction_mask + 1
    return (
        *(0, 0, one, infinity, quiet, infinity + 1, quiet - 1, format.sign_bit - 1),
        *(infinity | format.quiet_bit >> 1, 1, least_normal - 1, least_normal, infinity - 1),
    )


def floating(draws: Draws, format: FloatFormat) -> int:
    """Mostly special values, numbers near one, and exponents where some conversion overflows."""
    kind, sign = draws.below(10), format.sign_bit * draws.below(2)
    if kind < 5:
        return sign | draws.pick(_special_magnitudes(format))
    if kind == 9:
        return draws.bits(format.width)
    bias, places = format.bias, format.fraction_bits
    if kind < 8:
        power = draws.between(-2, 4)
    else:
        limits = (places, 7, 15, 31, 63, 127, -14, -24, -126, -149, bias, -bias, bias // 2)
        power = draws.pick((*limits, -bias // 2)) + draws.between(-1, 1)
    exponent = min(max(bias + power, 0), 2 * bias)
    fractions = (0, format.quiet_bit, 1, format.fraction_mask)
    fraction = draws.pick(fractions) if draws.chance(70) else draws.bits(places)
    return sign | exponent << places | fraction
