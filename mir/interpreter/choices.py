"""Where the semantics allow several results, a chooser picks one."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import attrs

from mir.floats import FORMATS
from mir.interpreter.values import ones

T = TypeVar("T")

ENUMERATED_WIDTH = 8  # up to here, every value of an open choice is tried


@functools.cache
def edge_values(width: int) -> tuple[int, ...]:
    """The patterns at which rules break: extreme integers, and both ends of each float class."""
    sign = 1 << width - 1
    sizes = [0, 1 % sign, sign - 1]
    for format in FORMATS.values():
        if format.width == width:
            sizes += [format.quiet_nan, format.infinity + 1, format.quiet_nan - 1]
            sizes += [format.infinity, format.infinity - 1, format.bias << format.fraction_bits]
            sizes += [format.fraction_mask, format.fraction_mask + 1]
    return tuple(dict.fromkeys(size | top for size in sizes for top in (0, sign)))


@attrs.define
class Choice:
    """A set of allowed values. The first option is what ordinary hardware gives.

    A set too large to list is open: `admit` maps any pattern of `width` bits to a member, and
    each member to itself.
    """

    site: str  # the register being computed
    options: tuple[int, ...]
    width: int = 0
    admit: Callable[[int], int] | None = None

    def __contains__(self, value: int) -> bool:
        if self.admit is None or value in self.options:
            return value in self.options
        return not value >> self.width and self.admit(value) == value

    def candidates(self, hints: Iterable[int] = ()) -> list[int]:
        """The members worth trying, which is all of them unless the set is open and wide."""
        if self.admit is None:
            return list(self.options)
        default, mask = self.options[0], ones(self.width)
        if self.width <= ENUMERATED_WIDTH:
            patterns: Iterable[int] = range(mask + 1)
        else:
            patterns = (*hints, *edge_values(self.width), default - 1, default + 1)
        members = (self.admit(pattern & mask) for pattern in patterns)
        return list(dict.fromkeys((*self.options, *members)))


class Decision(NamedTuple):
    choice: Choice
    value: int


class Chooser:
    """Always chooses as ordinary hardware would. Subclasses override `choose`."""

    def choose(self, choice: Choice) -> int:
        return choice.options[0]


HARDWARE = Chooser()


class RandomChooser(Chooser):
    """Chooses at random, favouring edge values. The same seed gives the same choices."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def choose(self, choice: Choice) -> int:
        rng = self._random
        if choice.admit is None or rng.random() < 0.2:
            return rng.choice(choice.options)
        edge, nearby = rng.choice(edge_values(choice.width)), choice.options[0] + rng.randint(-3, 3)
        pattern = rng.choice((edge, edge, nearby, rng.getrandbits(choice.width)))
        return choice.admit(pattern & ones(choice.width))


class Replay(Chooser):
    """Repeats an execution's `choices`, and follows `rest` past their end or where they do not fit.

    `met` lists the choices that came up, each with the value taken.
    """

    def __init__(self, choices: Iterable[int], rest: Chooser = HARDWARE) -> None:
        self._script, self._rest = iter(choices), rest
        self.met: list[tuple[Choice, int]] = []

    def choose(self, choice: Choice) -> int:
        scripted, fallback = next(self._script, None), self._rest.choose(choice)
        value = scripted if scripted is not None and scripted in choice else fallback
        self.met.append((choice, value))
        return value

    def deviations(
        self, start: int, alternatives: Callable[[Choice], Iterable[int]]
    ) -> Iterator[tuple[int, ...]]:
        """Each script that follows this run up to a choice from `start` on, and then departs."""
        taken = tuple(value for _, value in self.met)
        for index, (choice, value) in enumerate(self.met[start:], start):
            for other in alternatives(choice):
                if other != value:
                    yield (*taken[:index], other)


def explore(
    action: Callable[[Chooser], T], *, hints: Iterable[int] = (), limit: int | None = None
) -> Iterator[T]:
    """What `action` gives under each combination of choices, fewest departures from hardware first.

    An open choice of more than eight bits takes its edge values and `hints`.
    """
    hinted = tuple(hints)
    level: list[Iterable[tuple[int, ...]]] = [[()]]
    runs = 0
    while level:
        scripts, level = itertools.chain(*level), []
        for script in scripts:
            if runs == limit:
                return
            runs += 1
            chooser = Replay(script)
            yield action(chooser)
            if len(chooser.met) > len(script):
                level.append(chooser.deviations(len(script), lambda c: c.candidates(hinted)))
