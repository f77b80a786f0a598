"""Keeps minimumnum out of the scalar unit, where llc cannot select it with the IEEE bit off."""

from __future__ import annotations

from legalizer import reshape
from legalizer.llc.backend import Backend
from legalizer.llc.divergence import divergent_registers
from legalizer.llc.units import has_scalar_floats
from legalizer.site import Job
from mir import S16, S32
from mir.internal import rewriting

_MINIMUMS = frozenset({"G_FMINIMUMNUM", "G_FMAXIMUMNUM"})


def move_uniform_minimums(job: Job, backend: Backend) -> None:
    function, builder = job.function, job.builder
    if job.facts.env.mode.ieee or _MINIMUMS.isdisjoint(job.operations):
        return
    if not has_scalar_floats(function.target):
        return
    divergent = divergent_registers(function)
    for each in list(function.instructions()):
        if each.opcode not in _MINIMUMS or not rewriting.is_matchable(each):
            continue
        x, type = each.uses[0], function.types[each.defs[0]]
        if type in (S16, S32) and each.defs[0] not in divergent and function.bank(x) != "vgpr":
            moved = builder.before(each).build("COPY", builder.new_register(type, "vgpr"), x)
            builder.update(each, operands=reshape.operands_with(each, {0: moved}))
