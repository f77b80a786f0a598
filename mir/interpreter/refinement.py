"""Is what one function did among the things that another may do?

The source is run again and again on the same inputs, with its choices steered toward what the
other run shows. A run that matches settles it. To say that none can, the search must have tried
every choice that bears on some difference, or found a wrong bit that no choice moves.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from mir.interpreter.choices import Chooser, Decision, RandomChooser
from mir.interpreter.comparison import differences, mismatched_operands
from mir.interpreter.difference import Difference
from mir.interpreter.execution import Ending, Execution
from mir.interpreter.influence import is_float_operation
from mir.interpreter.mending import Attempt, Mender
from mir.interpreter.registry import SEMANTICS, Kind
from mir.interpreter.steering import Key, Plan, Planned, Steering

if TYPE_CHECKING:
    from mir.interpreter.program import Program

_SAMPLES = 24
# Random operands show all that these can do to a bit. A compare, say, may turn on one value alone.
_SMOOTH = frozenset(
    f"G_{name}"
    for name in """ADD SUB MUL AND OR XOR SHL LSHR ASHR ROTL ROTR FSHL FSHR ANYEXT ZEXT SEXT TRUNC
    SEXT_INREG INTTOPTR PTRTOINT PTR_ADD PTRMASK BSWAP BITREVERSE EXTRACT INSERT FREEZE STORE LOAD
    ZEXTLOAD SEXTLOAD FNEG FABS FCOPYSIGN UBFX SBFX SMIN SMAX UMIN UMAX BRCOND""".split()  # noqa: SIM905
)


@attrs.frozen
class Finding:
    """`is_allowed` is None if that is not known."""

    is_allowed: bool | None
    difference: Difference | None = None  # between the source's usual run and the other
    match: Execution | None = None  # the source's run that allows it
    is_excused: bool = False  # it is allowed only because the source has undefined behaviour


def search(
    program: Program,
    other: Execution,
    more: Mapping[str, int],
    limit: int,
    usual: Execution | None = None,
) -> Finding:
    """`usual` is the source's run under the default chooser, if the caller has it."""
    if other.ending is Ending.STEP_LIMIT:
        return Finding(None)
    inputs = {**more, **other.machine.inputs.given, **other.inputs}
    usual = usual or program.run(inputs, supply=zero)
    if usual.ending is Ending.STEP_LIMIT:
        return Finding(None)
    if usual.ending is Ending.UNDEFINED:
        return Finding(True, is_excused=True)
    found = list(differences(usual, other))
    if not found:
        return Finding(True, match=usual)
    try:
        return _Search(program, other, inputs, limit, found).run()
    except _Settled as settled:
        return settled.finding


def zero(name: str, width: int) -> int:
    """The supply of a run that is repeated: whatever was not read before is 0."""
    return 0


