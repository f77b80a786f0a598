"""A guard is a condition that is known to hold, with the code that computed it."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple

from analysis.algebra.compare import assume_truth
from analysis.domains.domain import CACHE_SIZE
from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.structured import Alias, structured_alias
from analysis.rulebook.bound import BoundRules
from mir import Instruction

_TEST_SIZE = 16  # instructions behind one condition
_SPLITS = 3  # into two cases, one within another
_CONNECTIVES = ("G_AND", "G_OR", "G_SELECT")
_CONSTANTS = ("G_CONSTANT", "G_FCONSTANT")


class Condition(NamedTuple):
    """What a register was wherever `chooser` took some way."""

    register: str
    outcome: bool | Fact  # true or false; for the index of a jump table, its values
    chooser: Instruction  # a select or a branch


class Test(NamedTuple):
    """All that can be reached backwards from a condition.

    It depends only on the shape of the code. SSA form guarantees that the condition saw the same
    execution of each register as the code that it guards does, since no step is a phi.
    """

    steps: tuple[Instruction | Alias, ...]  # from the condition down
    registers: tuple[str, ...]  # all that the steps read and write
    variables: tuple[str, ...]  # those that are not constants
    seen: tuple[str, ...]  # those whose definitions were looked at besides
    compares: tuple[Instruction, ...]  # the steps that put two integer variables in order

    @staticmethod
    def behind(condition: str, rules: BoundRules) -> Test:
        function = rules.function
        steps: list[Instruction | Alias] = []
        registers, variables, seen = [condition], [], list[str]()
        for register in registers:
            source = function.definition(register)
            if is_constant(source):
                continue
            variables.append(register)
            if source is None or len(steps) >= _TEST_SIZE:
                continue
            step = source if _is_invertible(source, rules) else None
            if found := step or structured_alias(function, register, seen):
                steps.append(found)
                registers += [use for use in dict.fromkeys(found.uses) if use not in registers]
        # Its rule makes no use of `samesign`, so a compare's fact speaks of its operands even where
        # that flag makes it poison.
        compares = [
            step
            for step in steps
            if isinstance(step, Instruction)
            and step.form.opcode == "G_ICMP"
            and set(step.flags) <= {"samesign"}
            if len(set(step.uses).intersection(variables)) == 2
        ]
        return Test(tuple(steps), tuple(registers), tuple(variables), tuple(seen), tuple(compares))

    def narrow(
        self, outcome: bool | Fact, rules: BoundRules, values: Mapping[str, Lanes]
    ) -> dict[str, Lanes] | None:
        """The registers' facts once the condition has had this outcome; None if it cannot."""
        known, condition = dict(values), self.registers[0]
        known[condition] = _assuming(values[condition], outcome)
        if known[condition].common.is_bottom:
            return None
        return self._follow(0, _SPLITS, known, rules, values)

    def _follow(
        self,
        first: int,
        splits: int,
        known: dict[str, Lanes],
        rules: BoundRules,
        values: Mapping[str, Lanes],
    ) -> dict[str, Lanes] | None:
        """Carries what is known beyond `values` through the steps from the `first` on."""
        for index, step in enumerate(self.steps[first:], first):
            result = known[step.defs[0]]
            if result is values[step.defs[0]]:
                continue
            operands = [known[name] for name in step.uses]
            if isinstance(step, Alias):
                said = step.outcome(result.common)
                left = operands if said is None else [_assuming(operands[0], said)]
            else:
                left = list(rules.narrow(step, result, operands))
            for name, lanes in zip(step.uses, left, strict=True):
                if lanes is not known[name]:
                    known[name] = known[name].meet(lanes)
                    if known[name].common.is_bottom:
                        return None
            if splits and self._is_worth_splitting(step, known):
                name, cases = step.uses[0], []
                for outcome in (True, False):
                    case = known | {name: _assuming(known[name], outcome)}
                    cases.append(self._follow(index, splits - 1, case, rules, values))
                return _either(*cases)
        return known

    def _is_worth_splitting(self, step: Instruction | Alias, known: Mapping[str, Lanes]) -> bool:
        """Of `a or b` neither side is known, but each may say something of the same variable."""
        if isinstance(step, Alias) or step.opcode not in _CONNECTIVES:
            return False
        result, first = known[step.defs[0]], known[step.uses[0]].common
        is_truth = result.count == 1 and result.common.width == first.width == 1
        if not is_truth or first.value is not None or first.may_be_undef:
            return False
        uses = [use for each in self.steps for use in set(each.uses) if use in self.variables]
        return len(set(uses)) < len(uses)


def _either(
    first: dict[str, Lanes] | None, second: dict[str, Lanes] | None
) -> dict[str, Lanes] | None:
    if first is None or second is None:
        return first or second
    return {name: lanes.join(second[name]) for name, lanes in first.items()}


def is_constant(instruction: Instruction | None) -> bool:
    return instruction is not None and instruction.form.opcode in _CONSTANTS


def is_local(instruction: Instruction, rules: BoundRules, is_per_lane: bool = False) -> bool:
    """Whether a result depends only on a few values, for which a condition speaks.

    An intrinsic may read other threads' values, and a vector operation other lanes.
    """
    form = instruction.form
    rule = rules.book.rules.get(form.opcode)
    if rule is None or not form.is_whole or instruction.is_phi or form.memory:
        return False
    is_small = 0 < len(instruction.uses) <= _TEST_SIZE
    return is_small and (rule.lanewise or not is_per_lane or form.opcode == "COPY")


def _is_invertible(instruction: Instruction, rules: BoundRules) -> bool:
    """Whether it has an inverse rule, and each lane of its result comes from that lane."""
    form = instruction.form
    if form.operation not in rules.book.inverses or not form.is_whole:
        return False
    context = rules.context(instruction) if len(instruction.defs) == 1 else None
    if context is None:
        return False
    lanes = context.types[0].lanes
    return {type.lanes for type in context.operand_types} <= {lanes}


@functools.lru_cache(CACHE_SIZE)
def _assuming(condition: Lanes, outcome: bool | Fact) -> Lanes:
    if condition.common.may_be_undef:  # what one use has shown says nothing of the next
        return condition
    if isinstance(outcome, Fact):
        return condition.map(lambda fact: fact.meet(outcome))
    return condition.map(lambda fact: assume_truth(fact, outcome))
