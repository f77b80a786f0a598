"""Decides which passes to run on a function, and which of those to check."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import attrs

from gisel.llc.lit import RunLine
from gisel.llc.passes import GENERIC_PASS, KNOWN_BITS, SELECTOR, TRANSLATOR, pipeline
from gisel.llc.program import Llc
from gisel.llc.sources import Source, with_flags
from mir import MirError, Target
from mir.internal import suggestion

# The passes that later ones depend on, each with the mark that it leaves on a function.
MARKS = {
    "legalizer": "legalized",
    "regbankselect": "regBankSelected",
    "amdgpu-regbankselect": "regBankSelected",
}
_ARCHITECTURES = {"amdgpu": "amdgcn"}


class UnknownPassError(MirError):
    pass


class Plan(NamedTuple):
    passes: Sequence[str] = ()
    checked: Collection[str] = ()


@attrs.frozen
class Request:
    llc: Llc
    passes: tuple[str, ...] = ()  # if none are named, the source says
    function: str | None = None
    flags: tuple[str, ...] = ()  # more for llc, from the command line
    in_pipeline: bool = False  # run all that comes before a named pass, even on MIR

    def lines(self, source: Source) -> list[RunLine]:
        """The source's RUN lines that leave something to check."""
        lines = (RunLine(with_flags(line.run, self.flags), line.bounds) for line in source.lines)
        chosen = dict.fromkeys(map(self._narrowed, lines) if self.passes else lines)
        return [line for line in chosen if line.run.passes or line.bounds is not None]

    def _narrowed(self, line: RunLine) -> RunLine:
        """A line that does not run all the named passes gives only its target."""
        named = set(self.passes) - {KNOWN_BITS}
        return line if named and named <= {*line.run.passes} else RunLine(line.run.of(()), ())

    def plan(self, line: RunLine, marks: Collection[str], *, is_ir: bool) -> Plan:
        """For functions with these marks. The line must have its triple."""
        arch = Target(line.run.triple or "").arch
        named = [name for name in self.passes if name != KNOWN_BITS and _is_for(arch, name)]
        if self.passes and not named:
            return Plan()
        if line.bounds is None:
            passes = [name for name in line.run.passes if name != KNOWN_BITS]
            return Plan(passes, named or passes)
        whole = pipeline(self.llc, line.run)
        done = [count for count, name in enumerate(whole, 1) if MARKS.get(name) in marks]
        rest = whole[max(done, default=0) :]
        if not named:
            part = line.part_of(whole) if line.bounds else rest
            return Plan(rest if is_ir else part, part)
        for name in named:
            if name in (TRANSLATOR, SELECTOR):
                raise UnknownPassError(f"{name} cannot be checked: one side is not generic MIR")
            if name not in whole and not GENERIC_PASS.fullmatch(name):
                cause = f"llc has no pass '{name}' between the IR translator and selection"
                raise UnknownPassError(cause + suggestion(name, whole))
        needed = (name for name in rest if is_ir or self.in_pipeline or name in MARKS)
        return Plan(_leading_to(named, {*needed}, whole), named)


def _is_for(arch: str, name: str) -> bool:
    found = GENERIC_PASS.fullmatch(name)
    owner = found["target"] if found else None
    return not owner or arch.startswith(_ARCHITECTURES.get(owner, owner))


def _leading_to(named: Sequence[str], needed: set[str], whole: Sequence[str]) -> list[str]:
    """The named passes in the pipeline's order, after those that they need.

    If one is not in the pipeline, they are run just as they were named.
    """
    if not set(named) <= set(whole):
        return list(named)
    last = max(map(whole.index, named))
    return [name for name in whole[: last + 1] if name in named or name in needed]
