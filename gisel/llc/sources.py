"""What llc can be checked on: a file of IR, bitcode or MIR, with the runs that it asks for."""

from __future__ import annotations

import io
import re
import sys
from pathlib import Path

import attrs

from gisel.llc.lit import RunLine, run_lines
from gisel.llc.passes import PassRun
from mir import Location, MirError, Target
from mir.internal import KEEP_BYTES, FileReader, TargetArguments, encoding_of

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_IR = re.compile(r"(?m)^[ \t]*(define|declare|target (triple|datalayout)|source_filename)\b")
_MIR = re.compile(r"(?m)^(---\s|# Machine code for function)")


@attrs.frozen
class Source:
    file: str
    mir: str = ""
    ir: bytes = b""  # as text or bitcode, if it is not MIR
    lines: tuple[RunLine, ...] = ()

    @classmethod
    def read(cls, file: str, given: TargetArguments) -> Source:
        """Its runs are those of its llc RUN lines, or else the whole pipeline. `given` wins."""
        data = _contents(file)
        if data.startswith(_BITCODE):
            source = cls(file, ir=data)
        else:
            text = _decoded(data, file)
            lines = tuple(run_lines(text, file))
            source = cls(file, text, lines=lines)
            if _IR.search(text) and not _MIR.search(text):
                source = cls(file, ir=text.encode(errors=KEEP_BYTES), lines=lines)
        lines = source.lines or (RunLine(source._own_target(given), ()),)
        overridden = (line._replace(run=_overridden(line.run, given)) for line in lines)
        return attrs.evolve(source, lines=tuple(dict.fromkeys(overridden)))

    def _own_target(self, given: TargetArguments) -> PassRun:
        if self.ir:
            return PassRun(())
        return run_for(FileReader(io.StringIO(self.mir), self.file, given).context.target)


def run_for(target: Target) -> PassRun:
    features = ",".join(target.features) or None
    return PassRun((), target.triple or None, target.cpu or None, features, target.llc_flags)


def _contents(file: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise MirError(f"cannot read this: {error.strerror}", Location(file)) from None


def _decoded(data: bytes, file: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding_of(data[:8]), KEEP_BYTES).read()
    except UnicodeDecodeError:
        raise MirError("this is a binary file, and not bitcode", Location(file)) from None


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
