"""Legalizes one function: lower first, quiet afterwards."""

from __future__ import annotations

import analysis
from legalizer.report import Report
from legalizer.rewriting import rewrite
from legalizer.site import Job, MathMode
from legalizer.table import Table, table_for
from mir import Builder, Function
from mir.environment import MinnumModel, NanModel


def legalize(
    function: Function,
    table: Table | None = None,
    *,
    nan_model: NanModel = "hardware",
    minnum: MinnumModel = "libm",
    math: MathMode = "native",
) -> Report:
    """Edits the function by the table, or else by its target's. A refusal is a MirError."""
    function.require_ssa()
    table = table or table_for(function.target)
    facts = analysis.analyze(function, nan_model=nan_model, minnum=minnum)
    job = Job(function, facts, math, Report(function.name), Builder(function))
    rewrite(job, table, [i for i in function.instructions() if i.operation in table.rules])
    return job.report
