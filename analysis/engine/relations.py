"""What follows from an order between two registers, which the range of neither can hold.

Where `i < n`, `n - 1 - i` is not negative and `i == n` is false. The order may come from a branch
above the place, or hold on every way into a phi, as it does for a loop's counter.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.lanes import Lanes
from analysis.engine.guards import Test, is_constant
from analysis.engine.orders import Gap, Order, compares_of, mirrored, predicate_of, tests_of
from analysis.engine.places import Edge, Places, Reading
from analysis.engine.terms import EXTENSIONS, Term, step_of, terms_of
from analysis.rulebook.bound import BoundRules, is_well_typed
from mir import Function, Instruction

RELATED = frozenset({"G_ADD", "G_SUB", "G_ICMP", "G_PHI"})
_WAY_LIMIT = 8  # into a phi


class _Way(NamedTuple):
    """One edge into the phi `low`."""

    gate: str
    incoming: Order  # of `high` and the value that comes in
    step: int  # plus or minus a power of two, if that value is the phi's own plus this; else 0
    previous: Order | None  # then, of `high` and the phi's own value


class Relation(NamedTuple):
    """An instruction whose result follows from `high - low`."""

    instruction: Instruction
    order: Order | None  # at its place. None if it is the phi `low` itself
    high: Term  # a sum is `high + low`, whose signs differ. A compare's left operand is positive
    low: Term
    ways: tuple[_Way, ...] = ()
    provisos: tuple[Reading, ...] = ()  # it holds only if none of these is negative

    @property
    def registers(self) -> tuple[str, str]:
        return self.low.register, self.high.register

    @property
    def names(self) -> list[str]:
        orders = [self.order, *(each for way in self.ways for each in (way.incoming, way.previous))]
        names = [name for each in (*orders, *self.provisos) if each for name in each.names]
        return [self.high.register, *names, *(way.gate for way in self.ways)]

    def result(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Fact | None:
        if any(each.lanes(rules, values).common.smin < 0 for each in self.provisos):
            return None
        gaps = [self.order and self.order.gap(rules, values), self._on_every_way(rules, values)]
        context = rules.context(self.instruction)
        if context is None or not any(gaps):
            return None
        gap = functools.reduce(Gap.meet, filter(None, gaps))
        if self.instruction.opcode == "G_ICMP":
            predicate = context.immediates[0].name
            is_left = self.high.sign > 0
            return context.boolean(gap.decides(predicate if is_left else mirrored(predicate)))
        if self.order is None:
            high = values[self.high.register].common
            ends = [Interval.of(high, own).minus(gap[own]) for own in (False, True)]
        else:
            ends = self._sums(gap, self.order, rules, values)
        facts = (Fact.between(context.width, *each) for each in ends)
        return functools.reduce(Fact.meet, facts, Fact.top(context.width))

    def _sums(
        self, gap: Gap, order: Order, rules: BoundRules, values: Mapping[str, Lanes]
    ) -> list[Interval]:
        """Intervals that each hold the sum, modulo 2**width."""
        high, low = self.high, self.low
        offset = Interval.around(high.offset + low.offset, high.offset + low.offset)
        unsigned, signed = (offset.plus(own) if high.sign > 0 else offset.minus(own) for own in gap)
        if high.is_exact and low.is_exact and "nsw" in self.instruction.flags:
            width = rules.function.types[high.register].width
            signed = signed.meet(Interval.of_type(width, signed=True))
        # An extension keeps only one reading of a number that may be negative.
        extensions = {
            term.extension
            for term, reading in ((high, order.high), (low, order.low))
            if term.extension and reading.lanes(rules, values).common.smin < 0
        }
        spoilers = ((unsigned, "G_SEXT"), (signed, "G_ZEXT"))
        return [interval for interval, spoiler in spoilers if spoiler not in extensions]

    def _on_every_way(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Gap | None:
        ways = [way for way in self.ways if not values[way.gate].common.is_bottom]
        gaps = [_gap_on(way, rules, values) for way in ways]
        if not ways or not all(gaps):
            return None
        whole = functools.reduce(Gap.join, filter(None, gaps))
        starts = [gap for gap, way in zip(gaps, ways, strict=True) if gap and not way.step]
        steps = {way.step for way in ways} - {0}
        if not starts or len(steps) != 1:
            return whole
        # A counter that starts whole steps short of `high`, and stops there, never passes it.
        (step,), first = steps, functools.reduce(Gap.join, starts)
        ends = [
            end for way in ways if not way.step for end in (way.incoming.high, way.incoming.low)
        ]
        if any(~end.lanes(rules, values).common.bits.zero & (abs(step) - 1) for end in ends):
            return whole
        margins = {_margin(way, values) for way in ways if way.step}
        margin = margins.pop() if len(margins) == 1 else -1
        for reading, start in zip("us", first, strict=True):
            room = start.least if step > 0 else -start.greatest
            if 0 <= margin <= room:
                whole = whole.given(reading + ("g" if step > 0 else "l") + ("t" if margin else "e"))
        return whole


def _gap_on(way: _Way, rules: BoundRules, values: Mapping[str, Lanes]) -> Gap | None:
    """A counter that was a step or more short of `high` does not pass it with that step."""
    gap = way.incoming.gap(rules, values)
    before = way.previous.gap(rules, values) if way.previous and way.previous.compares else None
    if gap is None or before is None:
        return gap
    for reading, interval in zip("us", before, strict=True):
        if 0 < way.step <= interval.least:
            gap = gap.given(reading + "ge")
        elif interval.greatest <= way.step < 0:
            gap = gap.given(reading + "le")
    return gap


def _margin(way: _Way, values: Mapping[str, Lanes]) -> int:
    """How near a counter may come to its limit, by the test on this way back; -1 for no test."""
    if "ne" in way.incoming.predicates(values):
        return 1
    return 0 if way.previous and "ne" in way.previous.predicates(values) else -1


def find_relation(instruction: Instruction, places: Places, scope: Edge | None) -> Relation | None:
    function = instruction.block.function
    if instruction.is_phi:
        return _counter(instruction, places)

    def terms(register: str) -> list[Term]:
        found = terms_of(function, register, [])
        return found + [wide for term in found for wide in _widened(term, places)]

    found = []
    for high, low in _pairs(instruction, terms):
        if high.register in places.testing:
            ways = _ways(high.register, low.register, places)
            if ways or low.register in places.testing:
                order = Order.at(high.register, low.register, places, scope)
                if (ways or order.compares) and is_well_typed(function, instruction):
                    signs = filter(None, (high.unless_negative, low.unless_negative))
                    provisos = tuple([places.reading(register, scope) for register in signs])
                    found.append(Relation(instruction, order, high, low, ways, provisos))
    return max(found, key=lambda relation: len(relation.ways), default=None)


def relation_within(test: Test, function: Function, arm: str, seen: list[str]) -> Relation | None:
    """For a select's arm. Adds each register whose definition it looks at to `seen`."""
    source = function.definition(arm)
    if source and source.opcode in RELATED and not source.is_phi and source.form.is_whole:
        for high, low in _pairs(source, lambda register: terms_of(function, register, seen)):
            order = Order.within(high.register, low.register, test)
            if order.compares and is_well_typed(function, source):
                return Relation(source, order, high, low)
    return None


