"""Runs a lowered function, and asks whether the original could have given the same results.

A difference counts only once a search of the original's choices has failed to explain it.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence

import attrs

from gisel.verify.outcome import Counterexample, Outcome
from gisel.verify.readings import favouring, readings, rewritten
from gisel.verify.trials import STEP_LIMIT, executions
from mir import LLT, Function, Module
from mir.environment import MinnumModel, NanModel
from mir.interpreter import (
    Choice,
    Chooser,
    Ending,
    Execution,
    Program,
    RandomChooser,
    Replay,
    Value,
    explore,
)
from mir.interpreter.choices import ENUMERATED_WIDTH
from mir.interpreter.inputs import Supply
from mir.interpreter.values import pack

_SEARCH_LIMIT = 300  # runs of the original, for each run of the lowered function
_SAMPLES = 24
_BRIEF = 200  # steps, against the million that `gisel run` allows
_SEARCHED_RANGE = 8  # the search tries every number in a range this short
_MOVES = ("COPY", "G_STORE", "G_UNMERGE_VALUES", "G_MERGE_VALUES", "G_BUILD_VECTOR", "G_ZEXT")


def check_refines(
    before: Function,
    after: Function,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    runs: int = 100,
    inputs: Iterable[Mapping[str, int]] = (),
    seed: int = 0,
    modules: tuple[Module | None, Module | None] = (None, None),
) -> Outcome:
    """Looks for a run of `after` that `before` does not allow: on `inputs`, then on random ones.

    Calls are followed into the functions of each side's entry in `modules`.
    """
    program = functools.partial(Program, nan_model=nan_model, minnum=minnum)
    given, settled = list(inputs), readings(before, after)
    count = conclusive = 0
    for index, reading in enumerate(settled):
        source = program(reading.before, module=modules[0])
        target = program(reading.after, module=modules[1])
        sources = [source, *(program(f, module=modules[0]) for f in rewritten(reading.before))]
        share = len(range(index, runs, len(settled)))
        for execution, supply in executions(target, [before], given, share, seed):
            count += 1
            verdict, everything = _judge_by_any(sources, execution, supply)
            conclusive += verdict is not None
            if verdict is False:
                usual = target.run(everything, step_limit=STEP_LIMIT)
                if execution.choices and _judge_by_any(sources, usual, None)[0] is False:
                    execution = usual
                found = _counterexample(source, execution, everything)
                if reading.condition:
                    found = attrs.evolve(
                        found,
                        function=after,
                        choices=_choices_for(program(after, module=modules[1]), execution, found),
                        cause=found.cause + reading.condition,
                    )
                return Outcome(count, conclusive, found)
    return Outcome(count, conclusive)


def _choices_for(
    unsettled: Program, execution: Execution, found: Counterexample
) -> tuple[int, ...]:
    """Those that repeat a run in a settled mode on the function as its file has it."""
    if _same_results(unsettled.run(found.inputs, step_limit=STEP_LIMIT), execution):
        return ()
    function, env = favouring(unsettled.function, found.function), unsettled.env
    twin = Program(function, nan_model=env.nan_model, minnum=env.minnum, module=unsettled.module)
    attempts = explore(
        lambda chooser: twin.run(found.inputs, chooser=chooser, step_limit=STEP_LIMIT),
        hints=execution.choices,
        limit=_SEARCH_LIMIT,
    )
    return next((run for run in attempts if _same_results(run, execution)), execution).choices


def _judge_by_any(
    sources: Sequence[Program], execution: Execution, supply: Supply | None
) -> tuple[bool | None, dict[str, int]]:
    """The first source is the original, and the others are what its flags let it become."""
    verdict, inputs = _judge(sources[0], execution, supply)
    if verdict is False:
        verdicts = (_judge(source, execution, None, inputs)[0] for source in sources[1:])
        verdict = next((each for each in verdicts if each is not False), False)
    return verdict, inputs


def _judge(
    source: Program,
    execution: Execution,
    supply: Supply | None,
    drawn: Mapping[str, int] | None = None,
) -> tuple[bool | None, dict[str, int]]:
    """Whether the source allows the run, and the inputs that either of them read."""
    inputs = {**(drawn or {}), **execution.machine.inputs.given, **execution.inputs}
    if execution.ending is Ending.STEP_LIMIT:
        return (False if _hangs(source, execution, inputs) else None), inputs
    usual = source.run(inputs, supply=supply, step_limit=STEP_LIMIT)
    inputs = usual.inputs | inputs
    if usual.ending is not Ending.RETURNED:
        return None, inputs
    if execution.ending is Ending.RETURNED and _same_results(usual, execution):
        return True, inputs
    verdict = source.allows(execution, inputs=inputs, limit=_SEARCH_LIMIT)
    if verdict is False and not _is_certain(source, execution, inputs):
        return None, inputs
    return verdict, inputs


def _hangs(source: Program, execution: Execution, inputs: Mapping[str, int]) -> bool:
    """Whether a run goes on for thousands of times as long as the source, whatever that chooses."""
    for chooser in (Chooser(), *map(RandomChooser, range(_SAMPLES))):
        if source.run(inputs, chooser=chooser, step_limit=_BRIEF).ending is not Ending.RETURNED:
            return False
    longer = execution.machine.entry.run(inputs, chooser=Replay(execution.choices))
    return longer.ending is Ending.STEP_LIMIT


def _same_results(one: Execution, other: Execution) -> bool:
    return one.results == other.results and one.machine.returned == other.machine.returned


def _is_certain(source: Program, execution: Execution, inputs: Mapping[str, int]) -> bool:
    """Whether the search was thorough enough for its failure to prove anything.

    It was not if the source computes with a number that it picks from a vast range, as under
    `afn`. Then only a result that is wrong, and that no choice seems to move, counts.
    """
    choosers = [Replay(()), *(Replay((), RandomChooser(seed)) for seed in range(_SAMPLES))]
    samples = [source.run(inputs, chooser=chooser, step_limit=STEP_LIMIT) for chooser in choosers]
    sites = {choice.site for chooser in choosers for choice, _ in chooser.met if _is_vast(choice)}
    if not any(_is_computed_with(source.function, site) for site in sites):
        return True
    return any(
        all(sample.results.get(name) == samples[0].results[name] for sample in samples)
        for name in _differences(samples[0], execution)
    )


def _is_vast(choice: Choice) -> bool:
    if choice.width <= ENUMERATED_WIDTH or choice.admit is None:
        return False
    format = LLT(choice.width).float_format
    numbers = [
        bits
        for bits in choice.candidates()
        if bits not in choice.options[1:]
        and not (format and "nan" in format.classify(bits).names[0])
    ]
    return len(numbers) > 1 and max(numbers) - min(numbers) > _SEARCHED_RANGE


def _is_computed_with(function: Function, register: str) -> bool:
    pending, reached = [register], {register}
    while pending:
        for user in function.users(pending.pop()):
            if user.opcode not in _MOVES:
                return True
            pending += set(user.writes) - reached
            reached.update(user.writes)
    return False


def _differences(source: Execution, other: Execution) -> list[str]:
    def differs(name: str, expected: Value) -> bool:
        bits, poison = pack(expected, source.lane_width(name))
        if name not in other.results:
            return expected is not None
        actual, spoiled = pack(other.results[name], other.lane_width(name))
        return bool((bits ^ actual | spoiled) & ~poison)

    return [name for name, value in source.results.items() if differs(name, value)]


def _counterexample(
    source: Program, execution: Execution, inputs: Mapping[str, int]
) -> Counterexample:
    function = execution.machine.entry.function
    usual = source.run(inputs, step_limit=STEP_LIMIT)
    if execution.ending is Ending.UNDEFINED:
        cause = f"undefined behaviour, which the original does not have: {execution.reason}"
        return Counterexample(function, source.env, inputs, execution.choices, "", "", cause)
    if execution.ending is Ending.STEP_LIMIT:
        cause = f"it reaches the step limit, but the original returns within {_BRIEF} steps"
        return Counterexample(function, source.env, inputs, execution.choices, "", "", cause)

    def shown(run: Execution, name: str) -> str:
        return run.spell(name, run.results[name]) if name in run.results else "not written"

    # Blame a result that choices do not move, if there is one: the others may be innocent.
    samples = [source.run(inputs, chooser=RandomChooser(seed)) for seed in range(_SAMPLES)]
    names = _differences(usual, execution) + [
        n for n in execution.results if n not in usual.results
    ]
    names.sort(key=lambda name: len({sample.results.get(name) for sample in samples}))
    name, value, cause = "", "", "it returns a value that the original cannot"
    if names:
        name, value = names[0], shown(execution, names[0])
        cause = f"{name} is {value}, but in the original it is {shown(usual, name)}"
    return Counterexample(function, source.env, inputs, execution.choices, name, value, cause)
