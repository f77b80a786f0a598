"""Which values llc will compute in AMDGPU's scalar unit, once for all lanes.

This is a forecast of its choice of banks. Only the length of the code depends on it.
"""

from __future__ import annotations

from mir import Function, Instruction
from mir.internal import SIGNATURES

_SCALAR_INTRINSICS = (
    *("llvm.amdgcn.workgroup.id", "llvm.amdgcn.kernarg", "llvm.amdgcn.implicitarg"),
    *("llvm.amdgcn.dispatch", "llvm.amdgcn.read", "llvm.amdgcn.ballot"),
)
_CONSTANT_SPACES = (4, 6)
_LANES_MEET = ("llvm.amdgcn.end.cf", "llvm.amdgcn.else")


def vector_values(function: Function) -> set[str]:
    """All the other values."""
    pending = [each for each in function.instructions() if _needs_the_vector_unit(each)]
    found: set[str] = set()
    while pending:
        for result in set(pending.pop().writes) - found:
            found.add(result)
            users = function.users(result)
            pending += [each for each in users if not each.operation.startswith(_SCALAR_INTRINSICS)]
    return found


def _needs_the_vector_unit(instruction: Instruction) -> bool:
    """Whatever its operands are."""
    opcode = instruction.opcode
    if instruction.operation != opcode:
        return not instruction.operation.startswith(_SCALAR_INTRINSICS)
    if instruction.is_phi:
        return any(each.operation in _LANES_MEET for each in instruction.block)
    if instruction.memory:
        return not all(
            access.address_space in _CONSTANT_SPACES
            or "noclobber" in access.text
            or "invariant" in access.flags
            for access in instruction.memory
        )
    if opcode == "COPY":
        return instruction.uses[0].startswith(("$vgpr", "$agpr"))
    signature = SIGNATURES.get(opcode)
    is_move = opcode in ("G_FCONSTANT", "G_FNEG", "G_FABS", "G_FCOPYSIGN")
    return not is_move and (signature is None or signature.has_floats)
