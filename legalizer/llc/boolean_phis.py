"""Widens the phis of s1 that llc cannot select on AMDGPU.

llc turns a divergent one into lane masks, and widens a uniform one of ordinary registers. But a
uniform value may be computed in the vector unit: a float, or what a loop carries. A compare of it
gives a lane mask too, and for a uniform phi of lane masks llc has no instruction.
"""

from __future__ import annotations

from legalizer.llc.backend import Backend
from legalizer.llc.divergence import divergent_registers
from legalizer.llc.units import Unit, forecast_units
from legalizer.site import Job
from mir import S1, S32, Builder, Instruction
from mir.internal import rewriting


def widen_boolean_phis(job: Job, backend: Backend) -> None:
    function = job.function
    if "G_PHI" not in job.operations:
        return
    phis = [
        each
        for block in function.blocks
        for each in rewriting.phis(block)
        if each.opcode == "G_PHI" and function.types.get(each.defs[0]) == S1
        if each.form.is_plain and not each.undef_uses and function.bank(each.defs[0]) == "_"
    ]
    if phis:
        units = forecast_units(function)
        phis = [each for each in phis if units.get(each.defs[0]) == Unit.UNSURE]
    if phis:
        divergent = divergent_registers(function)
        _widen(job.builder, [each for each in phis if each.defs[0] not in divergent])


def _widen(builder: Builder, phis: list[Instruction]) -> None:
    function = builder.function
    wide = {phi.defs[0]: builder.new_register(S32) for phi in phis}
    for phi in phis:
        operands = []
        for (value, number), label in zip(phi.incoming, phi.immediates, strict=True):
            builder.at_end(function.block(number))
            operands += [wide.get(value) or builder.build("G_ZEXT", S32, value), label]
        (result,) = phi.defs
        builder.update(phi, results=[wide[result]], operands=operands)
        builder.after(phi).build("G_TRUNC", result, wide[result])
