"""Legalizes or combines one function, by running a list of passes until they settle."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import get_args

from legalizer import passes as stock
from legalizer.combiner.match import Combine
from legalizer.legalization import Legalization, Order, Pass
from legalizer.report import Report
from legalizer.site import MathMode, Site
from legalizer.table import Table, backend_for, name_of, table_for, with_backend
from mir import Builder, Environment, Function, MinnumModel, NanModel
from mir.internal import Form

_ROUND_LIMIT = 16  # ours settle in two or three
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
    order: Order = list,
    passes: Iterable[Pass] = stock.STANDARD,
) -> Report:
    """Edits the function by the table, or else by its target's. A refusal is a MirError.

    `order` may permute the instructions, which changes nothing but the new registers' numbers.
    """
    if math not in get_args(MathMode):
        raise ValueError(f"math must be one of {get_args(MathMode)}, not {math!r}")
    table = with_backend(table, function.target) if table else table_for(function.target)
    if skipped := _skipped(function, _TOO_LATE):
        return skipped
    return _run(
        function,
        table,
        function.environment(nan_model, minnum),
        math,
        order,
        passes,
        Report(function.name),
    )


def combine(
    function: Function,
    combines: Iterable[Combine] | None = None,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
) -> Report:
    """Simplifies the function with these combines, or else the stock ones. Nothing is lowered."""
    if skipped := _skipped(function, ("failedISel", "selected")):
        return skipped
    table = Table("combining", backend=backend_for(function.target))
    simplify = [stock.combine, stock.repair] if combines is None else [stock.combining(*combines)]
    env = function.environment(nan_model, minnum)
    report = _run(function, table, env, "native", list, simplify, Report(function.name))
    if report.combined and not _skipped(function, _TOO_LATE):
        # Our constants and minimums may have made a shape that llc gets wrong.
        _run(function, table, env, "native", list, [stock.avoid_llc_faults], report)
    return report


def _skipped(function: Function, keys: Iterable[str]) -> Report | None:
    reasons = [_TOO_LATE[key] for key in keys if function.header.get(key) == "true"]
    return Report(function.name, skipped=reasons[0]) if reasons else None


def _run(
    function: Function,
    table: Table,
    env: Environment,
    math: MathMode,
    order: Order,
    passes: Iterable[Pass],
    report: Report,
) -> Report:
    function.require_ssa()
    facts = table.backend.analyze(function, env)
    job = Legalization(function, facts, math, report, Builder(function), table=table, order=order)
    instructions = list(function.instructions())
    forms = {instruction.form for instruction in instructions}
    job.operations = {form.operation for form in forms}
    ruled = {form for form in forms if form.operation in table.rules}
    job.unlowered = {each: None for each in instructions if each.form in ruled}
    function.observers.append(job.observe)
    try:
        _run_until_settled(job, stock.with_registered(passes))
    finally:
        function.observers.remove(job.observe)
    if job.edits and any(map(_kills, forms)):
        _clear_kill_flags(job)
    report.steps = sorted(job.steps.values(), key=lambda step: step.line)
    return report


def _run_until_settled(job: Legalization, passes: Sequence[Pass]) -> None:
    for _ in range(_ROUND_LIMIT):
        editors = []
        for each in passes:
            edits = job.edits
            each(job)
            if job.edits != edits:
                editors.append(name_of(each))
        if not editors and not job.wants_quiet:
            return
    if not editors:
        cause = "its operands must be quiet, and no pass makes them so: add `passes.quiet`"
        raise Site(next(iter(job.wants_quiet)), job).error(cause)
    culprits = " and ".join(f"`{name}`" for name in editors)
    cause = f"the passes do not settle: round {_ROUND_LIMIT} still has edits by {culprits}"
    raise job.function.error(job.last_edited, cause)


def _kills(form: Form) -> bool:
    return any("killed" in register.flags for register in form.virtuals)


def _clear_kill_flags(job: Legalization) -> None:
    """They are optional, and a new use may have come after what was the last."""
    for instruction in job.function.instructions():
        if _kills(instruction.form):
            for register in dict.fromkeys(instruction.reads):
                job.builder.replace_uses(register, register, [instruction])
