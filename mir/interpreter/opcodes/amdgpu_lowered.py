"""AMDGPU operations that llc's legalizer and combiners take apart or put together."""

from __future__ import annotations

from mir import softfloat as sf
from mir.interpreter.opcodes.amdgpu import ALWAYS_FLUSHED, reciprocal
from mir.interpreter.opcodes.approximate import approximately
from mir.interpreter.opcodes.moves import copy
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define, float_semantics, semantics
from mir.interpreter.values import Lane, ones, signed

define(Kind.MOVE, "S_MOV_B32", "S_MOV_B64")(
    lambda op, *source: copy(op, *source) if source else op.immediate(0) & ones(op.width)
)


@semantics("G_AMDGPU_S_MUL_U64_U32", "G_AMDGPU_S_MUL_I64_I32")
def multiply_extended(op: Operation, a: int, b: int) -> Lane:
    """The operands should be extended words. llc multiplies the low words, or else all the bits."""
    x, y = (signed(r & ones(32), 32) if op.name.endswith("I32") else r & ones(32) for r in (a, b))
    return op.pick(x * y & ones(op.width), a * b & ones(op.width))


semantics("S_MUL_U64")(lambda op, a, b: a * b)


@semantics("S_BFE_U32", "S_BFE_I32", "S_BFE_U64", "S_BFE_I64")
def scalar_field(op: Operation, a: int, packed: int) -> int:
    """The offset is in the low bits of `packed`, and the width in its bits 16 to 22."""
    is_signed, width = "_I" in op.name, min(packed >> 16 & 0x7F, op.width)
    field = (signed(a, op.width) if is_signed else a) >> packed % op.width & ones(width)
    return signed(field, width) if is_signed and width else field


@float_semantics("llvm.amdgcn.rcp.legacy", denormals=lambda op, format: ALWAYS_FLUSHED)
def legacy_reciprocal(op: Operation, a: int) -> int:
    """Zero in place of an infinity."""
    result = approximately(op, reciprocal, a, ulps=1)
    return result & op.format.sign_bit if sf.is_inf(op.format, result) else result


@define(Kind.LANE, "llvm.amdgcn.rsq.clamp")
def clamped_reciprocal_root(op: Operation, a: int) -> Lane:
    """The greatest number in place of an infinity. llc's expansion gives it for a NaN too."""
    format = op.format
    result: Lane = op.on_lanes("llvm.amdgcn.rsq", operands=1)(a)
    if result is not None and sf.is_nan(format, result):
        return op.pick(result, format.infinity - 1)
    return result - 1 if result is not None and sf.is_inf(format, result) else result


@semantics("llvm.amdgcn.make.buffer.rsrc")
def make_descriptor(op: Operation, base: int, stride: int, records: int, flags: int) -> int:
    return base & ones(48) | stride << 48 | (records & ones(32)) << 64 | flags << 96
