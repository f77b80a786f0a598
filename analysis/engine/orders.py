"""The order of two integer registers, as the range of their exact difference."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from analysis.algebra.compare import INVERSE
from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.lanes import Lanes
from analysis.engine.guards import Test
from analysis.engine.places import Edge, Places, Reading
from analysis.rulebook.bound import BoundRules
from mir import Instruction, Predicate

_COMPARE_LIMIT = 16  # of one register's, which keeps a ladder of them linear


class Gap(NamedTuple):
    """`high - low`, with the two read unsigned, and read signed."""

    unsigned: Interval
    signed: Interval

    def given(self, predicate: str) -> Gap:
        """Once `high predicate low` holds."""
        if predicate in ("eq", "ne"):
            return Gap(*(_given(predicate, each) for each in self))
        if predicate.startswith("s"):
            return self._replace(signed=_given(predicate[1:], self.signed))
        return self._replace(unsigned=_given(predicate[1:], self.unsigned))

    def decides(self, predicate: str) -> bool | None:
        for outcome, contrary in ((True, INVERSE[predicate]), (False, predicate)):
            if self.given(contrary).is_empty:
                return outcome
        return None

    @property
    def is_empty(self) -> bool:
        return any(each.least > each.greatest for each in self)

    def meet(self, other: Gap) -> Gap:
        return Gap(*map(Interval.meet, self, other))

    def join(self, other: Gap) -> Gap:
        return Gap(
            *(Interval.around(*mine, *theirs) for mine, theirs in zip(self, other, strict=True))
        )


def _given(relation: str, gap: Interval) -> Interval:
    least, greatest = gap
    limits = {
        "eq": (0, 0),
        "ne": (least or 1, greatest or -1),
        "lt": (least, -1),
        "le": (least, 0),
        "gt": (1, greatest),
        "ge": (0, greatest),
    }
    return gap.meet(Interval(*limits[relation]))


class Order(NamedTuple):
    """Two registers at one place, with the compares of them that branches above it have tested."""

    high: Reading
    low: Reading
    compares: tuple[tuple[Reading, str], ...]  # each with its predicate, for `high` on the left

    @staticmethod
    def at(high: str, low: str, places: Places, scope: Edge | None) -> Order:
        found = []
        for compare, predicate in _between(high, low, compares_of(low, places)):
            result = places.reading(compare, scope, 0)
            if result.name != compare:
                found.append((result, predicate))
        return Order(places.reading(high, scope), places.reading(low, scope), tuple(found))

    @staticmethod
    def within(high: str, low: str, test: Test) -> Order:
        """By one test alone, to be read from the facts that `Test.narrow` gives."""
        found = [(Reading(name, name), own) for name, own in _between(high, low, test.compares)]
        return Order(Reading(high, high), Reading(low, low), tuple(found))

    @property
    def names(self) -> list[str]:
        return [*self.high.names, *self.low.names, *(each.name for each, _ in self.compares)]

    def predicates(self, values: Mapping[str, Lanes]) -> list[str]:
        """Those that are known to hold."""
        outcomes = ((values[each.name].common.bits, own) for each, own in self.compares)
        return [own if bits.one & 1 else INVERSE[own] for bits, own in outcomes if bits.known & 1]

    def gap(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Gap | None:
        """None unless each register has one value."""
        high, low = (each.lanes(rules, values).common for each in (self.high, self.low))
        if any(fact.is_bottom or fact.may_be_undef for fact in (high, low)):
            return None
        return _gap(high, low, *self.predicates(values))


@functools.lru_cache(CACHE_SIZE)
def _gap(high: Fact, low: Fact, *predicates: str) -> Gap:
    gap = Gap(*(Interval.of(high, own).minus(Interval.of(low, own)) for own in (False, True)))
    for predicate in predicates:
        gap = gap.given(predicate)
    # Two numbers of one sign are as far apart in either reading.
    is_one_sign = min(high.smin, low.smin) >= 0 or max(high.smax, low.smax) < 0
    return gap.meet(Gap(gap.signed, gap.unsigned)) if is_one_sign else gap


def _between(high: str, low: str, compares: Iterable[Instruction]) -> list[tuple[str, str]]:
    """The results of the compares of these two, each with its predicate for `high` on the left."""
    return [
        (each.defs[0], predicate_of(each) if each.uses[0] == high else mirrored(predicate_of(each)))
        for each in compares
        if set(each.uses) == {high, low}
    ]


def tests_of(register: str, places: Places) -> list[Instruction]:
    """The instructions that read this register on the way to a branch's condition."""
    edges = itertools.islice(places.testing.get(register, ()), 2 * _COMPARE_LIMIT)
    steps = dict.fromkeys(
        each for edge in edges for each in edge.test.steps if register in each.uses
    )
    return [step for step in steps if isinstance(step, Instruction)]


def compares_of(register: str, places: Places) -> list[Instruction]:
    """The integer compares of this register with another variable, on which branches depend."""
    found: dict[Instruction, None] = {}
    for edge in itertools.islice(places.testing.get(register, ()), 2 * _COMPARE_LIMIT):
        for step in edge.test.compares:
            if register in step.uses:
                found[step] = None
    return list(found)


def predicate_of(compare: Instruction) -> str:
    predicate = compare.immediates[0]
    assert isinstance(predicate, Predicate)
    return predicate.name


def mirrored(predicate: str) -> str:
    """The same relation, with its operands the other way round."""
    return predicate.translate(str.maketrans("lg", "gl"))
