"""Constants and the sign operations. These only move bits: they neither quiet nor flush."""

from __future__ import annotations

from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.rulebook.context import Context
from analysis.rulebook.floats import float_rule
from analysis.rulebook.registry import rule
from mir import FloatLiteral


@rule("G_FCONSTANT")
def fconstant(op: Context) -> Fact | None:
    literal = op.immediates[0]
    # The order of a ppc_fp128's halves in a register depends on the target.
    if not isinstance(literal, FloatLiteral) or literal.type_name == "ppc_fp128":
        return None
    if literal.format and literal.format.width != op.width:
        return None
    return Fact.constant(op.width, literal.bits, op.format)


def negated(x: Fact) -> Fact:
    sign_bit = x.bits.sign_bit
    ranges = sorted((first ^ sign_bit, last ^ sign_bit) for first, last in x.ranges)
    return Fact.of(x.bits.flip(sign_bit), x.format, ranges=ranges)


def absolute(x: Fact) -> Fact:
    positive = x.meet(KnownBits(x.width, zero=x.bits.sign_bit))
    negative = x.meet(KnownBits(x.width, one=x.bits.sign_bit))
    return positive.join(negated(negative))


@float_rule("G_FNEG")
def fneg(op: Context, x: Fact) -> Fact:
    return negated(x)


@float_rule("G_FABS")
def fabs(op: Context, x: Fact) -> Fact:
    return absolute(x)


@float_rule("G_FCOPYSIGN", reads=1)
def fcopysign(op: Context, x: Fact, sign: Fact) -> Fact:
    # Only the sign bit counts: a NaN in a value that is never negative may still have it set.
    sign_bit = sign.bits.sign_bit if sign.format else 0
    if op.same(0, 1):
        return x
    if sign.bits.zero & sign_bit:
        return absolute(x)
    if sign.bits.one & sign_bit:
        return negated(absolute(x))
    return absolute(x).join(negated(absolute(x)))
