"""Compares finished code with its source, and finds out whose fault a difference is."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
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
    is_ours: bool  # or else llc goes wrong by itself on the same inputs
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
        self._minnum = minnum
        self._allowing = self.loosely(function)
        usual = Program(function, minnum=minnum)
        runs = [(each, usual.run(each)) for each in inputs]
        telling = [(each, run) for each, run in runs if _is_telling(run)]
        self.inputs, self.runs = [each for each, _ in telling], [run for _, run in telling]

    def loosely(self, function: mir.Function) -> Program:
        """The IR lets arithmetic hand a signaling NaN on, though hardware seldom does."""
        return Program(function, nan_model="langref", minnum=self._minnum)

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
    command = [*command, f"--minnum={minnum}"]
    finished, suspects = compiling.with_gisel(machine, samples, command), set()
    for name, ours in run_all(machine, finished, inputs):
        if isinstance(ours, str) and ours.startswith(NOT_RUN):
            tally.counts[ours] += 1
            continue
        verdicts = [] if isinstance(ours, str) else sources[name].judge(ours)
        tally.counts.update(
            {"functions": 1, "runs": len(verdicts), "unsettled runs": verdicts.count(None)}
        )
        if isinstance(ours, str) or False in verdicts:
            suspects.add(name)
    if suspects:
        suspected = [sample for sample in samples if sample.name in suspects]
        again = compiling.with_gisel(machine, suspected, command)  # far less to read than all
        tally.findings = list(_blame(machine, suspected, sources, again))
    return tally


def _sources(
    machine: Machine, samples: Sequence[Sample], minnum: MinnumModel, runs: int
) -> dict[str, _Source]:
    # The IR's minnum may give a NaN for a signaling NaN, and on AArch64 it is left to do so.
    minnum = minnum if machine.is_gpu else "either"
    functions = _functions(
        machine, compiling.translated(machine, samples, "-stop-after=irtranslator")
    )
    return {
        sample.name: _Source(function, sample.inputs(machine, runs), minnum)
        for sample in samples
        if (function := functions.get(sample.name)) and function.header.get("failedISel") != "true"
    }


def _blame(
    machine: Machine,
    samples: Sequence[Sample],
    sources: Mapping[str, _Source],
    finished: compiling.Compiled,
) -> Iterator[Finding]:
    """A fault on an input is llc's if llc alone has it too, or has made it before gisel starts."""
    inputs = {sample.name: sources[sample.name].inputs for sample in samples}
    alone = compiling.by_llc_alone(machine, samples)
    failures = dict(alone.failures)
    if machine.is_gpu:  # short of its crash on a clamp, it can still show its other faults
        crashed = [sample for sample in samples if sample.name in failures]
        stop = "-stop-before=amdgpu-regbank-combiner"
        alone.modules += compiling.translated(machine, crashed, stop).modules
    given = _functions(machine, compiling.translated(machine, samples, "-stop-before=legalizer"))

    def runs_by_kind(compiled: compiling.Compiled) -> dict[str, dict[str, Runs]]:
        """A wrong value shows without the flags too. It comes first, as the graver finding."""
        kinds = {"value": False, "poison": True} if machine.is_gpu else {"value": True}
        return {
            kind: dict(run_all(machine, compiled, inputs, keeps_flags=keeps_flags))
            for kind, keeps_flags in kinds.items()
        }

    ours, theirs = runs_by_kind(finished), runs_by_kind(alone)

    def findings(sample: Sample) -> Iterator[Finding]:
        name, source = sample.name, sources[sample.name]
        for kind in ours:
            runs, peer = ours[kind][name], theirs[kind][name]
            if isinstance(runs, str):
                is_ours = name not in failures and not isinstance(peer, str)
                yield Finding(machine, sample, "failure", is_ours, runs)
                return
            wrong_in_llc, handed_over = source.wrong(peer), source.loosely(given[name])
            for index in sorted(source.wrong(runs)):
                each, run = source.inputs[index], runs[index]
                is_llc_s = (
                    index in wrong_in_llc
                    or Program(given[name]).run(each).results == run.results
                    or handed_over.allows(run, inputs=each)
                )
                yield Finding(
                    machine, sample, kind, not is_llc_s, _difference(each, source.runs[index], run)
                )

    for sample in samples:
        yield max(findings(sample), key=lambda finding: finding.is_ours)


def _functions(machine: Machine, compiled: compiling.Compiled) -> dict[str, mir.Function]:
    modules = (mir.parse(text, machine.triple, machine.cpu) for text, _ in compiled.modules)
    return {function.name: function for module in modules for function in module}


def _difference(inputs: Mapping[str, int], expected: Execution, actual: Execution) -> str:
    def shown(run: Execution) -> str:
        return run.reason or " ".join(run.spell(name, bits) for name, bits in run.results.items())

    given = " ".join(
        f"{name}={bits:#x}" for name, bits in inputs.items() if name in expected.inputs
    )
    return f"{given} gives {shown(actual)}, not {shown(expected)}"
