"""AArch64's intrinsics for exclusive accesses, division and fixed-point numbers."""

from __future__ import annotations

from mir import softfloat as sf
from mir.interpreter.opcodes.memory import fetch, locate, store
from mir.interpreter.operation import Operation
from mir.interpreter.registry import float_semantics, semantics, whole
from mir.interpreter.values import Lane, Value, signed
from mir.llt import LLT


@whole("llvm.aarch64.ldxr", "llvm.aarch64.ldaxr")
def load_exclusive(op: Operation, pointer: Lane) -> Value:
    size = op.instruction.memory[0].size if op.instruction and op.instruction.memory else None
    return fetch(op, locate(op, pointer, 0), LLT(min(size or op.width, op.width)))


@whole("llvm.aarch64.stxr", "llvm.aarch64.stlxr")
def store_exclusive(op: Operation, value: Lane, pointer: Lane) -> int:
    """It may always fail."""
    has_failed = op.pick(0, 1)
    if not has_failed:
        store(op, value, pointer)
    return has_failed


@semantics("llvm.aarch64.sdiv", "llvm.aarch64.udiv")
def divide(op: Operation, a: int, b: int) -> int:
    if op.name.endswith("sdiv"):
        a, b = signed(a, op.width), signed(b, op.width)
    size = abs(a) // abs(b) if b else 0
    return size if (a < 0) == (b < 0) else -size


@float_semantics("llvm.aarch64.neon.vcvtfxs2fp", "llvm.aarch64.neon.vcvtfxu2fp", signature="ii->f")
def fixed_point_to_float(op: Operation, a: int, fraction_bits: int) -> Lane:
    width = op.operand_types[0].width
    if not 1 <= fraction_bits <= width:
        return None
    return sf.encode(op.format, signed(a, width) if "fxs" in op.name else a, -fraction_bits)
