"""Sums, differences and products, in their wrapping, overflowing and saturating forms.

Each is worked out twice: as known bits of the wrapped result, and as the interval of the exact
one. The interval says whether the operation can overflow. For the plain forms it is
worked out in `domains/range_rules.py`.
"""

from __future__ import annotations

from collections.abc import Callable

from analysis.algebra import arithmetic
from analysis.algebra.bounds import by_sign, saturate, union, within
from analysis.algebra.compare import assume
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from analysis.rules.cases import for_each_sign

# The wrapped bits, the exact unsigned interval and the exact signed interval.
_Exact = tuple[KnownBits, Interval, Interval]
_NO_CARRY = KnownBits.constant(1, 0)


def _sum(lhs: Fact, rhs: Fact, same: bool, carry: KnownBits = _NO_CARRY) -> _Exact:
    # x + x + c shifts c in from the right.
    doubled = lhs.bits.shl(1).insert(0, carry)
    bits = doubled if same else arithmetic.add(lhs.bits, rhs.bits, carry)
    extra = Interval(carry.umin, carry.umax)
    unsigned, signed = (
        Interval.of(lhs, signed).plus(Interval.of(rhs, signed)).plus(extra)
        for signed in (False, True)
    )
    return bits, unsigned, signed


def _difference(lhs: Fact, rhs: Fact, same: bool, borrow: KnownBits = _NO_CARRY) -> _Exact:
    if same:
        lhs = rhs = Fact.constant(lhs.width, 0)
    extra = Interval(borrow.umin, borrow.umax)
    unsigned, signed = (
        Interval.of(lhs, signed).minus(Interval.of(rhs, signed)).minus(extra)
        for signed in (False, True)
    )
    return arithmetic.sub(lhs.bits, rhs.bits, borrow), unsigned, signed


def _product(lhs: Fact, rhs: Fact, same: bool) -> _Exact:
    unsigned, signed = (
        Interval.of(lhs, signed).times(Interval.of(rhs, signed)) for signed in (False, True)
    )
    if same:
        return (
            arithmetic.square(lhs.bits),
            unsigned,
            Interval(max(signed.least, 0), signed.greatest),
        )
    return arithmetic.mul(lhs.bits, rhs.bits), unsigned, signed


def _wrapped(outcome: _Exact) -> Fact:
    bits, unsigned, signed = outcome
    return Fact.between(bits.width, *unsigned).meet(Fact.between(bits.width, *signed)).meet(bits)


