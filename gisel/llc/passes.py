"""Runs some of llc's machine passes on MIR. No shell is involved."""

from __future__ import annotations

import os
import subprocess

import attrs

import mir
from mir.internal import FLAGS

NO_BACKTRACE = {"LLVM_DISABLE_SYMBOLIZATION": "1"}  # which makes a crash take seconds
_LONGEST_ERROR = 300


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

    def output(self, text: str, llc: str = "llc-22", timeout: float = 300) -> str:
        """What the passes make of `text`. A function that they give up on is marked failedISel."""
        command = [llc, "-x", "mir", *self.arguments, "-global-isel-abort=0", "-o", "-"]
        try:
            done = subprocess.run(
                command,
                input=text,
                env=os.environ | NO_BACKTRACE,
                capture_output=True,
                text=True,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise mir.MirError(f"{llc} did not finish within {timeout:g} s") from None
        except OSError as error:
            raise mir.MirError(f"cannot run {llc}: {error.strerror}") from None
        if done.returncode:
            lines = done.stderr.strip().splitlines() or [f"status {done.returncode}"]
            cause = next((line for line in lines if "error" in line.lower()), lines[0])
            raise mir.MirError(f"{llc} failed: {cause[:_LONGEST_ERROR]}")
        return done.stdout
