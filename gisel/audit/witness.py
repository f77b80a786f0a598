"""Searches for inputs on which a register is a signaling NaN, or of some other class.

For each goal the input that got nearest is taken further, by steering (see `steering`) and by
mutation. The first attempts start from zeros, so that they end with few settings.
Whatever is returned has been run with the default choices, just as `gisel run` would run it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from analysis import Facts
from gisel.audit import supplies
from gisel.audit.goals import Goal, Witness
from gisel.audit.runs import Run, Runner, Watched, by_watched_register, has_lane_in
from gisel.audit.simplify import simplified
from gisel.audit.steering import Steering
from gisel.audit.trace import Trace
from gisel.smt import solver_available
from gisel.verify.draws import Draws
from mir import FPClass, Function, MirError, Module
from mir.interpreter import Ending, Supply
from mir.interpreter.internal import Role, callee_of, is_call, role_of

_PLAIN_ATTEMPTS = 2
_FIRST_ATTEMPTS, _ATTEMPTS = 30, 200  # for one goal: before the solver is asked for a proof, in all
_STEERED_STEPS = 12
_MOST_PROOFS, _MOST_SOLVED = 16, 4
_MOST_PATIENCE = 200  # times the steps of an ordinary attempt


class Effort(NamedTuple):
    """How hard to look. Work is counted in values computed."""

    work: int
    runs: int  # more work, for each instruction of the function
    largest_for_proof: int  # in instructions, since the solver's memory grows with them
    largest_for_solving: int


THOROUGH = Effort(400_000, 20, 100_000, 3_000)
QUICK = Effort(8_000, 3, 200, 200)


class Search:
    """After `run`, `impossible` has the goals that the solver ruled out."""

    def __init__(
        self,
        facts: Facts,
        goals: Iterable[Goal],
        load_module: Callable[[], Module | None],
        effort: Effort = THOROUGH,
    ) -> None:
        """`load_module` gives the functions that a witness may call. It is seldom needed."""
        self.impossible: set[Goal] = set()
        function = self._function = facts.function
        self._facts, self._env, self._draws = facts, facts.env, Draws.seeded(0)
        self._formats = {
            goal: format for goal in goals if (format := function.float_format(goal.register))
        }
        module = load_module() if _may_call_the_module(function) else None
        self._runner = Runner(facts, self._formats, module)
        self._random = supplies.RandomInputs(function, self._draws)
        self._steering = Steering(function, facts.env, self._draws)
        self._found: dict[Goal, Run] = {}
        self._nearest: dict[Goal, tuple[int, Run]] = {}
        self._reached: set[int] = set()
        self._deadline = self._allowance = effort.work + effort.runs * self._runner.size
        self._effort = effort

    @property
    def obstacle(self) -> MirError | None:
        """Why some run could not be finished."""
        return self._runner.obstacle

    def signaling_registers(self, witness: Witness) -> set[str]:
        """Those behind the goals that hold an sNaN at some time in a run on the witness."""
        trace = self._runner.new_trace()
        self._runner.attempt(witness.inputs, {}, _MOST_PATIENCE, trace=trace)
        return {
            event.register
            for event in trace.events
            if (format := self._function.float_format(event.register))
            and has_lane_in(FPClass.SNAN, format, event.value)
        }

    def run(self) -> dict[Goal, Witness]:
        self._search(range(_FIRST_ATTEMPTS))
        for goal in self._for_solver(_MOST_PROOFS, self._effort.largest_for_proof):
            from gisel.audit.solving import is_never_snan

            if is_never_snan(self._facts, goal.register, goal.user):
                self.impossible.add(goal)
        self._search(range(_FIRST_ATTEMPTS, _ATTEMPTS))
        for goal in self._for_solver(_MOST_SOLVED, self._effort.largest_for_solving):
            from gisel.audit.solving import snan_inputs

            inputs = snan_inputs(self._function, goal.register, goal.user, self._env)
            if inputs is not None:
                self._try(goal, by_watched_register([goal]), inputs, _MOST_PATIENCE)
        return self._witnesses()

    @property
    def _has_work_left(self) -> bool:
        return self._runner.work + self._steering.work < self._deadline

    def _search(self, attempts: range) -> None:
        waiting = [goal for goal in self._formats if goal not in self.impossible]
        for attempt in attempts:
            waiting = [goal for goal in waiting if not self._is_settled(goal)]
            watched = by_watched_register(waiting)
            for goal in waiting:
                if not self._has_work_left:
                    return
                if not self._is_settled(goal):
                    self._attempt(goal, watched, attempt)

    def _for_solver(self, most: int, largest: int) -> list[Goal]:
        unmet = (goal for goal in self._formats if goal not in self._found)
        goals = [g for g in unmet if g.classes == FPClass.SNAN and g not in self.impossible]
        return goals[:most] if goals and self._runner.size <= largest and solver_available() else []

    def _is_settled(self, goal: Goal) -> bool:
        return goal in self._found and self._found[goal].met[goal]

    def _attempt(self, goal: Goal, watched: Watched, attempt: int) -> None:
        format = self._formats[goal]
        wanted = supplies.word_of(format, goal.plainest(format))
        _, nearest = self._nearest.get(goal, (-1, None))
        # Most long runs would never end, but a loop with a fixed count needs its steps.
        patience = 1 if attempt % 8 != 7 else 8 if attempt % 64 != 63 else _MOST_PATIENCE
        if attempt < _PLAIN_ATTEMPTS:
            start = nearest.inputs if nearest and attempt == 0 else {}
            self._steer(goal, watched, start, 1, supplies.plain(0 if attempt else wanted))
            return
        supply = self._random.supply(wanted)
        if nearest and attempt % 2:
            self._steer(goal, watched, nearest.inputs, patience, supply)
        elif nearest and nearest.inputs and self._draws.chance(50):
            self._try(goal, watched, self._random.mutant(nearest, supply), patience, supply)
        else:
            self._steer(goal, watched, {}, patience, supply)

    def _try(
        self,
        goal: Goal,
        watched: Watched,
        inputs: Mapping[str, int],
        patience: int,
        supply: Supply | None = None,
        trace: Trace | None = None,
    ) -> Run | None:
        """Runs the inputs, and keeps them for the goals that they meet or come nearest to."""
        run = self._runner.attempt(inputs, watched, patience, supply, trace)
        if run is None:
            return None
        for each, lasts in run.met.items():
            if each not in self._found or (lasts and not self._is_settled(each)):
                self._found[each] = run
        is_new = not self._reached.issuperset(run.blocks)
        self._reached |= run.blocks
        for each in self._formats if is_new else [goal]:
            if (progress := self._progress(each, run)) >= self._nearest.get(each, (-1,))[0]:
                self._nearest[each] = progress, run
        return run

    def _steer(
        self, goal: Goal, watched: Watched, start: Mapping[str, int], patience: int, supply: Supply
    ) -> None:
        """Takes a few steps. One that loses ground is mostly undone, but may be a way round."""
        place, lanes = goal.place(self._function), goal.examples(self._formats[goal])
        inputs: Mapping[str, int] | None = start
        base: tuple[Run, Trace] | None = None
        for _ in range(_STEERED_STEPS):
            if inputs is None or not self._has_work_left:
                return
            trace = self._runner.new_trace()
            run = self._try(goal, watched, inputs, patience, supply, trace)
            if self._is_settled(goal):
                return
            if run and (
                base is None
                or self._progress(goal, run) >= self._progress(goal, base[0])
                or self._draws.chance(30)
            ):
                base = run, trace
            inputs = self._steering.towards(*base, place, goal.register, lanes) if base else None

    def _progress(self, goal: Goal, run: Run) -> int:
        """How much of the way to the goal's block a run went, and whether it ended."""
        function, block = self._function, goal.place(self._function).block.number
        missed = 0 if block in run.blocks else run.blocks_missed(block, function.dominators.parent)
        way = len(function.blocks) - missed
        return 3 * way + (run.ending is Ending.RETURNED) + (goal in run.met)

    def _witnesses(self) -> dict[Goal, Witness]:
        """Simplifies and confirms what was found. Each witness serves every goal that it meets."""
        self._deadline = self._runner.work + self._steering.work + self._allowance
        pending, witnesses = dict(self._found), {}
        watched = by_watched_register(pending)
        for goal, found in self._found.items():
            if goal not in pending:
                continue
            inputs = {name: bits for name, bits in found.inputs.items() if bits}
            if self._has_work_left:
                inputs = self._simplified(goal, inputs, must_last=found.met[goal])
            run = self._runner.confirm(inputs, watched)
            assumes = self._runner.unknown.guessed_operations(inputs, self._runner.module)
            for each, lasts in run.met.items() if run else ():
                is_as_good = each in pending and (lasts or not pending[each].met[each])
                if is_as_good and (each == goal or not assumes):
                    witnesses[each] = Witness(inputs, not lasts, assumes)
                    del pending[each]
        return witnesses

    def _simplified(self, goal: Goal, inputs: dict[str, int], *, must_last: bool) -> dict[str, int]:
        runner, watched = self._runner, by_watched_register([goal])
        answers: dict[tuple[tuple[str, int], ...], bool] = {}

        def serves(candidate: Mapping[str, int]) -> bool:
            key = tuple(candidate.items())
            if key not in answers:
                answers[key] = self._has_work_left and meets_goal(candidate)
            return answers[key]

        def meets_goal(candidate: Mapping[str, int]) -> bool:
            run = runner.attempt(candidate, watched, patience)
            return run is not None and goal in run.met and (run.met[goal] or not must_last)

        trace, before = runner.new_trace(), runner.work
        runner.attempt(inputs, watched, _MOST_PATIENCE, trace=trace)
        # A change that makes a loop much longer is no simplification.
        patience = min(_MOST_PATIENCE, 8 + 8 * (runner.work - before) // runner.size)
        used = trace.inputs_behind(e for e in trace.events if e.register == goal.register)
        fewer = {name: bits for name, bits in inputs.items() if name in used}
        inputs = fewer if len(fewer) < len(inputs) and serves(fewer) else inputs
        format = self._formats[goal]
        return dict(
            simplified(inputs, runner.addresses, format.width, goal.plainest(format), serves)
        )


def _may_call_the_module(function: Function) -> bool:
    """The file may hold any callee, but a function of the math library only if its IR does."""
    return any(
        role_of(function, each) is Role.CALL or function.module_ir.function(callee_of(each) or "")
        for each in function.instructions()
        if is_call(function, each)
    )