def _pairs(instruction: Instruction, terms: Callable[[str], list[Term]]) -> list[tuple[Term, Term]]:
    """Each way to read a sum or a compare as the difference of two registers, in both orders."""
    definition, uses = instruction.block.function.definitions.get, instruction.uses
    if len(uses) != 2 or is_constant(definition(uses[0])) or is_constant(definition(uses[1])):
        return []
    left, right = ([Term(use)] if instruction.opcode == "G_ICMP" else terms(use) for use in uses)
    if instruction.opcode != "G_ADD":
        right = [term.negated() for term in right]
    return [
        pair
        for first, second in itertools.product(left, right)
        if first.sign != second.sign and first.register != second.register
        for pair in ((first, second), (second, first))
    ]


def _widened(term: Term, places: Places) -> list[Term]:
    """The same, as the low bits of an extension that is tested, such as a wide counter's limit."""
    if term.extension or term.register not in places.testing:
        return []
    return [
        term._replace(
            register=step.defs[0],
            is_exact=False,
            unless_negative=term.register if step.flags else None,
        )
        for step in tests_of(term.register, places)
        if step.opcode in EXTENSIONS and set(step.flags) <= {"nneg"}
    ]


def _counter(phi: Instruction, places: Places) -> Relation | None:
    """A phi that goes in equal steps until it equals a variable."""
    if len(phi.uses) > _WAY_LIMIT or len(phi.defs) != 1:
        return None
    (own,) = phi.defs
    for register in (own, *phi.uses):
        for compare in compares_of(register, places):
            (limit,) = set(compare.uses) - {register}
            if predicate_of(compare) in ("eq", "ne"):
                ways = _ways(limit, own, places)
                if any(way.step for way in ways):
                    return Relation(phi, None, Term(limit), Term(own, -1), ways)
    return None


def _ways(high: str, low: str, places: Places) -> tuple[_Way, ...]:
    """Nothing unless `low` is a phi, `high` is fixed before it, and some way in compares them."""
    function = places.function
    phi, source = function.definition(low), function.definition(high)
    if not phi or not source or phi.opcode != "G_PHI" or len(phi.uses) > _WAY_LIMIT:
        return ()
    is_fixed = function.dominators.dominates(source.block.number, phi.block.number)
    if not is_fixed or source.block is phi.block or not is_well_typed(function, phi):
        return ()
    ways = []
    for register, number in phi.incoming:
        block = function.numbered_blocks.get(number)
        if block and block in places.ranks:
            scope, step = places.scope_between(block, phi.block), step_of(function, low, register)
            step = step if abs(step).bit_count() == 1 else 0
            previous = Order.at(high, low, places, scope) if step else None
            incoming = Order.at(high, register, places, scope)
            ways.append(_Way(places.gate(block, phi.block), incoming, step, previous))
    orders = (each for way in ways for each in (way.incoming, way.previous))
    return tuple(ways) if any(order and order.compares for order in orders) else ()
