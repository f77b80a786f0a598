"""A phi's values, each of which counts only if its edge is taken.

Structured control flow joins the arms of a branch in steps. The first phi is undef on the way that
goes on to the other arm, so that value never gets to the second phi:

    flow:  %first = phi [%a, then], [undef, entry]
           %needs_else = phi [false, then], [true, entry]
           br %needs_else, else, join
    join:  %second = phi [%first, flow], [%b, else]
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.places import Edge, Places, Reading
from analysis.rulebook.bound import BoundRules, is_well_typed, uniform
from mir import Block, Instruction

Origin = tuple[str, int]  # a phi's result, and the position of one of its values

_WAY_LIMIT = 8  # that are told apart at one edge
_WAY_LENGTH = 3  # in blocks with phis


class Incoming(NamedTuple):
    """A phi's value on one edge. It has none if the edge is never taken."""

    value: Reading
    gate: str | None  # None if the entry does not reach the edge
    ways: tuple[Way, ...] = ()  # if it is a phi's, and the edge may tell which value that took

    @property
    def names(self) -> list[str]:
        if self.gate is None:
            return []
        return [self.gate, *self.value.names, *(name for way in self.ways for name in way.names)]

    def lanes(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Lanes:
        function, register = rules.function, self.value.register
        if self.gate is None or values[self.gate].common.is_bottom:
            return uniform(function, register, Fact.bottom)
        lanes = self.value.lanes(rules, values)
        passing = [way for way in self.ways if way.passes(rules, values)]
        if len(passing) == len(self.ways):
            return lanes
        chosen = uniform(function, register, Fact.bottom)
        for way in passing:
            chosen = chosen.join(way.value.lanes(rules, values).as_format(chosen.common.format))
        return chosen.meet(lanes)

    def left_behind(self, rules: BoundRules, values: Mapping[str, Lanes]) -> set[Origin]:
        """The values of earlier phis that never get here."""
        passing = (way for way in self.ways if way.passes(rules, values))
        every = {origin for way in self.ways for origin in way.origins}
        return every.difference(*(way.origins for way in passing))


class Way(NamedTuple):
    """A path into a block, and out again by a conditional edge."""

    edge: Edge
    gate: str  # of the path's first edge
    value: Reading  # what the block's phi is, coming this way
    tested: tuple[Reading, ...]  # and the registers of the edge's test
    origins: tuple[Origin, ...]  # the phis that the value goes through

    @property
    def names(self) -> list[str]:
        return [self.gate, *(name for each in (self.value, *self.tested) for name in each.names)]

    def passes(self, rules: BoundRules, values: Mapping[str, Lanes]) -> bool:
        test, format_of = self.edge.test, rules.function.float_format
        before = {
            register: reading.lanes(rules, values).as_format(format_of(register))
            for register, reading in zip(test.registers, self.tested, strict=True)
        }
        facts = (lanes.common for lanes in (values[self.gate], *before.values()))
        if any(fact.is_bottom and not fact.may_be_poison for fact in facts):  # not reached
            return False
        return test.narrow(self.edge.condition.outcome, rules, before) is not None


def incoming_values(phi: Instruction, places: Places, seen: list[str]) -> list[Incoming]:
    """Adds each register whose definition it looks at to `seen`."""
    found = []
    for register, number in phi.incoming:
        source = phi.block.function.numbered_blocks.get(number)
        if source is None or source not in places.ranks:
            found.append(Incoming(Reading(register, register), None))
            continue
        reading = places.reading(register, places.scope_between(source, phi.block))
        edge = places.edges.get((source, phi.block))
        ways = _Search(edge, places, seen).ways(register) if edge else ()
        found.append(Incoming(reading, places.gate(source, phi.block), ways))
    return found


class _Search(NamedTuple):
    edge: Edge
    places: Places
    seen: list[str]

    def ways(self, register: str) -> tuple[Way, ...]:
        """All of them, or none if they are too many or the test is the same on each."""
        block, test = self.edge.source, self.edge.test
        if not self._phi_in(block, register) or self.places.is_loop_head(block):
            return ()
        self.seen.extend(test.seen)
        found = self._into((block,), (register, *test.registers), ())
        ways = tuple(islice(found, _WAY_LIMIT + 1))
        is_telling = any(way.tested != ways[0].tested for way in ways)
        return ways if is_telling and len(ways) <= _WAY_LIMIT else ()

    def _into(
        self, path: tuple[Block, ...], registers: tuple[str, ...], origins: tuple[Origin, ...]
    ) -> Iterator[Way]:
        """`registers` are the value and those tested, by their names in the path's first block."""
        places, block = self.places, path[0]
        phis = [self._phi_in(block, register) for register in registers]
        for before in dict.fromkeys(filter(places.ranks.__contains__, block.predecessors)):
            positions = [_position(phi, before) for phi in phis]
            names = tuple(
                register if phi is None or at is None else phi.uses[at]
                for register, phi, at in zip(registers, phis, positions, strict=True)
            )
            through = origins if positions[0] is None else (*origins, (registers[0], positions[0]))
            if len(path) < _WAY_LENGTH and self._only_hands_on(before, names[1:]):
                yield from self._into((before, *path), names, through)
            else:
                value, *tested = (self._reading(name, before, path) for name in names)
                yield Way(self.edge, places.gate(before, block), value, tuple(tested), through)

    def _only_hands_on(self, block: Block, tested: tuple[str, ...]) -> bool:
        """Whether it has one way out, and a phi that is tested."""
        is_link = len(block.successors) == 1 and not self.places.is_loop_head(block)
        return is_link and any(self._phi_in(block, register) for register in tested)

    def _reading(self, register: str, before: Block, path: tuple[Block, ...]) -> Reading:
        self.seen.append(register)
        source = self.places.function.definition(register)
        if source is None or source.block in path:
            return Reading(register, register)
        return self.places.reading(register, self.places.scope_between(before, path[0]))

    def _phi_in(self, block: Block, register: str) -> Instruction | None:
        """Its definition, if that is a phi there which is nothing but one of its values."""
        self.seen.append(register)
        function = block.function
        phi = function.definition(register)
        if phi is None or phi.opcode != "G_PHI" or phi.block is not block or function.not_ssa:
            return None
        return phi if phi.form.is_whole and not phi.flags and is_well_typed(function, phi) else None


def _position(phi: Instruction | None, before: Block) -> int | None:
    blocks = [number for _, number in phi.incoming] if phi else []
    return blocks.index(before.number) if before.number in blocks else None
