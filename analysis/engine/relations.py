"""What follows from an order between two registers, which the range of neither can hold.

Where `i < n`, `n - 1 - i` is not negative and `i == n` is false. The order may come from a branch
above the place, or hold on every way into a phi, as it does for a loop's counter.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import signed
from analysis.domains.lanes import Lanes
from analysis.engine.orders import Gap, Order, compares_of, mirrored, predicate_of
from analysis.engine.places import Edge, Places
from analysis.idioms.unpacking import constant_in
from analysis.rulebook.bound import BoundRules, is_well_typed
from mir import Function, Instruction

RELATED = frozenset({"G_ADD", "G_SUB", "G_ICMP", "G_PHI"})
_WAY_LIMIT = 8  # into a phi


class _Term(NamedTuple):
    """`sign * register + offset`, modulo 2**width."""

    register: str
    sign: int = 1
    offset: int = 0


class _Way(NamedTuple):
    """One edge into the phi `low`."""

    gate: str
    incoming: Order  # of `high` and the value that comes in
    step: int  # 1 or -1 if that value is the phi's own plus this, else 0
    previous: Order | None  # then, of `high` and the phi's own value


class Relation(NamedTuple):
    """An instruction whose result follows from `high - low`."""

    instruction: Instruction
    order: Order | None  # at its place. None if it is the phi `low` itself
    high: str
    ways: tuple[_Way, ...] = ()
    sign: int = 1  # a sum is `sign * (high - low) + offset`; a compare of -1 has `low` on its left
    offset: int = 0

    @property
    def names(self) -> list[str]:
        orders = [self.order, *(each for way in self.ways for each in (way.incoming, way.previous))]
        names = [name for order in orders if order for name in order.names]
        return [self.high, *names, *(way.gate for way in self.ways)]

    def result(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Fact | None:
        gaps = [self.order and self.order.gap(rules, values), self._on_every_way(rules, values)]
        context = rules.context(self.instruction)
        if context is None or not any(gaps):
            return None
        gap = functools.reduce(Gap.meet, filter(None, gaps))
        if self.instruction.opcode == "G_ICMP":
            predicate = context.immediates[0].name
            return context.boolean(gap.decides(predicate if self.sign > 0 else mirrored(predicate)))
        if self.order is None:
            high = values[self.high].common
            ends = [Interval.of(high, own).minus(gap[own]) for own in (False, True)]
        else:
            offset = Interval(self.offset, self.offset)
            ends = [offset.plus(each) if self.sign > 0 else offset.minus(each) for each in gap]
        return Fact.between(context.width, *ends[0]).meet(Fact.between(context.width, *ends[1]))

    def _on_every_way(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Gap | None:
        ways = [way for way in self.ways if not values[way.gate].common.is_bottom]
        gaps = [way.incoming.gap(rules, values) for way in ways]
        if not ways or not all(gaps):
            return None
        whole = functools.reduce(Gap.join, filter(None, gaps))
        starts = [gap for gap, way in zip(gaps, ways, strict=True) if gap and not way.step]
        steps = {way.step for way in ways} - {0}
        if not starts or len(steps) != 1:
            return whole
        # A counter that starts short of `high`, goes by ones and stops there never passes it.
        (step,), first = steps, functools.reduce(Gap.join, starts)
        margins = {_margin(way, values) for way in ways if way.step}
        margin = margins.pop() if len(margins) == 1 else -1
        for reading, start in zip("us", first, strict=True):
            room = start.least if step > 0 else -start.greatest
            if 0 <= margin <= room:
                whole = whole.given(reading + ("g" if step > 0 else "l") + ("t" if margin else "e"))
        return whole


def _margin(way: _Way, values: Mapping[str, Lanes]) -> int:
    """How near a counter may come to its limit, by the test on this way back; -1 for no test."""
    if "ne" in way.incoming.predicates(values):
        return 1
    return 0 if way.previous and "ne" in way.previous.predicates(values) else -1


def find_relation(instruction: Instruction, places: Places, scope: Edge | None) -> Relation | None:
    function = instruction.block.function
    if instruction.is_phi:
        return _counter(instruction, places)
    if len(instruction.uses) != 2:
        return None
    first, second = (_Term(name) for name in instruction.uses)
    if instruction.opcode != "G_ICMP":
        first, second = (_term(function, name) for name in instruction.uses)
    if instruction.opcode != "G_ADD":
        second = _Term(second.register, -second.sign, -second.offset)
    if first.sign == second.sign or first.register == second.register:
        return None
    found = []
    for high, low in ((first, second), (second, first)):
        if high.register in places.testing and is_well_typed(function, instruction):
            order = Order.at(high.register, low.register, places, scope)
            ways = _ways(high.register, low.register, places)
            if ways or order.compares:
                offset = first.offset + second.offset
                found.append(Relation(instruction, order, high.register, ways, high.sign, offset))
    return max(found, key=lambda relation: len(relation.ways), default=None)


def _counter(phi: Instruction, places: Places) -> Relation | None:
    """A phi that goes by ones until it equals a variable."""
    if len(phi.uses) > _WAY_LIMIT or len(phi.defs) != 1:
        return None
    (own,) = phi.defs
    for register in (own, *phi.uses):
        for compare in compares_of(register, places):
            (limit,) = set(compare.uses) - {register}
            if predicate_of(compare) in ("eq", "ne"):
                ways = _ways(limit, own, places)
                if any(way.step for way in ways):
                    return Relation(phi, None, limit, ways)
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
            scope, term = places.scope_between(block, phi.block), _term(function, register)
            step = term.offset if term in (_Term(low, 1, 1), _Term(low, 1, -1)) else 0
            previous = Order.at(high, low, places, scope) if step else None
            incoming = Order.at(high, register, places, scope)
            ways.append(_Way(places.gate(block, phi.block), incoming, step, previous))
    orders = (each for way in ways for each in (way.incoming, way.previous))
    return tuple(ways) if any(order and order.compares for order in orders) else ()


def _term(function: Function, register: str) -> _Term:
    """Sees through one sum with a constant, or a complement."""
    source = function.definition(register)
    if source and source.opcode in ("G_ADD", "G_SUB", "G_XOR") and source.form.is_whole:
        constant = constant_in(function, source.uses[-1], []) if len(source.uses) == 2 else None
        if constant is not None and is_well_typed(function, source):
            number = signed(constant, function.types[register].width)
            if source.opcode != "G_XOR":
                return _Term(source.uses[0], 1, number if source.opcode == "G_ADD" else -number)
            if number == -1:
                return _Term(source.uses[0], -1, -1)
    return _Term(register)
