"""`gisel check`: runs fixtures' RUN and CHECK lines, or rewrites the CHECK lines."""

from __future__ import annotations

import argparse
import collections
import os
import sys
from collections.abc import Iterator

from gisel.check.fixture import check_fixture
from gisel.check.matcher import Failure
from gisel.check.update import update_fixture
from gisel.options import load_module
from gisel.output import report
from gisel.progress import Progress
from mir import Location, MirError
from mir.errors import printable

EXAMPLES = """
gisel check fixtures
gisel check --update fixtures/minmax/nested.mir
"""

_STATUSES = {"passed": 0, "updated": 0, "unchanged": 0, "failed": 1, "refused": 2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a fixture, or a directory to search for .mir files",
    )
    parser.add_argument(
        "--update", action="store_true", help="rewrite the check lines from the present output"
    )


def run(arguments: argparse.Namespace) -> int:
    counts: collections.Counter[str] = collections.Counter()
    files = []
    for path in arguments.paths:
        found = [file for file in _search(path) if _is_chosen(arguments, file)]
        if not found:
            what = f" with a function '{arguments.function}'" if arguments.function else ""
            report(MirError(f"there is no .mir file{what} here", Location(path)))
            counts["refused"] += 1
        files += found
    with Progress("gisel check", "fixtures", len(files)) as progress:
        for file in files:
            counts[_handle(arguments, file)] += 1
            progress.advance()
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in _STATUSES if counts[outcome]))
    return max(map(_STATUSES.__getitem__, counts))


def _handle(arguments: argparse.Namespace, file: str) -> str:
    flags = _passed_on(arguments)
    try:
        if arguments.update:
            if not update_fixture(file, flags):
                return "unchanged"
            print(f"updated {printable(file)}")
            return "updated"
        failures = check_fixture(file, flags)
    except Failure as failure:
        failures = [failure]
    except MirError as error:
        report(error)
        return "refused"
    for each in failures:
        print(each, file=sys.stderr)
    return "failed" if failures else "passed"


def _search(path: str) -> Iterator[str]:
    """As in LLVM's tests, a directory called Inputs holds no fixtures."""
    if not os.path.isdir(path):
        yield path
    for folder, folders, names in os.walk(path, onerror=_fail_unless_file):
        folders[:] = sorted(name for name in folders if name != "Inputs" and name[0] != ".")
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".mir"))


def _fail_unless_file(error: OSError) -> None:
    if os.path.isdir(error.filename):
        raise MirError(f"cannot read this: {error.strerror}", Location(error.filename))


def _is_chosen(arguments: argparse.Namespace, file: str) -> bool:
    try:
        return arguments.function is None or arguments.function in load_module(arguments, file)
    except MirError:  # a fixture for a diagnostic, which defines no function
        return False


def _passed_on(arguments: argparse.Namespace) -> list[str]:
    """The target and assumptions given here serve RUN lines that do not give their own."""
    given = {
        "-mtriple": arguments.triple,
        "-mcpu": arguments.cpu,
        "-mattr": arguments.features,
        "--nan-model": arguments.nan_model != "hardware" and arguments.nan_model,
        "--minnum": arguments.minnum != "libm" and arguments.minnum,
    }
    return [f"{flag}={value}" for flag, value in given.items() if value]
