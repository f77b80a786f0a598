"""Narrows a register's facts by conditions that are known to hold."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple

from analysis.algebra.compare import assume_truth
from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes, lanewise
from analysis.rulebook.bound import BoundRules, uniform
from mir import Instruction


class Condition(NamedTuple):
    """A register that was true, or false, wherever `chooser` took some way."""

    register: str
    outcome: bool
    chooser: Instruction  # a select or a branch


class Guard(NamedTuple):
    """How conditions bear on one operand."""

    conditions: tuple[Condition, ...]
    tests: tuple[Instruction, ...] = ()  # to run backwards, from the conditions down
    arm: tuple[Instruction, ...] = ()  # to run forwards, from what they test up to the operand

    @property
    def reads(self) -> list[str]:
        """The registers whose facts `narrow` needs, besides the operand's."""
        found = [condition.register for condition in self.conditions]
        for instruction in self.tests + self.arm:
            found += instruction.virtuals
        return found

    def narrow(self, operand: str, rules: BoundRules, values: Mapping[str, Lanes]) -> Lanes:
        known: dict[str, Lanes] = {}
        for register, outcome, _ in self.conditions:
            before = known.get(register, values[register])
            if not before.common.may_be_undef:
                known[register] = _assuming(before, outcome)
        if self is NEVER or any(lanes.common.is_bottom for lanes in known.values()):
            return uniform(rules.function, operand, Fact.bottom)
        for test in self.tests:
            result = known.get(test.defs[0])
            if result is not None and result is not values[test.defs[0]]:
                operands = [known.get(name, values[name]) for name in test.uses]
                for name, left in zip(test.uses, rules.narrow(test, result, operands), strict=True):
                    earlier = known.get(name)
                    known[name] = lanewise(Fact.meet, earlier, left) if earlier else left
        for link in self.arm:
            if any(known.get(name, values[name]) is not values[name] for name in link.uses):
                operands = [known.get(name, values[name]) for name in link.uses]
                for name, lanes in zip(link.defs, rules.transfer(link, operands), strict=True):
                    known[name] = lanewise(Fact.meet, known.get(name, values[name]), lanes)
        return known.get(operand, values[operand])


NEVER = Guard(())  # of a value that comes from a block which is never reached


@functools.lru_cache(CACHE_SIZE)
def _assuming(condition: Lanes, outcome: bool) -> Lanes:
    return condition.map(lambda fact: assume_truth(fact, outcome))
