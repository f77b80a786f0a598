"""`gisel analyze`: prints what is known of every value."""

from __future__ import annotations

import argparse
import functools
import sys

import analysis
from gisel.cli.batch import each_file, open_functions
from gisel.cli.options import Assumptions, add_jobs_option, assumptions
from gisel.cli.views.listings import LISTINGS, Selection, text_listing
from gisel.cli.views.wording import wants_colour
from mir import Function
from mir.internal import printable

EXAMPLES = """
gisel analyze kernel.mir
gisel analyze kernel.mir --function clamp --nan-model langref
gisel analyze kernel.mir --only-snan
gisel analyze *.mir --format json -j 4
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="MIR, or - for standard input")
    parser.add_argument(
        "--format",
        choices=LISTINGS,
        default="text",
        help="the llvm formats are those of LLVM's value-tracking printers (default: text)",
    )
    parser.add_argument("--no-constants", action="store_true", help="leave out literal constants")
    parser.add_argument(
        "--only-snan", action="store_true", help="show only the floats that may be signaling NaNs"
    )
    add_jobs_option(parser)


def run(arguments: argparse.Namespace) -> int:
    is_text = arguments.format == "text"
    selection = Selection(arguments.no_constants, arguments.only_snan)
    work = functools.partial(
        _list, arguments.format, selection, is_text and wants_colour(), assumptions(arguments)
    )

    def analyze_file(file: str) -> int:
        with open_functions(arguments, file) as functions:
            if is_text and len(arguments.files) > 1:
                print(f"# {printable(file)}")
            for listing in functions.map(work):
                sys.stdout.write(listing)
        return 0

    return each_file(arguments.files, analyze_file)


def _list(
    format: str, selection: Selection, colour: bool, assumed: Assumptions, function: Function
) -> str:
    facts = analysis.analyze(function, **assumed)
    return (
        text_listing(facts, selection, colour=True)
        if colour
        else LISTINGS[format](facts, selection)
    )
