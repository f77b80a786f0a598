"""Quotients and remainders. Dividing by zero, or the least integer by -1, never gives a value."""

from __future__ import annotations

from collections.abc import Iterator

from analysis.algebra import arithmetic
from analysis.algebra.bounds import by_sign, nonzero, union, within
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from analysis.rules.arithmetic import magnitude


@rule("G_UDIV", "G_SDIV")
def quotient(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 1)
    if op.operation.startswith("G_U"):
        result = _unsigned_quotient(lhs, nonzero(rhs))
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
    if op.operation.startswith("G_U"):
        return _unsigned_remainder(lhs, nonzero(rhs))
    # The remainder of the magnitudes takes the dividend's sign. It also differs from the
    # dividend by a multiple of the divisor.
    parts = (
        _with_sign(_unsigned_remainder(left, right), negative)
        for left, negative, right, _ in _magnitudes(lhs, rhs)
    )
    return union(op.width, parts).meet(lhs.bits.trunc(rhs.bits.trailing_zeros).anyext(op.width))


@rule("G_UDIVREM", "G_SDIVREM")
def quotient_and_remainder(op: Context, lhs: Fact, rhs: Fact) -> tuple[Fact, Fact]:
    return quotient(op, lhs, rhs), remainder(op, lhs, rhs)


def _unsigned_quotient(lhs: Fact, divisor: Fact) -> Fact:
    if divisor.is_bottom:
        return Fact.bottom(lhs.width)
    quotients = Fact.between(lhs.width, lhs.umin // divisor.umax, lhs.umax // divisor.umin)
    return quotients.meet(arithmetic.udiv(lhs.bits, divisor.bits))


def _unsigned_remainder(lhs: Fact, divisor: Fact) -> Fact:
    quotients = _unsigned_quotient(lhs, divisor)
    if quotients.is_bottom:
        return quotients
    taken = Interval.of(quotients, False).times(Interval.of(divisor, False))
    left = Interval.of(lhs, False).minus(taken).meet(Interval(0, divisor.umax - 1))
    return Fact.between(lhs.width, *left).meet(arithmetic.urem(lhs.bits, divisor.bits))


def _signed_quotients(lhs: Fact, rhs: Fact, exact: bool) -> Iterator[Fact]:
    for left, left_negative, right, right_negative in _magnitudes(lhs, rhs):
        size = _unsigned_quotient(left, right)
        yield _with_sign(
            nonzero(size) if exact and left.umin else size, left_negative != right_negative
        )


def _magnitudes(lhs: Fact, rhs: Fact) -> Iterator[tuple[Fact, bool, Fact, bool]]:
    """For each pair of signs, each operand's magnitude and whether it is negative."""
    for left in by_sign(lhs):
        for right in by_sign(nonzero(rhs)):
            yield magnitude(left), left.smin < 0, magnitude(right), right.smin < 0


def _with_sign(size: Fact, negative: bool) -> Fact:
    if size.is_bottom or not negative:
        return within(size, Interval(0, size.bits.sign_bit - 1), signed=False)
    return Fact.between(size.width, -size.umax, -size.umin).meet(arithmetic.negate(size.bits))
