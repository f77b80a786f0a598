"""`gisel validate`: runs llc's GlobalISel passes, and verifies what each of them does."""

from __future__ import annotations

import argparse
import collections
import contextlib
import json
import os
import re
import shlex
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import attrs

from gisel.cli import checking_llc, options
from gisel.cli.destinations import make_directory
from gisel.cli.output import open_output, report, say
from gisel.cli.progress import Progress
from gisel.cli.workers import worker_pool
from gisel.llc.judging import Finding, Judge
from gisel.llc.listing import Code
from gisel.llc.passes import PassRun, run_line
from gisel.llc.plans import UnknownPassError
from gisel.llc.program import Llc
from gisel.llc.results import Failure
from gisel.llc.sources import Source
from gisel.llc.steps import Step, steps
from gisel.llc.waivers import Waivers
from gisel.verify import Method
from gisel.verify.outcome import as_operand
from gisel.verify.record import NOT_CHECKED, tally
from mir import Location, MirError
from mir.internal import printable

if TYPE_CHECKING:
    from concurrent.futures import Future

EXAMPLES = """
gisel validate llvm/test/CodeGen/AArch64/GlobalISel/legalize-bswap.mir
gisel validate kernel.bc -mcpu=gfx900 --pass legalizer -j 4 --waive known.jsonl
gisel validate tests/*.mir --facts --llc build/bin/llc
gisel validate --random 1000 --seed 7 -mtriple=riscv64 --out-dir found
"""
_FINE = (Method.PROVED.value, Method.TESTED.value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="IR, bitcode or MIR")
    checking_llc.add_options(
        parser, "only this pass; repeats add up (default: as FILE says, or all)"
    )
    add("--random", type=options.positive, metavar="N", help="also check N generated functions")
    add("--seed", type=int, default=0, metavar="S", help="for --random (default: 0)")
    add("--waive", action="append", default=[], metavar="FILE", help="findings that do not fail")
    add("--out-dir", metavar="DIR", help="save each function that a pass gets wrong or fails on")
    add("--format", choices=("text", "json"), default="text")
    options.add_jobs_option(parser)


class _Job(NamedTuple):
    file: str
    steps: list[Step]  # all of one function


def run(arguments: argparse.Namespace) -> int:
    if not arguments.files and not arguments.random:
        raise MirError("give some files, or --random N")
    validation = _Validation(arguments, Llc.find(arguments.llc), Waivers.load(arguments.waive))
    if arguments.out_dir:
        make_directory(arguments.out_dir)
    judged = _judged(checking_llc.judge_for(arguments), validation.jobs(), arguments.jobs)
    with contextlib.closing(judged), Progress("validate") as progress:
        for job, findings in judged:
            for step, finding in zip(job.steps, findings, strict=True):
                validation.show(finding, step)
            progress.advance()
    return validation.conclude()


def _judged(
    judge: Judge, jobs: Iterable[_Job], count: int
) -> Generator[tuple[_Job, list[Finding]], None, None]:
    if count == 1:
        yield from ((job, judge.findings(*job)) for job in jobs)
        return
    waiting: collections.deque[tuple[_Job, Future[list[Finding]]]] = collections.deque()
    with worker_pool(count) as pool:
        for job in jobs:
            waiting.append((job, pool.submit(judge.findings, *job)))
            while waiting and (len(waiting) > 32 * count or waiting[0][1].done()):
                first, future = waiting.popleft()
                yield first, future.result()
        yield from ((job, future.result()) for job, future in waiting)


