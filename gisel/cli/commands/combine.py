"""`gisel combine`: simplifies by facts, and lowers nothing."""

from __future__ import annotations

import argparse
import functools

import legalizer
from gisel.cli.options import assumptions
from gisel.cli.rewrite import Rewriter, add_file_arguments, rewrite_files
from legalizer import Report

EXAMPLES = """
gisel combine kernel.mir -o shorter.mir --stats
gisel verify kernel.mir shorter.mir
gisel combine *.mir --out-dir shorter -j 4
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    edit = functools.partial(legalizer.combine, **assumptions(arguments))
    return rewrite_files(arguments, Rewriter(edit, _count, _tell))


def _count(report: Report) -> dict[str, int]:
    return {"combines applied": len(report.combined)}


def _tell(report: Report) -> str:
    """The report, under a heading that does not speak of lowering."""
    heading, *entries = str(report).split("\n")
    if not report.skipped:
        heading = f"{report.function}: {len(report.combined)} combined"
    return "\n".join([heading, *entries])
