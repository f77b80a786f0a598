"""What `validate` and `reduce` share: their options, and what those ask of llc and the judge."""

from __future__ import annotations

import argparse

import attrs

from gisel import plugins
from gisel.cli import options
from gisel.llc.judging import Judge
from gisel.llc.passes import KNOWN_BITS
from gisel.llc.plans import Request
from gisel.llc.program import Llc
from gisel.llc.sources import Source

_SECONDS, _BYTES_A_SECOND = 30, 10_000  # llc's time, unless it is given
_USUAL = {"timeout": 1, "runs": 100, "nan_model": "hardware", "minnum": "libm"}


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
        type=_some_seconds,
        metavar="SECONDS",
        help=f"for each run of llc (default: {_SECONDS}, and more for a large file)",
    )
    add(
        "--timeout",
        type=options.seconds,
        default=_USUAL["timeout"],
        metavar="SECONDS",
        help="the solver's time for each function and pass; 0 only tests (default: 1)",
    )
    add(
        "--runs",
        type=options.positive,
        default=_USUAL["runs"],
        metavar="N",
        help="inputs to test where there is no proof (default: 100)",
    )


def _some_seconds(text: str) -> float:
    if not (seconds := options.seconds(text)):
        raise argparse.ArgumentTypeError("llc needs more than 0 seconds")
    return seconds


def named_passes(arguments: argparse.Namespace) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in arguments.passes for name in each.split(",")))


def request_for(arguments: argparse.Namespace, llc: Llc, source: Source) -> Request:
    seconds = arguments.llc_timeout or _SECONDS + len(source.ir or source.mir) // _BYTES_A_SECOND
    passes = named_passes(arguments)
    flags = (f"-O{arguments.level}",) if arguments.level else ()
    return Request(attrs.evolve(llc, timeout=seconds), passes, arguments.function, flags)


def judge_for(arguments: argparse.Namespace) -> Judge:
    return Judge(arguments.runs, arguments.timeout, **options.assumptions(arguments))


def choosing_options(arguments: argparse.Namespace) -> list[str]:
    """Those that were given of the options that choose targets and passes."""
    target = {"-mtriple": arguments.triple, "-mcpu": arguments.cpu, "-mattr": arguments.features}
    words = [f"{flag}={value}" for flag, value in target.items() if value]
    words += arguments.llc_flags
    words += [f"-O{arguments.level}"] if arguments.level else []
    return words + [f"--pass={name}" for name in arguments.passes]


def judging_options(arguments: argparse.Namespace) -> list[str]:
    """Those that were given of the rest, without which a finding may not be found again."""
    given = vars(arguments)
    changed = (name for name in ("llc", "llc_timeout", *_USUAL) if given[name] != _USUAL.get(name))
    words = [f"--{name.replace('_', '-')}={given[name]}" for name in changed]
    return words + [f"--plugin={file}" for file in plugins.loaded_files().values()]
