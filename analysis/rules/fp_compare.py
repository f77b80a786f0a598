"""Compares, class tests, and the four families of minimum and maximum."""

from __future__ import annotations

from analysis.domains.fact import Fact
from analysis.floats import order
from analysis.floats.order import ANY_RELATION, EQUAL, PREDICATES, UNORDERED, Family
from analysis.floats.sets import Floats
from analysis.rulebook.context import Context
from analysis.rulebook.floats import (
    any_flushing,
    fact_of,
    float_rule,
    floats_of,
    inputs_of,
    narrowed,
)
from analysis.rulebook.registry import rule
from mir import Environment


def _related(op: Context, x: Fact, relations: int, y: Fact) -> Floats:
    """The values of x that can stand in one of these relations to y."""
    floats, inputs = floats_of(x), inputs_of(op, x)
    if not op.same(0, 1):
        return order.satisfying(floats, relations, floats_of(y), inputs)
    # A number equals itself, unless it is a subnormal that only one of the uses flushes.
    tiny = floats.subnormals() if len(inputs) > 1 else Floats(floats.format)
    numbers = floats if relations & EQUAL else order.satisfying(tiny, relations, tiny, inputs)
    return numbers.with_nans(floats.nans if relations & UNORDERED else 0)


def assume_fcmp(op: Context, outcome: bool, x: Fact, y: Fact) -> tuple[Fact, Fact]:
    """What is left of each operand of a G_FCMP once it has had this outcome."""
    if not x.format:
        return x, y
    relations = PREDICATES[op.immediates[0].name] ^ (0 if outcome else ANY_RELATION)
    return (
        narrowed(x, _related(op, x, relations, y)),
        narrowed(y, _related(op, y, order.swapped(relations), x)),
    )


def decide_fcmp(op: Context, predicate: str, x: Fact, y: Fact) -> bool | None:
    """The outcome of a compare, if the facts allow only one."""
    holds = PREDICATES[predicate]
    for outcome, contrary in ((True, holds ^ ANY_RELATION), (False, holds)):
        if not contrary or (x.format and _related(op, x, contrary, y).is_empty):
            return outcome
    return None


@rule("G_FCMP")
def fcmp(op: Context, x: Fact, y: Fact) -> Fact:
    return op.boolean(decide_fcmp(op, op.immediates[0].name, x, y), is_float=True)


def is_in_classes(x: Fact, surely: int, perhaps: int) -> bool | None:
    """The outcome of a class test whose mask has the classes `surely`, and at most `perhaps`."""
    if x.format and not x.may_be(~surely):
        return True
    return None if x.may_be(perhaps) else False


@rule("G_IS_FPCLASS")
def is_fpclass(op: Context, x: Fact) -> Fact:
    mask = op.immediates[0].value
    return op.boolean(is_in_classes(x, mask, mask), is_float=True)


def minnum_family(env: Environment) -> Family:
    return order.MINNUM if env.minnum == "libm" else order.MINNUM_EITHER


def ieee_family(env: Environment) -> Family:
    return order.MINNUM_IEEE if env.canonicalize_quiets else order.MINNUM_IEEE_UNQUIETED


def candidates(op: Context, x: Fact) -> Floats:
    """An operand as a minimum may see it: older hardware ignores the denormal mode."""
    return floats_of(x).flushed(any_flushing(op, x))


def extremum(op: Context, x: Fact, y: Fact, family: Family, *, is_max: bool) -> Fact:
    choose = order.maximum if is_max else order.minimum
    if op.same(0, 1):  # so both are numbers, or both NaNs
        floats = candidates(op, x)
        nans = Floats(floats.format, nans=floats.nans)
        return fact_of(floats.with_nans(choose(nans, nans, family).nans))
    return fact_of(choose(candidates(op, x), candidates(op, y), family))


@float_rule("G_FMINNUM", "G_FMAXNUM")
def minnum_or_maxnum(op: Context, x: Fact, y: Fact) -> Fact:
    return extremum(op, x, y, minnum_family(op.env), is_max="MAX" in op.operation)


@float_rule("G_FMINNUM_IEEE", "G_FMAXNUM_IEEE")
def minnum_or_maxnum_ieee(op: Context, x: Fact, y: Fact) -> Fact:
    return extremum(op, x, y, ieee_family(op.env), is_max="MAX" in op.operation)


@float_rule("G_FMINIMUM", "G_FMAXIMUM")
def minimum_or_maximum(op: Context, x: Fact, y: Fact) -> Fact:
    return extremum(op, x, y, order.MINIMUM, is_max="MAX" in op.operation)


@float_rule("G_FMINIMUMNUM", "G_FMAXIMUMNUM")
def minimumnum_or_maximumnum(op: Context, x: Fact, y: Fact) -> Fact:
    return extremum(op, x, y, order.MINIMUMNUM, is_max="MAX" in op.operation)
