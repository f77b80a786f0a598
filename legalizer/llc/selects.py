"""Keeps llc from making a minimum of a select, where the legalizer may have relied on the select.

After its legalizer, llc turns `x < k ? x : k` with a constant k into the target's minimum. That is
wrong in two cases: AArch64's fminnm gives a NaN for a signaling NaN, and a minimum orders the two
zeros, which the compare takes to be equal. A test of the result would catch that, but by the facts
of the select it is decided, and we fold it. Where we have left nothing out, llc's code stays.
"""

from __future__ import annotations

from legalizer.llc.backend import Backend
from legalizer.llc.hazards import Hazards
from legalizer.site import Job
from mir import FPClass, Instruction


def keep_selects(job: Job, backend: Backend) -> None:
    """The compare gets a copy of the constant, so that llc no longer sees one value in both."""
    if not job.report.savings or "G_SELECT" not in job.operations:
        return
    function, hazards = job.function, Hazards(job.facts, backend.folds)
    minnum_strays = "G_FMINNUM" in backend.deviations

    def would_change(x: str, bound: str) -> bool:
        zero = job.facts.fp_classes(bound) & FPClass.ZERO
        if zero and job.facts.fact(x).may_be(FPClass.ZERO ^ zero):
            return True
        return minnum_strays and bool(hazards.in_register(x))

    found: dict[Instruction, tuple[str, int]] = {}
    for select in function.instructions():
        compare = function.definition(select.uses[0]) if select.opcode == "G_SELECT" else None
        if compare is None or compare.opcode != "G_FCMP" or {*compare.uses} != {*select.uses[1:]}:
            continue
        for x, bound in (compare.uses, compare.uses[::-1]):
            if (
                x != bound
                and {x, bound} <= function.types.keys()
                and function.types[x].float_format
            ):
                bits = job.facts.fact(bound).value
                if bits is not None and would_change(x, bound):
                    found[compare] = bound, bits
    for compare, (bound, bits) in found.items():
        copy = job.builder.before(compare).fconstant(function.types[bound], bits=bits)
        job.builder.replace_uses(bound, copy, [compare])
