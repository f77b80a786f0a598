"""`gisel verify`: checks that each function of AFTER does only what its namesake in BEFORE may."""

from __future__ import annotations

import argparse
import collections

import mir
from gisel import options
from gisel.output import report
from gisel.progress import Progress
from gisel.verify import Method, verify_function
from mir.errors import printable

EXAMPLES = """
gisel legalize f.mir -o legal.mir && gisel verify f.mir legal.mir
llc-22 -run-pass=legalizer f.mir -o llc.mir && gisel verify f.mir llc.mir
gisel verify f.mir legal.mir --function f --nan-model langref --timeout 60
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE")
    parser.add_argument("after", metavar="AFTER")
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        default=10,
        metavar="SECONDS",
        help="the solver's time for each function; 0 only tests (default: 10)",
    )
    parser.add_argument(
        "--runs",
        type=options.positive,
        default=500,
        metavar="N",
        help="inputs to test where there is no proof (default: 500)",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.before == arguments.after == "-":
        raise mir.MirError("only one of BEFORE and AFTER can be standard input")
    before = options.load_module(arguments, arguments.before)
    after = _load_after(arguments, before)
    chosen = list(before) if arguments.function is None else [before[arguments.function]]
    if not chosen:
        raise mir.MirError("there is no function here", mir.Location(before.file))
    counts, failures = collections.Counter[Method](), 0
    with Progress(after.file, total=len(chosen)) as progress:
        for function in chosen:
            try:
                counts[_verify(arguments, function, before, after)] += 1
            except mir.MirError as error:
                report(error)
                failures += 1
            progress.advance()
    if len(chosen) > 1:
        tally = [f"{counts[method]} {method.value}" for method in Method if counts[method]]
        print(
            f"{len(chosen)} functions:",
            ", ".join(tally + [f"{failures} not checked"] * bool(failures)),
        )
    return 2 if failures else int(Method.REFUTED in counts)


def _load_after(arguments: argparse.Namespace, before: mir.Module) -> mir.Module:
    """For BEFORE's target: the RUN line that named it does not survive a tool."""
    return mir.load(arguments.after, **before.target.as_arguments())


def _verify(
    arguments: argparse.Namespace, function: mir.Function, before: mir.Module, after: mir.Module
) -> Method:
    lowered = next(iter(after)) if len(before) == len(after) == 1 else after[function.name]
    validation = verify_function(
        function,
        lowered,
        runs=arguments.runs,
        timeout=arguments.timeout,
        modules=(before, after),
        **options.assumptions(arguments),
    )
    print(f"{printable(function.name)}: {validation}")
    if found := validation.counterexample:
        print(f"  {found.cause}\n  {found.command(arguments.after)}")
    return validation.method