class _Settled(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class _OutOfRuns(Exception):
    pass


class _Search:
    def __init__(
        self,
        program: Program,
        other: Execution,
        inputs: Mapping[str, int],
        limit: int,
        usual: Sequence[Difference],
    ) -> None:
        self._program, self._other, self._inputs, self._runs_left = program, other, inputs, limit
        self._usual = {each.key: each for each in usual}
        self._stuck = {each.key: each.mask for each in usual}  # wrong in every run so far
        self._steering, self._influence = Steering(program.function, other), program.influence
        self._has_hung = False

    def run(self) -> Finding:
        try:
            best = self._attempt({})
            mender = Mender(self._attempt, self._steering)
            while better := mender.mended(best):
                best = better
            if (refuted := self._search_each(best)) is not None:
                return Finding(None if self._has_hung else False, refuted)
        except _OutOfRuns:
            pass
        immovable = self._immovable()
        if immovable is None or self._has_hung:
            return Finding(None, next(iter(self._usual.values())))
        return Finding(False, immovable)

    def _attempt(self, plan: Plan, rest: Chooser | None = None) -> Attempt:
        """Raises _Settled if the run allows the other. Random samples cost no runs."""
        if not isinstance(rest, RandomChooser):
            self._runs_left -= 1
            if self._runs_left < 0:
                raise _OutOfRuns
        chooser = Planned(plan, rest or self._steering.imitation(), self._steering)
        limit = self._other.machine.step_limit
        run = self._program.run(self._inputs, chooser=chooser, supply=zero, step_limit=limit)
        if run.ending is Ending.STEP_LIMIT:
            self._has_hung = True
            return Attempt(run, chooser.met, self._usual, {})
        is_undefined = run.ending is Ending.UNDEFINED
        found = {} if is_undefined else {each.key: each for each in differences(run, self._other)}
        if not (found or is_undefined):
            raise _Settled(Finding(True, match=run))
        if is_undefined or run.machine.lapse or _meets_foreign_object(run):
            raise _Settled(Finding(True, is_excused=True))
        for key in self._stuck:
            self._stuck[key] &= found[key].mask if key in found else 0
        guides = mismatched_operands(run.machine, self._other.machine)
        return Attempt(run, chooser.met, found, {each.key: each for each in guides})

    def _search_each(self, best: Attempt) -> Difference | None:
        """Mends one difference after another, the simplest first, until one cannot be mended."""
        mended: dict[Hashable, Difference] = {}
        while True:
            wrong = best.differences.values()
            goal = min(wrong, key=lambda each: len(best.bearing_on([each])))
            # If an earlier one has come back, they must be mended together.
            goals = list(mended.values()) if goal.key in mended else [goal]
            found, is_thorough = self._search_for(best, goals)
            if found is None:
                return self._usual.get(goal.key, goal) if is_thorough else None
            best, mended[goal.key] = found, goal

    def _search_for(
        self, start: Attempt, goals: Sequence[Difference]
    ) -> tuple[Attempt | None, bool]:
        """Best first, so that independent choices are mended in turn. Also: was all tried?"""
        keys, order = [goal.key for goal in goals], itertools.count()
        cone = self._influence.cone(tuple(sorted({r for goal in goals for r in goal.roots})))
        seen = {_values(start.met)}
        queue = [(start.distance(keys), next(order), self._neighbours(start, cone))]
        vast = self._vast_sites(start, cone)
        while queue:
            plan = next(queue[0][2], None)
            if plan is None:
                heapq.heappop(queue)
            elif (planned := _values(plan)) not in seen:
                attempt = self._attempt(plan)
                if attempt.differences.keys().isdisjoint(keys):
                    return attempt, False
                if _values(attempt.met) not in seen:
                    vast |= self._vast_sites(attempt, cone)
                    neighbours = self._neighbours(attempt, cone)
                    heapq.heappush(queue, (attempt.distance(keys), next(order), neighbours))
                seen |= {planned, _values(attempt.met)}
        return None, not vast and not start.guides

    def _vast_sites(self, attempt: Attempt, cone: Mapping[str, bool]) -> set[str]:
        choices = (made.choice for made in attempt.met.values())
        return {each.site for each in choices if each.site in cone and self._steering.is_vast(each)}

    def _neighbours(self, attempt: Attempt, cone: Mapping[str, bool]) -> Iterator[Plan]:
        """The plans that differ in one choice: first each choice's likeliest other value."""
        columns = [
            [
                (key, Decision(made.choice, value))
                for value in self._steering.candidates(made.choice, needs_bits=cone[key[0]])
                if value != made.value
            ]
            for key, made in attempt.met.items()
            if key[0] in cone
        ]
        for row in itertools.zip_longest(*columns):
            for key, decision in filter(None, row):
                yield {**attempt.met, key: decision}

    def _immovable(self) -> Difference | None:
        """A difference with a wrong bit that no choice has moved, nor could by being just so."""
        if not any(self._stuck.values()):
            return None
        samples = [self._attempt({}, RandomChooser(seed)) for seed in range(_SAMPLES)]
        for key, difference in self._usual.items():
            if self._stuck[key] and not self._may_turn_on_one_value(difference, samples):
                return difference
        return None

    def _may_turn_on_one_value(self, difference: Difference, samples: Sequence[Attempt]) -> bool:
        """Whether an operation that sampling says little of is fed values that vary freely."""
        cone = self._influence.cone(difference.roots)
        vast = set().union(*(self._vast_sites(sample, cone) for sample in samples))
        exposed = set(self._influence.downstream(vast)) if vast else set()
        for instruction in self._program.function.instructions():
            semantics = SEMANTICS.get(instruction.operation)
            if not any(name in cone for name in instruction.writes):
                continue
            if semantics and (
                instruction not in exposed
                or semantics.kind is Kind.MOVE
                or instruction.opcode in _SMOOTH
                or (is_float_operation(instruction) and instruction.opcode != "G_FCMP")
            ):
                continue
            for name in instruction.reads:
                if len({sample.run.machine.values.get(name) for sample in samples}) > 1:
                    return True
        return False


def _meets_foreign_object(run: Execution) -> bool:
    """Whether it has strayed into a stack object that only the other function has."""
    memory = run.machine.touched_memory
    return memory is not None and any(
        access.location < region.start + region.size and region.start < access.locations.stop
        for region in memory.addresses.foreign
        for access in memory.accesses
    )


def _values(plan: Plan) -> frozenset[tuple[Key, int]]:
    return frozenset((key, made.value) for key, made in plan.items())
