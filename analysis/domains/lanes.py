"""What is known of a whole register: a fact for each lane. A scalar has one lane."""

from __future__ import annotations

import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs

from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from mir import FloatFormat

# An instruction whose text does not list its lanes treats a longer vector as uniform, so that
# the cost of an analysis stays proportional to the size of its input.
LANE_LIMIT = 256


@attrs.frozen(eq=False, repr=False)
class Lanes:
    """A sequence of facts, shared like them. Build one with `Lanes.of` or `Lanes.splat`."""

    common: Fact  # what holds of every lane
    count: int
    _facts: tuple[Fact, ...]  # empty if every lane is `common`

    @staticmethod
    @functools.lru_cache(CACHE_SIZE)
    def splat(fact: Fact, count: int = 1) -> Lanes:
        return _share((fact, count), Lanes(fact, count, ()))

    @staticmethod
    def of(facts: Iterable[Fact]) -> Lanes:
        facts = tuple(facts)
        if len(facts) == 1:
            return Lanes.splat(facts[0], 1)
        lanes = _LIVE.get(facts)
        if lanes is None:
            distinct = dict.fromkeys(facts)
            if len(distinct) == 1:
                return Lanes.splat(facts[0], len(facts))
            if len({fact.format for fact in distinct}) > 1:
                return Lanes.of(fact.as_format(facts[0].format) for fact in facts)
            lanes = _share(facts, Lanes(functools.reduce(Fact.join, distinct), len(facts), facts))
        return lanes

    @property
    def is_uniform(self) -> bool:
        return not self._facts

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, lane: int) -> Fact:
        return self._facts[lane] if self._facts else self.common

    def __iter__(self) -> Iterator[Fact]:
        return iter(self._facts) if self._facts else itertools.repeat(self.common, self.count)

    def map(self, function: Callable[[Fact], Fact]) -> Lanes:
        if self.is_uniform:
            fact = function(self.common)
            return self if fact is self.common else Lanes.splat(fact, self.count)
        images = {fact: function(fact) for fact in set(self._facts)}
        return Lanes.of(map(images.__getitem__, self._facts))

    def as_format(self, format: FloatFormat | None) -> Lanes:
        return self.map(lambda fact: fact.as_format(format))

    def tainted(self, *, poison: bool = False, undef: bool = False) -> Lanes:
        if not poison and not undef:
            return self
        return self.map(lambda fact: fact.tainted(poison=poison, undef=undef))

    def reversed(self) -> Lanes:
        return self if self.is_uniform else Lanes.of(self._facts[::-1])

    def join(self, other: Lanes) -> Lanes:
        if self is other:
            return self
        if self._facts or other._facts:
            return lanewise(Fact.join, self, other)
        return Lanes.splat(self.common.join(other.common), self.count)

    def meet(self, other: Lanes) -> Lanes:
        if self is other:
            return self
        if self._facts or other._facts:
            return lanewise(Fact.meet, self, other)
        return Lanes.splat(self.common.meet(other.common), self.count)

    def __reduce__(self) -> tuple[Callable[..., Lanes], tuple[object, ...]]:
        return Lanes.of, (tuple(self),)

    def __repr__(self) -> str:
        if self.is_uniform:
            return f"Lanes.splat({self.common!r}, {self.count})"
        return f"Lanes.of({list(self._facts)!r})"


_LIVE: weakref.WeakValueDictionary[tuple[object, ...], Lanes] = weakref.WeakValueDictionary()
_LIVE_LOCK = threading.Lock()


def _share(key: tuple[object, ...], lanes: Lanes) -> Lanes:
    with _LIVE_LOCK:
        return _LIVE.setdefault(key, lanes)


def columns(operands: Sequence[Lanes], count: int) -> list[tuple[Fact, ...]]:
    """The operands' facts for each of `count` lanes, or just one column if it serves for all.

    An operand with another number of lanes, such as a scalar, counts for every lane.
    """
    if not 1 < count <= LANE_LIMIT or not any(x._facts and x.count == count for x in operands):
        return [tuple([lanes.common for lanes in operands])]
    rows = (lanes if lanes.count == count else (lanes.common,) * count for lanes in operands)
    return list(zip(*rows, strict=True))


def lanewise(function: Callable[..., Fact], first: Lanes, *others: Lanes) -> Lanes:
    """Applies the function to each lane of the first operand, with that lane of the others."""
    inputs = columns((first, *others), first.count)
    if len(inputs) == 1:
        return Lanes.splat(function(*inputs[0]), first.count)
    images = {column: function(*column) for column in set(inputs)}
    return Lanes.of(map(images.__getitem__, inputs))
