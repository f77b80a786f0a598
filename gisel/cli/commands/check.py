"""`gisel check`: runs fixtures' RUN and CHECK lines, or rewrites the CHECK lines."""

from __future__ import annotations

import argparse
import collections
import os
import sys
from collections.abc import Iterator

from gisel.cli.options import target_arguments
from gisel.cli.output import report
from gisel.cli.progress import Progress
from gisel.filecheck.fixture import check_fixture
from gisel.filecheck.matcher import Failure
from gisel.filecheck.update import update_fixture
from mir import Location, MirError, load
from mir.internal import choose_target, printable, suggestion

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
        help="a fixture, a directory to search for .mir files, or - for standard input",
    )
    parser.add_argument(
        "--update", action="store_true", help="rewrite the check lines from the present output"
    )


def run(arguments: argparse.Namespace) -> int:
    # A RUN line's own flags would hide a wrong one here.
    choose_target(target_arguments(arguments))
    counts: collections.Counter[str] = collections.Counter()
    files = []
    for path in arguments.paths:
        try:
            files += _fixtures(path, arguments.function)
        except MirError as error:
            report(error)
            counts["refused"] += 1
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


def _fixtures(path: str, function: str | None) -> list[str]:
    """Those at or under the path; if a function is named, only those that define it."""
    files = list(_search(path))
    if not files:
        raise MirError("there is no .mir file here", Location(path))
    if function is None or path == "-":
        return files
    names = {file: _function_names(file) for file in files}
    if chosen := [file for file in files if function in names[file]]:
        return chosen
    nearest = suggestion(function, set().union(*names.values()))
    raise MirError(f"no fixture here has a function called '{function}'{nearest}", Location(path))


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


def _function_names(file: str) -> set[str]:
    try:
        return set(load(file).functions)
    except MirError:  # a fixture for a diagnostic, which defines no function
        return set()


def _passed_on(arguments: argparse.Namespace) -> list[str]:
    """The target and assumptions given here serve RUN lines that do not give their own."""
    given = {
        "-mtriple": arguments.triple,
        "-mcpu": arguments.cpu,
        "-mattr": arguments.features,
        "--nan-model": arguments.nan_model != "hardware" and arguments.nan_model,
        "--minnum": arguments.minnum != "libm" and arguments.minnum,
    }
    return [*(f"{flag}={value}" for flag, value in given.items() if value), *arguments.llc_flags]
