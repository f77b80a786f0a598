"""Reads from the RUN lines of one of LLVM's tests which passes it runs, and for which targets.

The lines are data. Only the flags listed here are handed on, and none of those names a file. Those
that pick a combiner's rules by name are not, since a release build of llc does not know the names.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from gisel.filecheck.runlines import run_commands
from gisel.llc.passes import PassRun

_LLC = re.compile(r"llc(-\d+)?")
_TAKES_VALUE = ("mtriple", "march", "mcpu", "mattr", "run-pass")
_ALLOWED = re.compile(
    r"O[0-3]|global-isel|enable-no-(nans|infs|signed-zeros)-fp-math"
    r"|(fp-contract|denormal-fp-math(-f32)?|code-model|relocation-model|target-abi|float-abi"
    r"|amdhsa-code-object-version|allow-ginsert-as-artifact|enable-cse-in-legalizer)=[\w,-]+"
)


def pass_runs(text: str, file: str) -> list[PassRun]:
    """Each different `llc -run-pass` on the file itself that is expected to succeed."""
    runs = (_pass_run(command) for command, _ in run_commands(text, file))
    return list(dict.fromkeys(run for run in runs if run))


def _pass_run(command: str) -> PassRun | None:
    try:
        program, *words = shlex.split(command.partition("|")[0]) or [""]
    except ValueError:
        return None
    if not _LLC.fullmatch(program) or "%s" not in words:
        return None
    values: dict[str, list[str]] = {name: [] for name in _TAKES_VALUE}
    flags = []
    for option in _options(iter(words)):
        name, _, value = option.partition("=")
        if name in values:
            values[name].append(value)
        elif _ALLOWED.fullmatch(option):
            flags.append(f"-{option}")
    if not values["run-pass"]:
        return None
    return PassRun(
        tuple(",".join(values["run-pass"]).split(",")),
        next(reversed(values["march"] + values["mtriple"]), None),
        next(reversed(values["mcpu"]), None),
        ",".join(values["mattr"]) or None,
        tuple(sorted(flags)),
    )


def _options(words: Iterator[str]) -> Iterator[str]:
    """Each option without its dashes, joined by `=` to a value that follows it."""
    for word in words:
        if word.startswith("-"):
            option = word.lstrip("-")
            yield f"{option}={next(words, '')}" if option in _TAKES_VALUE else option
