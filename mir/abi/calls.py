"""Calls to a math library, in each target's convention: how to write one and how to read one.

On AMDGPU each 32 bits of the arguments take the next VGPR, and the result comes back from $vgpr0
up. Library functions read no implicit argument, such as the work-item's id, and are declared so:
a call passes none, and asks nothing of a caller that has given its own up.

NVPTX has no GlobalISel and so no convention to follow. Its call names the arguments and the result
as implicit virtual registers, a form that llc loads and verifies.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from mir.abi.mathlib import MathFunction, math_library
from mir.builder import Builder, OperandLike
from mir.function import Function
from mir.instruction import Instruction
from mir.llt import LLT, S32
from mir.operands import GlobalRef, Opaque, Register
from mir.target import Target

VGPR_CALLS = ("G_SI_CALL", "SI_CALL_ISEL", "SI_CALL")
VGPR_TAIL_CALLS = ("SI_TCRETURN", "SI_TCRETURN_GFX")
VIRTUAL_CALL = "CALL_UNI"

_IMPLICIT_ARGUMENTS = (
    *("dispatch-id", "dispatch-ptr", "implicitarg-ptr", "lds-kernel-id", "queue-ptr"),
    *(f"{kind}-id-{axis}" for kind in ("cluster", "workgroup", "workitem") for axis in "xyz"),
)
_NO_IMPLICIT_ARGUMENTS = " ".join(f'"amdgpu-no-{name}"' for name in _IMPLICIT_ARGUMENTS)

_INFO = "machineFunctionInfo"
_SCRATCH_RESOURCE = "$sgpr0_sgpr1_sgpr2_sgpr3"
# The name that stands for each until llc lays out an entry function, and its place in any other.
_STACK_REGISTERS = {
    "scratchRSrcReg": ("$private_rsrc_reg", _SCRATCH_RESOURCE),
    "frameOffsetReg": ("$fp_reg", "$sgpr33"),
    "stackPtrOffsetReg": ("$sp_reg", "$sgpr32"),
}
_ARCHITECTED_SCRATCH = re.compile(r"gfx(9[45]\w|9-4-generic)")


def callee_name(call: Instruction) -> str | None:
    """The function that a direct call names."""
    named = (each for each in call.immediates if isinstance(each, GlobalRef) and not each.offset)
    return next((each.name for each in named), None)


def library_callee(function: Function, call: Instruction) -> MathFunction | None:
    """The listed function that this calls, unless the module gives the name another type."""
    library, name = math_library(function.target), callee_name(call)
    callee = library.named(name) if library and name else None
    if callee is None or not can_pass(function.target, callee):
        return None
    declared = function.module_ir.function(callee.name)
    return callee if declared is None or declared.is_called_as(*callee.prototype) else None


def has_virtual_operands(call: Instruction, callee: MathFunction) -> bool:
    """Whether an NVPTX call names a virtual register of the right size for each value."""
    types = call.block.function.types
    wanted = callee.parameters, callee.results[: callee.returns]
    return all(
        [_shape(types[name]) if name in types else None for name in names] == [*map(_shape, each)]
        for names, each in zip((call.implicit_uses, call.implicit_defs), wanted, strict=True)
    )


def _shape(type: LLT) -> tuple[int, int]:
    return type.lanes, 0 if type.is_pointer else type.width


def can_pass(target: Target, callee: MathFunction) -> bool:
    """Whether its floats have a settled place. LLVM's versions differ on halves before gfx8."""
    type = callee.type
    if target.arch != "amdgcn" or type.width >= 32:
        return True
    return (target.generation or 0) >= 8 and type.lanes <= 2


