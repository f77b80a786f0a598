"""Integer comparisons, and the minimums and maximums that are built on them."""

from __future__ import annotations

from analysis.algebra.bounds import union
from analysis.algebra.compare import assume, decide, holds_of_equals
from analysis.domains.fact import Fact
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule

FIRST_WINS = {"G_UMIN": "ule", "G_UMAX": "uge", "G_SMIN": "sle", "G_SMAX": "sge"}


@rule("G_ICMP")
def compare(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    predicate = op.immediates[0].name
    return op.boolean(holds_of_equals(predicate) if op.same(0, 1) else decide(predicate, lhs, rhs))


@rule("G_UCMP", "G_SCMP")
def three_way_compare(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 0)
    sign = "s" if op.operation == "G_SCMP" else "u"
    outcomes = {f"{sign}lt": -1, "eq": 0, f"{sign}gt": 1}
    possible = (value for test, value in outcomes.items() if decide(test, lhs, rhs) is not False)
    return union(op.width, (Fact.constant(op.width, value) for value in possible))


@rule(*FIRST_WINS)
def extremum(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    return winner(FIRST_WINS[op.operation], lhs, rhs)


def winner(predicate: str, lhs: Fact, rhs: Fact) -> Fact:
    """Either operand, as far as it can stand in this relation to the other."""
    return assume(predicate, lhs, rhs)[0].join(assume(predicate, rhs, lhs)[0])
