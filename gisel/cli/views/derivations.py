"""The tree of rules and operands behind a value's facts. It is cut short, whatever the function."""

from __future__ import annotations

import collections
from collections.abc import Iterator

import attrs

from analysis import Condition, Derivation, Fact, Facts, Lanes, Use
from gisel.cli.views import guards
from gisel.cli.views.bounds import range_words
from gisel.cli.views.wording import source_text, with_range, without_range
from mir import Instruction

_MOST_OPERANDS = 4
_MOST_CONDITIONS, _MOST_GUARDS = 3, 8  # for one operand, and in all
_ROWS_PER_LEVEL = 8
_LONGEST_CHAIN = 3  # instructions with one operand each, shown in a row
_CODE_WIDTH = 64
_PROMISES = frozenset(
    {"nnan", "ninf", "nsz", "afn", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign"}
)

Row = tuple[Instruction | None, str, str]  # where it is from, code, and a comment


@attrs.define
class _Node:
    instruction: Instruction | None
    text: str
    comment: str = ""
    children: list[_Node] = attrs.Factory(list)


@attrs.define
class Tree:
    facts: Facts
    floats: set[str]  # those whose classes are shown
    used_as_floats: set[str]  # those whose ranges are shown as floats too
    colour: bool
    flags: set[str] = attrs.Factory(set)  # the promises that the instructions shown make
    _shown: set[str] = attrs.Factory(set)
    _guards: dict[Condition, str] = attrs.Factory(dict)  # each with a register that it narrows

    def rows(self, register: str, depth: int) -> Iterator[Row]:
        pending = [(self._grow(register, depth), "", "")]
        while pending:
            node, branch, stem = pending.pop()
            yield node.instruction, branch + node.text, node.comment
            for index, child in enumerate(reversed(node.children)):
                fork, below = ("|- ", "|  ") if index else ("`- ", "   ")
                pending.append((child, stem + fork, stem + below))

    def guard_rows(self) -> Iterator[Row]:
        """The branches that narrowed an operand in `rows`, each above its tests."""
        for condition, register in list(self._guards.items())[:_MOST_GUARDS]:
            branch = condition.chooser
            yield branch, source_text(branch, _CODE_WIDTH), guards.outcome_in_words(condition)
            tests = guards.tests_behind(self.facts, condition, register)
            for test in tests:
                fork = "`- " if test is tests[-1] else "|- "
                code = source_text(test.instruction, _CODE_WIDTH)
                yield test.instruction, fork + code, guards.in_words(self.facts, test)
        if len(self._guards) > _MOST_GUARDS:
            yield None, f"... {len(self._guards) - _MOST_GUARDS:,} more", ""

    def _grow(self, register: str, depth: int) -> _Node:
        """Breadth first, so that what is nearest is what fits."""
        root, operands = self._node(Use(register, self.facts.lanes(register)))
        queue, room = collections.deque([(root, operands, 0)]), _ROWS_PER_LEVEL * depth
        while queue:
            node, operands, level = queue.popleft()
            if operands and (level == depth or room <= 0):
                node.comment += " ..."
                continue
            skipped, start = self._chain(operands)
            if skipped >= _LONGEST_CHAIN:
                node.children.append(_Node(None, f"... {skipped:,} more, with one operand each"))
                node, operands, room = node.children[0], start, room - 1
            for use in operands[:_MOST_OPERANDS]:
                child, its_operands = self._node(use)
                node.children.append(child)
                queue.append((child, its_operands, level + 1))
            if len(operands) > _MOST_OPERANDS:
                node.children.append(_Node(None, f"... {len(operands) - _MOST_OPERANDS:,} more"))
            room -= len(node.children)
        return root

    def _chain(self, operands: list[Use]) -> tuple[int, list[Use]]:
        """How many instructions only hand one operand's NaN state on, and what they start from."""
        passed: set[str] = set()
        while len(operands) == 1 and operands[0].register not in passed:
            use = operands[0]
            following = _distinct(self.facts.derivation(use.register))
            if len(following) != 1 or use.register in self._shown or _differ(use, following[0]):
                break
            if use.conditions:
                break
            passed.add(use.register)
            operands = following
        return len(passed), operands

    def _node(self, use: Use) -> tuple[_Node, list[Use]]:
        register, derivation = use.register, self.facts.derivation(use.register)
        instruction, narrowing = derivation.instruction, self._narrowing(use)
        if register in self._shown:
            return _Node(None, register, "shown elsewhere" + narrowing), []
        self._shown.add(register)
        comment = self._in_words(register, self.facts.lanes(register))
        if instruction and len(instruction.writes) > 1:
            comment = f"{register}: {comment}"
        flags = [flag for flag in (instruction.flags if instruction else ()) if flag in _PROMISES]
        self.flags.update(flags)
        comment += f" [{', '.join([*_reasons(derivation), *flags])}]{narrowing}"
        text = source_text(instruction, _CODE_WIDTH) if instruction else register
        return _Node(instruction, text, comment), _distinct(derivation)

    def _narrowing(self, use: Use) -> str:
        if not use.conditions:
            return ""
        shown = use.conditions[:_MOST_CONDITIONS]
        for condition in shown:
            if condition.chooser.opcode != "G_SELECT":  # whose test is in the tree
                self._guards.setdefault(condition, use.register)
        tests = list(map(guards.outcome_in_words, shown))
        if len(use.conditions) > len(shown):
            tests.append(f"{len(use.conditions) - len(shown):,} more")
        return f"; where {' and '.join(tests)}: {self._in_words(use.register, use.lanes)}"

    def _in_words(self, register: str, lanes: Lanes) -> str:
        if lanes.is_uniform or len(lanes) > _MOST_OPERANDS:
            return self.describe(register, lanes.common)
        return f"<{' | '.join(self.describe(register, lane) for lane in lanes)}>"

    def describe(self, register: str, fact: Fact) -> str:
        classes = without_range(fact, register in self.floats, self.colour)
        return with_range(classes, range_words(fact, register in self.used_as_floats))


def _distinct(derivation: Derivation) -> list[Use]:
    return list(dict.fromkeys(derivation.operands))


def _differ(result: Use, operand: Use) -> bool:
    first, second = result.lanes.common, operand.lanes.common
    return (first.never_nan, first.never_snan) != (second.never_nan, second.never_snan)


def _reasons(derivation: Derivation) -> Iterator[str]:
    instruction = derivation.instruction
    if instruction and derivation.operation not in (None, instruction.operation):
        yield f"computes {derivation.operation}"
    if derivation.operation:
        yield f"rule {derivation.rule}" if derivation.rule else "no rule"
    if derivation.premise:
        yield derivation.premise
