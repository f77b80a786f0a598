"""`gisel measure`: the size of the final code, beside that of llc's two selectors."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import get_args

import attrs

from gisel.cli import options
from gisel.cli.commands.compile import add_build_options
from gisel.cli.output import say
from gisel.cli.progress import Progress
from gisel.llc.measurement import Compiler, MeasuredFunction
from gisel.llc.measuring import measure
from legalizer import passes
from mir.internal import printable

EXAMPLES = """
gisel measure kernel.ll --combine
gisel measure *.bc -mcpu=gfx1100 --no-verify --format json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="IR, bitcode or MIR")
    parser.add_argument("--combine", action="store_true", help="as legalize --combine")
    parser.add_argument("--no-verify", action="store_true", help="leave out the slow part")
    options.add_solver_timeout(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_build_options(parser)


def run(arguments: argparse.Namespace) -> int:
    with Progress("gisel", "files", len(arguments.files)) as progress:
        measurement = measure(
            _counted(arguments.files, progress),
            passes=passes.COMBINING if arguments.combine else passes.STANDARD,
            level=arguments.level,
            math=arguments.math,
            function=arguments.function,
            verify=not arguments.no_verify,
            timeout=arguments.timeout,
            llc=arguments.llc,
            **options.target_arguments(arguments),
            **options.assumptions(arguments),
        )
    if arguments.format == "text":
        print(measurement)
    else:
        for each in measurement.functions:
            print(json.dumps(_as_json(each)))
        for note in measurement.notes:
            say(printable(note))
    return int(bool(measurement.wrong))


def _counted(files: Sequence[str], progress: Progress) -> Iterator[str]:
    for file in files:
        yield file
        progress.advance()


def _as_json(function: MeasuredFunction) -> dict[str, object]:
    costs = {compiler: getattr(function, compiler) for compiler in get_args(Compiler)}
    return {
        "file": function.file,
        "function": function.name,
        **{compiler: cost and attrs.asdict(cost) for compiler, cost in costs.items()},
        "verdict": function.verdict,
    }
