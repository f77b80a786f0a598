"""Constructors for bit-vector and Boolean terms.

They fold what is trivial, so that equal computations tend to be the very same term. z3 shares
equal terms, and a solver need not prove a multiplier equal to itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import z3

Term: TypeAlias = Any  # z3 ships no type information

TRUE, FALSE = z3.BoolVal(True), z3.BoolVal(False)


def constant(value: int, width: int) -> Term:
    return z3.BitVecVal(value, width)


def _connect(connective: Term, neutral: Term, absorbing: Term, terms: Iterable[Term]) -> Term:
    distinct = {term.get_id(): term for term in terms}
    distinct.pop(neutral.get_id(), None)
    if absorbing.get_id() in distinct:
        return absorbing
    return connective(*distinct.values()) if len(distinct) > 1 else [*distinct.values(), neutral][0]


def any_of(*conditions: Term) -> Term:
    return _connect(z3.Or, FALSE, TRUE, conditions)


def all_of(*conditions: Term) -> Term:
    return _connect(z3.And, TRUE, FALSE, conditions)


def negation(condition: Term) -> Term:
    return FALSE if condition.eq(TRUE) else TRUE if condition.eq(FALSE) else z3.Not(condition)


def differ(lhs: Term, rhs: Term) -> Term:
    return FALSE if lhs.eq(rhs) else z3.Not(lhs == rhs)


def select(condition: Term, if_true: Term, if_false: Term) -> Term:
    if condition.eq(TRUE) or if_true.eq(if_false):
        return if_true
    return if_false if condition.eq(FALSE) else z3.If(condition, if_true, if_false)


def first_of(*cases: tuple[Term, Term], otherwise: Term) -> Term:
    """The value of the first case whose condition holds."""
    for condition, value in reversed(cases):
        otherwise = select(condition, value, otherwise)
    return otherwise


def bit(value: Term, index: int) -> Term:
    return field(value, index, 1) == 1


def is_negative(value: Term) -> Term:
    return bit(value, value.size() - 1)


def from_bool(condition: Term, width: int = 1) -> Term:
    return select(condition, constant(1, width), constant(0, width))


def field(value: Term, low: int, width: int) -> Term:
    """`width` bits from bit `low` up, taken from the piece of a concatenation that has them."""
    while z3.is_app_of(value, z3.Z3_OP_CONCAT) and value.num_args() == 2:
        upper, lower = value.children()
        if low + width <= lower.size():
            value = lower
        elif low >= lower.size():
            value, low = upper, low - lower.size()
        else:
            break
    return value if width == value.size() else z3.Extract(low + width - 1, low, value)


def concatenate(pieces: Sequence[Term]) -> Term:
    """The pieces side by side, the first in the lowest bits."""
    if len(pieces) == 1:
        return pieces[0]
    middle = len(pieces) // 2
    return z3.Concat(concatenate(pieces[middle:]), concatenate(pieces[:middle]))


def resize(value: Term, width: int, *, signed: bool = False) -> Term:
    """Truncates or extends."""
    if width <= value.size():
        return field(value, 0, width)
    return (z3.SignExt if signed else z3.ZeroExt)(width - value.size(), value)


def at_least(value: Term, bound: int) -> Term:
    """Unsigned, and right also for a bound that the value's width cannot hold."""
    return FALSE if bound >> value.size() else z3.UGE(value, bound)


def leading_zeros(value: Term, width: int) -> Term:
    size = value.size()
    cases = [(bit(value, size - 1 - count), constant(count, width)) for count in range(size)]
    return first_of(*cases, otherwise=constant(size, width))


def trailing_zeros(value: Term, width: int) -> Term:
    cases = [(bit(value, count), constant(count, width)) for count in range(value.size())]
    return first_of(*cases, otherwise=constant(value.size(), width))


def population(value: Term, width: int) -> Term:
    narrow = value.size().bit_length()
    ones = [resize(field(value, index, 1), narrow) for index in range(value.size())]
    return resize(sum(ones[1:], ones[0]), width)
