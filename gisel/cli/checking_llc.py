"""What `validate` and `reduce` share: their options, and what those ask of llc and the judge."""

from __future__ import annotations

import argparse

import attrs

from gisel.cli import options
from gisel.llc.judging import Judge
from gisel.llc.passes import KNOWN_BITS
from gisel.llc.plans import Request
from gisel.llc.program import Llc
from gisel.llc.sources import Source

_SECONDS, _BYTES_A_SECOND = 30, 10_000  # llc's time, unless it is given


def add_options(parser: argparse.ArgumentParser, pass_help: str) -> None:
    add = parser.add_argument
    add("--pass", dest="passes", action="append", default=[], metavar="NAME", help=pass_help)
    add(
        "--facts",
        dest="passes",
        action="append_const",
        const=KNOWN_BITS,
        help="llc's known bits and sign bits, in place of a pass",
    )
    add("--llc", metavar="PATH", help="default: llc-22, then llc, from PATH")
    add("-O", dest="level", choices="0123", help="llc's optimization level, which picks its passes")
    add(
        "--llc-timeout",
        type=options.seconds,
        metavar="SECONDS",
        help=f"for each run of llc (default: {_SECONDS}, and more for a large file)",
    )
    add(
        "--timeout",
        type=options.seconds,
        default=1,
        metavar="SECONDS",
        help="the solver's time for each function and pass; 0 only tests (default: 1)",
    )
    add(
        "--runs",
        type=options.positive,
        default=100,
        metavar="N",
        help="inputs to test where there is no proof (default: 100)",
    )


def request_for(arguments: argparse.Namespace, llc: Llc, source: Source) -> Request:
    seconds = arguments.llc_timeout or _SECONDS + len(source.ir or source.mir) // _BYTES_A_SECOND
    passes = dict.fromkeys(name for each in arguments.passes for name in each.split(","))
    flags = (f"-O{arguments.level}",) if arguments.level else ()
    return Request(attrs.evolve(llc, timeout=seconds), tuple(passes), arguments.function, flags)


def judge_for(arguments: argparse.Namespace) -> Judge:
    return Judge(arguments.runs, arguments.timeout, **options.assumptions(arguments))
