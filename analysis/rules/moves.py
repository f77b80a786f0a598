"""Constants, and the operations that hand a value on: copies, selects, phis and assertions."""

from __future__ import annotations

import functools

from analysis.algebra.bounds import within
from analysis.algebra.compare import assume_truth
from analysis.domains.fact import Fact
from analysis.domains.intervals import Interval
from analysis.domains.known_bits import KnownBits, low_mask
from analysis.domains.lanes import Lanes
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from analysis.rules.vectors import regroup


@rule("G_CONSTANT")
def constant(op: Context) -> Fact:
    return Fact.constant(op.width, op.immediates[0].bits, op.format)


@rule("G_IMPLICIT_DEF", "IMPLICIT_DEF")
def undefined(op: Context, *ignored: Fact) -> tuple[Fact, ...]:
    return tuple(Fact.top(type.width).tainted(undef=True) for type in op.types)


@rule("COPY", "G_CONSTANT_FOLD_BARRIER", lanewise=False, strict=False)
def copy(op: Context, source: Lanes) -> Lanes | Fact | tuple[Lanes | Fact, ...]:
    if source.common.width == op.width and len(source) == op.type.lanes:
        return source
    if op.operand_types[0].size == op.type.size:
        return regroup(op, source)
    return op.result().with_taints(source.common.may_be_poison, source.common.may_be_undef)


@rule("G_FREEZE", strict=False)
def freeze(op: Context, source: Fact) -> Fact:
    # Every use of an undef is among the source's values, but poison may become any value at all.
    return op.result() if source.may_be_poison else source.with_taints(poison=False, undef=False)


@rule("G_SELECT", strict=False)
def select(op: Context, test: Fact, if_true: Fact, if_false: Fact) -> Fact:
    result = Fact.bottom(op.width, op.format).with_taints(test.may_be_poison, test.may_be_undef)
    for outcome, arm in ((True, if_true), (False, if_false)):
        if not assume_truth(test, outcome).is_bottom:
            result = result.join(arm)
    return result


@rule("G_PHI", "PHI", lanewise=False, strict=False)
def phi(op: Context, *incoming: Lanes) -> Lanes | Fact:
    # No verifier checks the types of a PHI.
    if {(type.width, type.lanes) for type in op.operand_types} != {(op.width, op.type.lanes)}:
        return op.result().tainted(poison=True, undef=True)
    return functools.reduce(Lanes.join, dict.fromkeys(incoming))


def _may_violate(op: Context, source: Fact) -> bool:
    return assertion(op, source) is not source


@rule("G_ASSERT_ZEXT", "G_ASSERT_SEXT", "G_ASSERT_ALIGN", poison=_may_violate)
def assertion(op: Context, source: Fact) -> Fact:
    size = op.immediates[0].value
    if op.operation == "G_ASSERT_ALIGN":
        return source.meet(aligned(op.width, size))
    signed = op.operation == "G_ASSERT_SEXT"
    return within(source, Interval.of_type(min(size, op.width), signed), signed)


def aligned(width: int, alignment: int) -> KnownBits:
    """The multiples of a number of bytes."""
    low_zeros = (alignment & -alignment) - 1 if alignment else 0
    return KnownBits(width, zero=low_zeros & low_mask(width))