@attrs.define
class _Validation:
    arguments: argparse.Namespace
    llc: Llc
    waivers: Waivers
    status: int = 0
    counts: dict[str, collections.Counter[str]] = attrs.Factory(dict)  # by pass
    _said: set[str] = attrs.Factory(set)
    _saved: set[str] = attrs.Factory(set)
    _generated: set[str] = attrs.Factory(set)  # the names that stand for no file

    def jobs(self) -> Iterator[_Job]:
        """A file that cannot be read is reported, and does not stop the rest."""
        arguments, given = self.arguments, options.target_arguments(self.arguments)
        for file in arguments.files:
            try:
                yield from self._jobs_of(Source.load(file, given))
            except UnknownPassError:
                raise
            except MirError as error:
                located = MirError(error.cause, error.location or Location(file))
                if os.path.isfile(file):  # as a finding, it is in the JSON and can be waived
                    failure = Failure(error.cause, error=located)
                    yield _Job(file, [Step("", PassRun(()), None, failure)])
                else:
                    report(located)
                    self.status = 2
        if arguments.random:
            from gisel.llc.generated import random_sources

            for source in random_sources(
                arguments.random, arguments.seed, given, arguments.function
            ):
                self._generated.add(source.file)
                yield from self._jobs_of(source)

    def _jobs_of(self, source: Source) -> Iterator[_Job]:
        request = checking_llc.request_for(self.arguments, self.llc, source)
        by_function = collections.defaultdict(list)
        for step in steps(source, request):
            by_function[step.function].append(step)
        refused = dict.fromkeys(name for line in source.lines for name in line.refused)
        if refused and not request.passes:
            cause = f"not taken from a RUN line: {', '.join(refused)}; see --pass"
            say(printable(f"{source.file}: note: {cause}"))
        elif not (by_function or request.passes or request.function):
            cause = "nothing to check: no function goes through a pass before instruction selection"
            say(f"{printable(source.file)}: note: {cause}")
        return (_Job(source.file, each) for each in by_function.values())

    def show(self, finding: Finding, step: Step) -> None:
        finding = self.waivers.apply(finding)
        if finding.is_fault and not finding.is_waived:
            self.status = max(self.status, 2 if finding.record.verdict == NOT_CHECKED else 1)
        saved = self._save(finding, step.before)
        # With --function, we have not seen whether llc takes the rest of the file.
        is_doubtful = step.command is None or bool(saved and self.arguments.function)
        if finding.record.command and (is_doubtful or finding.record.file in self._generated):
            command = self._command_by_saving(finding, saved)
            finding = attrs.evolve(finding, record=attrs.evolve(finding.record, command=command))
        record, counts = finding.record, self.counts
        verdict = "waived" if finding.is_waived else record.verdict
        counts.setdefault(finding.pass_name or "files", collections.Counter())[verdict] += 1
        if self.arguments.format == "json":
            print(json.dumps(finding.as_json()), flush=True)
        elif verdict not in (*_FINE, "waived", NOT_CHECKED):
            print(record.under(finding.place), flush=True)
        if verdict == NOT_CHECKED:
            self._complain(finding)

    def _complain(self, finding: Finding) -> None:
        error, file = finding.record.error, finding.record.file
        if error and error.location and error.location.file == file not in self._generated:
            text = error.location.describe("error", error.cause)
        else:
            text = f"{finding.place}: error: {printable(finding.record.detail)}"
        if text not in self._said:
            self._said.add(text)
            say(text)

    def _save(self, finding: Finding, before: Code | None) -> str | None:
        """Writes the pass's input with a RUN line, and never over one of our own inputs."""
        directory, record = self.arguments.out_dir, finding.record
        if (
            not (directory and before and finding.is_fault)
            or finding.is_waived
            or finding.is_shared
        ):
            return None
        parts = (
            os.path.basename(record.file).partition(".")[0],
            record.function,
            finding.pass_name,
        )
        stem = os.path.join(directory, re.sub(r"[^\w.-]", "_", ".".join(map(str, parts)))[-200:])
        self._saved = self._saved or set(map(os.path.realpath, self.arguments.files))
        paths = (f"{stem}.{n}.mir" if n else f"{stem}.mir" for n in range(len(self._saved) + 1))
        path = next(each for each in paths if os.path.realpath(each) not in self._saved)
        self._saved.add(os.path.realpath(path))
        with open_output(path) as stream:
            stream.write(run_line(finding.run) + before.alone())
        return path

    def _command_by_saving(self, finding: Finding, saved: str | None) -> str:
        """Where there is no file that llc could be given: one that saves it, or then reduces it."""
        record, arguments = finding.record, self.arguments
        if saved:
            words = ["reduce", as_operand(saved), f"--pass={finding.pass_name}"]
        else:
            source = [as_operand(record.file)]
            if record.file in self._generated:
                source = [f"--random={arguments.random}", f"--seed={arguments.seed}"]
            words = ["validate", *source, f"--function={record.function}", "--out-dir=."]
            words += checking_llc.choosing_options(arguments)
        return shlex.join(["gisel", *words, *checking_llc.judging_options(arguments)])

    def conclude(self) -> int:
        arguments = self.arguments
        for place in self.waivers.idle():
            report(MirError("nothing needed this waiver", place), "note")
        if arguments.format == "text":
            for name, counts in self.counts.items():
                print(f"{name}: {tally(counts)}")
        if not (self.counts or self.status) and (arguments.passes or arguments.function):
            called = f" called '{arguments.function}'" if arguments.function else ""
            raise MirError(
                f"no function{called} goes through {' or '.join(arguments.passes) or 'a pass'}"
            )
        for name in checking_llc.named_passes(arguments):
            if name not in self.counts and self.status < 2:
                say(f"gisel: warning: no function goes through {printable(name)}")
        return self.status
