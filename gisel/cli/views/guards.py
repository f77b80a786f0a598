"""The branches that narrow a value, each with the tests that it branches on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from analysis import Condition, Facts
from analysis.internal import structured_alias
from gisel.cli.views.bounds import number
from gisel.cli.views.wording import describe
from mir import Function, Instruction

_COMPARES = ("G_ICMP", "G_FCMP")
# Their first result is true just where their operand is.
_PASSING_ON = ("COPY", "G_FREEZE", "G_TRUNC", "G_ZEXT", "G_ANYEXT")
_SETTLES_BOTH = {"G_AND": True, "G_OR": False}  # the result that tells both operands
_MOST_STEPS, _MOST_TESTS, _NEAR = 32, 4, 3


class Test(NamedTuple):
    instruction: Instruction
    outcome: bool | None  # None if the branch alone does not settle it


def outcome_in_words(condition: Condition) -> str:
    outcome = condition.outcome
    said = str(outcome).lower() if isinstance(outcome, bool) else describe(outcome, False)
    return f"{condition.register} is {said.removeprefix('= ')}"


def tests_behind(facts: Facts, condition: Condition, register: str) -> list[Test]:
    """The compares that a condition is made of: if any are about the register, just those."""
    outcome = condition.outcome
    tests = list(_leaves(facts, condition.register, outcome if isinstance(outcome, bool) else None))
    own = _near(facts, register)
    about = [t for t in tests if own & _near(facts, t.instruction.defs[0])]
    return sorted((about or tests)[:_MOST_TESTS], key=lambda test: test.instruction.line)


def _leaves(facts: Facts, register: str, outcome: bool | None) -> Iterator[Test]:
    pending, seen = [(register, outcome)], {register}
    for name, truth in pending:
        source = facts.function.definition(name)
        if source is None or not source.defs:
            continue
        parts = _parts(facts, source, truth) if len(seen) < _MOST_STEPS else []
        if not parts:
            yield Test(source, truth)
        pending += [part for part in parts if part[0] not in seen]
        seen.update(part[0] for part in parts)


def _parts(facts: Facts, source: Instruction, truth: bool | None) -> list[tuple[str, bool | None]]:
    """The truth values that this one is made of, each with what it must then be."""
    types, operation = facts.function.types, source.operation
    if not source.uses or not all(use in types for use in source.uses):
        return []
    if alias := structured_alias(facts.function, source.defs[0], []):
        outcome = None if truth is None else alias.if_true if truth else alias.if_false
        return [(alias.uses[0], outcome)]
    if operation in _PASSING_ON:
        is_boolean = operation != "G_TRUNC" or facts.fact(source.uses[0]).umax < 2
        return [(source.uses[0], truth)] if is_boolean else []
    if any(types[use].width > 1 for use in source.uses):
        return []
    if operation in _SETTLES_BOTH:
        return [(use, truth if truth is _SETTLES_BOTH[operation] else None) for use in source.uses]
    if operation == "G_XOR":
        for use, other in (source.uses, source.uses[::-1]):
            if (flips := facts.fact(other).value) is not None:
                return [(use, None if truth is None else truth != bool(flips))]
    return []


def _near(facts: Facts, register: str) -> set[str]:
    """The register, and the variables that it is made from in a few steps."""
    found, level = {register}, [register]
    for _ in range(_NEAR):
        sources = filter(None, map(facts.function.definition, level))
        uses = (use for source in sources if not source.is_phi for use in source.reads)
        level = [use for use in uses if not _is_constant(facts.function, use)][:_MOST_STEPS]
        found.update(level)
    return found


def _is_constant(function: Function, register: str) -> bool:
    source = function.definition(register)
    return source is not None and source.opcode in ("G_CONSTANT", "G_FCONSTANT")


def in_words(facts: Facts, test: Test) -> str:
    """Such as `%x ogt 0.0 is true`."""
    instruction = test.instruction
    text = instruction.defs[0]
    if instruction.opcode in _COMPARES and all(u in facts.function.types for u in instruction.uses):
        predicate = str(instruction.immediates[0]).partition("(")[2].rstrip(")")
        is_float, is_unsigned = instruction.opcode == "G_FCMP", predicate.startswith("u")
        left, right = (
            number(facts.fact(use), is_float=is_float, is_unsigned=is_unsigned) or use
            for use in instruction.uses
        )
        text = f"{left} {predicate} {right}"
    return text if test.outcome is None else f"{text} is {str(test.outcome).lower()}"
