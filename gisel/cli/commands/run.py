"""`gisel run`: interprets a function on the given inputs."""

from __future__ import annotations

import argparse
import functools
import json
import sys
from collections.abc import Iterator, Sequence

import mir
from gisel.cli import options
from gisel.cli.output import report
from gisel.cli.run.inputs import InputReader, Inputs
from gisel.cli.run.listing import Listing, as_json
from mir.interpreter import (
    Chooser,
    Ending,
    Execution,
    Program,
    RandomChooser,
    Replay,
    Value,
    explore,
)
from mir.interpreter.internal import HARDWARE, STEP_LIMIT, is_result

EXAMPLES = """
gisel run f.mir --set '$vgpr0=0x7f800001' --set '$vgpr1=1.5'
gisel run f.mir --inputs inputs.jsonl --format json
gisel run f.mir --set '$vgpr0=0.0' --set '$vgpr1=-0.0' --explore
gisel run kernel.mir --function k --set 'mem64[kernarg]=0x1000' --set 'mem32[*]=snan'
"""
_MOST_EXPLORED = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="REG=VALUE",
        help="an input: a register, memory such as mem32[0x1000], or an id such as workitem.id.x",
    )
    parser.add_argument("--inputs", metavar="FILE", help="a JSON object of inputs on each line")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--trace", action="store_true", help="show every value, not only the last")
    parser.add_argument("--lockstep", action="store_true", help="run --inputs as one wave's lanes")
    parser.add_argument("--step-limit", type=options.positive, default=STEP_LIMIT, metavar="N")
    parser.add_argument("--vscale", type=int, choices=range(1, 1025), default=1, metavar="N")
    group = parser.add_argument_group("choices (by default, those of ordinary hardware)")
    choosing = group.add_mutually_exclusive_group()
    choosing.add_argument("--seed", type=int, metavar="N", help="choose at random")
    choosing.add_argument(
        "--choices", type=_numbers, metavar="N,...", help="repeat the choices of another run"
    )
    choosing.add_argument("--explore", action="store_true", help="show each different outcome")


def _numbers(text: str) -> list[int]:
    try:
        return [int(word, 0) for word in text.split(",") if word]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a list such as 0x1,0x7fc00000") from None


def run(arguments: argparse.Namespace) -> int:
    if arguments.file == arguments.inputs == "-":
        raise mir.MirError("FILE and --inputs cannot both be standard input")
    module = options.load_module(arguments, arguments.file)
    function = options.choose_function(arguments, module)
    program = Program(
        function, module=module, vscale=arguments.vscale, **options.assumptions(arguments)
    )
    reader = InputReader(function, arguments.set)
    runs = reader.lines(arguments.inputs) if arguments.inputs else [reader.settings()]
    waves = [list(runs)] if arguments.lockstep else ([inputs] for inputs in runs)
    runner = _Runner(program, arguments)
    for wave in waves:
        runner.run(wave)
    return runner.status


class _Runner:
    def __init__(self, program: Program, arguments: argparse.Namespace) -> None:
        self._program, self._arguments = program, arguments
        self._listing = Listing(program.function)
        self._warned: set[str] = set()
        self._has_shown = False
        self.status = 0

    def run(self, wave: Sequence[Inputs]) -> None:
        try:
            for executions in self._outcomes(wave):
                for execution in executions:
                    self._show(execution)
                self._report_ending(executions[0])
        except mir.MirError as error:
            # An error with no place of its own is about the inputs.
            place = error.location or (wave[0].location if wave else None)
            raise mir.MirError(error.cause, place) from None

    def _outcomes(self, wave: Sequence[Inputs]) -> Iterator[list[Execution]]:
        arguments, execute = self._arguments, functools.partial(self._execute, wave)
        if not arguments.explore:
            if arguments.seed is not None:
                yield execute(RandomChooser(arguments.seed))
            else:
                yield execute(Replay(arguments.choices) if arguments.choices else HARDWARE)
            return
        seen = set()
        for count, executions in enumerate(explore(execute)):
            if count == _MOST_EXPLORED:
                print(f"gisel: warning: stopped exploring after {count:,} runs", file=sys.stderr)
                break
            outcome = tuple((each.ending, *each.results.items()) for each in executions)
            if outcome not in seen:
                seen.add(outcome)
                yield executions

    def _execute(self, wave: Sequence[Inputs], chooser: Chooser) -> list[Execution]:
        program, limit = self._program, self._arguments.step_limit
        observer = self._trace if self._arguments.trace else None
        if self._arguments.lockstep:
            lanes = [inputs.values for inputs in wave]
            return program.run_lockstep(lanes, chooser=chooser, observer=observer, step_limit=limit)
        return [program.run(wave[0].values, chooser=chooser, observer=observer, step_limit=limit)]

    def _trace(self, instruction: mir.Instruction, register: str, value: Value) -> None:
        print(self._listing.traced(instruction, register, value), file=sys.stderr)

    def _show(self, execution: Execution) -> None:
        function = self._program.function
        results = [name for name in execution.unset if is_result(name)]
        if results and "results" not in self._warned:
            self._warned.add("results")
            cause = "an unknown result that has no value reads as 0"
            report(function.error(None, f"{cause}; use --set '{results[0]}=VALUE'"), "warning")
        for register in execution.unset:
            if register not in self._warned and not is_result(register):
                self._warned.add(register)
                reader = next((i for i in function.instructions() if register in i.uses), None)
                cause = f"{register} has no value, and reads as 0; use --set '{register}=VALUE'"
                report(function.error(reader, cause, register), "warning")
        if self._arguments.format == "json":
            print(json.dumps(as_json(execution)))
        else:
            print("\n" * self._has_shown + self._listing.text(execution))
        self._has_shown = True

    def _report_ending(self, execution: Execution) -> None:
        if execution.ending is not Ending.RETURNED:
            self.status = 1
            is_undefined = execution.ending is Ending.UNDEFINED
            cause = f"undefined behaviour: {execution.reason}" if is_undefined else execution.reason
            report(self._program.function.error(execution.instruction, cause))
