"""The bank of a new register in a function whose banks have been chosen.

llc refuses a register without one there. Ours is a bank in which the operation can be done, and
need not be the one that llc would have chosen.
"""

from __future__ import annotations

from mir.function import Function
from mir.instruction import Instruction
from mir.llt import LLT
from mir.opcodes import FLOAT_SLOTS, SIGNATURES

_SCALAR_UNIT = ("sgpr", "sreg", "ccr_sgpr", "$sgpr", "$m0", "$exec")
# Each target's banks for integers, floats and vectors.
_BY_KIND = {
    "aarch64": ("gpr", "fpr", "fpr"),
    "arm": ("gprb", "fprb", "fprb"),
    "riscv": ("gprb", "fprb", "vrb"),
    "x86": ("gpr", "vecr", "vecr"),
}


def bank_for(instruction: Instruction, result: str) -> str:
    """For one of the instruction's results. On an unknown target, an operand's or any in use."""
    function = instruction.block.function
    arch, type = function.target.arch, function.types[result]
    sources = [use if use[0] == "$" else function.bank(use) for use in instruction.uses]
    if arch == "amdgcn":
        return _on_amdgpu(instruction, type, sources)
    for prefix, (integers, floats, vectors) in _BY_KIND.items():
        if arch.startswith(prefix):
            if type.is_vector:
                return vectors
            slot = _result_slot(instruction, result)
            moves_a_float = slot == "T" and floats in sources and instruction.opcode != "G_LOAD"
            return floats if slot in FLOAT_SLOTS or moves_a_float else integers
    return _first_bank(function, (*instruction.reads, *function.types))


def _on_amdgpu(instruction: Instruction, type: LLT, sources: list[str]) -> str:
    """The scalar unit has no floating point, and computes only what all threads share."""
    signature = SIGNATURES.get(instruction.operation)
    is_integer = signature is not None and not signature.has_floats
    is_shared = instruction.opcode in ("G_FCONSTANT", "G_IMPLICIT_DEF") or (
        is_integer
        and instruction.operation == instruction.opcode  # an intrinsic may tell threads apart
        and not instruction.memory
        and all(source.startswith(_SCALAR_UNIT) for source in sources)
    )
    if is_shared:
        return "sgpr"
    return "vcc" if type.size == 1 and instruction.opcode != "G_TRUNC" else "vgpr"


def _result_slot(instruction: Instruction, result: str) -> str:
    signature = SIGNATURES.get(instruction.operation)
    if signature is None or not signature.results or result not in instruction.defs:
        return "T"
    return signature.results[min(instruction.defs.index(result), len(signature.results) - 1)][0]


def _first_bank(function: Function, registers: tuple[str, ...]) -> str:
    return next((bank for bank in map(function.bank, registers) if bank != "_"), "_")
