"""What the legalizer did to a function, and which fact saved what."""

from __future__ import annotations

import enum
from collections import Counter

import attrs

# Most rewrites of a real kernel need no fact, and only move lanes about. Those are counted.
_MOST_LISTED = 3


class Action(enum.StrEnum):
    """What a rule does with an instruction, in LLVM's words."""

    LEGAL = "legal"
    WIDEN = "widen"
    NARROW = "narrow"
    SPLIT = "split"
    PAD = "pad"
    LOWER = "lower"
    LIBCALL = "libcall"
    CUSTOM = "custom"
    UNSUPPORTED = "unsupported"
    COMBINE = "combine"


@attrs.frozen
class Step:
    """One rule applied. An instruction that a lowering made has the line of its original."""

    line: int
    instruction: str
    action: Action
    rule: str

    def __str__(self) -> str:
        rule = f" ({self.rule})" if self.rule else ""
        return f"{self.instruction}: {self.action}{rule}"


@attrs.frozen
class Saving:
    """Code that was left out or removed, and the fact that allowed it."""

    line: int
    what: str
    because: str

    def __str__(self) -> str:
        return f"saved {self.what}: {self.because}"


@attrs.define
class Report:
    function: str
    steps: list[Step] = attrs.Factory(list)
    savings: list[Saving] = attrs.Factory(list)
    quiet_operands: int = 0  # the operands that had to be quiet
    inserted: list[str] = attrs.Factory(list)  # the results of the new canonicalizes
    removed: list[str] = attrs.Factory(list)  # the results of the input's needless ones
    skipped: str = ""  # why the whole function was left as it is
    combined: list[Step] = attrs.Factory(list)  # one for each time that a combine fired

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.action is not Action.LEGAL]

    def __str__(self) -> str:
        if self.skipped:
            return f"{self.function}: skipped: {self.skipped}"
        paid = {(each.line, each.what) for each in self.savings}
        unpaid = {each for each in self.combined if (each.line, f"work by {each.rule}") not in paid}
        times = Counter(each.rule for each in self.combined if each in unpaid)
        listed = [s for s in self.combined if s not in unpaid or times[s.rule] <= _MOST_LISTED]
        entries: list[Step | Saving] = [*listed, *self.changes, *self.savings]
        entries.sort(key=lambda entry: entry.line)
        summary = (
            f"{self.function}: {len(self.changes)} lowered, "
            f"{len(self.inserted)} canonicalizes inserted for {self.quiet_operands} operands, "
            f"{len(self.removed)} removed"
        )
        if self.combined:
            summary += f", {len(self.combined)} combined"
        lines = [f"  line {entry.line}: {entry}" for entry in entries]
        lines += [f"  {n} by {rule}" for rule, n in times.most_common() if n > _MOST_LISTED]
        return "\n".join([summary, *lines])
