"""`gisel graph`: draws the SSA graph with its facts."""

from __future__ import annotations

import argparse
import functools
import os
import subprocess

import analysis
from gisel.cli import options
from gisel.cli.batch import each_file
from gisel.cli.output import open_output, report
from gisel.cli.remarks import remarks_on
from gisel.cli.views.pictures import Picture
from mir import Location, MirError

EXAMPLES = """
gisel graph kernel.mir -o kernel.svg
gisel graph kernel.mir --function reduce --feeding %12 --depth 4 | dot -Tpng -o reduce.png
gisel graph before.mir after.mir -o both.svg
"""

_FORMATS = {".dot": "dot", ".gv": "dot", ".svg": "svg", "": "dot"}
_SLOW_SIZE = 2000  # instructions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="MIR, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .dot or .svg file (default: standard output)"
    )
    parser.add_argument("--format", choices=("dot", "svg"), help="default: by OUT's name, or dot")
    parser.add_argument(
        "--feeding", type=options.register, metavar="REG", help="only what REG is computed from"
    )
    parser.add_argument(
        "--depth",
        type=options.positive,
        metavar="N",
        help="only N steps back from REG, or from the function's results and effects",
    )
    parser.add_argument(
        "--labels", choices=("full", "brief"), help="default: brief for more than 30 instructions"
    )


def run(arguments: argparse.Namespace) -> int:
    format = arguments.format or _FORMATS.get(os.path.splitext(arguments.output or "")[1].lower())
    if format is None:
        cause = "a graph is written as .dot or .svg; Graphviz's dot makes other formats from .dot"
        raise MirError(cause, Location(arguments.output))
    picture = Picture(arguments.labels and arguments.labels == "brief")
    status = each_file(arguments.files, functools.partial(_draw, arguments, picture))
    if status and not picture.size:
        return status
    if format == "svg" and picture.size > _SLOW_SIZE:
        cause = f"{picture.size:,} instructions will take Graphviz long; --depth draws less"
        report(MirError(cause, Location(arguments.files[0])), "note")
    text = _render(str(picture)) if format == "svg" else str(picture)
    with open_output(arguments.output) as stream:
        stream.write(text)
    return status


def _draw(arguments: argparse.Namespace, picture: Picture, file: str) -> int:
    module = options.load_module(arguments, file)
    wants_one = arguments.function is not None or arguments.feeding is not None
    for function in [options.choose_function(arguments, module)] if wants_one else module:
        for remark in remarks_on(function):
            report(*remark)
        title = f"{file}: " * (len(arguments.files) > 1) + function.name
        facts = analysis.analyze(function, **options.assumptions(arguments))
        picture.add(facts, title, arguments.feeding, arguments.depth)
    return 0


def _render(source: str) -> str:
    try:
        done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        cause = "SVG needs Graphviz's `dot`, which is not on PATH; install Graphviz, or write .dot"
        raise MirError(cause) from None
    if done.returncode:
        raise MirError(f"Graphviz's `dot` failed: {done.stderr.strip()[:300]}")
    return done.stdout
