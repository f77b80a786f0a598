"""Takes many functions at once through llc and gisel. One that fails does not stop the others."""

from __future__ import annotations

import contextlib
import io
import os
import re
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

from benchmarks.pipeline.ir import Sample
from benchmarks.pipeline.machines import Machine
from gisel import cli

_BLAMED = re.compile(r"on function '@(\w+)'|in function:? '?(\w+)")
_FELL_BACK = re.compile(r"fallback path for (\w+)")
_FAILED_ISEL = re.compile(r"(?m)^name: +(\w+)\n(?:\w.*\n)*?failedISel: +true")
_SECONDS = 600
GIVEN_UP = "GlobalISel gave up on "  # a comment at the end of a module, for each such function


class _Failure(Exception):
    def __init__(self, output: str) -> None:
        blamed, stage = _BLAMED.search(output), re.findall(r"Running pass '(.*?)'", output)
        lines = output.strip().splitlines() or ["no message"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        super().__init__(
            f"a crash in {stage[-1]}" if stage and "ERROR" not in cause else cause[:200]
        )
        self.function = blamed and (blamed[1] or blamed[2])


@attrs.define
class Compiled:
    """Whole modules of MIR or assembly, and why the other functions are in none of them."""

    modules: list[tuple[str, list[Sample]]] = attrs.Factory(list)
    failures: dict[str, str] = attrs.Factory(dict)


def translated(machine: Machine, samples: Sequence[Sample], stop: str) -> Compiled:
    """The MIR at a place in llc's pipeline, such as `-stop-before=legalizer`."""
    return _surviving(samples, lambda some: _llc(machine, _ir(some), stop, "-simplify-mir"))


def by_llc_alone(machine: Machine, samples: Sequence[Sample]) -> Compiled:
    """Where GlobalISel gives up on AArch64, SelectionDAG takes over, as it does for a user."""
    return _surviving(samples, lambda some: _finished(machine, _ir(some)))


def with_gisel(machine: Machine, samples: Sequence[Sample], command: Sequence[str]) -> Compiled:
    given = translated(machine, samples, "-stop-before=legalizer")
    finished = Compiled(failures=given.failures)

    def finish(text: str) -> str:
        return _finished(machine, text, "-x", "mir", "-start-before=legalizer")

    for stage in (lambda text: _gisel(machine, text, command), finish):
        finished.modules = []
        for text, present in given.modules:
            done = _surviving(present, lambda some: stage(_only(text, present, some)))  # noqa: B023
            finished.modules += done.modules
            finished.failures |= done.failures
        given = Compiled(finished.modules)
    return finished


def _finished(machine: Machine, text: str, *flags: str) -> str:
    """Assembly; or for a GPU the last generic MIR, with word of what cannot be selected."""
    if not machine.is_gpu:
        return _llc(machine, text, *flags)
    generic = _llc(machine, text, *flags, "-stop-before=instruction-select", "-simplify-mir")
    selected = _llc(machine, text, *flags, "-stop-after=instruction-select", "-simplify-mir")
    return generic + "".join(f"# {GIVEN_UP}{name}\n" for name in _FAILED_ISEL.findall(selected))


def _surviving(samples: Sequence[Sample], compile: Callable[[list[Sample]], str]) -> Compiled:
    """After a failure, the functions on each side of the culprit, or each half, go again."""
    compiled, pending = Compiled(), [list(samples)]
    while pending:
        some = pending.pop()
        try:
            if some:
                compiled.modules.append((compile(some), some))
        except _Failure as failure:
            names = [sample.name for sample in some]
            if failure.function in names or len(some) == 1:
                at = names.index(failure.function) if len(some) > 1 else 0
                compiled.failures[names[at]] = str(failure)
                pending += [some[at + 1 :], some[:at]]
            else:
                pending += [some[len(some) // 2 :], some[: len(some) // 2]]
    return compiled


def _ir(samples: Sequence[Sample]) -> str:
    return "".join(sample.text for sample in samples)


def _only(text: str, present: Sequence[Sample], kept: Sequence[Sample]) -> str:
    """A module of MIR without its other functions, and without their IR."""
    dropped = {sample.name for sample in present} - {sample.name for sample in kept}
    parts = r"(?ms)^  define [^@]*@(\w+)\(.*?^  }\n|^---\nname: +(\w+)\n.*?^\.\.\.\n"
    return (
        re.sub(parts, lambda m: "" if (m[1] or m[2]) in dropped else m[0], text)
        if dropped
        else text
    )


def _llc(machine: Machine, text: str, *flags: str) -> str:
    # From MIR, a fallback would compile the embedded IR instead, and so check nothing.
    is_resumed = "mir" in flags
    on_giving_up = f"-global-isel-abort={2 if is_resumed or machine.is_gpu else 0}"
    done = subprocess.run(
        ["llc-22", *machine.flags, "-global-isel", on_giving_up, *flags, "-o", "-"],
        input=text,
        capture_output=True,
        text=True,
        timeout=_SECONDS,
        env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
        check=False,
    )
    if done.returncode:
        raise _Failure(done.stderr)
    fell_back = [] if machine.is_gpu else _FELL_BACK.findall(done.stderr)
    return done.stdout + "".join(f"// {GIVEN_UP}{name}\n" for name in fell_back)


def _gisel(machine: Machine, text: str, command: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory() as directory:
        source, result = Path(directory, "in.mir"), Path(directory, "out.mir")
        source.write_text(text)
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            try:
                status = cli.main([*command, str(source), *machine.flags, "-o", str(result)])
            except Exception:
                raise _Failure(f"gisel: {traceback.format_exc().splitlines()[-1]}") from None
        if status:
            raise _Failure(errors.getvalue().replace(str(source), "gisel"))
        return result.read_text()
