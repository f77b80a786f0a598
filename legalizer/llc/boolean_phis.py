"""Widens the phis of s1 that llc cannot select on AMDGPU.

llc turns a divergent one into lane masks, and widens a uniform one of ordinary registers. But a
uniform value may be computed in the vector unit: a float, or what a loop carries. A compare of it
gives a lane mask too, and for a uniform phi of lane masks llc has no instruction.
"""

from __future__ import annotations

import itertools

from legalizer.llc.backend import Backend
from legalizer.llc.divergence import divergent_registers
from legalizer.site import Job
from mir import S1, S32, Builder, Function, Instruction

# Where a uniform value is held. A move takes the greatest of its operands' banks.
_Bank = int
_SCALAR, _UNSURE, _VECTOR = range(3)  # the second may be a lane mask

_IN_EITHER_UNIT = frozenset(
    {"COPY", "G_PHI", "G_FREEZE", "G_SELECT", "G_CONSTANT", "G_FCONSTANT", "G_IMPLICIT_DEF"}
).union(
    ("G_ADD", "G_SUB", "G_MUL", "G_AND", "G_OR", "G_XOR", "G_SHL", "G_LSHR", "G_ASHR"),
    ("G_SMIN", "G_SMAX", "G_UMIN", "G_UMAX", "G_ABS", "G_FNEG", "G_FABS", "G_PTR_ADD"),
    ("G_TRUNC", "G_ZEXT", "G_SEXT", "G_ANYEXT", "G_SEXT_INREG", "G_ASSERT_ZEXT", "G_ASSERT_SEXT"),
    ("G_BITCAST", "G_INTTOPTR", "G_PTRTOINT", "G_MERGE_VALUES", "G_UNMERGE_VALUES"),
    ("G_BUILD_VECTOR", "G_EXTRACT_VECTOR_ELT"),
)
_ONLY_VECTOR = ("G_FPTOUI", "G_FPTOSI")  # how floats, and so divisions, lead to integers
_CONSTANT_MEMORY = (4, 6)  # address spaces


def widen_boolean_phis(job: Job, backend: Backend) -> None:
    function = job.function
    if "G_PHI" not in job.operations:
        return
    phis = [
        each
        for block in function.blocks
        for each in itertools.takewhile(lambda each: each.is_phi, block)
        if each.opcode == "G_PHI" and function.types.get(each.defs[0]) == S1
        if each.form.is_plain and not each.undef_uses and function.bank(each.defs[0]) == "_"
    ]
    if phis:
        banks = _banks(function)
        phis = [each for each in phis if banks.get(each.defs[0]) == _UNSURE]
    if phis:
        divergent = divergent_registers(function)
        _widen(job.builder, [each for each in phis if each.defs[0] not in divergent])


def _banks(function: Function) -> dict[str, _Bank]:
    """Like llc this makes one pass, and takes what it has not met yet to be a vector."""
    banks: dict[str, _Bank] = {}
    for block in function.reverse_postorder():
        for each in block:
            operands = [banks.get(use, _VECTOR) for use in each.uses if use[0] == "%"]
            banks.update(dict.fromkeys(each.defs, _bank(each, max(operands, default=_SCALAR))))
    return banks


def _bank(instruction: Instruction, of_operands: _Bank) -> _Bank:
    function, opcode = instruction.block.function, instruction.opcode
    if opcode in _IN_EITHER_UNIT:
        return of_operands
    if opcode in _ONLY_VECTOR and (function.target.generation or 0) < 11:
        return _VECTOR
    if opcode == "G_ICMP":
        is_scalar = function.types.get(instruction.uses[0]) == S32
    elif opcode == "G_LOAD":
        accesses = instruction.memory
        is_scalar = all(a.address_space in _CONSTANT_MEMORY and a.alignment >= 4 for a in accesses)
    else:
        is_scalar = opcode == "G_INTRINSIC" and not instruction.uses
    return _SCALAR if is_scalar and of_operands == _SCALAR else _UNSURE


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
