"""Keeps a phi at which lanes meet in a vector register.

llc gives a phi of scalar registers a scalar register, even where the lanes have come by different
ways. All of them then get the value of the way that ran last. A program can meet this by itself,
and a combine can bring it about by making a value constant, or by taking a vector apart.
"""

from __future__ import annotations

from legalizer.llc.backend import Backend
from legalizer.llc.boolean_phis import widen_phis
from legalizer.llc.divergence import divergent_registers
from legalizer.llc.units import Unit, forecast_units
from legalizer.site import Job
from mir import Function, Instruction
from mir.internal import rewriting

_PART_LANES = frozenset({"llvm.amdgcn.if", "llvm.amdgcn.loop"})
_TAKE_A_MASK = tuple(f"llvm.amdgcn.{name}" for name in ("else", "if.break", "loop", "end.cf"))


def hold_divergent_phis(job: Job, backend: Backend) -> None:
    if "G_PHI" not in job.operations or _PART_LANES.isdisjoint(job.operations):
        return
    function, builder = job.function, job.builder
    endangered = _endangered(function)
    # llc would widen these itself, and make a new register without the bank.
    widen_phis(builder, [each for each in endangered if function.types[each.defs[0]].size < 16])
    for phi in endangered:
        # The header may declare the old register, with no bank.
        (old,) = phi.defs
        new = builder.new_register(function.types[old], "vgpr")
        builder.update(phi, results=[new])
        builder.replace_uses(old, new)


def _endangered(function: Function) -> list[Instruction]:
    phis = [
        each
        for block in function.blocks
        for each in rewriting.phis(block)
        if each.opcode == "G_PHI" and function.bank(each.defs[0]) == "_"
        if function.types[each.defs[0]].width > 1 and not is_a_mask(function, each)
    ]
    divergent = divergent_registers(function) if phis else set()
    phis = [each for each in phis if each.defs[0] in divergent and divergent.isdisjoint(each.uses)]
    units = forecast_units(function) if phis else {}
    return [each for each in phis if units.get(each.defs[0]) is not Unit.VECTOR]


def is_a_mask(function: Function, phi: Instruction) -> bool:
    """Whether it carries the lanes that a structured branch has parked."""
    found = [phi]
    for each in found:
        users = function.users(each.defs[0])
        if any(user.operation in _TAKE_A_MASK for user in users):
            return True
        found += [user for user in users if user.is_phi and user not in found]
    return False
