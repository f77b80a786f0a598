"""Finds the conditions that choose a select's arms and a phi's values, and what they bear on.

This looks only at the shape of the code, so what it finds holds until the code is edited. SSA
form guarantees that a condition saw the same execution of each register as the choice does, as
long as no search passes through a phi.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from analysis.engine.guards import Condition, Guard
from analysis.engine.reachability import label
from analysis.rulebook.book import RuleBook
from mir import Block, Function, Instruction

_CONSTANTS = ("G_CONSTANT", "G_FCONSTANT")
_CHAIN_LENGTH = 8  # branches above a phi's edge
_TEST_SIZE = 16  # instructions behind one condition
_ARM_DEPTH = 2  # instructions between a tested register and the chosen value


class _Test(NamedTuple):
    """All that can be reached backwards from a condition."""

    steps: list[Instruction]
    registers: list[str]
    variables: frozenset[str]  # those registers that are not constants


class GuardFinder:
    def __init__(self, function: Function, book: RuleBook) -> None:
        self._function, self._book = function, book
        self._tests: dict[str, _Test] = {}
        self._edges: dict[tuple[int, int], tuple[list[str], Guard | None]] = {}

    def guards(self, chooser: Instruction, seen: list[str]) -> list[Guard | None]:
        """A guard for each operand of a select or a phi. Adds each register looked at to `seen`."""
        if not chooser.is_phi:
            test, if_true, if_false = chooser.uses
            return [
                None,
                self._guard(if_true, (Condition(test, True, chooser),), seen),
                self._guard(if_false, (Condition(test, False, chooser),), seen),
            ]
        guards: list[Guard | None] = []
        for register, source in chooser.incoming:
            registers, edge = self._edge(source, chooser.block)
            seen += registers
            # Even a condition that says nothing of the value may rule the edge out.
            guards.append(edge and (self._guard(register, edge.conditions, seen) or edge))
        return guards

    def at(self, block: Block, register: str) -> Guard | None:
        """How the branches that lead to a block bear on a register."""
        sources = block.predecessors
        if len(sources) != 1 or block is self._function.blocks[0]:
            return None
        _, edge = self._edge(sources[0].number, block)
        return edge and (self._guard(register, edge.conditions, []) or edge)

    def _is_informative(self, condition: str) -> bool:
        """Not if it is just logic on booleans that no rule describes, as a divergent branch is."""
        function, rules, test = self._function, self._book.rules, self._test(condition)
        for name in test.variables:
            source = function.definitions.get(name)
            has_own_rule = source and source not in test.steps and source.form.operation in rules
            if has_own_rule or function.types[name].width > 1:
                return True
        return not test.variables

    def _guard(
        self, operand: str, conditions: tuple[Condition, ...], seen: list[str]
    ) -> Guard | None:
        """None unless the operand is tested, or made from what is."""
        definition = self._function.definitions.get
        if _is_constant(definition(operand)):
            return None
        near, done = [operand], 0
        for _ in range(_ARM_DEPTH):
            level, done = near[done:], len(near)
            for source in map(definition, level):
                if source:
                    near += source.uses[:_TEST_SIZE]
        seen += near
        tests = []
        for condition in conditions:
            test = self._test(condition.register)
            seen += test.registers
            if not test.variables.isdisjoint(near):
                tests.append(test)
        if not tests:
            return None
        tested = frozenset().union(*(test.variables for test in tests))
        is_per_lane = self._function.types[conditions[0].register].is_vector
        arm: dict[Instruction, None] = {}
        if not self._leads_to(operand, tested, arm, _ARM_DEPTH, is_per_lane):
            return None
        return Guard(conditions, tuple(each for test in tests for each in test.steps), tuple(arm))

    def _test(self, condition: str) -> _Test:
        if condition in self._tests:
            return self._tests[condition]
        steps: list[Instruction] = []
        registers, variables = [condition], []
        for register in registers:
            source = self._function.definition(register)
            if source and source.form.opcode in _CONSTANTS:
                continue
            variables.append(register)
            if source and len(steps) < _TEST_SIZE and self._is_invertible(source):
                steps.append(source)
                for use in source.uses:
                    if use not in registers:
                        registers.append(use)
        test = self._tests[condition] = _Test(steps, registers, frozenset(variables))
        return test

    def _is_invertible(self, instruction: Instruction) -> bool:
        """Whether it has an inverse rule, and each lane of its result comes from that lane."""
        form = instruction.form
        if form.operation not in self._book.inverses or not form.is_whole:
            return False
        types = map(self._function.types.get, instruction.virtuals)
        shapes = {type.lanes if type else 0 for type in types}
        return len(form.results) == 1 and len(shapes) == 1 and 0 not in shapes

    def _is_local(self, instruction: Instruction, is_per_lane: bool) -> bool:
        """Whether a result depends only on values for which a condition speaks.

        An intrinsic may read other threads' values, and a vector operation other lanes.
        """
        form = instruction.form
        rule = self._book.rules.get(form.opcode)
        if rule is None or not form.is_whole or instruction.is_phi:
            return False
        return rule.lanewise or not is_per_lane or form.opcode == "COPY"

    def _leads_to(
        self,
        register: str,
        tested: frozenset[str],
        arm: dict[Instruction, None],
        depth: int,
        is_per_lane: bool,
    ) -> bool:
        """Whether a register is tested or made from one that is; adds the way there to `arm`."""
        source = self._function.definition(register) if depth else None
        if not source or len(source.uses) > _TEST_SIZE or not self._is_local(source, is_per_lane):
            return register in tested
        found = [self._leads_to(use, tested, arm, depth - 1, is_per_lane) for use in source.uses]
        if any(found):
            arm[source] = None
        return any(found) or register in tested

    def _edge(self, source: int, target: Block) -> tuple[list[str], Guard | None]:
        """The blocks and registers that decide whether an edge is taken, and its conditions."""
        key = source, target.number
        if key not in self._edges:
            way = self._only_way(source, target)
            seen, useful = [label(block) for block in way], []
            for later, earlier in itertools.pairwise(way):
                condition = _branch_condition(earlier, later)
                if condition and condition.register in self._function.types:
                    seen += self._test(condition.register).registers
                    if self._is_informative(condition.register):
                        useful.append(condition)
            self._edges[key] = seen, Guard(tuple(useful)) if useful else None
        return self._edges[key]

    def _only_way(self, source: int, target: Block) -> list[Block]:
        """The blocks that lead to an edge, last first, as far back as there is no other way."""
        way, block = [target], self._function.numbered_blocks.get(source)
        while block and len(way) <= _CHAIN_LENGTH:
            way.append(block)
            predecessors = block.predecessors
            is_only = len(predecessors) == 1 and block is not self._function.blocks[0]
            block = predecessors[0] if is_only else None
        return way


def _is_constant(instruction: Instruction | None) -> bool:
    return instruction is not None and instruction.form.opcode in _CONSTANTS


def _branch_condition(block: Block, target: Block) -> Condition | None:
    """What a block's branch has found, if it went to `target`."""
    branch, jump = block.last, None
    if branch is not None and branch.form.opcode == "G_BR":
        branch, jump = branch.prev, branch
    if branch is None or branch.form.opcode != "G_BRCOND" or not branch.form.is_whole:
        return None
    other = block.function.numbered_blocks.get(jump.form.targets[0]) if jump else block.layout_next
    (taken,) = branch.form.targets
    if other is None or taken == other.number or target.number not in (taken, other.number):
        return None
    if branch.prev is not None and branch.prev.form.targets:  # an earlier branch may go there too
        return None
    return Condition(branch.uses[0], target.number == taken, branch)
