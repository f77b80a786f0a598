"""Quotients and remainders. Dividing by zero, or the least integer by -1, never gives a value."""

from __future__ import annotations

from collections.abc import Iterator

from analysis.algebra import arithmetic
from analysis.algebra.bounds import Interval, by_sign, nonzero, union, within
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from analysis.rules.arithmetic import magnitude


@rule("G_UDIV", "G_SDIV")
def quotient(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 1)
    if op.operation[2] == "U":
        result = Fact.of(arithmetic.udiv(lhs.bits, rhs.bits))
    else:
        result = union(op.width, _signed_quotients(lhs, rhs, "exact" in op.flags))
    return (
        result.meet(arithmetic.exact_quotient(lhs.bits, rhs.bits))
        if "exact" in op.flags
        else result
    )


@rule("G_UREM", "G_SREM")
def remainder(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 0)
    if op.operation[2] == "U":
        return Fact.of(arithmetic.urem(lhs.bits, rhs.bits))
    # The remainder of the magnitudes takes the dividend's sign. It also differs from the
    # dividend by a multiple of the divisor.
    parts = (
        _with_sign(arithmetic.urem(left.bits, right.bits), min(left.umax, right.umax - 1), negative)
        for left, negative, right, _ in _magnitudes(lhs, rhs)
    )
    return union(op.width, parts).meet(lhs.bits.trunc(rhs.bits.trailing_zeros).anyext(op.width))


@rule("G_UDIVREM", "G_SDIVREM")
def quotient_and_remainder(op: Context, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    return quotient(op, lhs, rhs), remainder(op, lhs, rhs)


def _signed_quotients(lhs: Fact, rhs: Fact, exact: bool) -> Iterator[Fact]:
    for left, left_negative, right, right_negative in _magnitudes(lhs, rhs):
        bits = arithmetic.udiv(left.bits, right.bits)
        largest = min(left.umax, -lhs.smin if left_negative else lhs.smax)
        greatest = largest // arithmetic.least_nonzero(right.bits)
        least = max(left.umin // right.umax, exact and left.umin > 0)
        yield _with_sign(bits, greatest, left_negative != right_negative, least)


def _magnitudes(lhs: Fact, rhs: Fact) -> Iterator[tuple[Fact, bool, Fact, bool]]:
    """For each pair of signs, each operand's magnitude and whether it is negative."""
    for left in by_sign(lhs):
        for right in by_sign(nonzero(rhs)):
            yield magnitude(left), left.smin < 0, magnitude(right), right.smin < 0


def _with_sign(bits: KnownBits, greatest: int, negative: bool, least: int = 0) -> Fact:
    least, greatest = max(least, bits.umin), min(greatest, bits.umax)
    if negative:
        return within(Fact.of(arithmetic.negate(bits)), Interval(-greatest, -least), signed=True)
    return within(Fact.of(bits), Interval(least, greatest), signed=True)
