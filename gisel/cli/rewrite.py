"""What `legalize` and `combine` share: edit each function of some files, and write them out."""

from __future__ import annotations

import argparse
import collections
import contextlib
import copy
import functools
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, get_args

import attrs

from gisel.cli.batch import open_functions
from gisel.cli.destinations import Route, routes
from gisel.cli.options import add_jobs_option
from gisel.cli.output import open_output, report, say
from gisel.cli.progress import Progress
from gisel.cli.remarks import reporting_warnings
from gisel.cli.workers import worker_pool
from legalizer import MathMode, Report
from mir import Function, MirError
from mir.internal import drop_comments, print_function, printable

Counts = collections.Counter[str]

_KEPT_IN_MEMORY = 1 << 20  # bytes of output, past which it waits in a temporary file


@attrs.frozen
class Rewriter:
    """What a command does to a function. It goes to workers, so all of it must be picklable."""

    edit: Callable[[Function], Report]
    count: Callable[[Report], dict[str, int]]  # the rows of --stats, by their titles
    tell: Callable[[Report], str] = str


class _Rewritten(NamedTuple):
    text: str
    account: str = ""
    counts: dict[str, int] | None = None


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="MIR, or - for standard input")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-o", dest="output", metavar="OUT", help="default: standard output")
    where.add_argument(
        "--out-dir", metavar="DIR", help="write each FILE into DIR, under its own name"
    )
    parser.add_argument(
        "--stats", action="store_true", help="say on standard error what was done and saved"
    )
    add_jobs_option(parser, "files, or functions of one file,")


def add_math_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--math",
        choices=get_args(MathMode),
        default="native",
        help="library calls the device library for every math operation (default: native)",
    )


def rewrite_files(arguments: argparse.Namespace, rewriter: Rewriter) -> int:
    """A bad file is reported and gets no output. It does not stop the others."""
    planned = routes(arguments.files, arguments.output, arguments.out_dir)
    outcomes = _in_pool if arguments.jobs > 1 and len(planned) > 1 else _here
    total, written = Counts(), 0
    for counts in outcomes(arguments, rewriter, planned):
        total.update(counts)
        written += counts is not None
    if arguments.stats and written:
        rows = {"files": written} if len(planned) > 1 else {}
        for title in ("functions", *rewriter.count(Report(""))):
            rows[title] = total[title]
        say("\n".join(f"{count:8} {title}" for title, count in rows.items()))
    return 0 if written == len(planned) else 2


def _here(
    arguments: argparse.Namespace, rewriter: Rewriter, planned: Sequence[Route]
) -> Iterator[Counts | None]:
    return (_try_file(arguments, rewriter, route) for route in planned)


def _in_pool(
    arguments: argparse.Namespace, rewriter: Rewriter, planned: Sequence[Route]
) -> Iterator[Counts | None]:
    alone = copy.copy(arguments)
    alone.jobs = 1
    work = functools.partial(_try_file_in_worker, alone, rewriter)
    with (
        worker_pool(min(arguments.jobs, len(planned))) as pool,
        Progress("gisel", "files", len(planned)) as progress,
    ):
        for counts, said in pool.map(work, planned):
            say(said, end="")
            progress.advance()
            yield counts


def _try_file_in_worker(
    arguments: argparse.Namespace, rewriter: Rewriter, route: Route
) -> tuple[Counts | None, str]:
    with contextlib.redirect_stderr(io.StringIO()) as said:
        return _try_file(arguments, rewriter, route), said.getvalue()


def _try_file(arguments: argparse.Namespace, rewriter: Rewriter, route: Route) -> Counts | None:
    with reporting_warnings(may_refuse=True):
        try:
            return _rewrite_file(arguments, rewriter, route)
        except MirError as error:
            report(error)
            return None


def _rewrite_file(arguments: argparse.Namespace, rewriter: Rewriter, route: Route) -> Counts:
    work = functools.partial(_rewrite, rewriter, arguments.function, arguments.stats)
    heading = f"# {printable(route.source)}\n" if len(arguments.files) > 1 else ""
    counts = Counts()
    # The IR comes first in the output, but may gain a declaration from the very last function.
    with tempfile.SpooledTemporaryFile(
        _KEPT_IN_MEMORY, "w+", encoding="utf-8", errors="surrogateescape", newline=""
    ) as spool:
        with open_functions(arguments, route.source) as functions:
            for result in functions.map(work, every_function=True):
                spool.write(result.text)
                counts.update(result.counts)
                if result.account:
                    say(heading + result.account)
                    heading = ""
        spool.seek(0)
        with open_output(route.destination) as output:
            output.write(drop_comments(functions.context.ir.printed(functions.names), is_code=True))
            shutil.copyfileobj(spool, output)
    return counts


def _rewrite(
    rewriter: Rewriter, only: str | None, with_stats: bool, function: Function
) -> _Rewritten:
    if only not in (None, function.name):
        return _Rewritten(print_function(function, comments=False))
    try:
        done = rewriter.edit(function)
    except MirError as error:
        raise (error if error.location else function.error(None, error.cause)) from None
    text = print_function(function, comments=False)
    if not with_stats:
        return _Rewritten(text)
    is_news = done.changes or done.combined or done.savings or done.skipped
    account = "\n".join(map(printable, rewriter.tell(done).split("\n"))) if is_news else ""
    return _Rewritten(text, account, {"functions": 1, **rewriter.count(done)})