@rule("G_ADD")
@for_each_sign
def add(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    return op.result(lhs.bits.shl(1) if op.same(0, 1) else arithmetic.add(lhs.bits, rhs.bits))


@rule("G_SUB")
@for_each_sign
def subtract(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 0, op.format)
    return op.result(arithmetic.sub(lhs.bits, rhs.bits))


@rule("G_MUL")
@for_each_sign
def multiply(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    is_square = op.same(0, 1)
    return op.result(
        arithmetic.square(lhs.bits) if is_square else arithmetic.mul(lhs.bits, rhs.bits)
    )


_Overflowing = tuple[bool, Callable[..., _Exact]]  # whether it is signed, and how it is computed
_WITH_OVERFLOW: dict[str, _Overflowing] = {
    **dict.fromkeys(("G_UADDO", "G_UADDE"), (False, _sum)),
    **dict.fromkeys(("G_SADDO", "G_SADDE"), (True, _sum)),
    **dict.fromkeys(("G_USUBO", "G_USUBE"), (False, _difference)),
    **dict.fromkeys(("G_SSUBO", "G_SSUBE"), (True, _difference)),
    "G_UMULO": (False, _product),
    "G_SMULO": (True, _product),
}
_SATURATING: dict[str, _Overflowing] = {
    "G_UADDSAT": (False, _sum),
    "G_SADDSAT": (True, _sum),
    "G_USUBSAT": (False, _difference),
    "G_SSUBSAT": (True, _difference),
}


@rule(*_WITH_OVERFLOW)
@for_each_sign
def with_overflow(op: Context, lhs: Fact, rhs: Fact, *carry: Fact) -> tuple[Fact, Fact]:
    signed, compute = _WITH_OVERFLOW[op.operation]
    outcome = compute(lhs, rhs, op.same(0, 1), *(fact.bits.trunc(1) for fact in carry))
    exact, limits = outcome[2] if signed else outcome[1], Interval.of_type(lhs.width, signed)
    overflows = False if limits.covers(exact) else None if limits.overlaps(exact) else True
    return _wrapped(outcome), op.boolean(overflows, result=1)


@rule(*_SATURATING)
@for_each_sign
def saturating(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    signed, compute = _SATURATING[op.operation]
    outcomes = (
        compute(left, right, op.same(0, 1)) for left in by_sign(lhs) for right in by_sign(rhs)
    )
    return union(
        op.width,
        (
            saturate(bits, exact if signed else unsigned, signed)
            for bits, unsigned, exact in outcomes
        ),
    )


@rule("G_TRUNC_SSAT_S", "G_TRUNC_SSAT_U", "G_TRUNC_USAT_U")
def saturating_truncation(op: Context, source: Fact) -> Fact:
    from_signed, to_signed = "SSAT" in op.operation, op.operation.endswith("_S")
    limits = Interval.of_type(op.width, to_signed)
    fitting, exact = within(source, limits, from_signed), Interval.of(source, from_signed)
    return saturate(fitting.bits.trunc(op.width), exact, to_signed)


@rule("G_UMULH", "G_SMULH")
def high_product(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    signed, width = op.operation == "G_SMULH", op.width
    _, unsigned_product, signed_product = _product(lhs, rhs, op.same(0, 1))
    least, greatest = signed_product if signed else unsigned_product
    bits = (arithmetic.smulh if signed else arithmetic.umulh)(lhs.bits, rhs.bits)
    return Fact.between(width, least >> width, greatest >> width).meet(bits)


@rule("G_UMULFIX", "G_SMULFIX", "G_UDIVFIX", "G_SDIVFIX", poison=True)
@rule("G_UMULFIXSAT", "G_SMULFIXSAT", "G_UDIVFIXSAT", "G_SDIVFIXSAT")
def fixed_point(op: Context, lhs: Fact, rhs: Fact) -> Fact | None:
    signed, scale = op.operation.startswith("G_S"), op.immediates[0].value
    if not 0 <= scale <= op.width:
        return None
    left, right = Interval.of(lhs, signed), Interval.of(rhs, signed)
    if "MUL" in op.operation:
        fractions = [(product, 1 << scale) for product in left.times(right)]
    else:  # a quotient is extreme at an end of the divisors, or next to zero
        divisors = [end for end in (*right, -1, 1) if end and right.least <= end <= right.greatest]
        fractions = [(end << scale, divisor) for end in left for divisor in divisors]
    if not fractions:
        return Fact.bottom(op.width)
    # The result may be rounded either way.
    exact = Interval(
        min(top // bottom for top, bottom in fractions),
        max(-(-top // bottom) for top, bottom in fractions),
    )
    if op.operation.endswith("SAT"):
        return saturate(KnownBits(op.width), exact, signed)
    return within(Fact.top(op.width), exact, signed)


@rule("G_UAVGFLOOR", "G_UAVGCEIL", "G_SAVGFLOOR", "G_SAVGCEIL")
@for_each_sign
def average(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    # (x + y + 1 if rounding up) >> 1, summed with a bit to spare.
    if op.same(0, 1):
        return lhs
    signed, rounding = op.operation.startswith("G_S"), op.operation.endswith("CEIL")
    extend = KnownBits.sext if signed else KnownBits.zext
    left, right = extend(lhs.bits, op.width + 1), extend(rhs.bits, op.width + 1)
    bits = arithmetic.add(left, right, KnownBits.constant(1, rounding)).extract(1, op.width)
    least, greatest = Interval.of(lhs, signed).plus(Interval.of(rhs, signed))
    return Fact.between(op.width, (least + rounding) >> 1, (greatest + rounding) >> 1).meet(bits)


@rule("G_ABS")
def absolute(op: Context, source: Fact) -> Fact:
    return union(op.width, map(magnitude, by_sign(source)))


def magnitude(part: Fact) -> Fact:
    """The absolute value, read unsigned, of a fact whose sign is known."""
    if part.smin >= 0:
        return part
    # The least integer is its own negation, and the only one that stays negative.
    least = -part.bits.sign_bit
    others = within(part, Interval(least + 1, -1), signed=True)
    results = [Fact.constant(part.width, least)] if part.smin == least else []
    if not others.is_bottom:
        negated = Fact.of(arithmetic.negate(others.bits))
        results.append(within(negated, Interval(-others.smax, min(-others.smin, ~least)), False))
    return union(part.width, results)


@rule("G_ABDU", "G_ABDS")
def absolute_difference(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    signed, parts = op.operation == "G_ABDS", []
    for first, second in ((lhs, rhs), (rhs, lhs)):
        larger, smaller = assume("sge" if signed else "uge", first, second)
        if not larger.is_bottom:
            bits, unsigned_gap, signed_gap = _difference(larger, smaller, op.same(0, 1))
            parts.append(within(Fact.of(bits), signed_gap if signed else unsigned_gap, False))
    return union(op.width, parts)
