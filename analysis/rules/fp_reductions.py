"""Floating-point reductions, in terms of the scalar rules."""

from __future__ import annotations

import functools
from collections.abc import Callable

import attrs

from analysis.domains.domain import Ascent
from analysis.domains.fact import Fact, widened
from analysis.domains.lanes import LANE_LIMIT, Lanes
from analysis.rulebook.context import Context
from analysis.rulebook.floats import float_rule, format_of
from analysis.rules import fp_arithmetic, fp_compare
from mir import FPClass

_Step = Callable[[Fact, Fact], Fact]

_SCALAR_RULES = {
    "G_VECREDUCE_SEQ_FADD": fp_arithmetic.fadd,
    "G_VECREDUCE_SEQ_FMUL": fp_arithmetic.fmul,
    "G_VECREDUCE_FADD": fp_arithmetic.fadd,
    "G_VECREDUCE_FMUL": fp_arithmetic.fmul,
    "G_VECREDUCE_FMIN": fp_compare.minnum_or_maxnum,
    "G_VECREDUCE_FMAX": fp_compare.minnum_or_maxnum,
    "G_VECREDUCE_FMINIMUM": fp_compare.minimum_or_maximum,
    "G_VECREDUCE_FMAXIMUM": fp_compare.minimum_or_maximum,
}


def _step(op: Context) -> _Step:
    # Unordered reductions allow for every grouping themselves.
    flags = op.flags if "SEQ" in op.operation else op.flags - {"reassoc"}
    scalar = attrs.evolve(op, aliases=(), flags=flags)
    return functools.cache(functools.partial(_SCALAR_RULES[op.operation], scalar))


def _is_listed(op: Context) -> bool:
    """Whether the lanes are few and fixed enough to take one by one."""
    vector = op.operand_types[-1]
    return not vector.is_scalable and vector.lanes <= LANE_LIMIT


def _closure(start: Fact, grow: Callable[[Fact], Fact], rounds: int | None = None) -> Fact:
    """All that comes from `start` by at most `rounds` steps, or by any number."""
    fact, done = start, 0
    while done != rounds and (grown := fact.join(grow(fact))) is not fact:
        # A sum could grow by a little for longer than anyone would wait.
        fact, done = grown if rounds else widened(fact, grown, Ascent(done)), done + 1
    return fact


def _in_any_order(op: Context, vector: Lanes) -> Fact:
    step, count = _step(op), len(vector) if _is_listed(op) else None
    if count == 2:
        return step(vector[0], vector[1])
    # Each operand of the last step is a lane, or a tree of at most count - 2 steps.
    rounds = max(count - 2, 0) if count else None
    partial = _closure(vector.common, lambda fact: step(fact, fact), rounds)
    whole = step(partial, partial)
    return whole.join(vector.common) if len(vector) == 1 else whole


def _is_modelled(op: Context) -> bool:
    return all(format == op.format for format in op.operand_formats)


@float_rule("G_VECREDUCE_SEQ_FADD", "G_VECREDUCE_SEQ_FMUL", lanewise=False)
def reduce_in_order(op: Context, start: Lanes, vector: Lanes) -> Fact | None:
    step = _step(op)
    if not _is_modelled(op):
        return None
    if _is_listed(op):
        return functools.reduce(step, vector, start.common)
    return _closure(step(start.common, vector.common), lambda fact: step(fact, vector.common))


@float_rule("G_VECREDUCE_FADD", "G_VECREDUCE_FMUL", lanewise=False)
def reduce_in_any_order(op: Context, vector: Lanes) -> Fact | None:
    return _in_any_order(op, vector) if _is_modelled(op) else None


@float_rule(
    "G_VECREDUCE_FMIN",
    "G_VECREDUCE_FMAX",
    "G_VECREDUCE_FMINIMUM",
    "G_VECREDUCE_FMAXIMUM",
    lanewise=False,
)
def reduce_to_extremum(op: Context, vector: Lanes) -> Fact | None:
    if not _is_modelled(op):
        return None
    # The order matters if a step can change a number that has won, by a flush or by an sNaN.
    order_matters = op.env.denormals(format_of(op)).may_flush and vector.common.may_be(FPClass.SUB)
    order_matters |= op.env.minnum == "either" and not vector.common.never_snan
    if order_matters or len(vector) == 1 or not _is_listed(op):
        return _in_any_order(op, vector)
    return functools.reduce(_step(op), vector)
