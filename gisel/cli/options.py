"""The options that every command takes, and loading a file as they say."""

from __future__ import annotations

import argparse
from typing import Any, TypedDict, get_args

import mir
from gisel.cli.output import report
from gisel.cli.remarks import overridden_cpu
from mir import MinnumModel, NanModel
from mir.internal import FLAGS, IDLE_SWITCHES, SWITCH, TargetArguments, listed


class Assumptions(TypedDict):
    """The keyword arguments that analysis, legalizer and interpreter all take."""

    nan_model: NanModel
    minnum: MinnumModel


def add_common_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("target and assumptions")
    group.add_argument(
        "-mtriple", "--mtriple", dest="triple", help="default: from the IR, then the first RUN line"
    )
    group.add_argument("-mcpu", "--mcpu", dest="cpu", help="as llc spells it, such as gfx900")
    group.add_argument(
        "-mattr",
        "--mattr",
        dest="features",
        action=_AddFeatures,
        help="such as +fullfp16; repeats add up",
    )
    group.add_argument("--function", metavar="NAME", help="only this function")
    group.add_argument(
        "--nan-model",
        choices=get_args(NanModel),
        default="hardware",
        help="langref lets arithmetic pass a signaling NaN on (default: hardware)",
    )
    group.add_argument(
        "--minnum",
        choices=get_args(MinnumModel),
        default="libm",
        help="either also lets minnum(sNaN, x) be a quiet NaN (default: libm)",
    )
    group.add_argument(
        "--plugin",
        dest="plugins",
        action="append",
        default=[],
        metavar="FILE.py",
        help="first load this file of opcodes, rules, combines or passes; may be repeated",
    )
    _add_llc_flags(parser)


class _AddFeatures(argparse.Action):
    def __call__(
        self, _: object, arguments: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        arguments.features = f"{arguments.features},{value}" if arguments.features else value


def _add_llc_flags(parser: argparse.ArgumentParser) -> None:
    """Each adds itself to `llc_flags`. A switch takes a value only after `=`, as in llc."""
    group = parser.add_argument_group("llc's flags that change what the code means")
    parser.set_defaults(llc_flags=[])
    for name, values in {**FLAGS, **dict.fromkeys(IDLE_SWITCHES, SWITCH)}.items():
        if values != SWITCH:
            group.add_argument(
                f"-{name}",
                f"--{name}",
                dest="llc_flags",
                action="append",
                type=f"-{name}={{}}".format,
                metavar="|".join(values or ["NAME"]),
            )
            continue
        for spelled in (name, *(f"{name}={value}" for value in ("true", "false", "1", "0"))):
            group.add_argument(
                f"-{spelled}",
                f"--{spelled}",
                dest="llc_flags",
                action="append_const",
                const=f"-{spelled}",
                help=None if spelled in FLAGS else argparse.SUPPRESS,
            )


def add_jobs_option(parser: argparse.ArgumentParser, unit: str = "functions") -> None:
    parser.add_argument(
        "-j", "--jobs", type=positive, default=1, metavar="N", help=f"work on N {unit} at a time"
    )


def add_solver_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=seconds,
        default=10,
        metavar="SECONDS",
        help="the solver's time for each function; 0 only tests (default: 10)",
    )


def positive(text: str) -> int:
    """An argparse type for a count."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def seconds(text: str) -> float:
    """An argparse type for a time limit."""
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds")
    return float(text)


def register(text: str) -> str:
    """An argparse type for a virtual register, whose `%` may be left out."""
    return text if text.startswith(("%", "$")) else f"%{text}"


def assumptions(arguments: argparse.Namespace) -> Assumptions:
    return {"nan_model": arguments.nan_model, "minnum": arguments.minnum}


def target_arguments(arguments: argparse.Namespace) -> TargetArguments:
    return {
        "triple": arguments.triple,
        "cpu": arguments.cpu,
        "features": arguments.features,
        "llc_flags": tuple(arguments.llc_flags),
    }


def load_module(arguments: argparse.Namespace, file: str) -> mir.Module:
    module = mir.load(file, **target_arguments(arguments))
    cpus = {each.target.cpu for each in module if arguments.function in (None, each.name)}
    if arguments.cpu and (others := cpus - {arguments.cpu}):
        report(*overridden_cpu(min(others), file))
    return module


def choose_function(arguments: argparse.Namespace, module: mir.Module) -> mir.Function:
    """The function that --function names, or the file's only one."""
    if arguments.function is not None:
        return module[arguments.function]
    if len(module) != 1:
        names = listed(list(module.functions))
        cause = f"choose one of the {len(module)} functions with --function: {names}"
        raise mir.MirError(
            cause if len(module) else "there is no function here", mir.Location(module.file)
        )
    return next(iter(module))
