"""Solves the equations of one cycle: up from bottom, and then down again."""

from __future__ import annotations

import functools
import heapq
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping

from analysis.domains.domain import CACHE_SIZE, LANDMARK_LIMIT, PATIENCE, Ascent
from analysis.domains.fact import Fact, widened
from analysis.domains.known_bits import low_mask, signed
from analysis.domains.lanes import Lanes, lanewise
from analysis.engine.equations import Application, Crossing, Equation
from analysis.engine.places import Places
from analysis.rulebook.bound import BoundRules, uniform
from mir import Function

_NARROWINGS = 4  # changes of one equation's results on the way down
# In SSA form every cycle has a phi at a loop's head. One that edits have left without still ends.
_LAST_RESORT = 16 * PATIENCE

# From an equation's place in the cycle, its old result, its new one and how often that has changed.
_Update = Callable[[int, Lanes, Lanes, int], Lanes]


def solve_cycle(
    cycle: Collection[Equation], rules: BoundRules, places: Places, solved: Mapping[str, Lanes]
) -> dict[str, Lanes]:
    """The facts of the cycle's results. `solved` has all else that it reads, and is left alone,
    so that no guess outlives a rule that raises."""
    solver = _CycleSolver(_operands_first(cycle, places), rules, places, solved)
    solver.sweep(range(len(cycle)), solver.ascend)
    solver.sweep(solver.overshot, _descend)
    return solver.values


def _operands_first(cycle: Collection[Equation], places: Places) -> list[Equation]:
    """Widening makes the result depend on the order, which therefore follows the code alone."""

    def position(equation: Equation) -> tuple[int, int, tuple[str, ...]]:
        line = equation.instruction.line if isinstance(equation, Application) else 0
        return places.ranks[equation.block], line, equation.defs

    defining = {name: equation for equation in cycle for name in equation.defs}
    first = min(cycle, key=position)
    order, seen, path = [], {first}, [(first, iter(first.reads))]
    while path:
        unseen = (each for each in map(defining.get, path[-1][1]) if each and each not in seen)
        if following := next(unseen, None):
            seen.add(following)
            path.append((following, iter(following.reads)))
        else:
            order.append(path.pop()[0])
    return order


class _CycleSolver:
    def __init__(
        self, cycle: list[Equation], rules: BoundRules, places: Places, solved: Mapping[str, Lanes]
    ) -> None:
        self._cycle, self._rules, function = cycle, rules, rules.function
        self.overshot: set[int] = set()  # the phis that were widened
        self.values: dict[str, Lanes] = {}
        self._readers: dict[str, list[int]] = {}
        is_head = functools.cache(places.is_loop_head)
        self._heads = {at for at, each in enumerate(cycle) if each.is_phi and is_head(each.block)}
        # Without a phi, a cycle of registers has no first value to start from.
        is_grounded = any(equation.is_phi for equation in cycle)
        for place, equation in enumerate(cycle):
            self.values.update(zip(equation.defs, equation.nothing(rules), strict=True))
            for name in equation.defs if isinstance(equation, Application) else ():
                if not is_grounded or name in function.not_ssa:
                    self.values[name] = uniform(function, name)
            for name in equation.reads:
                self._readers.setdefault(name, []).append(place)
        given = {name: solved[name] for name in self._readers if name not in self.values}
        self.values.update(given)
        self._landmarks = functools.cache(
            functools.partial(_at_width, _landmarks(cycle, given, function))
        )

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
            for name, result in zip(equation.defs, results, strict=True):
                if result is values[name]:
                    continue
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
        if new is old or (place not in self._heads and changes < _LAST_RESORT):
            return new
        if changes >= PATIENCE:  # or each of many lanes could take its own turn
            old, new = (Lanes.splat(lanes.common, lanes.count) for lanes in (old, new))
        ascent = Ascent(changes + 1, self._landmarks(new.common.width))
        wide = new.join(lanewise(lambda now, was: widened(was, now, ascent), new, old))
        if wide is not new:
            self.overshot.add(place)
        return wide


def _landmarks(cycle: list[Equation], given: Mapping[str, Lanes], function: Function) -> list[int]:
    """The ends of the values that enter the cycle: first those that its branches test. What is
    tested comes with its neighbours, since a counter stops at its limit or next to it."""
    found: dict[int, None] = {}
    for equation in sorted(cycle, key=lambda each: not isinstance(each, Crossing)):
        is_compare = isinstance(equation, Application) and equation.instruction.opcode == "G_ICMP"
        offsets = (0, -1, 1) if is_compare or isinstance(equation, Crossing) else (0,)
        for fact in [given[name].common for name in equation.reads if name in given]:
            ends = _ends(fact) if fact.width > 1 and not fact.is_bottom else []
            found.update((end + offset, None) for end in ends for offset in offsets)
    for equation in cycle:  # a counter that is tested as a narrower number stops at that type's end
        is_cut = isinstance(equation, Application) and equation.instruction.opcode == "G_TRUNC"
        if is_cut and (type := function.types.get(equation.defs[0])) and type.width > 1:
            ends = [low_mask(type.width - 1), low_mask(type.width)]
            found.update((end - short, None) for end in ends for short in (1, 0))
    telling = (each for each in found if not -1 <= each <= 1)  # a cell ends at those anyway
    return list(itertools.islice(telling, LANDMARK_LIMIT))


@functools.lru_cache(CACHE_SIZE)
def _ends(fact: Fact) -> list[int]:
    """Those that are not simply the ends of its type, read signed."""
    anything, ends = Fact.top(fact.width, fact.format), []
    for reading in ("smin", "smax", "umin", "umax", "fmin", "fmax"):
        end = getattr(fact, reading)
        if end is not None and end != getattr(anything, reading):
            ends.append(signed(end & fact.bits.mask, fact.width))
    return ends


def _at_width(landmarks: list[int], width: int) -> list[int]:
    return sorted({each & low_mask(width) for each in landmarks})


def _descend(place: int, old: Lanes, result: Lanes, changes: int) -> Lanes:
    """The facts are sound by now, so whatever follows from them is too."""
    return old.meet(result) if changes < _NARROWINGS else old
