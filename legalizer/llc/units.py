"""Whether llc will hold a value in AMDGPU's scalar unit, once for all lanes, or in each lane."""

from __future__ import annotations

import enum

from mir import S32, Function, Instruction, MemoryOperand, Target

_IN_EITHER_UNIT = frozenset(
    {"COPY", "G_PHI", "G_FREEZE", "G_SELECT", "G_CONSTANT", "G_FCONSTANT", "G_IMPLICIT_DEF"}
).union(
    ("G_ADD", "G_SUB", "G_MUL", "G_AND", "G_OR", "G_XOR", "G_SHL", "G_LSHR", "G_ASHR"),
    ("G_SMIN", "G_SMAX", "G_UMIN", "G_UMAX", "G_ABS", "G_FNEG", "G_FABS", "G_PTR_ADD"),
    ("G_TRUNC", "G_ZEXT", "G_SEXT", "G_ANYEXT", "G_SEXT_INREG", "G_ASSERT_ZEXT", "G_ASSERT_SEXT"),
    ("G_BITCAST", "G_INTTOPTR", "G_PTRTOINT", "G_MERGE_VALUES", "G_UNMERGE_VALUES"),
    ("G_BUILD_VECTOR", "G_EXTRACT_VECTOR_ELT"),
)
_ONLY_VECTOR = (
    "G_FPTOUI",
    "G_FPTOSI",
    "G_SITOFP",
    "G_UITOFP",
    "G_FADD",
    "G_FSUB",
    "G_FMUL",
    "G_FMA",
)
_CONSTANT_MEMORY = (4, 6)  # address spaces


class Unit(enum.IntEnum):
    """A move takes the greatest of its operands'."""

    SCALAR = 0
    UNSURE = 1  # perhaps a lane mask
    VECTOR = 2


def forecast_units(function: Function) -> dict[str, Unit]:
    """Like llc this makes one pass, and takes what it has not met yet to be a vector."""
    units: dict[str, Unit] = {}
    for block in function.reverse_postorder():
        for each in block:
            operands = [units.get(use, Unit.VECTOR) for use in each.uses if use[0] == "%"]
            units.update(dict.fromkeys(each.defs, _unit(each, max(operands, default=Unit.SCALAR))))
    return units


def _unit(instruction: Instruction, of_operands: Unit) -> Unit:
    function, opcode = instruction.block.function, instruction.opcode
    if opcode == "COPY" and instruction.uses[0].startswith(("$vgpr", "$agpr")):
        return Unit.VECTOR
    if instruction.operation.startswith("llvm.amdgcn.workitem"):
        return Unit.VECTOR
    if opcode in _IN_EITHER_UNIT:
        return of_operands
    if opcode in _ONLY_VECTOR and not has_scalar_floats(function.target):
        return Unit.VECTOR
    if opcode == "G_ICMP":
        is_scalar = function.types.get(instruction.uses[0]) == S32
    elif opcode == "G_LOAD":
        is_scalar = all(map(_is_scalar_access, instruction.memory))
    else:
        is_scalar = opcode == "G_INTRINSIC" and not instruction.uses
    return Unit.SCALAR if is_scalar and of_operands == Unit.SCALAR else Unit.UNSURE


def has_scalar_floats(target: Target) -> bool:
    return (target.generation or 0) >= 12 or target.cpu.startswith(("gfx115", "gfx117"))


def _is_scalar_access(access: MemoryOperand) -> bool:
    is_constant = access.address_space in _CONSTANT_MEMORY or "amdgpu-noclobber" in access.text
    return is_constant and access.alignment >= 4
