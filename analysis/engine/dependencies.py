"""Finds each instruction's equation: the registers that its facts depend on, and how."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.engine.arguments import Promises, Source, source_of
from analysis.engine.conditions import GuardFinder
from analysis.engine.equations import Equation
from analysis.engine.guards import NEVER, Guard
from analysis.engine.reachability import ControlFlow, label
from analysis.rulebook.applying import excluded_by
from analysis.rulebook.book import RuleBook
from analysis.rulebook.bound import anything, is_well_typed, uniform
from analysis.rulebook.context import Context
from mir import Block, FloatFormat, Function, Instruction

_CHOOSERS = ("G_SELECT", "G_PHI", "PHI")
_COMPARES = ("G_ICMP", "G_FCMP")


class Dependencies:
    """Looks at the shape of one function's code, never at facts."""

    def __init__(self, function: Function, book: RuleBook) -> None:
        self._function, self._book = function, book
        self._promises = Promises(function) or None
        self.flow = ControlFlow(function)
        self.follow_edits()

    def follow_edits(self) -> None:
        self._finder = GuardFinder(self._function, self._book)

    def is_ordinary(self, instruction: Instruction) -> bool:
        """Whether, where it is reached, its equation does nothing but apply a rule to operands."""
        form = instruction.form
        is_special = form.operation in self._book.recognizers or form.opcode in _CHOOSERS
        return form.is_whole and not (is_special or self._promises or self._function.not_ssa)

    def equation(self, instruction: Instruction) -> Equation:
        if instruction.block in self.flow.unreachable:
            return self._given(instruction, "never reached", Fact.bottom)
        equation = self._reached(instruction)
        if self._promises and len(instruction.defs) == 1:
            equation.promise = self._promises.promise(instruction)
        return equation

    def guard(self, block: Block, register: str) -> Guard | None:
        """What is known of a register in a block, beyond what is known of it everywhere."""
        return NEVER if block in self.flow.unreachable else self._finder.at(block, register)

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

    def _reached(self, instruction: Instruction) -> Equation:
        form, uses = instruction.form, instruction.uses
        for recognize in self._book.recognizers.get(form.operation, ()):
            if equivalent := recognize(self._function, instruction):
                reads = equivalent.operands + equivalent.via
                return Equation(instruction, equivalent.operands, reads, equivalent)
        if not form.is_whole:
            return self._unusual(instruction)
        if form.opcode in _CHOOSERS and is_well_typed(self._function, instruction):
            return self._choice(instruction)
        return Equation(instruction, uses, uses)

    def _unusual(self, instruction: Instruction) -> Equation:
        uses = instruction.uses
        if instruction.opcode != "COPY" or len(uses) != 1 or uses[0][0] != "$":
            return self._given(instruction, "operand without a generic value", anything)
        source = Source.UNKNOWN if instruction.undef_uses else source_of(instruction)
        is_promised = bool(self._promises and self._promises.covers(uses[0]))
        excluded = excluded_by(instruction.flags)
        may_be_poison = source is not Source.ARGUMENT or is_promised or bool(excluded)

        def make(width: int, format: FloatFormat | None) -> Fact:
            fact = Fact.top(width, format)
            fact = fact.without(excluded) if excluded else fact
            return fact.with_taints(may_be_poison, source is Source.UNKNOWN)

        return self._given(instruction, source.value, make)

    def _given(self, instruction: Instruction, reason: str, make: Callable[..., Fact]) -> Equation:
        results = tuple([uniform(self._function, name, make) for name in instruction.defs])
        seen = [label(instruction.block)]
        return Equation(instruction, (), (), seen=seen, given=(reason, results))

    def _choice(self, instruction: Instruction) -> Equation:
        seen: list[str] = []
        operands, guards = instruction.uses, self._finder.guards(instruction, seen)
        if self.flow.unreachable and instruction.is_phi:
            sources = [self._function.numbered_blocks.get(n) for _, n in instruction.incoming]
            taken = [source not in self.flow.unreachable for source in sources]
            guards = [guard if live else NEVER for guard, live in zip(guards, taken, strict=True)]
        if not any(guards):
            return Equation(instruction, operands, operands, seen=seen)
        reads = [*operands, *(name for guard in guards if guard for name in guard.reads)]
        return Equation(instruction, operands, tuple(reads), None, guards, seen)
