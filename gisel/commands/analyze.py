"""`gisel analyze`: prints what is known of every value."""

from __future__ import annotations

import argparse
import functools
import sys

import analysis
from gisel.batch import each_file, open_functions
from gisel.options import Assumptions, add_jobs_option, assumptions
from gisel.output import report
from gisel.views.listings import LISTINGS, text_listing
from gisel.views.wording import wants_colour
from mir import Function, MirError
from mir.errors import printable

EXAMPLES = """
gisel analyze kernel.mir
gisel analyze kernel.mir --function clamp --nan-model langref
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
    add_jobs_option(parser)


def run(arguments: argparse.Namespace) -> int:
    is_text = arguments.format == "text"
    work = functools.partial(
        _list, arguments.format, is_text and wants_colour(), assumptions(arguments)
    )

    def analyze_file(file: str) -> int:
        with open_functions(arguments, file) as functions:
            if is_text and len(arguments.files) > 1:
                print(f"# {printable(file)}")
            for listing, note in functions.map(work):
                if note:
                    report(note, "note")
                sys.stdout.write(listing)
        return 0

    return each_file(arguments.files, analyze_file)


def _list(
    format: str, colour: bool, assumed: Assumptions, function: Function
) -> tuple[str, MirError | None]:
    facts = analysis.analyze(function, **assumed)
    listing = text_listing(facts, colour=True) if colour else LISTINGS[format](facts)
    return listing, _limitation(function)


def _limitation(function: Function) -> MirError | None:
    """Says why little can be known of a function, if that is so."""
    header, types = function.header, function.types
    if header.get("selected") == "true" or not (types or _is_generic(function)):
        cause = (
            "is past instruction selection: only registers with a generic type have facts,"
            f" and it has {len(types) or 'none'}; llc -stop-before=legalizer gives generic MIR"
        )
    elif function.not_ssa:
        names = sorted(function.not_ssa)
        listed = ", ".join(names[:4]) + ", ..." * (len(names) > 4)
        cause = f"is not in SSA form: nothing is known of {listed}"
    else:
        return None
    return function.error(None, f"'{function.name}' {cause}")


def _is_generic(function: Function) -> bool:
    """A function that only branches and returns has no types, selected or not."""
    return not any(each.defs and each.opcode != "COPY" for each in function.instructions())
