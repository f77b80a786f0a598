"""How a register got its facts, and what they would be if others were different."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from analysis.domains.lanes import Lanes
from analysis.engine.choices import Arm
from analysis.engine.equations import Application, Crossing, Input
from analysis.engine.fixpoint import Fixpoint
from analysis.engine.guards import Condition
from analysis.engine.joins import Incoming, Origin
from analysis.engine.places import Reading
from mir import Instruction

_GUARD_LIMIT = 8  # of those above one operand, which keeps a ladder of them linear


@attrs.frozen
class Use:
    """An operand as a rule saw it."""

    register: str
    lanes: Lanes
    conditions: tuple[Condition, ...] = ()  # those that narrowed it, if any did


@attrs.frozen
class Derivation:
    """How a register got its facts."""

    instruction: Instruction | None  # None if SSA form gives it no one definition
    operation: str | None = None  # whose rule was applied: for a library call, what it computes
    rule: str | None = None  # that rule's name; None if there is no rule
    operands: tuple[Use, ...] = ()
    premise: str | None = None  # what is taken as given, such as "argument" or "never reached"


def derive(fixpoint: Fixpoint, instruction: Instruction) -> Derivation:
    equation, rules = fixpoint.dependencies.application(instruction), fixpoint.rules
    values = {name: fixpoint.value(name) for name in equation.reads}
    promise = equation.promise[0] if equation.promise else None
    if equation.gate and values[equation.gate].common.is_bottom:
        return Derivation(instruction, premise="never reached")
    if equation.given:
        return Derivation(instruction, premise=promise or equation.given[0])
    inputs = equation.inputs or [Reading(name, name) for name in equation.operands]
    uses = []
    for register, input in zip(equation.operands, inputs, strict=True):
        lanes = input.lanes(rules, values)
        is_narrowed = lanes is not fixpoint.value(register)
        uses.append(Use(register, lanes, _conditions(fixpoint, input) if is_narrowed else ()))
    operation = (equation.equivalent or instruction).operation
    rule = rules.book.rules.get(operation)
    name = rule.name if rule else None
    return Derivation(
        instruction, operation, name, tuple(uses), promise or _order(fixpoint, equation)
    )


def _order(fixpoint: Fixpoint, equation: Application) -> str | None:
    """The relation between two registers, if the result owes something to one."""
    relation, rules, values = equation.relation, fixpoint.rules, fixpoint.values
    alone = attrs.evolve(equation, relation=None)
    if relation is None or alone.results(rules, values)[0] is equation.results(rules, values)[0]:
        return None
    return "the order of " + " and ".join(relation.registers)


def _conditions(fixpoint: Fixpoint, input: Input) -> tuple[Condition, ...]:
    """Those that narrowed an operand, nearest first."""
    found: dict[Condition, None] = {input.condition: None} if isinstance(input, Arm) else {}
    names = input.names
    if (
        isinstance(input, Incoming)
        and input.gate
        and not fixpoint.value(input.gate).common.is_bottom
    ):
        names = input.value.names
        if left_behind(fixpoint, input):
            found[input.ways[0].edge.condition] = None
    pending = [name for name in names if ">" in name]
    for count, name in enumerate(pending):
        crossing, register = fixpoint.dependencies.equation(name), name.partition("@")[0]
        if count == _GUARD_LIMIT or not isinstance(crossing, Crossing):
            break
        before = next((each for each in crossing.readings if each.register == register), None)
        if not before or fixpoint.value(name) is not before.lanes(fixpoint.rules, fixpoint.values):
            found[crossing.edge.condition] = None
        pending += [each for each in before.names if ">" in each] if before else []
    return tuple(found)


def left_behind(fixpoint: Fixpoint, incoming: Incoming) -> set[Origin]:
    values = {name: fixpoint.value(name) for name in incoming.names}
    return incoming.left_behind(fixpoint.rules, values)


def suppose(
    fixpoint: Fixpoint, instruction: Instruction, assumed: Mapping[str, Lanes]
) -> tuple[Lanes, ...]:
    """An instruction's results if these registers had these facts."""
    supposed = dict(assumed)

    def value(name: str, depth: int) -> Lanes:
        if name not in supposed and ">" in name:
            crossing = fixpoint.dependencies.equation(name)
            assert isinstance(crossing, Crossing)
            if depth and not assumed.keys().isdisjoint(crossing.edge.test.variables):
                values = {read: value(read, depth - 1) for read in crossing.reads}
                results = crossing.results(fixpoint.rules, values)
                supposed.update(zip(crossing.defs, results, strict=True))
        register = name.partition("@")[0]
        return supposed.get(name) or assumed.get(register) or fixpoint.value(name)

    equation = fixpoint.dependencies.application(instruction)
    values = {name: value(name, _GUARD_LIMIT) for name in equation.reads}
    return tuple(equation.results(fixpoint.rules, values))
