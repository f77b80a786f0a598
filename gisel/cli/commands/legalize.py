"""gisel legalize: lowered MIR that llc can finish."""

from __future__ import annotations

import argparse
import functools
import shutil
import sys
import tempfile
from typing import NamedTuple, get_args

import legalizer
from gisel.cli.batch import open_functions
from gisel.cli.options import Assumptions, add_jobs_option, assumptions
from gisel.cli.output import open_output
from legalizer import MathMode
from mir import Function, MirError
from mir.internal import drop_comments, print_function, printable

EXAMPLES = """
gisel legalize kernel.mir -mcpu=gfx900 -o legal.mir --stats
llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel -start-before=legalizer legal.mir
gisel legalize kernel.mir --math library -j 4
"""
_KEPT_IN_MEMORY = 1 << 20  # bytes of output, past which it waits in a temporary file


class _Counts(NamedTuple):
    functions: int = 0
    lowered: int = 0
    operands: int = 0
    inserted: int = 0
    removed: int = 0


class _Legalized(NamedTuple):
    text: str
    account: str = ""
    counts: _Counts = _Counts()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .mir file, or - for standard input")
    parser.add_argument("-o", dest="output", metavar="OUT", help="default: standard output")
    parser.add_argument(
        "--stats", action="store_true", help="say on standard error what was done and saved"
    )
    parser.add_argument(
        "--math",
        choices=get_args(MathMode),
        default="native",
        help="library calls the device library for every math operation (default: native)",
    )
    add_jobs_option(parser)


def run(arguments: argparse.Namespace) -> int:
    work = functools.partial(
        _legalize, arguments.function, arguments.math, assumptions(arguments), arguments.stats
    )
    total = _Counts()
    # The IR comes first in the output, but may gain a declaration from the very last function.
    with tempfile.SpooledTemporaryFile(
        _KEPT_IN_MEMORY, "w+", encoding="utf-8", errors="surrogateescape", newline=""
    ) as spool:
        with open_functions(arguments, arguments.file) as functions:
            for result in functions.map(work, every_function=True):
                spool.write(result.text)
                total = _Counts(*map(sum, zip(total, result.counts, strict=True)))
                if result.account:
                    print(result.account, file=sys.stderr)
        spool.seek(0)
        with open_output(arguments.output) as output:
            output.write(drop_comments(functions.context.ir.printed(functions.names), is_code=True))
            shutil.copyfileobj(spool, output)
    if arguments.stats:
        sys.stdout.flush()
        print(_summary(total), file=sys.stderr)
    return 0


def _legalize(
    only: str | None, math: MathMode, assumed: Assumptions, with_stats: bool, function: Function
) -> _Legalized:
    if only not in (None, function.name):
        return _Legalized(print_function(function, comments=False))
    try:
        report = legalizer.legalize(function, math=math, **assumed)
    except MirError as error:
        raise (error if error.location else function.error(None, error.cause)) from None
    text = print_function(function, comments=False)
    if not with_stats:
        return _Legalized(text)
    is_news = report.changes or report.savings or report.skipped
    account = "\n".join(map(printable, str(report).split("\n"))) if is_news else ""
    counts = _Counts(
        1, len(report.changes), report.quiet_operands, len(report.inserted), len(report.removed)
    )
    return _Legalized(text, account, counts)


def _summary(total: _Counts) -> str:
    rows = {
        "functions": total.functions,
        "instructions lowered": total.lowered,
        "operands that must be quiet": total.operands,
        "canonicalizes inserted": total.inserted,
        "canonicalizes saved": total.operands - total.inserted,
        "needless canonicalizes removed": total.removed,
    }
    return "\n".join(f"{count:8} {title}" for title, count in rows.items())
