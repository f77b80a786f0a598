"""Turns an instruction into a step: the registers that its facts depend on, and how."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence

import attrs

from analysis.context import Context
from analysis.evaluation import excluded_by
from analysis.fact import Fact
from analysis.flow import ControlFlow, label
from analysis.guards import NEVER, Guard, GuardFinder, is_plain
from analysis.lanes import Lanes
from analysis.registry import RECOGNIZERS, RULES, Equivalent, Memo
from analysis.sources import Promises, Source, source_of
from mir import FloatFormat, FPClass, Function, Instruction
from mir.typecheck import type_fault

_CHOOSERS = ("G_SELECT", "G_PHI", "PHI")
_COMPARES = ("G_ICMP", "G_FCMP")
_IS_ORDINARY = Memo[bool]()


@attrs.define(eq=False)
class Step:
    instruction: Instruction
    operands: tuple[str, ...]  # those that the rule is given
    reads: tuple[str, ...]  # every register whose facts count
    equivalent: Equivalent | None = None
    guards: Sequence[Guard | None] = ()  # if there are any, one for each operand
    seen: Sequence[str] = ()  # the registers' definitions and the blocks that were looked at
    excluded: FPClass | None = None  # by `nofpclass`
    given: tuple[str, tuple[Lanes, ...]] | None = None  # in place of a rule: why, and the results

    @property
    def is_indirect(self) -> bool:
        """Whether it depends on anything but the facts of the instruction's operands."""
        return bool(self.guards or self.seen or self.equivalent)


def anything(width: int, format: FloatFormat | None) -> Fact:
    """What is known of a value that SSA form does not describe."""
    return Fact.top(width, format).with_taints(poison=True, undef=True)


def uniform(function: Function, register: str, make: Callable[..., Fact] = anything) -> Lanes:
    """The same fact in each lane of a register. One without a type has a lane of no bits."""
    type = function.types.get(register)
    if type is None:
        return Lanes.splat(anything(0, None))
    return Lanes.splat(make(type.width, function.float_format(register)), type.lanes)


class Planner:
    """Looks at the shape of one function's code, never at facts."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.promises = Promises(function) or None
        self.flow = ControlFlow(function)
        self.follow_edits()

    def follow_edits(self) -> None:
        self._finder = GuardFinder(self._function)

    def is_ordinary(self, instruction: Instruction) -> bool:
        """Whether its step would do nothing but apply a pure rule to its operands."""
        if self.promises or instruction.block in self.flow.unreachable:
            return False
        form = instruction.form
        is_ordinary = _IS_ORDINARY.get(form)
        if is_ordinary is None:
            rule = RULES.get(form.operation)
            looks_around = form.operation in RECOGNIZERS or (rule and rule.inspect)
            is_ordinary = is_plain(form) and form.opcode not in _CHOOSERS and not looks_around
            _IS_ORDINARY.remember(form, is_ordinary)
        return is_ordinary

    def plan(self, instruction: Instruction) -> Step:
        if self.is_ordinary(instruction):
            return Step(instruction, instruction.uses, instruction.uses)
        if instruction.block in self.flow.unreachable:
            return self._given(instruction, "never reached", Fact.bottom)
        step = self._special(instruction)
        if self.promises and len(instruction.defs) == 1:
            step.excluded = self.promises.excluded(instruction) or None
        return step

    def faulty(self, register: str) -> Lanes:
        """The value of a register that has no one sound definition.

        A compare whose only fault is its predicate or its operands still gives a boolean.
        """
        function, source = self._function, self._function.definitions.get(register)
        if source and source.opcode in _COMPARES and self._definition_counts[register] == 1:
            context = Context(
                source.opcode, (function.types[register],), env=function.environment()
            )
            boolean = context.boolean(None, is_float=source.opcode == "G_FCMP")
            boolean = boolean.as_format(context.format).with_taints(poison=True, undef=True)
            return Lanes.splat(boolean, context.type.lanes)
        return uniform(function, register)

    @functools.cached_property
    def _definition_counts(self) -> Counter[str]:
        return Counter(name for each in self._function.instructions() for name in each.writes)

    def _special(self, instruction: Instruction) -> Step:
        form, uses = instruction.form, instruction.uses
        for recognize in RECOGNIZERS.get(form.operation, ()):
            if equivalent := recognize(self._function, instruction):
                reads = equivalent.operands + equivalent.via
                return Step(instruction, equivalent.operands, reads, equivalent)
        if not is_plain(form):
            return self._unusual(instruction)
        if form.opcode in _CHOOSERS and is_well_typed(self._function, instruction):
            return self._choice(instruction)
        return Step(instruction, uses, uses)

    def _unusual(self, instruction: Instruction) -> Step:
        uses = instruction.uses
        if instruction.opcode != "COPY" or len(uses) != 1 or uses[0][0] != "$":
            return self._given(instruction, "operand without a generic value", anything)
        source = Source.UNKNOWN if instruction.undef_uses else source_of(instruction)
        is_promised = bool(self.promises and self.promises.covers(uses[0]))
        excluded = excluded_by(instruction.flags)
        may_be_poison = source is not Source.ARGUMENT or is_promised or bool(excluded)

        def make(width: int, format: FloatFormat | None) -> Fact:
            fact = Fact.top(width, format)
            fact = fact.without(excluded) if excluded else fact
            return fact.with_taints(may_be_poison, source is Source.UNKNOWN)

        return self._given(instruction, source.value, make)

    def _given(self, instruction: Instruction, reason: str, make: Callable[..., Fact]) -> Step:
        results = tuple([uniform(self._function, name, make) for name in instruction.defs])
        return Step(instruction, (), (), seen=[label(instruction.block)], given=(reason, results))

    def _choice(self, instruction: Instruction) -> Step:
        seen: list[str] = []
        operands, guards = instruction.uses, self._finder.guards(instruction, seen)
        if self.flow.unreachable and instruction.is_phi:
            sources = [self._function.numbered_blocks.get(n) for _, n in instruction.incoming]
            taken = [source not in self.flow.unreachable for source in sources]
            guards = [guard if live else NEVER for guard, live in zip(guards, taken, strict=True)]
        if not any(guards):
            return Step(instruction, operands, operands, seen=seen)
        reads = list(operands)
        for guard in guards:
            if guard:
                reads += [condition.register for condition in guard.conditions]
                for each in guard.tests + guard.arm:
                    reads += each.virtuals
        return Step(instruction, operands, tuple(reads), None, guards, seen)


def is_well_typed(function: Function, instruction: Instruction) -> bool:
    types = tuple(map(function.types.get, instruction.virtuals))
    if not all(type and type.width for type in types):
        return False
    return not type_fault(instruction.form, types)
