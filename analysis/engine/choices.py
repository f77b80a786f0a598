"""A select's arms, each of which counts only if it is chosen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.guards import Condition, Test, is_constant, is_local
from analysis.engine.places import RERUN_DEPTH, Edge, Places, Reading
from analysis.engine.relations import Relation, relation_within
from analysis.rulebook.bound import BoundRules, uniform
from mir import Instruction


class Arm(NamedTuple):
    """A select's operand, narrowed by the outcome that chooses it."""

    register: str
    condition: Condition
    test: Test
    path: tuple[Instruction, ...]  # to run again, from what is tested up to the operand
    readings: tuple[Reading, ...]  # of all the registers of those
    relation: Relation | None  # between the operand and two registers that the test compares

    @property
    def names(self) -> list[str]:
        return [name for reading in self.readings for name in reading.names]

    def lanes(self, rules: BoundRules, values: Mapping[str, Lanes]) -> Lanes:
        before = {reading.register: reading.lanes(rules, values) for reading in self.readings}
        known = self.test.narrow(self.condition.outcome, rules, before)
        if known is None:
            return uniform(rules.function, self.register, Fact.bottom)
        for link in self.path:
            if any(known[name] is not before[name] for name in link.uses):
                results = rules.transfer(link, [known[name] for name in link.uses])
                for name, lanes in zip(link.defs, results, strict=True):
                    known[name] = known[name].meet(lanes)
        if self.relation and (implied := self.relation.result(rules, known)):
            return known[self.register].meet(Lanes.splat(implied))
        return known[self.register]


def select_operands(
    select: Instruction, rules: BoundRules, places: Places, scope: Edge | None, seen: list[str]
) -> list[Reading | Arm]:
    """Adds each register whose definition it looks at to `seen`."""
    function, condition = rules.function, select.uses[0]
    test = places.test(condition)
    seen += test.registers + test.seen
    is_per_lane = function.types[condition].is_vector

    def leads_to(register: str, path: dict[Instruction, None], depth: int) -> bool:
        """Whether a register is tested or made from one that is; adds the way there to `path`."""
        seen.append(register)
        source = function.definition(register)
        if depth and source and is_local(source, rules, is_per_lane):
            found = [leads_to(use, path, depth - 1) for use in source.uses]
            if any(found):
                path[source] = None
                return True
        return register in test.variables and not is_constant(source)

    operands: list[Reading | Arm] = [places.reading(condition, scope)]
    for register, outcome in zip(select.uses[1:], (True, False), strict=True):
        path: dict[Instruction, None] = {}
        has_order = test.compares and not is_per_lane
        relation = relation_within(test, function, register, seen) if has_order else None
        if leads_to(register, path, RERUN_DEPTH) or relation:
            needed = (register, *test.registers, *(name for each in path for name in each.virtuals))
            readings = tuple([places.reading(name, scope) for name in dict.fromkeys(needed)])
            chosen = Condition(condition, outcome, select)
            operands.append(Arm(register, chosen, test, tuple(path), readings, relation))
        else:
            operands.append(places.reading(register, scope))
    return operands
