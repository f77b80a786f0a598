"""`gisel verify`: checks that each function of AFTER does only what its namesake in BEFORE may."""

from __future__ import annotations

import argparse
import collections
import contextlib
import functools
import json
from collections.abc import Generator, Sequence

import attrs

import mir
from gisel.cli import options
from gisel.cli.output import report
from gisel.cli.progress import Progress
from gisel.cli.workers import worker_pool
from gisel.verify import Method, verify_function
from gisel.verify.record import NOT_CHECKED, Record, tally

EXAMPLES = """
gisel legalize f.mir -o legal.mir && gisel verify f.mir legal.mir
llc-22 -run-pass=legalizer f.mir -o llc.mir && gisel verify f.mir llc.mir -j 4 --format json
gisel verify f.mir legal.mir --function f --nan-model langref --timeout 60 --strict
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE")
    parser.add_argument("after", metavar="AFTER")
    options.add_solver_timeout(parser)
    parser.add_argument(
        "--runs",
        type=options.positive,
        default=500,
        metavar="N",
        help="inputs to test where there is no proof (default: 500)",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument(
        "--strict", action="store_true", help="make anything short of a proof a finding"
    )
    options.add_jobs_option(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.before == arguments.after == "-":
        raise mir.MirError("only one of BEFORE and AFTER can be standard input")
    before = options.load_module(arguments, arguments.before)
    # For BEFORE's target: the RUN line that named it does not survive a tool.
    after = mir.load(arguments.after, **before.target.as_arguments())
    chosen = list(before) if arguments.function is None else [before[arguments.function]]
    if not chosen:
        raise mir.MirError("there is no function here", mir.Location(before.file))
    names, counts = [function.name for function in chosen], collections.Counter[str]()
    if arguments.function is None and not len(before) == len(after) == 1:
        names += [each.name for each in after if each.name not in before and each.blocks]
    records = _records(_Pair(before, after, arguments), names)
    with contextlib.closing(records), Progress(after.file, total=len(names)) as progress:
        for record in records:
            counts[record.verdict] += 1
            if arguments.format == "json":
                print(json.dumps(record.as_json()), flush=True)
            elif record.error is None:
                print(record, flush=True)
            if record.error:
                report(record.error)
            progress.advance()
    if len(names) > 1 and arguments.format == "text":
        print(f"{len(names)} functions: {tally(counts)}")
    if counts[NOT_CHECKED]:
        return 2
    falls_short = arguments.strict and counts[Method.PROVED.value] < len(names)
    return int(falls_short or counts[Method.REFUTED.value] > 0)


@attrs.frozen
class _Pair:
    before: mir.Module
    after: mir.Module
    arguments: argparse.Namespace

    def verify(self, name: str) -> Record:
        before, after, arguments = self.before, self.after, self.arguments
        try:
            if name not in before:
                cause = f"'{name}' is not in {before.file}, so there is nothing to compare it with"
                raise after[name].error(None, cause)
            validation = verify_function(
                before[name],
                next(iter(after)) if len(before) == len(after) == 1 else after[name],
                runs=arguments.runs,
                timeout=arguments.timeout,
                modules=(before, after),
                **options.assumptions(arguments),
            )
        except mir.MirError as error:
            return Record.of_error(arguments.before, name, error)
        return Record.of(arguments.before, name, validation, arguments.after)


def _records(pair: _Pair, names: Sequence[str]) -> Generator[Record, None, None]:
    jobs = min(pair.arguments.jobs, len(names))
    if jobs == 1:
        yield from map(pair.verify, names)
        return
    # A module is too deeply linked to pickle, and its file may have been a pipe.
    texts = [(str(module), module.file) for module in (pair.before, pair.after)]
    start = functools.partial(_start_worker, texts, pair.before.target, pair.arguments)
    with worker_pool(jobs, start, pair.after.file) as pool:
        yield from pool.map(_verify_in_worker, names)


_worker_pair: _Pair


def _start_worker(
    texts: Sequence[tuple[str, str]], target: mir.Target, arguments: argparse.Namespace
) -> None:
    global _worker_pair
    before, after = (mir.parse(text, file=file, **target.as_arguments()) for text, file in texts)
    _worker_pair = _Pair(before, after, arguments)


def _verify_in_worker(name: str) -> Record:
    return _worker_pair.verify(name)
