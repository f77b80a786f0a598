"""Chooses inputs that take values to the edges of what is claimed of them.

A bound that is a little too tight shows only there, and random inputs seldom get there. So a run is
*aimed*, by giving arguments the ends of the facts that derive from them, or it *climbs*, by
changing one input of the run that has come nearest to some bound.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable

from analysis import Fact
from gisel.testing.edges import edges_of, mutated
from gisel.testing.places import Place
from gisel.verify.draws import Draws
from mir import Function
from mir.interpreter import Execution, Value
from mir.interpreter.internal import lanes_of, ones

_Registers = tuple[tuple[str, int], ...]  # physical ones with their widths, the lowest bits first

# These give their first operand back if it is within the result's bounds.
_PASSING = frozenset(
    {"COPY"}
    | {
        f"G_{name}"
        for name in ("TRUNC", "ZEXT", "SEXT", "ANYEXT", "BITCAST", "FREEZE", "AND", "OR")
    }
    | {f"G_{name}" for name in ("UMIN", "UMAX", "SMIN", "SMAX", "FMINNUM", "FMAXNUM", "FABS")}
    | {"G_FCANONICALIZE", "G_ASSERT_ZEXT", "G_ASSERT_SEXT"}
)
_GUARDED_WEIGHT = 3
_FIRST_CLIMB, _CLIMB_STEPS = 8, 4


class Steering:
    def __init__(self, function: Function, places: Iterable[Place], draws: Draws) -> None:
        self._function, self._draws = function, draws
        self._origins: dict[str, _Registers] = {}
        self._facts: dict[_Registers, list[Fact]] = collections.defaultdict(list)
        for place in places:
            fact = place.lanes.common
            if not fact.is_bottom and (origin := self._origin(place.register)):
                self._facts[origin] += [fact] * (_GUARDED_WEIGHT if place.reader else 1)
        self._history: list[tuple[Execution, list[tuple[Place, Value]]]] = []
        self._goal: tuple[Place, int] | None = None
        self._steps = 0

    def note(self, execution: Execution, news: list[tuple[Place, Value]]) -> None:
        """Takes the values that a run was the first to show."""
        self._history.append((execution, news))

    def inputs(self, index: int) -> dict[str, int]:
        """For the run of this number. Those that are left out are to be drawn at random."""
        if index % 3 == 0:
            return {}
        return (index >= _FIRST_CLIMB and index % 3 == 2 and self._climbing()) or self.aimed()

    def aimed(self) -> dict[str, int]:
        draws, given = self._draws, {}
        common_end = draws.pick((0, 0, 0, 1, 2, 3)) if draws.chance(35) else None
        for registers, facts in self._facts.items():
            edges = edges_of(draws.pick(facts))
            if common_end is not None:
                value = edges[common_end % len(edges)]
            elif draws.chance(20):
                continue
            else:
                value = draws.pick(edges) + draws.pick((0, 0, 1, -1))
            for name, width in registers:
                given[name], value = value & ones(width), value >> width
        return given

    def _climbing(self) -> dict[str, int]:
        draws = self._draws
        if self._steps % _CLIMB_STEPS == 0 or self._goal is None:
            self._goal = self._new_goal()
        self._steps += 1
        if self._goal is None:
            return {}
        goal, bound = self._goal
        distances = [
            (abs(lane - bound), position)
            for position, (_, news) in enumerate(self._history)
            for place, value in news
            if place is goal
            for lane in lanes_of(value)
            if lane is not None
        ]
        if not distances:
            return {}
        nearest = self._history[min(distances)[1]][0]
        given = nearest.inputs
        if names := [name for name in given if name.startswith(("$", "mem"))]:
            name = draws.pick(names)
            given[name] = mutated(given[name], nearest.widths[name], draws)
        return given

    def _new_goal(self) -> tuple[Place, int] | None:
        """A place that has been seen, and a bound of it beyond which there is some other value."""
        places = dict.fromkeys(place for _, news in self._history for place, _ in news)
        goals = [
            (place, bound)
            for place in places
            if (fact := place.lanes.common).value is None and not self._origin(place.register)
            for bound in dict.fromkeys(edges_of(fact))
            if any(
                0 <= near <= fact.bits.mask and near not in fact for near in (bound - 1, bound + 1)
            )
        ]
        return self._draws.pick(goals) if goals else None

    def _origin(self, register: str) -> _Registers:
        """The arguments that a register's value can be set through."""
        definition, passed = self._function.definition, []
        while register not in self._origins:
            passed.append(register)
            self._origins[register] = ()
            source = definition(register)
            if source is None or not source.uses:
                break
            if source.opcode == "COPY" and source.uses[0][0] == "$":
                type = self._function.types.get(register)
                self._origins[register] = ((source.uses[0], type.size),) if type else ()
            elif source.opcode == "G_MERGE_VALUES":
                parts = [self._origin(part) for part in source.uses]
                self._origins[register] = sum(parts, ()) if all(parts) else ()
            elif source.opcode in _PASSING:
                register = source.uses[0]
        self._origins.update(dict.fromkeys(passed, self._origins[register]))
        return self._origins[register]
