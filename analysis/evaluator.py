"""Computes a step's results from the facts that it reads. Equal work is done once a process."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence

from analysis.context import Context
from analysis.deviations import Deviations, narrow_allowing, transfer_allowing
from analysis.fact import CACHE_SIZE, Fact
from analysis.guards import NEVER, Guard
from analysis.lanes import Lanes, lanewise
from analysis.registry import RULES, Equivalent, Memo
from analysis.rules.moves import assume_truth
from analysis.steps import Step, is_well_typed, uniform
from mir import Environment, Function, Instruction

_ENVIRONMENTS: dict[Hashable, object] = {}
_RESULTS = Memo[tuple[Lanes, ...]]()
_CONTEXTS = Memo[Context | None]()
_NARROWED = Memo[Sequence[Lanes]]()


class Evaluator:
    def __init__(self, function: Function, env: Environment, deviations: Deviations) -> None:
        self._function, self._env, self._deviations = function, env, deviations
        # It stands for both, and hashes faster than they do.
        self.env_key = _ENVIRONMENTS.setdefault((env, *deviations.items()), object())

    def results(self, step: Step, values: Mapping[str, Lanes]) -> tuple[Lanes, ...]:
        if step.given:
            results = step.given[1]
        else:
            operands = (
                self.operands(step, values)
                if step.guards
                else [values[name] for name in step.operands]
            )
            results = self.apply(step.instruction, operands, step.equivalent)
        for name in step.equivalent.via if step.equivalent else ():
            poison, undef = values[name].common.may_be_poison, values[name].common.may_be_undef
            results = tuple(lanes.tainted(poison=poison, undef=undef) for lanes in results)
        if excluded := step.excluded:
            return (results[0].map(lambda fact: fact.without(excluded).tainted(poison=True)),)
        return results

    def operands(self, step: Step, values: Mapping[str, Lanes]) -> list[Lanes]:
        """The operands as the rule sees them, narrowed by the conditions that choose them."""
        guards = step.guards or [None] * len(step.operands)
        return [
            self._guarded(name, guard, values) if guard else values[name]
            for name, guard in zip(step.operands, guards, strict=True)
        ]

    def apply(
        self,
        instruction: Instruction,
        operands: Sequence[Lanes],
        equivalent: Equivalent | None = None,
    ) -> tuple[Lanes, ...]:
        """The instruction's rule, applied to these facts."""
        rule = RULES.get(instruction.form.operation)
        if equivalent or (rule and rule.inspect):
            return self._transfer(instruction, operands, self.context(instruction, equivalent))
        key = self._key(instruction, operands)
        results = _RESULTS.get(key)
        if results is None:
            results = _RESULTS.remember(
                key,
                self._transfer(instruction, operands, self._shared_context(instruction, operands)),
            )
        return results

    def _transfer(
        self, instruction: Instruction, operands: Sequence[Lanes], context: Context | None
    ) -> tuple[Lanes, ...]:
        if context is None:
            return tuple(uniform(self._function, name) for name in instruction.defs)
        return transfer_allowing(self._deviations, context, operands)

    def _shared_context(
        self, instruction: Instruction, operands: Sequence[Lanes]
    ) -> Context | None:
        key = self._key(instruction, [lanes.common.format for lanes in operands])
        return _CONTEXTS.get(key) or _CONTEXTS.remember(key, self.context(instruction))

    def context(
        self, instruction: Instruction, equivalent: Equivalent | None = None
    ) -> Context | None:
        """None if the instruction is malformed, or has a register without a generic type."""
        function, form, defs = self._function, instruction.form, instruction.defs
        own = () if instruction.is_phi else form.immediates
        operation, uses, flags, immediates, _ = equivalent or Equivalent(
            form.operation, instruction.uses, form.flags, own
        )
        types = [function.types.get(name) for name in defs + uses]
        typed = tuple([type for type in types if type and type.width])
        if len(typed) < len(types) or not (equivalent or is_well_typed(function, instruction)):
            return None
        formats = tuple([type.float_format for type in typed])
        if any(type.width == 16 for type in typed):  # only these can be read in two ways
            read = [function.operand_format(instruction, name) for name in uses]
            formats = (*map(function.float_format, defs), *read)
        rule, count = RULES.get(operation), len(defs)
        return Context(
            operation,
            typed[:count],
            typed[count:],
            self._env,
            immediates,
            frozenset(flags),
            formats[:count],
            formats[count:],
            _aliases(uses),
            rule.inspect(function, instruction) if rule and rule.inspect else None,
        )

    def _key(self, instruction: Instruction, operands: Iterable[Hashable]) -> Hashable:
        """Stands for a context and its operands, and hashes without running any Python code."""
        uses, types = instruction.uses, map(self._function.types.get, instruction.virtuals)
        aliases = _aliases(uses) if len(uses) > 1 and len(set(uses)) < len(uses) else ()
        form = instruction.form  # a phi's names blocks, which make no difference to its rule
        shape = form.flags if form.opcode == "G_PHI" else form
        return self.env_key, shape, aliases, *operands, *types

    def _guarded(self, operand: str, guard: Guard, values: Mapping[str, Lanes]) -> Lanes:
        value = values[operand]
        known: dict[str, Lanes] = {}
        for register, outcome, _ in guard.conditions:
            before = known.get(register, values[register])
            if not before.common.may_be_undef:
                known[register] = _assuming(before, outcome)
        if guard is NEVER or any(lanes.common.is_bottom for lanes in known.values()):
            return uniform(self._function, operand, Fact.bottom)
        for test in guard.tests:
            result = known.get(test.defs[0])
            if result is not None and result is not values[test.defs[0]]:
                operands = [known.get(name, values[name]) for name in test.uses]
                for name, lanes in zip(
                    test.uses, self._narrow(test, result, operands), strict=True
                ):
                    earlier = known.get(name)
                    known[name] = lanewise(Fact.meet, earlier, lanes) if earlier else lanes
        for link in guard.arm:
            if any(known.get(name, values[name]) is not values[name] for name in link.uses):
                results = self.apply(link, [known.get(name, values[name]) for name in link.uses])
                for name, lanes in zip(link.defs, results, strict=True):
                    known[name] = lanewise(Fact.meet, known.get(name, values[name]), lanes)
        return known.get(operand, value)

    def _narrow(
        self, test: Instruction, result: Lanes, operands: Sequence[Lanes]
    ) -> Sequence[Lanes]:
        key = self._key(test, (result, *operands))
        narrowed = _NARROWED.get(key)
        if narrowed is None:
            context = self._shared_context(test, operands)
            narrowed = (
                narrow_allowing(self._deviations, context, result, operands)
                if context
                else operands
            )
            _NARROWED.remember(key, narrowed)
        return narrowed


def _aliases(uses: tuple[str, ...]) -> tuple[int, ...]:
    first: dict[str, int] = {}
    aliases = tuple([first.setdefault(name, index) for index, name in enumerate(uses)])
    return aliases if len(first) < len(uses) else ()


@functools.lru_cache(CACHE_SIZE)
def _assuming(condition: Lanes, outcome: bool) -> Lanes:
    return condition.map(lambda fact: assume_truth(fact, outcome))
