"""Comparing floats, and choosing among them."""

from __future__ import annotations

from typing import NamedTuple

from analysis.floats.sets import NAN, QNAN, SNAN, Floats
from mir import Flush

# Two floats stand in exactly one of four relations, and a predicate is a set of them.
EQUAL, GREATER, LESS, UNORDERED = 1, 2, 4, 8
ANY_RELATION = 15
_NAMES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
PREDICATES = {name: relations for relations, name in enumerate(_NAMES.split())}


def swapped(relations: int) -> int:
    """The relations of y to x, given those of x to y."""
    return relations & (EQUAL | UNORDERED) | (relations & GREATER) << 1 | (relations & LESS) >> 1


def satisfying(x: Floats, relations: int, y: Floats, inputs: tuple[Flush, ...]) -> Floats:
    """The members of x, as they are before flushing, that can be so related to a member of y."""
    y = y.flushed(inputs)
    if y.is_empty:
        return Floats(x.format)
    if relations & UNORDERED and y.nans:
        return x
    kept = _related(x if Flush.KEEP in inputs else x.without_subnormals(), relations, y)
    if inputs != (Flush.KEEP,) and _related(Floats.constant(x.format, 0), relations, y).ranges:
        kept = kept.join(x.subnormals())
    return kept.with_nans(x.nans if relations & UNORDERED else 0)


def _related(x: Floats, relations: int, y: Floats) -> Floats:
    """The numbers in x that are so related to some number in y."""
    bounds, infinity = [], x.format.infinity
    if relations & LESS and y.ranges:
        bounds.append((~infinity, _first_equal(y.greatest) - 1))
    if relations & GREATER and y.ranges:
        bounds.append((_last_equal(y.least) + 1, infinity))
    kept = x.within(bounds)
    if not relations & EQUAL or x.zero & y.one or x.one & y.zero:
        return kept
    alike = Floats(x.format, x.ranges, 0, x.zero | y.zero, x.one | y.one)
    return kept.join(alike.within([(_first_equal(a), _last_equal(b)) for a, b in y.ranges]))


def _first_equal(rank: int) -> int:
    """The lowest rank that compares equal: only the two zeros share a value."""
    return ~0 if rank == 0 else rank


def _last_equal(rank: int) -> int:
    return 0 if rank == ~0 else rank


class Given(NamedTuple):
    """What a minimum can return when one operand is a NaN and the other a number."""

    number: bool
    nans: int = 0


class Family(NamedTuple):
    """One of the kinds of minimum, which differ only in their NaNs and zeros."""

    given_qnan: Given
    given_snan: Given
    passes_snan: bool  # given two NaNs, it may return a signaling one
    orders_zeros: bool


_THE_NUMBER = Given(number=True)
MINNUM = Family(_THE_NUMBER, _THE_NUMBER, passes_snan=True, orders_zeros=False)
MINNUM_EITHER = MINNUM._replace(given_snan=Given(number=True, nans=QNAN))
MINIMUMNUM = MINNUM._replace(orders_zeros=True)
MINIMUM = Family(Given(False, QNAN), Given(False, NAN), passes_snan=True, orders_zeros=True)
MINNUM_IEEE = Family(_THE_NUMBER, Given(False, QNAN), passes_snan=False, orders_zeros=True)
# With AMDGPU's IEEE bit off the instruction takes an sNaN for a qNaN, and nothing need quiet.
MINNUM_IEEE_UNQUIETED = MINIMUMNUM._replace(given_snan=Given(number=True, nans=NAN))


def minimum(x: Floats, y: Floats, family: Family) -> Floats:
    result = _chosen(x, y, family).join(_chosen(y, x, family))
    if x.nans and y.nans:
        handed_on = (x.nans | y.nans) & SNAN if family.passes_snan else 0
        return result.with_nans(result.nans | QNAN | handed_on)
    return result


def maximum(x: Floats, y: Floats, family: Family) -> Floats:
    return minimum(x.negated(), y.negated(), family).negated()


def _chosen(x: Floats, y: Floats, family: Family) -> Floats:
    """What a number in x leads to: itself where it beats y, or a NaN that y causes."""
    if not x.ranges:
        return Floats(x.format)
    keeps_all, nans = False, 0
    for nan, outcome in ((QNAN, family.given_qnan), (SNAN, family.given_snan)):
        if y.nans & nan:
            keeps_all |= outcome.number
            nans |= outcome.nans
    if keeps_all:
        return x.with_nans(nans)
    if not y.ranges:
        return Floats(x.format, nans=nans)
    bound = y.greatest if family.orders_zeros else _last_equal(y.greatest)
    return x.between(~x.format.infinity, bound).with_nans(nans)
