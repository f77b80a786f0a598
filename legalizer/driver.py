"""Legalizes one function: lower first, quiet afterwards."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import get_args

from legalizer.quieting.needless import drop_needless
from legalizer.quieting.placement import quiet_operands
from legalizer.report import Report
from legalizer.rewriting import rewrite
from legalizer.site import Job, MathMode
from legalizer.table import Table, table_for, with_backend
from mir import Builder, Function, Instruction
from mir.environment import MinnumModel, NanModel
from mir.instruction import Form

_ROUND_LIMIT = 8  # ours settle in two or three
_TOO_LATE = {
    "failedISel": "llc has given up on it",
    "selected": "its instructions have been selected",
    "regBankSelected": "its register banks have been chosen",
}


def legalize(
    function: Function,
    table: Table | None = None,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    math: MathMode = "native",
    order: Callable[[list[Instruction]], Iterable[Instruction]] = list,
) -> Report:
    """Edits the function by the table, or else by its target's. A refusal is a MirError.

    `order` may permute the instructions, which changes nothing but the new registers' numbers.
    """
    if math not in get_args(MathMode):
        raise ValueError(f"math must be one of {get_args(MathMode)}, not {math!r}")
    table = with_backend(table, function.target) if table else table_for(function.target)
    report = Report(function.name)
    for key, reason in _TOO_LATE.items():
        if function.header.get(key) == "true":
            report.skipped = reason
            return report
    function.require_ssa()

    facts = table.backend.analyze(function, function.environment(nan_model, minnum))
    job = Job(function, facts, math, report, Builder(function))
    instructions = list(function.instructions())
    forms = {instruction.form for instruction in instructions}
    job.operations = {form.operation for form in forms}
    ruled = {form for form in forms if form.operation in table.rules}
    pending = [instruction for instruction in instructions if instruction.form in ruled]
    function.observers.append(job.observe)
    try:
        # Lowered code can have sharper facts, so what was left alone is looked at again.
        for _ in range(_ROUND_LIMIT):
            edits = job.edits
            pending = rewrite(job, table, order(pending))
            quiet_operands(job, table.backend)
            drop_needless(job, table.backend)
            for workaround in table.backend.workarounds:
                workaround(job, table.backend)
            if job.edits == edits:
                break
    finally:
        function.observers.remove(job.observe)
    if job.edits and any(map(_kills, forms)):
        _clear_kill_flags(job)
    report.steps = sorted(job.steps.values(), key=lambda step: step.line)
    return report


def _kills(form: Form) -> bool:
    return any("killed" in register.flags for register in form.virtuals)


def _clear_kill_flags(job: Job) -> None:
    """They are optional, and a new use may have come after what was the last."""
    for instruction in job.function.instructions():
        if _kills(instruction.form):
            for register in dict.fromkeys(instruction.reads):
                job.builder.replace_uses(register, register, [instruction])
