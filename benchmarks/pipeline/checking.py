"""Compares finished code with its source, and finds out whose fault a difference is."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

import mir
from benchmarks.pipeline import compiling
from benchmarks.pipeline.ir import Sample
from benchmarks.pipeline.machines import Machine
from benchmarks.pipeline.running import NOT_RUN, Inputs, Runs, run_all
from mir.environment import MinnumModel
from mir.interpreter import Ending, Execution, Program

_SEARCH_LIMIT = 200


class Finding(NamedTuple):
    machine: Machine
    sample: Sample
    kind: str  # "value", "poison", or "failure" to compile or run
    is_ours: bool  # or else llc alone goes wrong on the same inputs
    detail: str

    def __str__(self) -> str:
        whose = "ours" if self.is_ours else "llc's own"
        return f"{self.sample.name} on {self.machine.cpu}: {self.kind}, {whose}: {self.detail}"


@attrs.define
class Tally:
    counts: collections.Counter[str] = attrs.Factory(collections.Counter)
    findings: list[Finding] = attrs.Factory(list)

    def add(self, other: Tally) -> None:
        self.counts += other.counts
        self.findings += other.findings


class _Source:
    """A function as the IR translator wrote it, and the inputs on which it is worth running."""

    def __init__(self, function: mir.Function, inputs: Inputs, minnum: MinnumModel) -> None:
        # The IR lets arithmetic hand a signaling NaN on, though hardware seldom does.
        self._allowing = Program(function, nan_model="langref", minnum=minnum)
        usual = Program(function, minnum=minnum)
        runs = [(each, usual.run(each)) for each in inputs]
        telling = [(each, run) for each, run in runs if _is_telling(run)]
        self.inputs, self.runs = [each for each, _ in telling], [run for _, run in telling]

    def judge(self, runs: Sequence[Execution]) -> list[bool | None]:
        """Whether it allows each run; None where the search did not settle that."""
        return [
            (run.ending is Ending.RETURNED and run.results == usual.results)
            or (
                run.ending is not Ending.STEP_LIMIT
                and self._allowing.allows(run, inputs=inputs, limit=_SEARCH_LIMIT)
            )
            for inputs, usual, run in zip(self.inputs, self.runs, runs, strict=True)
        ]

    def wrong(self, runs: Runs) -> set[int]:
        verdicts = [] if isinstance(runs, str) else self.judge(runs)
        return {index for index, verdict in enumerate(verdicts) if verdict is False}


def _is_telling(run: Execution) -> bool:
    """Not if the result is poison, nor one lane of a vector: llc packs lanes, and spreads it."""
    if run.ending is not Ending.RETURNED or None in run.results.values():
        return False
    return not any(isinstance(value, tuple) and None in value for value in run.values.values())


def check(
    machine: Machine,
    samples: Sequence[Sample],
    *,
    command: Sequence[str] = ("legalize",),
    minnum: MinnumModel = "libm",
    runs: int = 34,
) -> Tally:
    """`command` is gisel's, and reads and writes MIR."""
    tally = Tally()
    sources = _sources(machine, samples, minnum, runs)
    tally.counts["not translated by llc"] += len(samples) - len(sources)
    samples = [sample for sample in samples if sample.name in sources]
    inputs = {name: source.inputs for name, source in sources.items()}
    finished = compiling.with_gisel(machine, samples, [*command, f"--minnum={minnum}"])
    suspects: dict[str, Runs] = {}
    for name, ours in run_all(machine, finished, inputs):
        if isinstance(ours, str) and ours.startswith(NOT_RUN):
            tally.counts[ours] += 1
            continue
        verdicts = [] if isinstance(ours, str) else sources[name].judge(ours)
        tally.counts.update(
            {"functions": 1, "runs": len(verdicts), "unsettled runs": verdicts.count(None)}
        )
        if isinstance(ours, str) or False in verdicts:
            suspects[name] = ours
    if suspects:
        suspected = [sample for sample in samples if sample.name in suspects]
        tally.findings = _blame(machine, suspected, sources, suspects, command, minnum)
    return tally


def _sources(
    machine: Machine, samples: Sequence[Sample], minnum: MinnumModel, runs: int
) -> dict[str, _Source]:
    # The IR's minnum may give a NaN for a signaling NaN, and on AArch64 it is left to do so.
    minnum = minnum if machine.is_gpu else "either"
    sources = {}
    for text, present in compiling.translated(machine, samples, "-stop-after=irtranslator").modules:
        module = mir.parse(text, machine.triple, machine.cpu)
        for sample in present:
            function = module[sample.name]
            if function.header.get("failedISel") != "true":
                sources[sample.name] = _Source(function, sample.inputs(machine, runs), minnum)
    return sources


def _blame(
    machine: Machine,
    samples: Sequence[Sample],
    sources: Mapping[str, _Source],
    ours: Mapping[str, Runs],
    command: Sequence[str],
    minnum: MinnumModel,
) -> list[Finding]:
    """A fault is llc's on an input if llc alone has it too, or has made it before gisel starts."""
    inputs = {sample.name: sources[sample.name].inputs for sample in samples}
    alone = compiling.by_llc_alone(machine, samples)
    finished = compiling.with_gisel(machine, samples, [*command, f"--minnum={minnum}"])
    given = compiling.translated(machine, samples, "-stop-before=legalizer")
    early = {
        function.name: sources[function.name].wrong(
            list(map(Program(function).run, inputs[function.name]))
        )
        for text, _ in given.modules
        for function in mir.parse(text, machine.triple, machine.cpu)
    }
    findings = {}
    # A wrong value shows without the flags too, and is what to report if there is poison as well.
    for kind, keeps_flags in (
        (("poison", True), ("value", False)) if machine.is_gpu else (("value", True),)
    ):
        theirs = dict(run_all(machine, alone, inputs, keeps_flags=keeps_flags))
        again = ours if keeps_flags else dict(run_all(machine, finished, inputs, keeps_flags=False))
        for sample in samples:
            name, source, runs = sample.name, sources[sample.name], again[sample.name]
            if isinstance(runs, str):
                is_ours = not isinstance(theirs[name], str)
                findings[name] = Finding(machine, sample, "failure", is_ours, runs)
            elif wrong := source.wrong(runs):
                only_ours = wrong - source.wrong(theirs[name]) - early.get(name, set())
                if only_ours or name not in findings or not findings[name].is_ours:
                    index = min(only_ours or wrong)
                    detail = _difference(source.inputs[index], source.runs[index], runs[index])
                    if isinstance(theirs[name], str):
                        detail += f" (llc alone: {theirs[name]})"
                    findings[name] = Finding(machine, sample, kind, bool(only_ours), detail)
    return list(findings.values())


def _difference(inputs: Mapping[str, int], expected: Execution, actual: Execution) -> str:
    def shown(run: Execution) -> str:
        return run.reason or " ".join(run.spell(name, bits) for name, bits in run.results.items())

    given = " ".join(
        f"{name}={bits:#x}" for name, bits in inputs.items() if name in expected.inputs
    )
    return f"{given} gives {shown(actual)}, not {shown(expected)}"
