"""`gisel legalize`: lowered MIR that llc can finish."""

from __future__ import annotations

import argparse
import functools

import legalizer
from gisel.cli.options import assumptions
from gisel.cli.rewrite import Rewriter, add_file_arguments, add_math_option, rewrite_files
from legalizer import Report, passes

EXAMPLES = """
gisel legalize kernel.mir -mcpu=gfx900 -o legal.mir --stats
llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel -start-before=legalizer legal.mir
gisel legalize kernel.mir --combine --math library
gisel legalize *.mir --out-dir legal -j 4
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument(
        "--combine", action="store_true", help="also simplify by facts, as gisel combine does"
    )
    add_math_option(parser)


def run(arguments: argparse.Namespace) -> int:
    edit = functools.partial(
        legalizer.legalize,
        math=arguments.math,
        passes=passes.COMBINING if arguments.combine else passes.STANDARD,
        **assumptions(arguments),
    )
    return rewrite_files(arguments, Rewriter(edit, functools.partial(_count, arguments.combine)))


def _count(is_combining: bool, report: Report) -> dict[str, int]:
    return {
        **({"combines applied": len(report.combined)} if is_combining else {}),
        "instructions lowered": len(report.changes),
        "operands that must be quiet": report.quiet_operands,
        "canonicalizes inserted": len(report.inserted),
        "canonicalizes saved": report.quiet_operands - len(report.inserted),
        "needless canonicalizes removed": len(report.removed),
    }
