"""An equation gives an instruction's results from the facts of other registers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.guards import Guard
from analysis.rulebook.bound import BoundRules
from analysis.rulebook.rule import Equivalent
from mir import Instruction


@attrs.define(eq=False)
class Equation:
    instruction: Instruction
    operands: tuple[str, ...]  # those that the rule is given
    reads: tuple[str, ...]  # every register whose facts count
    equivalent: Equivalent | None = None
    guards: Sequence[Guard | None] = ()  # if there are any, one for each operand
    seen: Sequence[str] = ()  # the registers' definitions and the blocks that were looked at
    promise: tuple[str, Fact] | None = None  # an attribute, and what it says of each lane
    given: tuple[str, tuple[Lanes, ...]] | None = None  # in place of a rule: why, and the results

    @property
    def is_indirect(self) -> bool:
        """Whether it depends on anything but the facts of the instruction's operands."""
        return bool(self.guards or self.seen or self.equivalent)

    def results(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Sequence[Lanes]:
        results: Sequence[Lanes]
        if self.given:
            results = self.given[1]
        else:
            results = rules.transfer(self.instruction, self.inputs(rules, values), self.equivalent)
        for name in self.equivalent.via if self.equivalent else ():
            poison, undef = values[name].common.may_be_poison, values[name].common.may_be_undef
            results = [lanes.tainted(poison=poison, undef=undef) for lanes in results]
        if self.promise:
            promised = self.promise[1]
            return [results[0].map(lambda fact: fact.meet(promised).tainted(poison=True))]
        return results

    def inputs(self, rules: BoundRules, values: Mapping[str, Lanes]) -> list[Lanes]:
        """The operands as the rule sees them, narrowed by the conditions that choose them."""
        if not self.guards:
            return list(map(values.__getitem__, self.operands))
        return [
            guard.narrow(name, rules, values) if guard else values[name]
            for name, guard in zip(self.operands, self.guards, strict=True)
        ]
