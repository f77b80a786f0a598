"""AArch64's intrinsics for exclusive accesses, division and fixed-point numbers."""

from __future__ import annotations

from analysis.algebra.bounds import nonzero
from analysis.domains.fact import Fact
from analysis.floats import reals
from analysis.rulebook.composing import apply, resized
from analysis.rulebook.context import Context
from analysis.rulebook.floats import finish, float_rule, rounded
from analysis.rulebook.registry import rule
from analysis.rules.fp_convert import integers_in
from mir import Function, Instruction


def _bits_read(function: Function, instruction: Instruction) -> int | None:
    return instruction.memory[0].size if instruction.memory else None


@rule("llvm.aarch64.ldxr", "llvm.aarch64.ldaxr", poison=True, inspect=_bits_read)
def load_exclusive(op: Context, address: Fact) -> Fact:
    return resized(Fact.top(op.detail or op.width), op.width)


@rule("llvm.aarch64.stxr", "llvm.aarch64.stlxr", strict=False)
def store_exclusive(op: Context, value: Fact, address: Fact) -> Fact:
    """0 if it stored, and 1 if it did not."""
    return Fact.between(op.width, 0, 1)


@rule("llvm.aarch64.sdiv", "llvm.aarch64.udiv")
def divide(op: Context, x: Fact, y: Fact) -> Fact:
    """Division by zero gives 0, and the one quotient that overflows wraps."""
    if op.operation.endswith("udiv"):
        quotient = apply("G_UDIV", x, nonzero(y))
    else:
        wide = (resized(each, op.width + 1, "G_SEXT") for each in (x, nonzero(y)))
        quotient = resized(apply("G_SDIV", *wide), op.width)
    return quotient.join(Fact.constant(op.width, 0)) if 0 in y else quotient


@float_rule("llvm.aarch64.neon.vcvtfxs2fp", "llvm.aarch64.neon.vcvtfxu2fp", reads=0, poison=True)
def fixed_point_to_float(op: Context, x: Fact, fraction_bits: Fact) -> Fact:
    """The instruction can only name from 1 to all of the bits as the fraction."""
    counts = fraction_bits.meet(Fact.between(fraction_bits.width, 1, x.width))
    if counts.is_bottom:
        return Fact.bottom(op.width, op.format)
    value = integers_in(x, signed="fxs" in op.operation)
    return finish(op, rounded(op, reals.scale_by(value, -counts.umax, -counts.umin)))
