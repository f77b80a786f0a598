"""The `gisel` command: picks a subcommand, and turns whatever ends it into an exit status."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence

import gisel

# Only the command that is asked for is imported, from gisel/cli/commands.
COMMANDS = {
    "analyze": "print what is known of every value",
    "legalize": "lower float operations with few canonicalizes, and integers for RISC-V",
    "combine": "simplify by facts, and lower nothing",
    "compile": "make assembly or an object of IR, bitcode or MIR, with gisel inside llc",
    "measure": "compare the size of the final code with that of llc alone",
    "check": "run fixtures' RUN and CHECK lines",
    "run": "interpret a function",
    "verify": "check that AFTER computes what BEFORE does",
    "validate": "check each of llc's GlobalISel passes, or its known bits",
    "reduce": "shrink a function that one of llc's passes gets wrong",
    "prove": "prove transfer rules sound",
    "explain": "show why a value has its facts",
    "audit": "judge every canonicalize, present or missing, in lowered MIR",
    "graph": "draw the SSA graph with its facts",
}
_VIEWS = ("analyze", "explain", "graph")  # which refuse no function for a misspelling
_EXAMPLES = """\
examples:
  gisel analyze kernel.mir
  gisel legalize kernel.mir -mcpu=gfx900 -o legal.mir --stats
  gisel verify kernel.mir legal.mir
  gisel explain kernel.mir %5
  gisel compile kernel.ll -o kernel.s
  gisel validate kernel.ll

Exit status: 0 fine, 1 a finding, 2 bad input or usage. See also `gisel COMMAND --help`."""
_YOUNG_OBJECTS = 50_000  # between two collections: what start-up makes lives to the end
INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports death by these signals

_Runner = Callable[[argparse.Namespace], int]


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    return _main(argv, _run_with_plugins)


def main_in_fixture(argv: Sequence[str]) -> int:
    """The same for a RUN line. That is data, so there is no way from here to loading a plugin."""
    return _main(argv, lambda arguments: int(arguments.run(arguments)))


def _main(argv: Sequence[str] | None, run: _Runner) -> int:
    try:
        if argv is None:
            _prepare_streams()
            gc.set_threshold(_YOUNG_OBJECTS)
        status = _run(sys.argv[1:] if argv is None else argv, run)
        sys.stdout.flush()
    except SystemExit as request:  # from argparse
        return int(request.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except (OSError, MemoryError) as error:
        print(f"gisel: error: {str(error) or 'out of memory'}", file=sys.stderr)
        if argv is None:
            _discard_output()
        return 2
    finally:
        if argv is None:
            gc.freeze()  # or Python scans every memo once more as it exits
    return status


def _run(argv: Sequence[str], run: _Runner) -> int:
    arguments = parse_arguments(argv)
    from gisel.cli.output import report
    from gisel.cli.remarks import reporting_warnings
    from mir import MirError

    with reporting_warnings(may_refuse=argv[0] not in _VIEWS):
        try:
            return run(arguments)
        except MirError as error:
            report(error)
            return 2


def _run_with_plugins(arguments: argparse.Namespace) -> int:
    from gisel import plugins

    plugins.load_plugins(*arguments.plugins)
    try:
        return int(arguments.run(arguments))
    except BrokenPipeError:
        raise
    except (Exception, SystemExit) as error:
        if fault := plugins.blame(error):
            raise fault from None
        raise


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    if not argv or argv[0] not in COMMANDS:
        parser = argparse.ArgumentParser(
            "gisel",
            description="Analyze, legalize, combine and check LLVM's generic machine IR.",
            epilog=_EXAMPLES,
            formatter_class=layout,
        )
        parser.add_argument("--version", action="version", version=f"gisel {gisel.__version__}")
        choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        for name, summary in COMMANDS.items():
            choices.add_parser(name, help=summary)
        parser.parse_known_args(argv)
        parser.error("the command must come first")

    from gisel.cli.options import add_common_options

    command = importlib.import_module(f"gisel.cli.commands.{argv[0]}")
    summary = COMMANDS[argv[0]]
    examples = "".join(f"\n  {line}" for line in command.EXAMPLES.strip().split("\n"))
    parser = argparse.ArgumentParser(
        f"gisel {argv[0]}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"examples:{examples}".replace("%(", "%%("),
        formatter_class=layout,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    add_common_options(parser)
    parser.set_defaults(run=command.run)
    # Files may stand among the options, but argparse cannot do both that and `--`.
    return (parser.parse_args if "--" in argv else parser.parse_intermixed_args)(argv[1:])


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller, as with `2>&-`
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    # Bytes that were not UTF-8 in the input go out as they came in, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


def _discard_output() -> None:
    """Python flushes once more as it exits, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
