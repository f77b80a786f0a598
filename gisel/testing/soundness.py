"""Runs a function, and compares every value that each register takes with its facts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import analysis
from analysis import Fact, Facts
from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.trials import STEP_LIMIT, executions
from mir import Function, Instruction
from mir.environment import MinnumModel, NanModel
from mir.interpreter import Ending, Execution, Program, Value
from mir.interpreter.values import Lane, lanes_of, spell


def check_sound(
    subject: Function | Facts,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 100,
    inputs: Iterable[Mapping[str, int]] = (),
    seed: int = 0,
) -> Outcome:
    """Looks for a run that contradicts a fact: on `inputs` first, then on `runs` random ones.

    Given `Facts`, it checks those, under their own assumptions.
    """
    facts = subject if isinstance(subject, Facts) else analysis.analyze(subject, nan_model, minnum)
    function, env = facts.function, facts.env
    program = Program(function, nan_model=env.nan_model, minnum=env.minnum)
    seen: dict[tuple[str, Value], None] = {}
    checked: set[tuple[str, Value]] = set()

    def observe(instruction: Instruction, register: str, value: Value) -> None:
        seen[register, value] = None

    count = conclusive = 0
    for execution, _ in executions(program, [function], inputs, runs, seed, observe):
        count += 1
        # No fact need hold in a run that has undefined behaviour, even before it.
        if execution.ending is not Ending.UNDEFINED:
            conclusive += 1
            for sighting in seen:
                if sighting not in checked and (cause := _contradiction(facts, *sighting)):
                    found = _counterexample(program, execution, *sighting, cause)
                    return Outcome(count, conclusive, found)
            checked.update(seen)
        seen.clear()
    return Outcome(count, conclusive)


def _contradiction(facts: Facts, register: str, value: Value) -> str | None:
    type = facts.function.types.get(register)
    if type is None:
        return None
    for index, (fact, lane) in enumerate(zip(facts.lanes(register), lanes_of(value), strict=False)):
        if not (fact.may_be_poison if lane is None else lane in fact):
            place = f"lane {index} of {register}" if type.is_vector else register
            return f"{place} is {_describe(lane, fact)}, but the analysis says {fact!r}"
    return None


def _describe(lane: Lane, fact: Fact) -> str:
    text = spell(lane, fact.width)
    return (
        f"{text} ({fact.format.classify(lane).names[0]})"
        if fact.format and lane is not None
        else text
    )


def _counterexample(
    program: Program, execution: Execution, register: str, value: Value, cause: str
) -> Counterexample:
    values: list[Value] = []
    usual = program.run(
        execution.inputs,
        observer=lambda _, name, taken: values.append(taken) if name == register else None,
        step_limit=STEP_LIMIT,
    )
    is_usual = value in values and usual.ending is not Ending.UNDEFINED
    choices = () if is_usual else execution.choices
    spelled = execution.spell(register, value)
    return Counterexample(
        program.function, program.env, execution.inputs, choices, register, spelled, cause
    )
