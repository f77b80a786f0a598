"""Applies a rule book to the instructions of one function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence

import attrs

from analysis.domains.fact import Fact
from analysis.domains.lanes import Lanes
from analysis.rulebook.book import RuleBook
from analysis.rulebook.context import Context
from analysis.rulebook.deviations import Deviations, narrow_allowing, transfer_allowing
from analysis.rulebook.rule import Equivalent
from mir import Environment, FloatFormat, Function, Instruction
from mir.internal import type_fault


class BoundRules:
    def __init__(
        self, book: RuleBook, function: Function, env: Environment, deviations: Deviations
    ) -> None:
        self.book, self.function = book, function
        self._contexts: dict[Instruction, Context | None] = {}
        self._env, self._env_key, self._deviations = env, _key_of(env), deviations

    def forget_instructions(self) -> None:
        """Call it when the function has been edited."""
        self._contexts.clear()

    def transfer(
        self,
        instruction: Instruction,
        operands: Sequence[Lanes],
        equivalent: Equivalent | None = None,
    ) -> Sequence[Lanes]:
        context = self.context(instruction, equivalent)
        if context is None:
            return [uniform(self.function, name) for name in instruction.defs]
        if deviation := self._deviations.get(context.operation):
            return transfer_allowing(deviation, self.book, context, *operands)
        return self.book.transfer(context, *operands)

    def narrow(
        self, instruction: Instruction, result: Lanes, operands: Sequence[Lanes]
    ) -> Sequence[Lanes]:
        context = self.context(instruction)
        if context is None:
            return operands
        if deviation := self._deviations.get(context.operation):
            return narrow_allowing(deviation, self.book, context, result, *operands)
        return self.book.narrow(context, result, *operands)

    def context(
        self, instruction: Instruction, equivalent: Equivalent | None = None
    ) -> Context | None:
        """None if the instruction is malformed, or has a register without a generic type.

        Like instructions share one context, which is quicker to find than to make or to compare.
        """
        if equivalent is None and (context := self._contexts.get(instruction)):
            return context
        uses, known, type_of = instruction.uses, self.book.contexts, self.function.types.get
        form, registers = instruction.form, instruction.virtuals
        shape: Hashable = form
        if equivalent:
            uses = equivalent.operands
            registers += uses
            shape = form, equivalent.operation, tuple(equivalent.flags), equivalent.immediates
        elif form.opcode == "G_PHI":
            shape = form.flags  # its form names blocks, which its rule ignores
        aliases = _aliases(uses) if len(uses) > 1 and len(set(uses)) < len(uses) else ()
        key = self._env_key, shape, aliases, *map(type_of, registers)
        context = known.get(key) or self._particular(instruction, equivalent, registers, key)
        if equivalent is None:  # guards and loops come back to it
            self._contexts[instruction] = context
        return context

    def _particular(
        self,
        instruction: Instruction,
        equivalent: Equivalent | None,
        registers: tuple[str, ...],
        key: Hashable,
    ) -> Context | None:
        """For a new key, or one that is not all that the context depends on."""
        function, known = self.function, self.book.contexts
        rule = self.book.rules.get((equivalent or instruction).operation)
        inspect = rule.inspect if rule else None
        # Only these can be read in two ways.
        has_halves = any(type and type.width == 16 for type in map(function.types.get, registers))
        if has_halves or inspect:
            key = key, *map(function.float_format, registers)
        context = known.get(key)
        if context is None:
            context = known.remember(key, self._shared(self._context(instruction, equivalent)))
        if context is None or inspect is None:
            return context
        detail = inspect(function, instruction)
        key = context, detail
        return known.get(key) or known.remember(key, attrs.evolve(context, detail=detail))

    def _shared(self, context: Context | None) -> Context | None:
        return self.book.contexts.get(context) or self.book.contexts.remember(context, context)

    def _context(self, instruction: Instruction, equivalent: Equivalent | None) -> Context | None:
        function, form, defs = self.function, instruction.form, instruction.defs
        own = () if instruction.is_phi else form.immediates
        operation, uses, flags, immediates, _ = equivalent or Equivalent(
            form.operation, instruction.uses, form.flags, own
        )
        types = [function.types.get(name) for name in defs + uses]
        typed = tuple([type for type in types if type and type.width])
        if len(typed) < len(types) or not (equivalent or is_well_typed(function, instruction)):
            return None
        return Context(
            operation,
            typed[: len(defs)],
            typed[len(defs) :],
            self._env,
            immediates,
            frozenset(flags),
            tuple(map(function.float_format, defs)),
            tuple([function.operand_format(instruction, name) for name in uses]),
            _aliases(uses),
        )


def is_well_typed(function: Function, instruction: Instruction) -> bool:
    types = tuple(map(function.types.get, instruction.virtuals))
    if not all(type and type.width for type in types):
        return False
    return not type_fault(instruction.form, types)


def anything(width: int, format: FloatFormat | None) -> Fact:
    """What is known of a value that SSA form does not describe."""
    return Fact.top(width, format).with_taints(poison=True, undef=True)


def uniform(function: Function, register: str, make: Callable[..., Fact] = anything) -> Lanes:
    """The same fact in each lane of a register. One without a type has a lane of no bits."""
    type = function.types.get(register)
    if type is None:
        return Lanes.splat(anything(0, None))
    return Lanes.splat(make(type.width, function.float_format(register)), type.lanes)


@functools.cache
def _key_of(env: Environment) -> object:
    """It stands for the environment, and hashes faster."""
    return object()


def _aliases(uses: tuple[str, ...]) -> tuple[int, ...]:
    first: dict[str, int] = {}
    aliases = tuple([first.setdefault(name, index) for index, name in enumerate(uses)])
    return aliases if len(first) < len(uses) else ()
