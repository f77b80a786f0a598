"""Computes a step's results from the facts that it reads. Equal work is done once a process."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from analysis.context import Context
from analysis.evaluation import narrow, transfer
from analysis.fact import Fact
from analysis.guards import NEVER, Guard
from analysis.lanes import Lanes, lanewise
from analysis.registry import RULES, Equivalent, Memo
from analysis.rules.moves import assume_truth
from analysis.steps import Step, is_well_typed, uniform
from mir import Environment, Function, Instruction

_ENVIRONMENTS: dict[Environment, object] = {}
_RESULTS = Memo()
_NARROWED = Memo()
_CONDITIONS = Memo()


class Evaluator:
    def __init__(self, function: Function, env: Environment) -> None:
        self._function, self._env = function, env
        self._env_key = _ENVIRONMENTS.setdefault(env, object())  # hashes faster than `env` does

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
        key = self._key(instruction, operands, equivalent)
        results: tuple[Lanes, ...] | None = _RESULTS.get(key)
        if results is None:
            if context := self.context(instruction, equivalent):
                results = transfer(context, *operands)
            else:
                results = tuple(uniform(self._function, name) for name in instruction.defs)
            _RESULTS.remember(key, results)
        return results

    def context(
        self, instruction: Instruction, equivalent: Equivalent | None = None
    ) -> Context | None:
        """None if the instruction is malformed, or has a register without a generic type."""
        function, defs = self._function, instruction.defs
        operation, uses, flags = equivalent or (
            instruction.operation,
            instruction.uses,
            instruction.flags,
        )
        if not all(name in function.types for name in defs + uses):
            return None
        if not equivalent and not is_well_typed(function, instruction):
            return None
        rule, first = (
            RULES.get(operation),
            dict(zip(reversed(uses), range(len(uses))[::-1], strict=True)),
        )
        is_pure = not equivalent and not instruction.is_phi
        return Context(
            operation,
            tuple([function.types[name] for name in defs]),
            tuple([function.types[name] for name in uses]),
            self._env,
            instruction.immediates if is_pure else (),
            frozenset(flags),
            tuple([function.float_format(name) for name in defs]),
            tuple([function.operand_format(instruction, name) for name in uses]),
            tuple([first[name] for name in uses]) if len(first) < len(uses) else (),
            rule.inspect(function, instruction) if rule and rule.inspect else None,
        )

    def _key(
        self, instruction: Instruction, operands: Sequence[Lanes], equivalent: Equivalent | None
    ) -> Hashable:
        """Stands for the context and the operands, and is much cheaper to make than a context."""
        form, uses = instruction.form, instruction.uses
        rule = RULES.get(form.operation)
        if equivalent or (rule and rule.inspect) or len(set(uses)) < len(uses):
            return (
                self.context(instruction, equivalent) or instruction.form,
                *operands,
                *map(self._function.types.get, instruction.defs),
            )
        return self._env_key, form, *operands, *map(self._function.types.get, instruction.virtuals)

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
        key = self._key(test, operands, None), result
        narrowed: Sequence[Lanes] | None = _NARROWED.get(key)
        if narrowed is None:
            context = self.context(test)
            narrowed = narrow(context, result, operands) if context else operands
            _NARROWED.remember(key, narrowed)
        return narrowed


def _assuming(condition: Lanes, outcome: bool) -> Lanes:
    narrowed: Lanes | None = _CONDITIONS.get((condition, outcome))
    if narrowed is None:
        narrowed = condition.map(lambda fact: assume_truth(fact, outcome))
        _CONDITIONS.remember((condition, outcome), narrowed)
    return narrowed
