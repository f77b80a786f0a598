"""`gisel prove`: checks transfer rules, and says how far each is proved."""

from __future__ import annotations

import argparse
import collections
import json

from gisel.cli import options
from gisel.cli.progress import Progress
from gisel.prove import choose_operations, verdicts
from gisel.prove.findings import Effort, Status, Verdict
from gisel.prove.page import page

EXAMPLES = """
gisel prove G_FMINNUM G_FSQRT G_AND
gisel prove amdgcn.fract --misses
gisel prove -j 8 --format markdown > docs/opcodes.md
"""
_MISSES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    usual = Effort()
    parser.add_argument("operations", nargs="*", metavar="OPCODE", help="default: every rule")
    parser.add_argument("--format", choices=("text", "json", "markdown"), default="text")
    parser.add_argument("--misses", action="store_true", help="list all that a rule misses")
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        default=usual.timeout,
        metavar="SECONDS",
        help="for each question to the solver (default: %(default)s)",
    )
    parser.add_argument(
        "--class-sets",
        type=options.positive,
        default=usual.class_sets,
        metavar="N",
        help="how many combinations of sets of classes to check (default: %(default)s)",
    )
    options.add_jobs_option(parser, "rules")


def run(arguments: argparse.Namespace) -> int:
    operations, found = choose_operations(arguments.operations), []
    effort, width = Effort(arguments.timeout, arguments.class_sets), max(map(len, operations))
    with Progress("proving", "rules", len(operations)) as progress:
        for verdict in verdicts(operations, effort, min(arguments.jobs, len(operations))):
            found.append(verdict)
            if arguments.format == "text":
                print(_as_text(verdict, width, arguments.misses), flush=True)
            elif arguments.format == "json":
                print(_as_json(verdict), flush=True)
            progress.advance()
    counts = collections.Counter(verdict.status for verdict in found)
    if arguments.format == "markdown":
        print(page(found))
    elif arguments.format == "text" and len(found) > 1:
        tally = (f"{counts[status]} {status.value}" for status in Status if counts[status])
        print(f"{len(found)} rules: {', '.join(tally)}")
    return int(Status.UNSOUND in counts)


def _as_text(verdict: Verdict, width: int, every_miss: bool) -> str:
    notes = list(verdict.misses[: None if every_miss else _MISSES_SHOWN])
    if hidden := len(verdict.misses) - len(notes):
        notes.append(f"and {hidden} more, which --misses lists")
    if verdict.counterexample:
        notes = str(verdict.counterexample).split("\n")
    return "\n    ".join([f"{verdict.operation:{width}}  {verdict}", *notes])


def _as_json(verdict: Verdict) -> str:
    return json.dumps(
        {
            "operation": verdict.operation,
            "status": verdict.status.value,
            "scope": verdict.scope,
            "optimal": verdict.optimal,
            "misses": verdict.misses,
            "counterexample": verdict.counterexample and str(verdict.counterexample),
        }
    )
