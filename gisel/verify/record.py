"""One function's verdict as it is reported, in a form that can cross processes."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from gisel.verify import Method, Validation
from mir import MirError
from mir.internal import printable

NOT_CHECKED = "not checked"


@attrs.frozen
class Record:
    file: str
    function: str
    verdict: str
    detail: str
    kind: str | None = None
    ulps: int | None = None
    # Of a run that differs, whether or not it has been shown to be wrong.
    cause: str = ""
    witness: Mapping[str, int] | None = None
    choices: tuple[int, ...] = ()
    command: str = ""
    error: MirError | None = None  # why it was not checked

    @classmethod
    def of(cls, file: str, function: str, validation: Validation, after: str) -> Record:
        """`after` is the file that the command which repeats a witness is to run."""
        verdict, detail = validation.method.value, validation.detail
        record = cls(file, function, verdict, detail, validation.kind, validation.ulps)
        found = validation.counterexample or validation.suspect
        if found is None:
            return record
        return attrs.evolve(
            record,
            cause=found.cause,
            witness=dict(found.inputs),
            choices=found.choices,
            command=found.command(after),
        )

    @classmethod
    def of_error(cls, file: str, function: str, error: MirError) -> Record:
        plain = MirError(error.cause, error.location)
        return cls(file, function, NOT_CHECKED, error.cause, error=plain)

    def as_json(self) -> dict[str, object]:
        witness = self.witness
        return {
            "file": self.file,
            "function": self.function,
            "verdict": self.verdict,
            "kind": self.kind,
            "detail": f"{self.detail}: {self.cause}" if self.cause else self.detail,
            "witness": None if witness is None else {k: hex(v) for k, v in witness.items()},
            "choices": [hex(choice) for choice in self.choices],
            "ulp": self.ulps,
            "command": self.command or None,
        }

    def __str__(self) -> str:
        return self.under(self.function)

    def under(self, title: str) -> str:
        heading = f"{printable(title)}: {self.verdict} {printable(self.detail)}"
        return f"{heading}\n  {printable(self.cause)}\n  {self.command}" if self.cause else heading


def tally(counts: Mapping[str, int]) -> str:
    """Such as `3 proved, 1 wrong`, always in one order."""
    verdicts = dict.fromkeys([*(method.value for method in Method), NOT_CHECKED, *counts])
    return ", ".join(f"{counts[each]} {each}" for each in verdicts if counts.get(each))
