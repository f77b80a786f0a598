"""Solves the equations on one cycle of the SSA graph: up from bottom, and then down again."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence

from analysis.domains.domain import PATIENCE, Ascent
from analysis.domains.fact import Fact, widened
from analysis.domains.lanes import Lanes, lanewise
from analysis.engine.equations import Equation
from analysis.rulebook.bound import BoundRules, anything, uniform

_NARROWINGS = 4  # changes of one equation's results on the way down

# From an equation's place in the cycle, its old result, its new one and how often that has changed.
_Update = Callable[[int, Lanes, Lanes, int], Lanes]


def solve_cycle(
    cycle: Sequence[Equation], rules: BoundRules, solved: Mapping[str, Lanes]
) -> dict[str, Lanes]:
    """The facts of the cycle's results. `solved` has all else that it reads, and is left alone,
    so that no guess outlives a rule that raises."""
    solver = _CycleSolver(cycle, rules, solved)
    solver.sweep(range(len(cycle)), solver.ascend)
    solver.sweep(solver.overshot, _descend)
    return solver.values


class _CycleSolver:
    def __init__(
        self, cycle: Sequence[Equation], rules: BoundRules, solved: Mapping[str, Lanes]
    ) -> None:
        self._cycle, self._rules = cycle, rules
        self.overshot: set[int] = set()  # the phis that were widened
        self.values: dict[str, Lanes] = {}
        self._readers: dict[str, list[int]] = {}
        function = rules.function
        # Without a phi, a cycle has no first value to start from.
        is_grounded = any(equation.instruction.is_phi for equation in cycle)
        for place, equation in enumerate(cycle):
            for name in equation.instruction.defs:
                is_open = is_grounded and name not in function.not_ssa
                self.values[name] = uniform(function, name, Fact.bottom if is_open else anything)
            for name in equation.reads:
                self._readers.setdefault(name, []).append(place)
        self.values.update((name, solved[name]) for name in self._readers.keys() - self.values)

    def sweep(self, starts: Iterable[int], update: _Update) -> None:
        """Goes round in order, and revisits only the equations whose inputs have changed."""
        values, changes = self.values, [0] * len(self._cycle)
        queued = set(starts)
        queue = sorted((0, place) for place in queued)
        while queue:
            lap, place = heapq.heappop(queue)
            queued.remove(place)
            equation = self._cycle[place]
            results = equation.results(self._rules, values)
            for name, result in zip(equation.instruction.defs, results, strict=True):
                new = update(place, values[name], result, changes[place])
                if new is values[name]:
                    continue
                values[name] = new
                changes[place] += 1
                for reader in self._readers.get(name, ()):
                    if reader not in queued:
                        queued.add(reader)
                        heapq.heappush(queue, (lap if reader > place else lap + 1, reader))

    def ascend(self, place: int, old: Lanes, result: Lanes, changes: int) -> Lanes:
        new = old.join(result)
        if new is old or not self._cycle[place].instruction.is_phi:
            return new
        if changes >= PATIENCE:  # or each of many lanes could take its own turn
            old, new = (Lanes.splat(lanes.common, lanes.count) for lanes in (old, new))
        wide = new.join(lanewise(lambda now, was: widened(was, now, Ascent(changes + 1)), new, old))
        if wide is not new:
            self.overshot.add(place)
        return wide


def _descend(place: int, old: Lanes, result: Lanes, changes: int) -> Lanes:
    """The facts are sound by now, so whatever follows from them is too."""
    return lanewise(Fact.meet, old, result) if changes < _NARROWINGS else old
