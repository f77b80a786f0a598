"""What a domain supplies. The product, the solver and the checkers know a domain by this alone.

A *part* is a domain's share of a fact: a hashable value that stands for a set of bit patterns.
A fact holds the patterns that are in all of its parts.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import attrs

from mir import FloatFormat

Part = TypeVar("Part")
Below = Callable[[int], int]  # draws a number from 0 up to its argument, which is left out
Term = Any  # of z3, which only `encode` imports

CACHE_SIZE = 1 << 15  # entries in each memo, which bounds the memory of a long run
LANDMARK_LIMIT = 24
# A 64-bit counter settles in fewer changes: one for each bit, and two for each landmark it passes.
PATIENCE = 80 + 2 * LANDMARK_LIMIT


class Shape(Protocol):
    """One lane of a value."""

    @property
    def width(self) -> int: ...

    @property
    def format(self) -> FloatFormat | None: ...


class Ascent(NamedTuple):
    """How far the search for a loop's facts has come."""

    changes: int  # of the value that is to be widened
    landmarks: Sequence[int] = ()  # the loop's own constants and bounds, in ascending order


class Domain(abc.ABC, Generic[Part]):
    name: ClassVar[str]  # its keyword in `Fact.of`
    reads_floats: ClassVar[bool] = False  # then its part is lost when the format changes

    # Pure functions `(context, *operand facts)` by operation. Each gives this domain's part of a
    # lane of the first result, which is added to what the operation's own rule says.
    rules: ClassVar[Mapping[str, Callable[..., Any]]] = {}

    @abc.abstractmethod
    def top(self, width: int) -> Part: ...

    @abc.abstractmethod
    def bottom(self, width: int) -> Part: ...

    @abc.abstractmethod
    def join(self, left: Part, right: Part) -> Part: ...

    @abc.abstractmethod
    def meet(self, left: Part, right: Part) -> Part: ...

    @abc.abstractmethod
    def contains(self, part: Part, value: int, lane: Shape) -> bool: ...

    @abc.abstractmethod
    def reduce(self, part: Part, lane: Draft) -> Part | None:
        """The part as the earlier domains sharpen it, or None if they leave no value.

        What the part says of those domains goes to `lane.teach`.
        """

    def widen(self, old: Part, new: Part, lane: Shape, ascent: Ascent) -> Part:
        """At least `new`, for a phi at the head of a loop.

        The changes must come to an end. In a domain without long chains they do by themselves.
        """
        return new

    def text(self, part: Part) -> str:
        return f"{self.name} {part}"

    # For the checkers.

    @abc.abstractmethod
    def every(self, width: int) -> Iterable[Part]:
        """Each part that an integer of a small width can have."""

    @abc.abstractmethod
    def draw(self, member: int, lane: Shape, below: Below) -> Part:
        """A random part that holds the member, often at its very edge."""

    @abc.abstractmethod
    def encode(self, part: Part, bits: Term, lane: Shape) -> Term:
        """`contains`, for a solver's bit-vector."""


@attrs.define
class Draft:
    """A fact while its parts sharpen each other."""

    width: int
    format: FloatFormat | None
    parts: dict[Domain[Any], Any]
    has_news: bool = False  # for a domain that has had its turn

    def part(self, domain: Domain[Part]) -> Part:
        part: Part = self.parts[domain]
        return part

    def teach(self, earlier: Domain[Part], part: Part) -> None:
        """Adds to what an earlier domain knows. If that is news, all take another turn."""
        sharper = earlier.meet(self.parts[earlier], part)
        if sharper != self.parts[earlier]:
            self.parts[earlier], self.has_news = sharper, True


def pick(below: Below, *options: Part) -> Part:
    return options[below(len(options))]
