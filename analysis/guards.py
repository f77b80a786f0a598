"""Finds the conditions that choose a select's arms and a phi's values, and what they bear on.

This looks only at the shape of the code, so what it finds holds until the code is edited. SSA
form guarantees that a condition saw the same execution of each register as the choice does, as
long as no search passes through a phi.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analysis.registry import INVERSES, RULES
from mir import Block, Function, Instruction

_CHAIN_LENGTH = 8  # branches above a phi's edge
_TEST_SIZE = 16  # instructions behind one condition
_ARM_DEPTH = 2  # instructions between a tested register and the chosen value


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


NEVER = Guard(())  # of a value that comes from a block which is never reached


class GuardFinder:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._tests: dict[str, tuple[list[Instruction], set[str]]] = {}
        self._chains: dict[tuple[int, int], tuple[Condition, ...]] = {}

    def guards(self, chooser: Instruction, seen: set[str]) -> list[Guard | None]:
        """A guard for each operand of a select or a phi. Adds each register looked at to `seen`."""
        if chooser.is_phi:
            block = chooser.block
            return [
                self._guard(register, conditions, seen) or Guard(conditions)
                if (conditions := self._conditions_on_edge(source, block))
                else None
                for register, source in chooser.incoming
            ]
        test, if_true, if_false = chooser.uses
        return [
            None,
            self._guard(if_true, (Condition(test, True, chooser),), seen),
            self._guard(if_false, (Condition(test, False, chooser),), seen),
        ]

    def _guard(
        self, operand: str, conditions: tuple[Condition, ...], seen: set[str]
    ) -> Guard | None:
        source = self._function.definitions.get(operand)
        if source is not None and not source.uses and source.form.opcode.endswith("CONSTANT"):
            return None
        tests: list[Instruction] = []
        tested: set[str] = set()
        for condition in conditions:
            instructions, registers = self._test(condition.register)
            tests += instructions
            tested |= registers
        seen |= tested
        is_per_lane = self._function.types[conditions[0].register].is_vector
        arm: dict[Instruction, None] = {}
        if self._leads_to(operand, tested, arm, seen, _ARM_DEPTH, is_per_lane):
            return Guard(conditions, tuple(tests), tuple(arm))
        return None

    def _test(self, condition: str) -> tuple[list[Instruction], set[str]]:
        """The instructions that can be run backwards from a condition, and all their registers."""
        if condition not in self._tests:
            instructions, registers = [], [condition]
            for register in registers:
                source = self._function.definition(register)
                if source and source.form.operation in INVERSES and self._is_lanewise(source):
                    instructions.append(source)
                    registers += [use for use in source.uses if use not in registers]
                    if len(instructions) == _TEST_SIZE:
                        break
            self._tests[condition] = instructions, set(registers)
        return self._tests[condition]

    def _is_lanewise(self, instruction: Instruction) -> bool:
        if not instruction.form.is_plain:
            return False
        types = self._function.types
        shapes = {types[name].lanes if name in types else 0 for name in instruction.virtuals}
        return len(shapes) == 1 and 0 not in shapes

    def _leads_to(
        self,
        register: str,
        tested: set[str],
        arm: dict[Instruction, None],
        seen: set[str],
        depth: int,
        is_per_lane: bool,
    ) -> bool:
        """Whether a register is tested or made from one that is; adds the way there to `arm`."""
        source = self._function.definition(register)
        seen.add(register)
        if source is None or not source.uses:
            return register in tested and (source is None or "CONSTANT" not in source.form.opcode)
        if register in tested:
            return True
        if not depth or len(source.uses) > _TEST_SIZE or not _is_local(source, is_per_lane):
            return False
        found = [
            self._leads_to(use, tested, arm, seen, depth - 1, is_per_lane) for use in source.uses
        ]
        if any(found):
            arm[source] = None
        return any(found)

    def _conditions_on_edge(self, source: int, target: Block) -> tuple[Condition, ...]:
        key = source, target.number
        if key not in self._chains:
            block = self._function.numbered_blocks.get(source)
            self._chains[key] = tuple(self._climb(block, target)) if block else ()
        return self._chains[key]

    def _climb(self, block: Block, target: Block) -> Iterator[Condition]:
        """The branches on the way to an edge, as far back as there is only one way."""
        for _ in range(_CHAIN_LENGTH):
            condition = _branch_condition(block, target)
            if condition and condition.register in self._function.types:
                yield condition
            predecessors: Sequence[Block] = block.predecessors
            if len(predecessors) != 1 or block is self._function.blocks[0]:
                return
            block, target = predecessors[0], block


def _is_local(instruction: Instruction, is_per_lane: bool) -> bool:
    """Whether a result depends only on values for which a condition speaks.

    An intrinsic may read other threads' values, and a vector operation other lanes.
    """
    form = instruction.form
    rule = RULES.get(form.opcode)
    if rule is None or not form.is_plain or instruction.is_phi:
        return False
    return rule.lanewise or not is_per_lane or form.opcode == "COPY"


def _branch_condition(block: Block, target: Block) -> Condition | None:
    """What a block's branch has found, if it went to `target`."""
    branch, other = block.last, block.fallthrough
    if branch is not None and branch.form.opcode == "G_BR":
        other = block.function.numbered_blocks.get(branch.form.targets[0])
        branch = branch.prev
    if branch is None or other is None or branch.form.opcode != "G_BRCOND" or branch.undef_uses:
        return None
    (taken,) = branch.form.targets
    if taken == other.number or target.number not in (taken, other.number):
        return None
    if branch is not block.first_terminator:
        return None
    return Condition(branch.uses[0], target.number == taken, branch)
