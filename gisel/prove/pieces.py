"""Proves an integer operation's range rule at a real width, by running its code on solver terms.

The rule is proved for any run of integers of one sign as each operand. How a fact is cut into such
runs, and their results put together, is the same for all operations and is left to exhaustion.

Solvers find it hard to compare long sums. So the proof is by induction where it can be: the rule is
right on single values, and its intervals only grow when a run grows by one at either end.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import z3

from analysis import RULES, Fact
from analysis.internal import PIECEWISE, Interval, Piece, piecewise
from gisel.prove.symbolic import Paths, Symbolic, TooBranchyError
from gisel.prove.trial import Trial
from gisel.smt import terms
from gisel.smt.solver import Deadline, UndecidedError, solve
from gisel.smt.step import Setting
from gisel.smt.terms import Term, all_of, any_of, negation


class _Run(NamedTuple):
    first: Term
    last: Term

    @property
    def is_valid(self) -> Term:
        return all_of(z3.ULE(self.first, self.last), (self.first ^ self.last) >= 0)

    def covers(self, other: _Run) -> Term:
        return all_of(z3.ULE(self.first, other.first), z3.ULE(other.last, self.last))


def has_range_rule(operation: str) -> bool:
    """An override drops it."""
    return piecewise in RULES[operation].domain_rules


def prove_range_rule(trial: Trial, deadline: Deadline) -> bool:
    """Whether it is proved; False if the solver has no answer. May raise UnsoundError."""
    runs, points = [], []
    for at, slot in enumerate(trial.operands):
        first, value, last = z3.BitVecs(f"first.{at} value.{at} last.{at}", slot.width)
        runs.append(_Run(first, last))
        points.append(_Run(value, value))
    try:
        steps = (_only_grows(trial, runs, longer, deadline) for longer in _lengthened(runs))
        return _is_right(trial, points if all(steps) else runs, points, deadline)
    except (TooBranchyError, TypeError, AttributeError, UndecidedError):
        return False


def _lengthened(runs: Sequence[_Run]) -> Iterator[list[_Run]]:
    for at, (first, last) in enumerate(runs):
        for longer in (_Run(first - 1, last), _Run(first, last + 1)):
            yield [*runs[:at], longer, *runs[at + 1 :]]


def _only_grows(trial: Trial, runs: list[_Run], longer: list[_Run], deadline: Deadline) -> bool:
    valid = all_of(*(run.is_valid for run in runs + longer), *map(_Run.covers, longer, runs))
    paths, shrinks = Paths(valid), []
    cases = paths.each(lambda: (_claims(trial, paths, runs), _claims(trial, paths, longer)))
    for taken, (before, after) in cases:
        if len(before) != len(after):
            return False
        for old, new in zip(before, after, strict=True):
            lost = any_of(paths.less(old.least, new.least), paths.less(new.greatest, old.greatest))
            shrinks.append(all_of(taken, negation(paths.less(old.greatest, old.least)), lost))
    return solve(all_of(valid, any_of(*shrinks)), [], deadline.restarted()) is None


def _is_right(trial: Trial, runs: list[_Run], points: list[_Run], deadline: Deadline) -> bool:
    setting, values = Setting([trial.form.env], trial.function.target), [p.first for p in points]
    [(bits, poison)], defined = trial.encode(setting, values)
    valid = all_of(*(run.is_valid for run in runs), *map(_Run.covers, runs, points))
    paths = Paths(valid)
    escapes = [
        all_of(taken, _escapes(paths, interval, bits))
        for taken, intervals in paths.each(lambda: _claims(trial, paths, runs))
        for interval in intervals
    ]
    observed = [term for run, value in zip(runs, values, strict=True) for term in (*run, value)]
    question = all_of(valid, defined, negation(poison), any_of(*escapes))
    found = solve(question, observed, deadline.restarted())
    if found is None:
        return not setting.stand_ins
    ends = zip(trial.operands, found[0::3], found[1::3], strict=True)
    trial.judge([Fact.between(slot.width, first, last) for slot, first, last in ends], found[2::3])
    return False  # the other domains happened to keep the fault from showing


def _claims(trial: Trial, paths: Paths, runs: Sequence[_Run]) -> list[Interval]:
    pieces = []
    for run in runs:
        ends: list[Any] = [Symbolic.unsigned(paths, end) for end in run]
        pieces.append(Piece.of(ends[0], ends[1], run.first.size()))
    return PIECEWISE[trial.form.operation](trial.form, *pieces)


def _escapes(paths: Paths, interval: Interval, bits: Term) -> Term:
    """That no integer of the interval has these low bits."""
    least, greatest = map(Symbolic.unsigned(paths, bits).lift, interval)
    offset = bits - terms.resize(least.term, bits.size(), signed=True)
    return paths.less(greatest - least, Symbolic.unsigned(paths, offset))
