"""The functions that a math library computes: near the true value, but not correctly rounded."""

from __future__ import annotations

import functools
from collections.abc import Callable

from analysis.domains.fact import Fact
from analysis.floats import functions
from analysis.floats.reals import ONE, Reals
from analysis.floats.rounding import to_nearby_floats
from analysis.floats.sets import NAN, Floats
from analysis.rulebook.context import Context
from analysis.rulebook.floats import anything, finish, float_rule, format_of, read

# The largest error that OpenCL allows in any of these functions.
LIBRARY_ULPS = 16

_FUNCTIONS: dict[str, Callable[..., Reals]] = {
    "G_FEXP": functools.partial(functions.exp, base=functions.BASE_E),
    "G_FEXP2": functools.partial(functions.exp, base=functions.BASE_2),
    "G_FEXP10": functools.partial(functions.exp, base=functions.BASE_10),
    "G_FLOG": functools.partial(functions.log, base=functions.BASE_E),
    "G_FLOG2": functools.partial(functions.log, base=functions.BASE_2),
    "G_FLOG10": functools.partial(functions.log, base=functions.BASE_10),
    "G_FSIN": functions.sin,
    "G_FCOS": functions.cos,
    "G_FTAN": functions.tan,
    "G_FASIN": functions.asin,
    "G_FACOS": functions.acos,
    "G_FATAN": functions.atan,
    "G_FATAN2": functions.atan2,
    "G_FSINH": functions.sinh,
    "G_FCOSH": functions.cosh,
    "G_FTANH": functions.tanh,
}
_AT_MOST_ONE = {"G_FSIN", "G_FCOS", "G_FSINCOS", "G_FTANH"}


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
    return finish(op, floats.flushed(op.env.denormals(format).outputs), *operands)


@float_rule(*_FUNCTIONS)
def library_function(op: Context, *operands: Fact) -> Fact:
    value = _FUNCTIONS[op.operation](*(read(op, operand) for operand in operands))
    return _approximated(op, value, *operands)


@float_rule("G_FSINCOS")
def fsincos(op: Context, x: Fact) -> tuple[Fact, Fact]:
    angle = read(op, x)
    return _approximated(op, functions.sin(angle), x), _approximated(op, functions.cos(angle), x)


@float_rule("G_FPOW")
def fpow(op: Context, x: Fact, y: Fact) -> Fact:
    base, power = read(op, x), read(op, y)
    value = functions.power(base, power)
    # pow(NaN, 0) and pow(1, NaN) are 1.
    if (not x.never_nan and power.zeros) or (not y.never_nan and functions.may_be_one(base)):
        value = value.join(ONE)
    return _approximated(op, value, x, y)


@float_rule("G_FPOWI", reads=1)
def fpowi(op: Context, x: Fact, power: Fact) -> Fact:
    value = ONE if 0 in power else Reals()
    if power.value != 0 and x.may_be(~NAN):
        value = value.join(functions.integer_power(read(op, x), may_be_odd=bool(power.umax & 1)))
    return _approximated(op, value, x)
