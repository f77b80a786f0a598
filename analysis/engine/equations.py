"""An equation gives some facts from others. There is one for each instruction, edge and block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import attrs

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.places import Edge, Reading
from analysis.engine.relations import Relation
from analysis.engine.strides import Stride
from analysis.rulebook.bound import BoundRules, uniform
from analysis.rulebook.rule import Equivalent
from mir import Block, Instruction

REACHED, UNREACHED = Lanes.splat(Fact.constant(1, 1)), Lanes.splat(Fact.bottom(1))


class Input(Protocol):
    """An operand as a rule is to see it."""

    @property
    def names(self) -> list[str]: ...

    def lanes(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Lanes: ...


@attrs.define(eq=False)
class Equation:
    block: Block
    defs: tuple[str, ...]
    reads: Sequence[str]  # every name whose fact counts
    seen: Sequence[str] = ()  # the registers whose definitions were looked at

    @property
    def is_indirect(self) -> bool:
        """Whether it depends on more than an instruction's operands and its block's gate."""
        return True

    @property
    def is_phi(self) -> bool:
        return False

    def results(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Sequence[Lanes]:
        raise NotImplementedError

    def nothing(self, rules: BoundRules) -> list[Lanes]:
        """The results where control never comes."""
        raise NotImplementedError


@attrs.define(eq=False, kw_only=True)
class Application(Equation):
    """An instruction's rule, applied to its operands."""

    instruction: Instruction
    operands: tuple[str, ...] = ()  # those that the rule is given
    inputs: Sequence[Input] = ()  # one for each of them, unless none is narrowed
    gate: str | None = None  # the name that says whether its block is reached, if that is in doubt
    equivalent: Equivalent | None = None
    relation: Relation | Stride | None = None
    promise: tuple[str, Fact] | None = None  # an attribute, and what it says of each lane
    given: tuple[str, tuple[Lanes, ...]] | None = None  # in place of a rule: why, and the results

    @property
    def is_indirect(self) -> bool:
        return bool(self.inputs or self.seen or self.equivalent or self.relation)

    @property
    def is_phi(self) -> bool:
        return self.instruction.is_phi

    def results(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Sequence[Lanes]:
        results: Sequence[Lanes]
        if self.gate and values[self.gate].common.is_bottom:
            return self.nothing(rules)
        if self.given:
            results = self.given[1]
        else:
            results = rules.transfer(self.instruction, self.seen_as(rules, values), self.equivalent)
        for name in self.equivalent.via if self.equivalent else ():
            poison, undef = values[name].common.may_be_poison, values[name].common.may_be_undef
            results = [lanes.tainted(poison=poison, undef=undef) for lanes in results]
        if self.relation and (implied := self.relation.result(rules, values)):
            results = [results[0].meet(Lanes.splat(implied))]
        if self.promise:
            promised = self.promise[1]
            return [results[0].map(lambda fact: fact.meet(promised).tainted(poison=True))]
        return results

    def seen_as(self, rules: BoundRules, values: Mapping[str, Lanes]) -> list[Lanes]:
        if self.inputs:
            return [each.lanes(rules, values) for each in self.inputs]
        return list(map(values.__getitem__, self.operands))

    def nothing(self, rules: BoundRules) -> list[Lanes]:
        return [uniform(rules.function, name, Fact.bottom) for name in self.defs]


@attrs.define(eq=False, kw_only=True)
class Crossing(Equation):
    """Whether a conditional edge is taken, and the facts of the tested registers if it is."""

    edge: Edge
    readings: Sequence[Reading]  # of the test's registers, before the branch

    def results(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Sequence[Lanes]:
        if values[self.reads[0]].common.is_bottom:
            return self.nothing(rules)
        before = {reading.register: reading.lanes(rules, values) for reading in self.readings}
        known = self.edge.test.narrow(self.edge.condition.outcome, rules, before)
        if known is None:
            return self.nothing(rules)
        return [REACHED, *map(known.__getitem__, self.edge.test.variables)]

    def nothing(self, rules: BoundRules) -> list[Lanes]:
        variables = self.edge.test.variables
        return [UNREACHED, *(uniform(rules.function, name, Fact.bottom) for name in variables)]


@attrs.define(eq=False)
class Arrival(Equation):
    """Whether a block is reached: the entry is, and any other if some way into it is taken."""

    def results(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Sequence[Lanes]:
        is_entry = self.block is rules.function.blocks[0]
        is_reached = is_entry or not all(values[name].common.is_bottom for name in self.reads)
        return [REACHED if is_reached else UNREACHED]

    def nothing(self, rules: BoundRules) -> list[Lanes]:
        return [UNREACHED]
