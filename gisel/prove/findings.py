"""What checking a rule can come to."""

from __future__ import annotations

import enum

import attrs

from analysis import Context, Fact
from mir import DenormalMode, Environment
from mir.internal import SIGNATURES


@attrs.frozen
class Effort:
    timeout: float = 60  # seconds for each question to the solver
    class_sets: int = 2048  # for each floating-point operation, shared among its forms
    facts: int = 7000  # combinations of facts, which decides the width and the tiny format
    samples: int = 600


class Status(enum.Enum):
    """From the strongest assurance to the weakest, then the failure."""

    PROVED = "proved"
    EXHAUSTIVE = "exhaustive"
    TESTED = "tested only"
    TIMED_OUT = "timed out"
    UNCHECKED = "not checked"
    UNSOUND = "unsound"


@attrs.frozen
class Counterexample:
    """Operands that a rule's claim does not hold for. Vectors are listed lane by lane."""

    form: Context
    facts: tuple[Fact, ...]
    operands: tuple[int, ...]
    result: int | None  # None is poison
    claim: Fact
    # What an inverse rule was told of the result. Then `result` and `claim` are an operand's.
    known_result: Fact | None = None

    def __str__(self) -> str:
        lines = [describe(self.form)]
        for fact, bits in zip(self.facts, self.operands, strict=True):
            lines.append(f"operand {_spell(bits, fact)} is in {fact!r}")
        if self.result is None:
            return "\n".join(
                [*lines, "the result may be poison, which the rule does not allow for"]
            )
        result = _spell(self.result, self.claim)
        if self.known_result:
            lines.append(f"the result is in {self.known_result!r}")
            return "\n".join([*lines, f"but the inverse rule narrows {result} to {self.claim!r}"])
        return "\n".join([*lines, f"result {result} is not in {self.claim!r}"])


class UnsoundError(Exception):
    """Ends the check of a rule at its first counterexample."""

    def __init__(self, counterexample: Counterexample) -> None:
        super().__init__(counterexample)
        self.counterexample = counterexample


@attrs.frozen
class Verdict:
    """How far one operation's rule is known to be sound, and what it misses."""

    operation: str
    status: Status
    scope: str  # what the status covers, such as "at half and float"
    optimal: bool | None = None  # None where precision was not judged
    misses: tuple[str, ...] = ()
    counterexample: Counterexample | None = None

    @property
    def precision(self) -> str:
        return {None: "", True: "optimal", False: "not optimal"}[self.optimal]

    def __str__(self) -> str:
        return "; ".join(
            filter(None, (f"{self.status.value} {self.scope}".strip(), self.precision))
        )


def describe(form: Context) -> str:
    """The instruction, with whatever sets its environment apart from the default."""
    operands = [*map(str, form.immediates), *map(str, form.operand_types)]
    words = [*sorted(form.flags), form.operation, ", ".join(operands)]
    text = f"{', '.join(map(str, form.types))} = {' '.join(words)}".rstrip()
    notes = ["one register twice"] * (len(set(form.aliases)) < len(form.aliases))
    slots = SIGNATURES[form.operation].results if form.operation in SIGNATURES else ()
    if any(slot == "B" and type.width > 1 for slot, type in zip(slots, form.types, strict=False)):
        notes.append(f"booleans: {form.env.booleans.integer.value}")
    notes += _peculiarities(form.env)
    return f"{text} ({'; '.join(notes)})" if notes else text


def _peculiarities(env: Environment) -> list[str]:
    default, mode = Environment(), env.mode
    notes = [
        (env.nan_model != default.nan_model, f"--nan-model {env.nan_model}"),
        (env.minnum != default.minnum, f"--minnum {env.minnum}"),
        (not mode.ieee, "ieee off"),
        (not mode.dx10_clamp, "dx10-clamp off"),
        (mode.float_denormals.may_flush, f"float denormals {_ways(mode.float_denormals)}"),
        (mode.other_denormals.may_flush, f"other denormals {_ways(mode.other_denormals)}"),
    ]
    return [note for applies, note in notes if applies]


def _ways(mode: DenormalMode) -> str:
    inputs, outputs = ("|".join(way.value for way in ways) for ways in (mode.inputs, mode.outputs))
    return f"in {inputs}, out {outputs}"


def _spell(bits: int, fact: Fact) -> str:
    digits = f"0x{bits:0{(fact.width + 3) // 4}x}"
    return f"{digits} ({fact.format.classify(bits).names[0]})" if fact.format else digits
