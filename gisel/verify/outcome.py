"""What a check found."""

from __future__ import annotations

import math
import shlex
from collections.abc import Mapping

import attrs

from gisel import plugins
from mir import Environment, Function


@attrs.frozen
class Counterexample:
    """A run that shows a fact or a lowering to be wrong."""

    function: Function  # the one that ran: of a lowering, the result
    env: Environment
    inputs: Mapping[str, int]
    choices: tuple[int, ...]  # for `interpreter.Replay`; empty if ordinary hardware shows it
    name: str  # the register or memory that is wrong; empty if the run did not return
    value: str  # what it held, in hexadecimal
    cause: str
    kind: str = "value"  # or poison, undefined, effect or accuracy
    vscale: int = 1
    ulps: int | None = None  # the error, if it is one of accuracy
    doubt: str = ""  # why it may not be wrong after all

    def command(self, file: str) -> str:
        """The `gisel run` command that repeats the run."""
        settings = [f"{name}={value:#x}" for name, value in self.inputs.items()]
        words = ["gisel", "run", as_operand(file), *self.flags()]
        if file != "%s":  # a RUN line cannot load one
            words += [f"--plugin={plugin}" for plugin in plugins.loaded_files().values()]
        words += [word for setting in settings for word in ("--set", setting)]
        if self.vscale != 1:
            words.append(f"--vscale={self.vscale}")
        if self.choices:
            words += ["--choices", ",".join(map(hex, self.choices))]
        return shlex.join(words)

    def flags(self) -> list[str]:
        """The options that choose this function, its target and these assumptions."""
        target, usual = self.function.target, Environment()
        options = {
            "-mtriple": target.triple,
            "-mcpu": target.cpu,
            "-mattr": "" if self._has_own_features else ",".join(target.features),
            "--function": self.function.name,
            "--nan-model": self.env.nan_model * (self.env.nan_model != usual.nan_model),
            "--minnum": self.env.minnum * (self.env.minnum != usual.minnum),
        }
        given = [f"{option}={value}" for option, value in options.items() if value]
        return [*given, *target.llc_flags]

    @property
    def _has_own_features(self) -> bool:
        return bool(self.function.ir and "target-features" in self.function.ir.attributes)


def as_operand(file: str) -> str:
    """A name that starts with a dash would be read as an option."""
    return f"./{file}" if file.startswith("-") and file != "-" else file


@attrs.frozen
class Outcome:
    """A run is conclusive unless it had undefined behaviour, or ran out of steps or of search."""

    runs: int
    conclusive: int
    counterexample: Counterexample | None = None
    undecided: tuple[Counterexample, ...] = ()  # runs that differ, and that may yet be allowed
    unsettled: Counterexample | None = None  # one that differs by our doubt of the hardware alone
    ulps: int | None = None  # the largest error seen in an approximation
    is_packed: bool = (
        False  # whether some run is right only if packed lanes keep their poison apart
    )

    def __add__(self, other: Outcome) -> Outcome:
        """Keeps the worse counterexample: one that is not of accuracy, or the less accurate."""
        found = filter(None, (self.counterexample, other.counterexample))
        return Outcome(
            self.runs + other.runs,
            self.conclusive + other.conclusive,
            max(found, key=lambda each: each.ulps or math.inf, default=None),
            self.undecided + other.undecided,
            self.unsettled or other.unsettled,
            max((ulps for ulps in (self.ulps, other.ulps) if ulps is not None), default=None),
            self.is_packed or other.is_packed,
        )
