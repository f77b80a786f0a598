"""The four min/max families. They differ only in what they make of NaNs and of two zeros."""

from __future__ import annotations

from mir import softfloat as sf
from mir.environment import DenormalMode, Flush
from mir.floats import FloatFormat
from mir.interpreter.floating import any_nan
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Nans, float_semantics


def flushed_or_not(op: Operation, format: FloatFormat) -> DenormalMode:
    """Some hardware flushes the operands, some the result, and old GPUs ignore the mode."""
    mode = op.env.denormals(format)
    return DenormalMode(tuple(dict.fromkeys((*mode.inputs, *mode.outputs, Flush.KEEP))))


def extreme(op: Operation, a: int, b: int) -> int:
    """The greater of two numbers if the operation is a max, else the lesser; -0 is below +0."""
    a_is_less = sf.rank(op.format, a) < sf.rank(op.format, b)
    return b if a_is_less == ("max" in op.name.lower()) else a


def number_among(op: Operation, a: int, b: int) -> int | None:
    """The result where a NaN counts as a missing operand; None if both are."""
    if sf.is_nan(op.format, a):
        return None if sf.is_nan(op.format, b) else b
    return a if sf.is_nan(op.format, b) else extreme(op, a, b)


def _signals(op: Operation, a: int, b: int) -> bool:
    return sf.is_snan(op.format, a) or sf.is_snan(op.format, b)


def _nan_handed_on(op: Operation, a: int, b: int) -> int:
    """A quiet NaN, or an operand as it is."""
    nans = [bits for bits in (a, b) if sf.is_nan(op.format, bits)]
    quiet = sf.propagate_nan(op.format, a, b)
    if _signals(op, a, b) and not op.env.arithmetic_quiets:
        return any_nan(op, op.format, quiet ^ op.format.quiet_bit, *nans, signaling=True)
    return any_nan(op, op.format, quiet, *nans)


@float_semantics("G_FMINNUM", "G_FMAXNUM", nans=Nans.KERNEL, denormals=flushed_or_not)
def minnum(op: Operation, a: int, b: int) -> int:
    format, number = op.format, number_among(op, a, b)
    if number is None:
        return any_nan(op, format, b, a)
    if op.env.minnum == "either" and _signals(op, a, b):
        return any_nan(op, format, number, sf.propagate_nan(format, a, b))
    return op.pick(number, a, b) if sf.is_zero(format, a | b) else number


@float_semantics("G_FMINNUM_IEEE", "G_FMAXNUM_IEEE", nans=Nans.CANONICAL, denormals=flushed_or_not)
def minnum_ieee(op: Operation, a: int, b: int) -> int:
    number = number_among(op, a, b)
    if number is not None and not _signals(op, a, b):
        return number
    nan = sf.propagate_nan(op.format, a, b)
    # With the IEEE bit off, AMDGPU takes a signaling NaN for a quiet one.
    return nan if number is None or op.env.canonicalize_quiets else op.pick(number, nan)


@float_semantics("G_FMINIMUM", "G_FMAXIMUM", nans=Nans.KERNEL, denormals=flushed_or_not)
def minimum(op: Operation, a: int, b: int) -> int:
    if sf.is_nan(op.format, a) or sf.is_nan(op.format, b):
        return _nan_handed_on(op, a, b)
    return extreme(op, a, b)


@float_semantics("G_FMINIMUMNUM", "G_FMAXIMUMNUM", nans=Nans.KERNEL, denormals=flushed_or_not)
def minimumnum(op: Operation, a: int, b: int) -> int:
    number = number_among(op, a, b)
    return _nan_handed_on(op, a, b) if number is None else number
