"""Measures an experiment where it counts: in the assembly that llc makes of its output."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator

import attrs

import legalizer
from gisel.llc.assembly import Cost, costs
from gisel.llc.compiling import FALL_BACK, Build
from gisel.llc.measurement import MeasuredFunction, Measurement
from gisel.llc.program import Llc, LlcError, Printed
from gisel.verify import Validation, verify_function
from legalizer import MathMode, Pass, Table
from mir import Function, MinnumModel, MirError, Module, NanModel, Target
from mir.internal import TargetArguments

__all__ = ["Cost", "MeasuredFunction", "Measurement", "measure"]

_File = str | os.PathLike[str]
_Run = Callable[[Build], Printed]

_FELL_BACK = re.compile(r"(?m)Instruction selection used fallback path for (.*)$")


def measure(
    files: _File | Iterable[_File],
    table: Table | None = None,
    *,
    passes: Iterable[Pass] = legalizer.passes.STANDARD,
    triple: str | None = None,
    cpu: str | None = None,
    features: str | None = None,
    llc_flags: Iterable[str] = (),
    level: int = 2,
    math: MathMode = "native",
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    function: str | None = None,
    verify: bool = True,
    timeout: float = 10,
    llc: str | None = None,
) -> Measurement:
    """Legalizes files of IR, bitcode or MIR, has llc finish them, and compares with llc alone.

    `cpu` wins over the one that IR names. `level` is llc's -O, and `timeout` the solver's seconds
    for each function. The rest are as in `legalizer.legalize` and `mir.load`.
    """
    flags = (llc_flags,) if isinstance(llc_flags, str) else tuple(llc_flags)
    given = TargetArguments(triple=triple, cpu=cpu, features=features, llc_flags=flags)
    edit = functools.partial(legalizer.legalize, table=table, passes=tuple(passes), math=math)
    check = functools.partial(verify_function, timeout=timeout)
    experiment = _Experiment(
        functools.partial(edit, nan_model=nan_model, minnum=minnum),
        functools.partial(check, nan_model=nan_model, minnum=minnum) if verify else None,
        function,
    )
    program, measured = Llc.find(llc), list[MeasuredFunction]()
    for file in [files] if isinstance(files, str | os.PathLike) else files:
        build = Build.of(os.fspath(file), given, program, [f"-O{level}", FALL_BACK])
        measured += experiment.on(build.retargeted())
    if not measured:
        raise MirError(
            f"no function is called '{function}'" if function else "there is no function"
        )
    return Measurement(tuple(measured), tuple(experiment.notes))


@attrs.frozen
class _Experiment:
    edit: Callable[[Function], object]
    check: Callable[..., Validation] | None
    only: str | None
    notes: list[str] = attrs.Factory(list)

    def on(self, build: Build) -> Iterator[MeasuredFunction]:
        file, text = build.source.file, build.generic_mir()
        after = build.parse(text)
        names = [name for name in after.functions if self.only in (None, name)]
        if not names:
            return
        before = build.parse(text) if self.check or not build.source.ir else after
        for name in names:
            self.edit(after[name])

        target = after[names[0]].target
        ours = self._costs(build, target, "after gisel", lambda each: each.finish(after))
        if build.source.ir:
            # Only at -O0 may GlobalISel be the default, and to turn it off changes AMDGPU's code.
            plain = ["-global-isel=0"] if "-O0" in build.flags else []
            theirs = [
                self._peer(build, target, "GlobalISel", lambda x: x.run_on_ir("-global-isel")),
                self._peer(build, target, "SelectionDAG", lambda x: x.run_on_ir(*plain)),
            ]
        else:
            theirs = [self._peer(build, target, "GlobalISel", lambda x: x.finish(before)), {}]
        for name in names:
            cost, global_isel, selection_dag = (each.get(name) for each in (ours, *theirs))
            validation = self._validation(name, before, after)
            yield MeasuredFunction(file, name, cost, global_isel, selection_dag, validation)

    def _peer(self, build: Build, target: Target, title: str, run: _Run) -> dict[str, Cost]:
        try:
            return self._costs(build, target, f"in {title}", run)
        except LlcError as error:
            self.notes.append(f"{build.source.file}: no code from {title}: {error.cause}")
            return {}

    def _costs(self, build: Build, target: Target, where: str, run: _Run) -> dict[str, Cost]:
        """A function on which llc fails has none, and does not take the others with it."""
        failures = {}
        while True:
            try:
                printed = run(build)
                break
            except LlcError as error:
                if error.function is None or error.function in failures:
                    raise
                failures[error.function] = error.cause
                build = build.without(error.function)
        fallen = _FELL_BACK.findall(printed.diagnostics.decode(errors="replace"))
        failures |= dict.fromkeys(fallen, "llc gives up on it")
        for name, cause in failures.items():
            if self.only in (None, name):
                self.notes.append(f"{build.source.file}: {name}: {cause} {where}")
        found = costs(printed.output.decode(errors="replace"), target)
        return {name: cost for name, cost in found.items() if name not in failures}

    def _validation(self, name: str, before: Module, after: Module) -> Validation | None:
        if self.check is None:
            return None
        try:
            return self.check(before[name], after[name], modules=(before, after))
        except MirError as error:
            self.notes.append(f"{before.file}: {name}: not checked: {error.cause}")
            return None
