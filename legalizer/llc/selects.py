"""Keeps llc from making a minimum of a select, where the legalizer may have relied on the select.

After its legalizer, llc turns `x < k ? x : k` with a constant k into the target's minimum. That is
wrong in two cases: AArch64's fminnm gives a NaN for a signaling NaN, and a minimum orders the two
zeros, which the compare takes to be equal. A test of the result would catch that, but by the facts
of the select it is decided, and we fold it. Where we have left nothing out, llc's code stays.
"""

from __future__ import annotations

from collections.abc import Iterator

from legalizer.llc.backend import Backend
from legalizer.llc.hazards import Hazards
from legalizer.site import Job
from mir import FLOAT, S32, FPClass, Function, Instruction

_RULED_OUT = {"nnan": FPClass.NAN, "ninf": FPClass.INF}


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
    for _, compare in _selects_of_what_is_compared(function):
        for x, bound in (compare.uses, compare.uses[::-1]):
            if function.types[x].float_format:
                bits = job.facts.fact(bound).value
                if bits is not None and would_change(x, bound):
                    found[compare] = bound, bits
    for compare, (bound, bits) in found.items():
        copy = job.builder.before(compare).fconstant(function.types[bound], bits=bits)
        job.builder.replace_uses(bound, copy, [compare])


def guard_legacy_minimums(job: Job, backend: Backend) -> None:
    """On gfx6 and gfx7 llc makes a legacy minimum of such a select of floats, constant or not.

    That takes the select's flags, which then speak of both operands. And it may tell a subnormal
    from zero where the compare, in a mode that flushes, does not.
    """
    if "G_SELECT" not in job.operations:
        return
    may_flush = job.facts.env.denormals(FLOAT).may_flush
    for select, compare in list(_selects_of_what_is_compared(job.function)):
        if job.function.types[select.defs[0]].element != S32:
            continue
        x, y = map(job.facts.fact, compare.uses)
        untrue = [flag for flag, classes in _RULED_OUT.items() if x.join(y).may_be(classes)]
        if not set(untrue).isdisjoint(select.flags):
            job.builder.update(select, flags=[f for f in select.flags if f not in untrue])
        are_tiny = all(fact.may_be(FPClass.SUB | FPClass.ZERO) for fact in (x, y))
        if job.report.savings and may_flush and are_tiny and x.join(y).may_be(FPClass.SUB):
            # -y < -x is the same test, costs no more, and matches no pattern.
            builder, type = job.builder.before(compare), job.function.types[select.defs[0]]
            negated = [builder.build("G_FNEG", type, use) for use in reversed(compare.uses)]
            builder.update(compare, operands=[*compare.immediates, *negated])


def _selects_of_what_is_compared(function: Function) -> Iterator[tuple[Instruction, Instruction]]:
    for select in function.instructions():
        compare = function.definition(select.uses[0]) if select.opcode == "G_SELECT" else None
        if compare is not None and compare.opcode == "G_FCMP" and not compare.undef_uses:
            arms = set(select.uses[1:])
            if len(arms) == 2 and arms == set(compare.uses) and arms <= function.types.keys():
                yield select, compare
