"""Runs ordinary Python on integers that are solver terms, once for each feasible path.

A symbolic integer is a signed bit-vector that widens as needed, so it never wraps and behaves as
a Python int does. Code that needs a real int (to index, to format, to count a loop) fails with a
TypeError, and so is never mistaken for proved.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import z3

from analysis.internal import Unknown
from gisel.smt import terms
from gisel.smt.terms import Term

T = TypeVar("T")

_WIDEST = 1024
_FORKS = 40
# In z3's own units of work rather than in seconds, so that every machine reaches the same verdict.
_EFFORT = 6_000_000


class TooBranchyError(Exception):
    """The code has more paths, or wider numbers, than are worth following."""


class Paths:
    """Depth-first search over the outcomes of the conditions that the code tests."""

    def __init__(self, assumption: Term) -> None:
        self._solver = z3.SolverFor("QF_BV")
        self._solver.set(rlimit=_EFFORT)
        self._solver.add(assumption)
        self._pending: list[list[bool]] = [[]]
        self._script: list[bool] = []
        self._taken: list[Term] = []
        self._forks, self._is_merging = 0, False

    def each(self, run: Callable[[], T]) -> Iterator[tuple[Term, T]]:
        """What `run` returns on each path, after the condition under which it takes that path."""
        while self._pending:
            self._script, self._taken = self._pending.pop(), []
            result = run()
            yield terms.all_of(*self._taken), result

    def merged(self, function: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
        """A pure function that returns integers, with all its paths folded into one."""

        def call(*arguments: Any) -> tuple[Any, ...]:
            outer = self._pending, self._script, self._taken, self._is_merging
            self._pending, self._is_merging = [[]], True
            try:
                (_, results), *others = self.each(lambda: function(*arguments))
            finally:
                self._pending, self._script, self._taken, self._is_merging = outer
            for taken, own in others:
                pairs = zip(own, results, strict=True)
                results = tuple(_either(self, taken, *pair) for pair in pairs)
            return results

        return call

    def less(self, left: int | Symbolic, right: int | Symbolic) -> Term:
        """The condition that `<` would branch on."""
        first, second = _lifted(self, left).aligned(_lifted(self, right))
        return first < second

    def decide(self, condition: Term) -> bool:
        if len(self._taken) == len(self._script) and self._is_merging:
            self._pending.append([*self._script, False])
            self._script.append(True)
        elif len(self._taken) == len(self._script):
            if len(self._taken) > 4 * _FORKS:
                raise TooBranchyError
            possible = self._is_feasible(condition)
            if possible and self._is_feasible(z3.Not(condition)):
                self._forks += 1
                if self._forks > _FORKS:
                    raise TooBranchyError
                self._pending.append([*self._script, False])
            self._script.append(possible)
        outcome = self._script[len(self._taken)]
        self._taken.append(condition if outcome else z3.Not(condition))
        return outcome

    def _is_feasible(self, condition: Term) -> bool:
        answer = self._solver.check(*self._taken, condition)
        if answer == z3.unknown:
            raise TooBranchyError
        return bool(answer == z3.sat)


def _both_ways(method: Callable[[Symbolic, Symbolic], Any]) -> tuple[Any, Any]:
    """An operator and its reflection, each of which also takes a plain int."""
    return (
        lambda self, other: method(self, self.lift(other)),
        lambda self, other: method(self.lift(other), self),
    )


def _comparison(compare: Callable[[Term, Term], Term]) -> Any:
    def method(self: Symbolic, other: object) -> Any:
        if not isinstance(other, int | Symbolic):
            return NotImplemented
        return self.paths.decide(compare(*self.aligned(self.lift(other))))

    return method


class Symbolic(Unknown):
    """An integer that is known to lie from `least` to `greatest`."""

    def __init__(self, paths: Paths, term: Term, least: int, greatest: int) -> None:
        self.paths, self.least, self.greatest = paths, least, greatest
        self.term = terms.resize(term, _width_for(least, greatest), signed=True)

    @classmethod
    def unsigned(cls, paths: Paths, term: Term) -> Symbolic:
        return cls(paths, z3.ZeroExt(1, term), 0, (1 << term.size()) - 1)

    def lift(self, other: int | Symbolic) -> Symbolic:
        return _lifted(self.paths, other)

    def fold(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        if function in (min, max):  # whose results have tighter bounds than a merge would find
            numbers = map(self.lift, arguments)
            return functools.reduce(functools.partial(_extreme, function), numbers)
        return self.paths.merged(function)(*arguments)

    def aligned(self, other: Symbolic, least_width: int = 1) -> tuple[Term, Term]:
        width = max(self.term.size(), other.term.size(), least_width)
        return (
            terms.resize(self.term, width, signed=True),
            terms.resize(other.term, width, signed=True),
        )

    def _monotone(self, combine: Callable[[Any, Any], Any], other: Symbolic) -> Symbolic:
        """For an operator whose extremes lie at its operands' extremes."""
        corners = [
            combine(mine, theirs)
            for mine in (self.least, self.greatest)
            for theirs in (other.least, other.greatest)
        ]
        least, greatest = min(corners), max(corners)
        term = combine(*self.aligned(other, _width_for(least, greatest)))
        return Symbolic(self.paths, term, least, greatest)

    def _bitwise(self, combine: Callable[[Term, Term], Term], other: Symbolic) -> Symbolic:
        term = combine(*self.aligned(other))
        bounds = [side.greatest for side in (self, other) if side.least >= 0]
        if bounds and combine is operator.and_:
            return Symbolic(self.paths, term, 0, min(bounds))
        half = 1 << (term.size() - 1)
        return Symbolic(self.paths, term, 0 if len(bounds) == 2 else -half, half - 1)

    def _shift(self, combine: Callable[[Any, Any], Any], amount: Symbolic) -> Symbolic:
        if amount.least < 0 and amount < 0:
            raise ValueError("negative shift count")
        if amount.greatest > _WIDEST and combine is operator.lshift:
            raise TooBranchyError
        bounds = max(amount.least, 0), amount.greatest
        return self._monotone(combine, Symbolic(self.paths, amount.term, *bounds))

    __add__, __radd__ = _both_ways(lambda a, b: a._monotone(operator.add, b))
    __sub__, __rsub__ = _both_ways(lambda a, b: a._monotone(operator.sub, b))
    __mul__, __rmul__ = _both_ways(lambda a, b: a._monotone(operator.mul, b))
    __and__, __rand__ = _both_ways(lambda a, b: a._bitwise(operator.and_, b))
    __or__, __ror__ = _both_ways(lambda a, b: a._bitwise(operator.or_, b))
    __xor__, __rxor__ = _both_ways(lambda a, b: a._bitwise(operator.xor, b))
    __lshift__, __rlshift__ = _both_ways(lambda a, b: a._shift(operator.lshift, b))
    __rshift__, __rrshift__ = _both_ways(lambda a, b: a._shift(operator.rshift, b))
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        """By identity, so that a memo never answers for one term with another's result."""
        return id(self)

    def __bool__(self) -> bool:
        return self.paths.decide(self.term != 0)

    def __neg__(self) -> Symbolic:
        return self.lift(0)._monotone(operator.sub, self)

    def __invert__(self) -> Symbolic:
        return Symbolic(self.paths, ~self.term, ~self.greatest, ~self.least)

    def __abs__(self) -> Symbolic:
        if self.least >= 0:
            return self
        term = z3.SignExt(1, self.term)
        return Symbolic(
            self.paths, z3.If(term < 0, -term, term), 0, max(self.greatest, -self.least)
        )

    def bit_length(self) -> Symbolic:
        term = abs(self).term
        count = term.size() - terms.leading_zeros(term, 16)
        return Symbolic(self.paths, count, 0, term.size() - 1)

    def bit_count(self) -> Symbolic:
        term = abs(self).term
        return Symbolic(self.paths, terms.population(term, 16), 0, term.size() - 1)


def _lifted(paths: Paths, number: int | Symbolic) -> Symbolic:
    if isinstance(number, Symbolic):
        return number
    value = operator.index(number)
    return Symbolic(paths, terms.constant(value, _width_for(value, value)), value, value)


def _either(paths: Paths, condition: Term, first: Any, second: Any) -> Any:
    if first is second:
        return first
    a, b = _lifted(paths, first), _lifted(paths, second)
    term = z3.If(condition, *a.aligned(b))
    return Symbolic(paths, term, min(a.least, b.least), max(a.greatest, b.greatest))


def _extreme(extreme: Callable[..., int], a: Symbolic, b: Symbolic) -> Symbolic:
    x, y = a.aligned(b)
    term = z3.If(x < y if extreme is min else x > y, x, y)
    return Symbolic(a.paths, term, extreme(a.least, b.least), extreme(a.greatest, b.greatest))


def _width_for(least: int, greatest: int) -> int:
    width = max(
        ~least if least < 0 else least, ~greatest if greatest < 0 else greatest
    ).bit_length()
    if width > _WIDEST:
        raise TooBranchyError
    return width + 1
