"""Integer comparisons, and the minimums and maximums that are built on them."""

from __future__ import annotations

from analysis.algebra.bounds import Interval, union, within
from analysis.algebra.compare import assume, decide, holds_of_equals
from analysis.context import Context
from analysis.fact import Fact
from analysis.guards import is_plain
from analysis.registry import Equivalent, recognizer, rule
from mir import Function, Instruction

_FIRST_WINS = {"G_UMIN": "ule", "G_UMAX": "uge", "G_SMIN": "sle", "G_SMAX": "sge"}


@rule("G_ICMP")
def compare(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    predicate = op.immediates[0].name
    return op.boolean(holds_of_equals(predicate) if op.same(0, 1) else decide(predicate, lhs, rhs))


@rule("G_UCMP", "G_SCMP")
def three_way_compare(op: Context, lhs: Fact, rhs: Fact) -> Fact:
    if op.same(0, 1):
        return Fact.constant(op.width, 0)
    sign = op.operation[2].lower()
    outcomes = {f"{sign}lt": -1, "eq": 0, f"{sign}gt": 1}
    possible = (value for test, value in outcomes.items() if decide(test, lhs, rhs) is not False)
    return union(op.width, (Fact.constant(op.width, value) for value in possible))


@rule(*_FIRST_WINS)
def extremum(op: Context, lhs: Fact, rhs: Fact, *limits: Fact) -> Fact:
    """In a clamp, `lhs` is the opposite extremum of the `limits`."""
    result, signed = winner(_FIRST_WINS[op.operation], lhs, rhs), op.operation[2] == "S"
    if not limits:
        return result
    own, inner = (max, min) if op.operation.endswith("MAX") else (min, max)
    ends = zip(*(Interval.of(fact, signed) for fact in (rhs, *limits)), strict=True)
    return within(result, Interval(*(own(end, inner(others)) for end, *others in ends)), signed)


@recognizer(*_FIRST_WINS)
def clamp(function: Function, outer: Instruction) -> Equivalent | None:
    """No fact says "at most 127", so max(min(x, 127), -128) has to be taken as a whole."""
    if not is_plain(outer.form) or len(outer.uses) != 2:
        return None
    opposite = outer.opcode[:3] + ("MIN" if outer.opcode.endswith("MAX") else "MAX")
    for name, other in (outer.uses, outer.uses[::-1]):
        inner = function.definition(name)
        if inner and inner.opcode == opposite and is_plain(inner.form):
            operands = (name, other, *inner.uses)
            if len({function.types.get(each) for each in operands + outer.defs}) == 1:
                return Equivalent(outer.opcode, operands, outer.flags)
    return None


def winner(predicate: str, lhs: Fact, rhs: Fact) -> Fact:
    """Either operand, as far as it can stand in this relation to the other."""
    return assume(predicate, lhs, rhs)[0].join(assume(predicate, rhs, lhs)[0])
