"""NVPTX's square roots, reciprocals, minimums and thread indices.

An intrinsic's name says whether it flushes (`.ftz`), whatever the function's mode. LLVM turns
some of the others into generic opcodes, which follow the mode, so those may flush if it does.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable

from analysis.domains.fact import Fact
from analysis.floats import order, reals, rounding
from analysis.floats.reals import Reals
from analysis.floats.sets import QNAN, SNAN
from analysis.rulebook.context import Context
from analysis.rulebook.floats import (
    any_flushing,
    anything,
    fact_of,
    finish,
    float_rule,
    floats_of,
    format_of,
    read,
)
from analysis.rulebook.registry import rule
from analysis.rules.fp_compare import minnum_family
from analysis.rules.fp_library import LIBRARY_ULPS
from mir import BFLOAT, DOUBLE, FLOAT, HALF, Flush, Function, Instruction, define_opcode
from mir.internal import AXES, ptx_bounds

_FUNCTIONS: dict[str, Callable[[Reals], Reals]] = {
    "sqrt": reals.square_root,
    "rcp": reals.reciprocal,
    "rsqrt": reals.reciprocal_square_root,
}
_ROUNDINGS = {
    "rn": rounding.NEAREST_EVEN,
    "rz": rounding.TOWARD_ZERO,
    "rm": rounding.DOWNWARD,
    "rp": rounding.UPWARD,
}
_ROUNDED = [
    f"llvm.nvvm.{function}.{direction}.{type}"
    for function in ("sqrt", "rcp")
    for direction in _ROUNDINGS
    for type in ("f", "ftz.f", "d")
]
_APPROXIMATE = [
    f"llvm.nvvm.{function}.approx.{type}"
    for function, types in (
        ("sqrt", "f ftz.f"),
        ("rcp", "ftz.f ftz.d"),
        ("rsqrt", "f ftz.f d ftz.d"),
    )
    for type in types.split()
]
_TYPES = {"f": FLOAT, "d": DOUBLE, "f16": HALF, "f16x2": HALF, "bf16": BFLOAT, "bf16x2": BFLOAT}
_EXTREMA = [
    f"llvm.nvvm.{function}{ftz}{nan}{xorsign}.{type}"
    for function, ftz, nan, xorsign, type in itertools.product(
        ("fmin", "fmax"), ("", ".ftz"), ("", ".nan"), ("", ".xorsign.abs"), _TYPES
    )
    if type != "d" or not ftz + nan + xorsign
]
# The double approximations compute only the upper word, with 20 bits of fraction.
_DOUBLE_ULPS = LIBRARY_ULPS << 32

_LAUNCH_REGISTERS = [
    f"llvm.nvvm.read.ptx.sreg.{name}.{axis}"
    for name in ("tid", "ntid", "ctaid", "nctaid")
    for axis in AXES
]
_SPECIAL_REGISTERS = {
    "llvm.nvvm.read.ptx.sreg.laneid": (0, 31),
    "llvm.nvvm.read.ptx.sreg.warpsize": (32, 32),
}


for _name in ("llvm.nvvm.sqrt.f", *_ROUNDED, *_APPROXIMATE):
    define_opcode(_name, "F = F")
for _name in _EXTREMA:
    define_opcode(_name, "F = F F")
for _name in (*_SPECIAL_REGISTERS, *_LAUNCH_REGISTERS):
    define_opcode(_name, "s32 =")


def _flushing(op: Context, x: Fact) -> tuple[Flush, ...]:
    return (Flush.SIGNED_ZERO,) if ".ftz." in op.operation else any_flushing(op, x)


def _exact(op: Context, x: Fact) -> Reals:
    return _FUNCTIONS[op.operation.split(".")[2]](read(op, x, _flushing(op, x)))


@float_rule(*_ROUNDED, "llvm.nvvm.sqrt.f")
def correctly_rounded(op: Context, x: Fact) -> Fact:
    if "afn" in op.flags and op.operation == "llvm.nvvm.sqrt.f":  # just G_FSQRT by another name
        return anything(op, x)
    direction = _ROUNDINGS.get(op.operation.split(".")[3], rounding.NEAREST_EVEN)
    return finish(
        op, rounding.to_floats(_exact(op, x), format_of(op), direction, _flushing(op, x)), x
    )


@float_rule(*_APPROXIMATE)
def approximation(op: Context, x: Fact) -> Fact:
    ulps = _DOUBLE_ULPS if op.format == DOUBLE else LIBRARY_ULPS
    floats = rounding.to_nearby_floats(_exact(op, x), format_of(op), ulps)
    return finish(op, floats.flushed(_flushing(op, x)), x)


@float_rule(*_EXTREMA)
def extremum(op: Context, x: Fact, y: Fact) -> Fact | None:
    """The `.nan` forms return a NaN if given one; the others prefer a number. `.xorsign.abs`
    compares magnitudes, and then sets a sign that we do not follow."""
    if op.format != _TYPES[op.operation.rpartition(".")[2]]:
        return None
    family = order.MINIMUM if ".nan." in op.operation else minnum_family(op.env)
    choose = order.maximum if ".fmax." in op.operation else order.minimum
    left, right = (floats_of(operand).flushed(_flushing(op, x)) for operand in (x, y))
    if ".xorsign." in op.operation:
        result = choose(left.absolute(), right.absolute(), family)
        result = result.join(result.negated())
    else:
        result = choose(left, right, family)
    if result.nans & SNAN and op.env.arithmetic_quiets:
        result = result.with_nans(QNAN)
    return fact_of(result.flushed(_flushing(op, x)))


@rule(*_SPECIAL_REGISTERS)
def special_register(op: Context) -> Fact:
    return Fact.between(op.width, *_SPECIAL_REGISTERS[op.operation])


def _launch_bounds(function: Function, instruction: Instruction) -> tuple[int, int]:
    return ptx_bounds(function, instruction.operation)


@rule(*_LAUNCH_REGISTERS, inspect=_launch_bounds)
def launch_register(op: Context) -> Fact:
    return Fact.between(op.width, *(op.detail or ptx_bounds(None, op.operation)))
