"""Conversions between formats and to and from integers, and splitting a float into parts."""

from __future__ import annotations

from collections.abc import Iterable

from analysis.algebra.bounds import by_sign, union
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits, low_mask
from analysis.floats import reals, rounding
from analysis.floats.reals import PLUS, Reals
from analysis.floats.rounding import to_integral
from analysis.rulebook.context import Context
from analysis.rulebook.floats import finish, float_rule, read, rounded
from mir import FPClass

# G_INTRINSIC_FPTRUNC_ROUND's immediate. Any other value stands for the dynamic mode.
_ROUNDING_MODES = {
    0: rounding.TOWARD_ZERO,
    1: rounding.NEAREST_EVEN,
    2: rounding.UPWARD,
    3: rounding.DOWNWARD,
    4: rounding.NEAREST_AWAY,
}
TO_WHOLE_NUMBER = {
    "G_FFLOOR": rounding.DOWNWARD,
    "G_FCEIL": rounding.UPWARD,
    "G_INTRINSIC_TRUNC": rounding.TOWARD_ZERO,
    "G_INTRINSIC_ROUND": rounding.NEAREST_AWAY,
    "G_INTRINSIC_ROUNDEVEN": rounding.NEAREST_EVEN,
    "G_FRINT": rounding.NEAREST_EVEN,
    "G_FNEARBYINT": rounding.NEAREST_EVEN,
}
_TO_LONG = {
    "G_LROUND": rounding.NEAREST_AWAY,
    "G_LLROUND": rounding.NEAREST_AWAY,
    "G_INTRINSIC_LRINT": rounding.NEAREST_EVEN,
    "G_INTRINSIC_LLRINT": rounding.NEAREST_EVEN,
}
_NOT_FINITE = FPClass.NAN | FPClass.INF


@float_rule("G_FPEXT", "G_FPTRUNC")
def change_format(op: Context, x: Fact) -> Fact:
    return finish(op, rounded(op, read(op, x)), x)


@float_rule("G_INTRINSIC_FPTRUNC_ROUND")
def fptrunc_round(op: Context, x: Fact) -> Fact:
    direction = _ROUNDING_MODES.get(op.immediates[0].value, rounding.ANY_ROUNDING)
    return finish(op, rounded(op, read(op, x), direction), x)


@float_rule(*TO_WHOLE_NUMBER)
def round_to_whole_number(op: Context, x: Fact) -> Fact:
    return finish(op, rounded(op, to_integral(read(op, x), TO_WHOLE_NUMBER[op.operation])), x)


def integers_in(x: Fact, *, signed: bool) -> Reals:
    """The integers of a fact. Each half of the range has its own ends, so an odd one is not 0."""
    values = Reals()
    for part in by_sign(x):
        low, high = Interval.of(part, signed)
        values = values.join(Reals.integers(low, high, part.bits.trailing_zeros))
    return values


@float_rule("G_SITOFP", "G_UITOFP", reads=0)
def int_to_float(op: Context, x: Fact) -> Fact:
    if "nneg" in op.flags and op.operation == "G_UITOFP":
        x = x.meet(KnownBits(x.width, zero=x.bits.sign_bit))
    return finish(op, rounded(op, integers_in(x, signed=op.operation == "G_SITOFP")))


def _limits(op: Context) -> Interval:
    return Interval.of_type(op.width, signed=not op.operation.startswith("G_FPTOUI"))


def _whole_numbers(op: Context, x: Fact) -> tuple[list[tuple[int, int]], int]:
    """The ranges of integers that the finite values round to, and their trailing zeros."""
    whole = to_integral(read(op, x), _TO_LONG.get(op.operation, rounding.TOWARD_ZERO))
    spans = whole.at_scale(0) if whole.spans else ()
    ranges = [(low, high) if sign == PLUS else (-high, -low) for sign, low, high in spans]
    return ranges + [(0, 0)] * bool(whole.zeros), max(whole.scale, 0)


def _in_ranges(width: int, ranges: Iterable[tuple[int, int]]) -> Fact:
    return union(width, (Fact.between(width, low, high) for low, high in ranges if low <= high))


def _that_fit(op: Context, x: Fact) -> Fact:
    (least, greatest), (ranges, trailing) = _limits(op), _whole_numbers(op, x)
    fact = _in_ranges(op.width, ((max(low, least), min(high, greatest)) for low, high in ranges))
    return fact.meet(KnownBits(op.width, zero=low_mask(min(trailing, op.width))))


def _may_not_fit(op: Context, x: Fact) -> bool:
    if not x.format or x.may_be(_NOT_FINITE):
        return True
    least, greatest = _limits(op)
    return any(low < least or high > greatest for low, high in _whole_numbers(op, x)[0])


@float_rule("G_FPTOSI", "G_FPTOUI", writes=False, poison=_may_not_fit)
def float_to_int(op: Context, x: Fact) -> Fact:
    return _that_fit(op, x)


@float_rule("G_FPTOSI_SAT", "G_FPTOUI_SAT", writes=False)
def float_to_int_saturating(op: Context, x: Fact) -> Fact:
    (least, greatest), (ranges, _) = _limits(op), _whole_numbers(op, x)
    reached = [
        (least, x.may_be(FPClass.NINF) or any(low < least for low, _ in ranges)),
        (greatest, x.may_be(FPClass.PINF) or any(high > greatest for _, high in ranges)),
        (0, not x.never_nan),
    ]
    return _that_fit(op, x).join(_in_ranges(op.width, ((n, n) for n, may in reached if may)))


@float_rule(*_TO_LONG, writes=False)
def round_to_long(op: Context, x: Fact) -> Fact | None:
    """A value that does not fit gives some arbitrary integer, which is not poison."""
    return None if _may_not_fit(op, x) else _that_fit(op, x)


def exponents(x: Reals, width: int) -> Fact:
    """The exponents that frexp gives for the finite values."""
    ranges = [(low.bit_length() + x.scale, high.bit_length() + x.scale) for _, low, high in x.spans]
    return _in_ranges(width, ranges + [(0, 0)] * bool(x.zeros))


@float_rule("G_FFREXP")
def ffrexp(op: Context, x: Fact) -> tuple[Fact, Fact | None]:
    """The exponent of an infinity or a NaN is unspecified."""
    value = read(op, x)
    exponent = None if x.may_be(_NOT_FINITE) else exponents(value, op.types[1].width)
    return finish(op, rounded(op, reals.significand(value)), x), exponent


@float_rule("G_FMODF")
def fmodf(op: Context, x: Fact) -> tuple[Fact, Fact]:
    """The fraction and the whole part, both with the sign of x. An infinity has no fraction."""
    value = read(op, x)
    finite = value._replace(infinities=0, zeros=value.zeros | value.infinities)
    parts = reals.remainder(finite, reals.ONE), to_integral(value, rounding.TOWARD_ZERO)
    return finish(op, rounded(op, parts[0]), x), finish(op, rounded(op, parts[1]), x)
