"""Results that are only promised to lie near the true one, and the library-style opcodes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from mir import softfloat as sf
from mir.floats import FLOAT, FloatFormat
from mir.interpreter.operation import Operation
from mir.interpreter.registry import float_semantics
from mir.interpreter.values import signed

Exact = Callable[..., int]  # takes a format and floats

LIBRARY_ULPS = 4
_FINER_BITS = 16
_SINE_ERROR_EXPONENTS = {16: -7, 32: -11}  # by float width
_WIDEST_ANGLE = 1024  # a little beyond it, some GPUs give up


@functools.cache
def _finer(format: FloatFormat) -> FloatFormat:
    """A format with the same range, whose patterns count fractions of the last place."""
    return FloatFormat("finer", format.exponent_bits, format.fraction_bits + _FINER_BITS)


def approximately(
    op: Operation,
    exact: Exact,
    *operands: int,
    ulps: float = LIBRARY_ULPS,
    least: int = 0,
    most: int | None = None,
) -> int:
    """A choice of the floats within `ulps` of the true result, by default the nearest.

    The sign is kept, and the magnitude stays from `least` to `most`. Special cases are exact: those
    with a zero, infinite or NaN operand or result.
    """
    format = op.format
    nearest = exact(format, *operands)
    for bits in (nearest, *operands):
        if not 0 < sf.magnitude(format, bits) < format.infinity:
            return nearest

    @functools.cache
    def bounds() -> tuple[int, int]:
        finer = _finer(format)
        true = sf.magnitude(finer, exact(finer, *(bits << _FINER_BITS for bits in operands)))
        # In a tiny format a few units would span binades, which no library is allowed.
        error = math.floor(min(ulps, 1 << max(format.fraction_bits - 2, 0)) * (1 << _FINER_BITS))
        lowest, highest = -(error - true >> _FINER_BITS), true + error >> _FINER_BITS
        return max(lowest, least), min(highest, most or format.infinity)

    def admit(bits: int) -> int:
        lowest, highest = bounds()
        return nearest & format.sign_bit | max(lowest, min(sf.magnitude(format, bits), highest))

    return op.any_of(format.width, admit, nearest)


@functools.cache
def _half_pi(format: FloatFormat) -> int:
    return sf.asin(format, sf.one(format))


@functools.cache
def _pi(format: FloatFormat) -> int:
    return sf.acos(format, format.sign_bit | sf.one(format))


# Each function, and the greatest magnitude in its range.
_BOUNDED: dict[str, tuple[Exact, Callable[[FloatFormat], int | None]]] = {
    "sin": (sf.sin, sf.one),
    "cos": (sf.cos, sf.one),
    "G_FTANH": (sf.tanh, sf.one),
    "G_FASIN": (sf.asin, _half_pi),
    "G_FATAN": (sf.atan, _half_pi),
    "G_FACOS": (sf.acos, _pi),
    "G_FATAN2": (sf.atan2, _pi),
    "G_FTAN": (sf.tan, lambda _: None),
    "G_FSINH": (sf.sinh, lambda _: None),
    "G_FLOG": (sf.log, lambda _: None),
    "G_FLOG2": (sf.log2, lambda _: None),
    "G_FLOG10": (sf.log10, lambda _: None),
}
_EXPONENTIALS = {"G_FEXP": sf.exp, "G_FEXP2": sf.exp2, "G_FEXP10": sf.exp10}


@float_semantics(*_BOUNDED, approximable=True)
def bounded(op: Operation, *operands: int) -> int:
    exact, greatest = _BOUNDED[op.name]
    return approximately(op, exact, *operands, most=greatest(op.format))


@float_semantics("sincos")
def library_sine_and_cosine(op: Operation, a: int) -> tuple[int, int]:
    one = sf.one(op.format)
    return approximately(op, sf.sin, a, most=one), approximately(op, sf.cos, a, most=one)


def _coarsely(op: Operation, exact: Exact, angle: int) -> int:
    """In half and float a GPU's sine has an absolute error, which grows with the angle."""
    format, one = op.format, sf.one(op.format)
    if format.width not in _SINE_ERROR_EXPONENTS or not sf.is_finite(format, angle):
        return approximately(op, exact, angle, most=one)
    nearest, size = exact(format, angle), max(sf.magnitude(format, angle), one)

    def admit(bits: int) -> int:
        error = sf.ldexp(format, size, _SINE_ERROR_EXPONENTS[format.width])
        if size > sf.from_int(format, _WIDEST_ANGLE):
            error = format.infinity
        by_rank = functools.partial(sf.rank, format)
        lowest = max(sf.subtract(format, nearest, error), one | format.sign_bit, key=by_rank)
        highest = min(sf.add(format, nearest, error), one, key=by_rank)
        return sorted((lowest, bits, highest), key=by_rank)[1]

    return op.any_of(format.width, admit, nearest)


