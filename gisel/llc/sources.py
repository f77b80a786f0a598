"""What llc can be checked on: a file of IR, bitcode or MIR, with the runs that it asks for."""

from __future__ import annotations

import io
import re

import attrs

from gisel.llc import files
from gisel.llc.lit import RunLine, run_lines
from gisel.llc.passes import PassRun
from mir import Target
from mir.internal import KEEP_BYTES, FileReader, TargetArguments


@attrs.frozen
class Source(files.Code):
    lines: tuple[RunLine, ...] = ()

    @classmethod
    def load(cls, file: str, given: TargetArguments) -> Source:
        """Its runs are those of its llc RUN lines, or else the whole pipeline. `given` wins."""
        code = files.Code.read(file)
        text = "" if code.is_bitcode else code.mir or code.ir.decode(errors=KEEP_BYTES)
        source = cls(file, code.mir, code.ir, code.is_verbatim, tuple(run_lines(text, file)))
        lines = source.lines or (RunLine(source._own_target(given), ()),)
        overridden = (line._replace(run=_overridden(line.run, given)) for line in lines)
        return attrs.evolve(source, lines=tuple(dict.fromkeys(overridden)))

    def _own_target(self, given: TargetArguments) -> PassRun:
        if self.ir:
            return PassRun(())
        return run_for(FileReader(io.StringIO(self.mir), self.file, given).context.target)


def run_for(target: Target) -> PassRun:
    # llc adds -mattr to the IR's features, so one may come twice.
    last_mentions = reversed(dict.fromkeys(reversed(target.features)))
    features = ",".join(last_mentions) or None
    return PassRun((), target.triple or None, target.cpu or None, features, target.llc_flags)


def _overridden(run: PassRun, given: TargetArguments) -> PassRun:
    triple = given["triple"]
    if triple and run.triple and Target(triple).arch != Target(run.triple).arch:
        run = PassRun(run.passes)
    run = attrs.evolve(
        run,
        triple=triple or run.triple,
        cpu=given["cpu"] or run.cpu,
        features=given["features"] or run.features,
    )
    return with_flags(run, given["llc_flags"])


def with_flags(run: PassRun, flags: tuple[str, ...]) -> PassRun:
    """llc refuses a flag that comes twice, so each replaces its namesake."""
    named = {re.sub(r"=.*|(?<=^-O)\d", "", flag): flag for flag in run.flags + flags}
    return attrs.evolve(run, flags=tuple(named.values()))
