"""The steps of AMDGPU's division and of its argument reduction for sin and cos.

LLVM does not document them exactly. These are the readings under which llc's division sequence
is correctly rounded and OCML's trigonometry is right, which the tests check.
"""

from __future__ import annotations

import functools

from mir import softfloat as sf
from mir.floats import FloatFormat
from mir.interpreter.operation import Operation
from mir.interpreter.registry import float_semantics
from mir.softfloat import series

_TWO_OVER_PI_BITS = 1201


def _field(format: FloatFormat, bits: int) -> int:
    return (bits & format.infinity) >> format.fraction_bits


def _step(format: FloatFormat) -> int:
    """The power of two by which a division's operands are scaled."""
    return 128 if format.width == 64 else (format.bias + 1) // 2


def _scaling(format: FloatFormat, top: int, bottom: int) -> tuple[int, int]:
    """Steps for the numerator and the denominator that keep the iteration clear of subnormals."""
    huge_bottom = sf.magnitude(format, bottom) > 2 * format.bias - 1 << format.fraction_bits
    tiny_quotient = not _field(format, sf.divide(format, top, bottom, sf.Rounding.TOWARD_ZERO))
    if _field(format, top) - _field(format, bottom) >= 3 * (format.bias + 1) // 4:
        return 0, 1
    if not _field(format, bottom):
        return 1, 1
    if huge_bottom:
        return (0, -1) if tiny_quotient else (-1, -1)
    if tiny_quotient:
        return 1, 0
    return (1, 1) if _field(format, top) <= format.fraction_bits + 1 else (0, 0)


@float_semantics("llvm.amdgcn.div.scale", signature="ff->fi")
def scale(op: Operation, top: int, bottom: int) -> tuple[int, bool]:
    format, wants_top = op.format, op.immediate(0) != 0
    if sf.is_zero(format, top) or sf.is_zero(format, bottom):
        return format.quiet_nan, False
    top_steps, bottom_steps = _scaling(format, top, bottom)
    chosen, steps = (top, top_steps) if wants_top else (bottom, bottom_steps)
    return sf.ldexp(format, chosen, steps * _step(format)), top_steps != bottom_steps


@float_semantics("llvm.amdgcn.div.fmas", signature="fffi->f")
def last_step(op: Operation, a: int, b: int, quotient: int, was_scaled: int) -> int:
    format = op.format
    # A huge quotient was scaled down and a tiny one up, and each is still on its side of 1.
    steps = (was_scaled & 1) * (1 if _field(format, quotient) > format.bias else -1)
    return sf.fma(format, a, b, quotient, scale=steps * _step(format))


@float_semantics("llvm.amdgcn.div.fixup")
def fix_up(op: Operation, quotient: int, bottom: int, top: int) -> int:
    format = op.format
    if not all(0 < sf.magnitude(format, bits) < format.infinity for bits in (top, bottom)):
        return sf.divide(format, top, bottom)
    sign = (top ^ bottom) & format.sign_bit
    if _field(format, top) - _field(format, bottom) < -format.bias - format.fraction_bits:
        return sign
    return sign | min(sf.magnitude(format, quotient), format.infinity)


@functools.cache
def _two_over_pi() -> int:
    return (2 << 2 * _TWO_OVER_PI_BITS + 64) // series.pi(_TWO_OVER_PI_BITS + 64)


@float_semantics("llvm.amdgcn.trig.preop", signature="fi->f")
def slice_of_two_over_pi(op: Operation, a: int, segment: int) -> int:
    format, field = op.format, _field(op.format, a)
    end = (segment % 32 + 1) * 53 + max(field - 1077, 0)
    bits = series.scale(_two_over_pi(), end - _TWO_OVER_PI_BITS) % (1 << 53)
    result = sf.encode(format, bits, 128 * (field >= 1968) - end, sf.Rounding.TOWARD_ZERO)
    # The hardware reads only the exponent, but LLVM folds a NaN operand to a NaN.
    return op.pick(result, a | format.quiet_bit) if sf.is_nan(format, a) else result
