"""The functions that a math library computes: near the true value, but not correctly rounded."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction

from analysis.domains.fact import Fact
from analysis.floats import functions
from analysis.floats.reals import ONE, Reals
from analysis.floats.rounding import to_nearby_floats
from analysis.floats.sets import NAN, Floats
from analysis.rulebook.context import Context
from analysis.rulebook.floats import anything, finish, float_rule, format_of, read
from mir import FLOAT, Flush

# The largest error that OpenCL allows in any of these functions.
LIBRARY_ULPS = 16

_FUNCTIONS: dict[str, Callable[..., Reals]] = {
    "G_FEXP": functools.partial(functions.exp, base=functions.BASE_E),
    "G_FEXP2": functools.partial(functions.exp, base=functions.BASE_2),
    "G_FEXP10": functools.partial(functions.exp, base=functions.BASE_10),
    "G_FTAN": functions.tan,
    "G_FASIN": functions.asin,
    "G_FACOS": functions.acos,
    "G_FATAN": functions.atan,
    "G_FATAN2": functions.atan2,
    "G_FSINH": functions.sinh,
    "G_FCOSH": functions.cosh,
    "G_FTANH": functions.tanh,
}
_LOGARITHMS = {
    "G_FLOG": functions.BASE_E,
    "G_FLOG2": functions.BASE_2,
    "G_FLOG10": functions.BASE_10,
}
_AT_MOST_ONE = {"G_FSIN", "G_FCOS", "G_FSINCOS", "G_FTANH", "sin", "cos", "sincos"}
# A GPU's sine is only within an absolute error, which grows with an angle above 1. By float width.
_SINE_ERRORS = {16: Fraction(1, 2**7), 32: Fraction(1, 2**11)}
# So is its logarithm to base 2, from 1/2 to 2.
_LOG_ERRORS = {16: Fraction(1, 2**7), 32: Fraction(1, 2**21)}
_PRODUCT_ULPS = 4  # in pow's y * log2 x: a GPU rounds the logarithm, and then the product


def log_error(op: Context) -> Fraction:
    return _LOG_ERRORS.get(op.width, Fraction(0))


def at_most_one(floats: Floats) -> Floats:
    """Without the numbers whose magnitude is above 1."""
    one = floats.format.bias << floats.format.fraction_bits
    return floats.between(~one, one).with_nans(floats.nans)


def _approximated(op: Context, value: Reals, *operands: Fact) -> Fact:
    if "afn" in op.flags:
        return anything(op, *operands)
    format = format_of(op)
    floats = to_nearby_floats(value, format, LIBRARY_ULPS)
    if op.operation in _AT_MOST_ONE:
        floats = at_most_one(floats)
    ways = op.env.denormals(format).outputs
    if op.operation == "G_FEXP2" and format == FLOAT:  # a GPU's may flush whatever the mode
        ways = (*ways, Flush.SIGNED_ZERO)
    return finish(op, floats.flushed(ways), *operands)


@float_rule(*_FUNCTIONS)
def library_function(op: Context, *operands: Fact) -> Fact:
    value = _FUNCTIONS[op.operation](*(read(op, operand) for operand in operands))
    return _approximated(op, value, *operands)


@float_rule(*_LOGARITHMS)
def logarithm(op: Context, x: Fact) -> Fact:
    value = functions.log(read(op, x), _LOGARITHMS[op.operation], log_error(op))
    return _approximated(op, value, x)


def _sine_or_cosine(op: Context, function: Callable[[Reals], Reals], x: Fact) -> Fact:
    angle = read(op, x)
    value = function(angle)
    if error := _SINE_ERRORS.get(op.width):
        growth = max(Fraction(1), functions.greatest_magnitude(angle))
        value = functions.off_by(value, error * growth)
    return _approximated(op, value, x)


@float_rule("G_FSIN")
def fsin(op: Context, x: Fact) -> Fact:
    return _sine_or_cosine(op, functions.sin, x)


@float_rule("G_FCOS")
def fcos(op: Context, x: Fact) -> Fact:
    return _sine_or_cosine(op, functions.cos, x)


@float_rule("G_FSINCOS")
def fsincos(op: Context, x: Fact) -> tuple[Fact, Fact]:
    return fsin(op, x), fcos(op, x)


def library_sine(op: Context, x: Fact) -> Fact:
    """Unlike the opcode, a library's function is accurate near its zeros too."""
    return _approximated(op, functions.sin(read(op, x)), x)


def library_cosine(op: Context, x: Fact) -> Fact:
    return _approximated(op, functions.cos(read(op, x)), x)


@float_rule("G_FPOW")
def fpow(op: Context, x: Fact, y: Fact) -> Fact:
    base, power = read(op, x), read(op, y)
    product_error = Fraction(_PRODUCT_ULPS, 2 ** format_of(op).fraction_bits)
    value = functions.power(base, power, log_error(op), min(product_error, Fraction(1, 2)))
    # pow(NaN, 0) and pow(1, NaN) are 1.
    if (not x.never_nan and power.zeros) or (not y.never_nan and functions.may_be_one(base)):
        value = value.join(ONE)
    return _approximated(op, value, x, y)


@float_rule("G_FPOWI", reads=1)
def fpowi(op: Context, x: Fact, power: Fact) -> Fact:
    value = ONE if 0 in power else Reals()
    if power.value != 0 and x.may_be(~NAN):
        value = value.join(
            functions.integer_power(read(op, x), may_be_odd=bool(power.bits.umax & 1))
        )
    return _approximated(op, value, x)
