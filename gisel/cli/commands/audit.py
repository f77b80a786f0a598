"""`gisel audit`: judges every canonicalize, present or missing, in lowered MIR."""

from __future__ import annotations

import argparse
import functools
import os
import sys
from typing import Unpack

import analysis
import mir
from gisel.audit import report
from gisel.audit.verdicts import audit
from gisel.cli.batch import each_file, open_functions
from gisel.cli.options import Assumptions, add_jobs_option, assumptions, target_arguments
from mir.internal import TargetArguments

EXAMPLES = """
gisel audit legalized.mir
llc -global-isel -stop-after=legalizer kernel.ll -o - | gisel audit -
gisel audit *.mir --format json -j 4
"""
_FORMATS = {"text": report.as_text, "json": report.as_json}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="MIR, or - for standard input")
    parser.add_argument("--format", choices=_FORMATS, default="text")
    add_jobs_option(parser)


def run(arguments: argparse.Namespace) -> int:
    counts = report.Totals()

    def audit_file(file: str) -> int:
        try:
            with open_functions(arguments, file) as functions:
                work = functools.partial(
                    _audit,
                    arguments.format,
                    assumptions(arguments),
                    file,
                    target_arguments(arguments),
                )
                for text, totals in functions.map(work):
                    sys.stdout.write(text)
                    counts.update(totals)
        finally:
            _module.cache_clear()
        return int(counts["findings"] > 0)

    status = each_file(arguments.files, audit_file)
    if counts or status < 2:
        sys.stdout.flush()
        print(report.summary(counts), file=sys.stderr if arguments.format == "json" else sys.stdout)
    return status


def _audit(
    format: str, assumed: Assumptions, file: str, target: TargetArguments, function: mir.Function
) -> tuple[str, report.Totals]:
    function.require_spelling()
    found = audit(analysis.analyze(function, **assumed), lambda: _module(file, **target))
    return _FORMATS[format](found), report.totals(found)


@functools.cache
def _module(file: str, **target: Unpack[TargetArguments]) -> mir.Module | None:
    """The whole file, so that calls are followed as in `gisel run`. A pipe cannot be read again."""
    is_file = file != "-" and os.path.isfile(file)
    return mir.load(file, **target) if is_file else None
