"""Runs some of llc's machine passes on MIR."""

from __future__ import annotations

import attrs

import mir
from gisel.llc.program import Llc
from mir.internal import FLAGS


@attrs.frozen
class PassRun:
    """One way to run llc on a file of MIR."""

    passes: tuple[str, ...]
    triple: str | None = None
    cpu: str | None = None
    features: str | None = None
    flags: tuple[str, ...] = ()  # any others

    @property
    def arguments(self) -> list[str]:
        target = {"-mtriple": self.triple, "-mcpu": self.cpu, "-mattr": self.features}
        chosen = [f"{flag}={value}" for flag, value in target.items() if value]
        return [*chosen, *self.flags, f"-run-pass={','.join(self.passes)}"]

    def parse(self, text: str, file: str = "<text>") -> mir.Module:
        """Reads this run's input or output, for its target and not for that of a RUN line."""
        flags = [flag for flag in self.flags if flag[1:].partition("=")[0] in FLAGS]
        text = text.replace("RUN:", "run:")
        return mir.parse(
            text, self.triple, self.cpu, features=self.features, llc_flags=flags, file=file
        )

    def output(self, text: str, llc: Llc | None = None) -> str:
        """What the passes make of `text`. A function that they give up on is marked failedISel."""
        arguments = ["-x", "mir", *self.arguments, "-global-isel-abort=0"]
        return (llc or Llc.find()).run(arguments, text.encode()).output.decode()