@float_semantics("G_FSIN", "G_FCOS", approximable=True)
def sine_or_cosine(op: Operation, a: int) -> int:
    return _coarsely(op, sf.sin if op.name == "G_FSIN" else sf.cos, a)


@float_semantics("G_FSINCOS", approximable=True)
def sine_and_cosine(op: Operation, a: int) -> tuple[int, int]:
    return _coarsely(op, sf.sin, a), _coarsely(op, sf.cos, a)


@float_semantics("G_FCOSH", approximable=True)
def hyperbolic_cosine(op: Operation, a: int) -> int:
    return approximately(op, sf.cosh, a, least=sf.one(op.format))


def growing_or_fading(op: Operation, exact: Exact, *operands: int, grows: bool, ulps: float) -> int:
    one = sf.one(op.format)
    least, most = (one, None) if grows else (0, one)
    return approximately(op, exact, *operands, ulps=ulps, least=least, most=most)


@float_semantics(*_EXPONENTIALS, approximable=True)
def exponential(op: Operation, a: int) -> int:
    grows = not a & op.format.sign_bit
    result = growing_or_fading(op, _EXPONENTIALS[op.name], a, grows=grows, ulps=LIBRARY_ULPS)
    if op.name == "G_FEXP2" and op.format == FLOAT and sf.is_subnormal(FLOAT, result):
        return op.pick(result, 0)  # a GPU's may flush whatever the mode
    return result


def _power(op: Operation, exact: Exact, *operands: int, is_positive: bool, ulps: float) -> int:
    format, one = op.format, sf.one(op.format)
    base = sf.magnitude(format, operands[0])
    if any(sf.is_snan(format, bits) for bits in operands):
        # pow(1, NaN) and pow(NaN, 0) are 1, but a signaling NaN need not count as a quiet one.
        return op.pick(exact(format, *operands), sf.propagate_nan(format, *operands))
    if base == one:
        return exact(format, *operands)
    return growing_or_fading(op, exact, *operands, grows=(base > one) == is_positive, ulps=ulps)


@float_semantics("G_FPOW", approximable=True)
def power(op: Operation, a: int, b: int) -> int:
    return _power(op, sf.pow, a, b, is_positive=not b & op.format.sign_bit, ulps=LIBRARY_ULPS)


@float_semantics("G_FPOWI", signature="fi->f", approximable=True)
def integer_power(op: Operation, a: int, bits: int) -> int:
    count = signed(bits, op.operand_types[1].width)
    ulps = LIBRARY_ULPS + abs(count) if count else 0  # each multiplication may round
    format, exact = op.format, functools.partial(sf.pown, power=count)
    result = _power(op, exact, a, is_positive=count > 0, ulps=ulps)
    if count >= 0 or not sf.is_finite(format, a):
        return result
    # Libraries divide last, so the product may overflow where its reciprocal would not.
    return op.pick(result, sf.divide(format, sf.one(format), sf.pown(format, a, power=-count)))
