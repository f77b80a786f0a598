"""Which of llc's machine passes to run, and for which target."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Iterable

import attrs

import mir
from gisel.llc.program import Llc
from mir.internal import FLAGS, TargetArguments, printable

TRANSLATOR, SELECTOR = "irtranslator", "instruction-select"
KNOWN_BITS = "known-bits"  # no pass, but it is asked for and reported like one
# Passes from generic MIR to generic MIR. A file may name no others, since some write files.
GENERIC_PASS = re.compile(
    r"legalizer|regbankselect|localizer|loadstore-opt|machine-cse"
    r"|(?P<target>[a-z0-9]+)-((O0-)?(pre|post)legalizer-(combiner|lowering)"
    r"|regbank(-combiner|select|legalize)|global-isel-divergence-lowering)"
)
_ANALYSIS = re.compile(r"gisel-known-bits|cseinfo|lazy-.*|machine(.*domtree|-cycles|-uniformity)")


@attrs.frozen
class PassRun:
    """One way to run llc on a file of MIR."""

    passes: tuple[str, ...]
    triple: str | None = None
    cpu: str | None = None
    features: str | None = None
    flags: tuple[str, ...] = ()  # any others

    @property
    def settings(self) -> list[str]:
        """All of llc's arguments but the passes."""
        target = {"-mtriple": self.triple, "-mcpu": self.cpu, "-mattr": self.features}
        return [*(f"{flag}={value}" for flag, value in target.items() if value), *self.flags]

    @property
    def arguments(self) -> list[str]:
        if self.passes == (KNOWN_BITS,):
            return [*self.settings, "-passes=print<gisel-value-tracking>"]
        return [*self.settings, f"-run-pass={','.join(self.passes)}"]

    @property
    def target_arguments(self) -> TargetArguments:
        flags = tuple(flag for flag in self.flags if flag[1:].partition("=")[0] in FLAGS)
        return {
            "triple": self.triple,
            "cpu": self.cpu,
            "features": self.features,
            "llc_flags": flags,
        }

    def of(self, passes: Iterable[str]) -> PassRun:
        return attrs.evolve(self, passes=tuple(passes))

    def parse(self, text: str, file: str = "<text>") -> mir.Module:
        """Reads this run's input or output, for its target and not for that of a RUN line."""
        return mir.parse(without_run_lines(text), file=file, **self.target_arguments)

    def output(self, text: str, llc: Llc | None = None) -> str:
        """What the passes make of `text`. A function that they give up on is marked failedISel."""
        arguments = ["-x", "mir", *self.arguments, "-global-isel-abort=0"]
        return (llc or Llc.find()).run(arguments, text.encode()).output.decode()


def run_line(run: PassRun) -> str:
    return f"# RUN: llc {printable(shlex.join(run.arguments))} %s -o -\n"


def without_run_lines(text: str) -> str:
    return text.replace("RUN:", "run:")


@functools.lru_cache(maxsize=256)
def pipeline(llc: Llc, run: PassRun) -> tuple[str, ...]:
    """The passes that this llc has between the IR translator and instruction selection."""
    arguments = [*run.settings, "-global-isel", "-debug-pass=Arguments", "-filetype=null"]
    listing = llc.run(arguments, b"").diagnostics.decode(errors="replace")
    found = re.search(rf"-{TRANSLATOR} (.*?)-{SELECTOR}\b", listing)
    if found is None:
        raise mir.MirError(f"{llc.path} lists no GlobalISel passes for {run.triple}")
    names = (word.removeprefix("-") for word in found[1].split())
    return tuple(name for name in names if not _ANALYSIS.fullmatch(name))
