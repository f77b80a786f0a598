"""Reads from the RUN lines of one of LLVM's tests which passes it runs, and for which targets.

The lines are data. Only the flags and passes listed here are handed on, and none of those names a
file. Flags that pick a combiner's rules by name are not, since a release build does not know them.
"""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gisel.filecheck.runlines import run_commands
from gisel.llc.passes import GENERIC_PASS, KNOWN_BITS, SELECTOR, TRANSLATOR, PassRun
from mir.internal import triple_in

_LLC = re.compile(r"%?llc(-\d+)?")
_BOUNDS = ("start-before", "start-after", "stop-before", "stop-after")
_CHOICES = ("mtriple", "march", "mcpu", "mattr", "run-pass", "passes", *_BOUNDS)
_MODES = (
    *("fp-contract", "denormal-fp-math", "denormal-fp-math-f32", "float-abi", "target-abi"),
    *("code-model", "relocation-model", "amdhsa-code-object-version"),
)
_SWITCH = re.compile(
    r"O[0-3]|regbankselect-(fast|greedy)"
    r"|(enable-no-(nans|infs|signed-zeros)-fp-math|new-reg-bank-select|allow-ginsert-as-artifact"
    r"|enable-cse-in-legalizer|amdgpu-global-isel-new-legality)(=(0|1|true|false))?"
)
_IDLE_PASSES = ("", "none", "machineverifier", "verify")
_CONDITIONAL = re.compile(r"^%if .*?%\{(.*?)%\}.*")
_VALUE = re.compile(r"[\w.,+-]*")


class RunLine(NamedTuple):
    run: PassRun
    # If it runs llc's pipeline and names no passes: where that starts and stops, by llc's flag.
    bounds: tuple[tuple[str, str], ...] | None = None
    refused: tuple[str, ...] = ()  # passes that it names, and that a file may not

    def part_of(self, pipeline: Sequence[str]) -> Sequence[str]:
        """A bound that is not among GlobalISel's passes is taken to come after them."""
        names, start, stop = [TRANSLATOR, *pipeline], 1, None
        for flag, name in self.bounds or ():
            index = (names.index(name) if name in names else len(names)) + flag.endswith("after")
            start, stop = (max(index, 1), stop) if flag.startswith("start") else (start, index)
        return names[start:stop]


def run_lines(text: str, file: str) -> list[RunLine]:
    """Each different llc command on the file itself. One that is meant to fail has no passes."""
    lines = (_run_line(command) for command, _ in run_commands(text, file))
    return list(dict.fromkeys(line for line in lines if line))


def _run_line(command: str) -> RunLine | None:
    try:
        words = shlex.split(_CONDITIONAL.sub(r"\1", command).partition("|")[0])
    except ValueError:
        return None
    program, *rest = [*itertools.dropwhile({"not", "--crash"}.__contains__, words), ""]
    if not _LLC.fullmatch(program) or not {"%s", "<%s"}.intersection(rest):
        return None
    chosen: dict[str, list[str]] = {name: [] for name in _CHOICES}
    flags = {}
    for name, value in _options(iter(rest)):
        option = f"{name}={value}" if value else name
        if name in chosen and (name == "passes" or _VALUE.fullmatch(value)):
            chosen[name].append(value)
        elif _SWITCH.fullmatch(option) or (name in _MODES and value and _VALUE.fullmatch(value)):
            flags[name] = f"-{option}"
    run = PassRun(
        (),
        _triple(chosen),
        next(reversed(chosen["mcpu"]), None),
        ",".join(chosen["mattr"]) or None,
        tuple(sorted(flags.values())),
    )
    if words[0] == "not":
        return RunLine(run)
    if chosen["run-pass"] or chosen["passes"]:
        names = list(_passes(",".join(chosen["run-pass"] + chosen["passes"])))
        taken = [name for name in names if name == KNOWN_BITS or GENERIC_PASS.fullmatch(name)]
        return RunLine(run.of(taken), refused=tuple(name for name in names if name not in taken))
    return RunLine(run, tuple((flag, name) for flag in _BOUNDS for name in chosen[flag]))


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each option without its dashes, and its value, which may be the next word."""
    for word in words:
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            yield name, next(words, "") if not equals and name in _CHOICES + _MODES else value


def _triple(chosen: Mapping[str, list[str]]) -> str | None:
    flags = (f"-{name}={value}" for name in ("mtriple", "march") for value in chosen[name])
    return triple_in(" ".join(flags)).replace("x86-64", "x86_64") or None


def _passes(listed: str) -> Iterator[str]:
    for name in itertools.takewhile(SELECTOR.__ne__, listed.split(",")):
        if name == "print<gisel-value-tracking>":
            yield KNOWN_BITS
        elif name not in _IDLE_PASSES:
            yield name