def vgprs(types: Sequence[LLT]) -> list[list[str]]:
    """The registers that carry each of some arguments or results."""
    numbers = itertools.count()
    return [[f"$vgpr{next(numbers)}" for _ in range(-(-type.size // 32))] for type in types]


def stack_registers(function: Function) -> dict[str, str]:
    """AMDGPU's reserved registers, by their keys in the YAML."""
    return {
        key: name if isinstance(name := function.header.get(_INFO, key), str) else placeholder
        for key, (placeholder, _) in _STACK_REGISTERS.items()
    }


def build_call(builder: Builder, callee: MathFunction, arguments: Sequence[str]) -> str | None:
    """Declares a function and calls it. No physical register may be live at the cursor."""
    function = builder.function
    is_amdgpu = function.target.arch == "amdgcn"
    function.module_ir.declare(callee.name, *callee.prototype, _NO_IMPLICIT_ARGUMENTS * is_amdgpu)
    result = callee.results[0] if callee.returns else None
    if result and result.float_format:  # as the caller spells the type
        result = function.types[arguments[0]] if callee.operands[0] == result else result
    elif result:
        result = result.with_width(result.width)
    call = _call_in_vgprs if is_amdgpu else _call_in_virtual_registers
    return call(builder, GlobalRef(callee.name), arguments, result)


def _call_in_virtual_registers(
    builder: Builder, callee: GlobalRef, arguments: Sequence[str], result: LLT | None
) -> str | None:
    returned = [builder.new_register(result)] if result else []
    counts = len(returned), len(arguments)
    builder.insert(VIRTUAL_CALL, (), [callee, *counts, *_implicit(arguments, returned)])
    return builder.build("COPY", result, *returned) if result else None


def _call_in_vgprs(
    builder: Builder, callee: GlobalRef, arguments: Sequence[str], result: LLT | None
) -> str | None:
    function = builder.function
    scratch = _reserve_stack_registers(function)["scratchRSrcReg"]
    passed = [name for names in vgprs([function.types[a] for a in arguments]) for name in names]
    returned = vgprs([result])[0] if result else []
    frame: list[OperandLike] = [0, 0, *_implicit([], ["$scc"])]

    builder.insert("ADJCALLSTACKUP", (), frame)
    words = [word for argument in arguments for word in _words(builder, argument)]
    if not _has_flat_scratch(function.target):
        words.append(builder.build("COPY", S32.with_lanes(4), scratch))
        passed.append(_SCRATCH_RESOURCE)
    for register, word in zip(passed, words, strict=True):
        builder.build("COPY", register, word)
    address = builder.build("G_GLOBAL_VALUE", LLT(64, kind="p"), callee)
    operands: list[OperandLike] = [address, callee, Opaque("csr_amdgpu")]
    operands += _implicit(passed, returned)
    builder.insert("G_SI_CALL", ["$sgpr30_sgpr31"], operands, flags=["noconvergent"])
    value = _from_words(builder, result, returned) if result else None
    builder.insert("ADJCALLSTACKDOWN", (), frame)
    return value


def _implicit(uses: Sequence[str], defs: Sequence[str]) -> list[Register]:
    return [
        *(Register(name, ("implicit",)) for name in uses),
        *(Register(name, ("implicit-def",)) for name in defs),
    ]


def _words(builder: Builder, value: str) -> Sequence[str]:
    size = builder.function.types[value].size
    if size > 32:
        return builder.insert("G_UNMERGE_VALUES", [S32] * (size // 32), [value]).defs
    return [value if size == 32 else builder.build("G_ANYEXT", S32, value)]


def _from_words(builder: Builder, type: LLT, registers: Sequence[str]) -> str:
    if type.size == 32:
        return builder.build("COPY", type, *registers)
    words = [builder.build("COPY", S32, register) for register in registers]
    if type.size < 32:
        return builder.build("G_TRUNC", type, *words)
    if not type.is_vector:
        return builder.build("G_MERGE_VALUES", type, *words)
    vector = builder.build("G_BUILD_VECTOR", S32.with_lanes(len(words)), *words)
    return vector if type.width == 32 else builder.build("G_BITCAST", type, vector)


def _has_flat_scratch(target: Target) -> bool:
    """If so, a callee needs no descriptor to reach its stack."""
    generation = target.generation or 0
    is_architected = generation >= 11 or bool(_ARCHITECTED_SCRATCH.fullmatch(target.cpu))
    return is_architected or (generation >= 9 and target.has_feature("enable-flat-scratch"))


def _reserve_stack_registers(function: Function) -> dict[str, str]:
    """llc chooses them for an entry function, and crashes if any other leaves them unset."""
    registers, header = stack_registers(function), function.header
    unset = {
        key: usual
        for key, (placeholder, usual) in _STACK_REGISTERS.items()
        if registers[key] == placeholder
    }
    if _has_flat_scratch(function.target):
        unset.pop("scratchRSrcReg", None)
    if unset and header.get(_INFO, "isEntryFunction") != "true":
        info = header.get(_INFO)  # YAML's null is a string to us
        header.set(_INFO, {**info, **unset} if isinstance(info, dict) else unset)
        registers |= unset
    return registers
