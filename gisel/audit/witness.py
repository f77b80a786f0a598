"""Searches for inputs on which a register is a signaling NaN, or of some other class.

Inputs are made of 32-bit words. Most are the wanted float or a small integer, which takes a kernel
through its loops and bounds checks. For each goal the input that got nearest is taken further, by
steering (see `steering`) and by mutation.
Whatever is returned has been run with the default choices, just as `gisel run` would run it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import attrs

from gisel.audit.simplify import simplified
from gisel.audit.steering import Steering, work_of
from gisel.audit.trace import Tracer
from gisel.smt import solver_available
from gisel.verify.draws import Draws
from gisel.verify.inputs import InputSource
from mir import Environment, FloatFormat, FPClass, Function, Instruction, MirError, Module
from mir.interpreter import Ending, Program, Value
from mir.interpreter.inputs import THREAD_NAMES, Supply
from mir.interpreter.program import STEP_LIMIT
from mir.interpreter.values import lanes_of, ones, pack

_WORD = 32
_SMALL_NUMBERS = (1, 2, 0, 3, 1, 2, 1, 0, 4, 5, 9, 17)
_FIRST_ATTEMPTS, _ATTEMPTS = 30, 200  # for one goal: before the solver is asked for a proof, in all
# Work is counted in values computed, so that the answers do not depend on the machine.
_WORK, _RUNS_AT_ANY_SIZE = 400_000, 40
_STEERED_STEPS = 6
_MOST_PROOFS, _MOST_SOLVED = 16, 4
_MOST_PATIENCE = 200  # times the steps of an ordinary attempt


class Goal(NamedTuple):
    """Some lane of the register is to be in `classes`, at a time when `user` reads it."""

    register: str
    user: Instruction | None = None
    classes: FPClass = FPClass.SNAN


@attrs.frozen
class Witness:
    inputs: Mapping[str, int]  # all others are zero
    is_transient: bool = False  # a later round of a loop replaces the value

    def as_json(self) -> dict[str, str]:
        return {name: hex(value) for name, value in self.inputs.items()}


@attrs.frozen
class _Run:
    inputs: dict[str, int]
    widths: dict[str, int]
    blocks: set[int]
    met: dict[Goal, bool]  # and whether the register ends the run so; empty unless it returned
    has_returned: bool


class Search:
    """After `run`, `impossible` has the goals that the solver ruled out."""

    def __init__(
        self,
        function: Function,
        env: Environment,
        goals: Iterable[Goal],
        module: Module | None = None,
    ) -> None:
        self.impossible: set[Goal] = set()
        self.obstacle: MirError | None = None  # why some run could not be finished
        self._function, self._env = function, env
        self._program = Program(function, nan_model=env.nan_model, minnum=env.minnum, module=module)
        self._formats = {
            goal: format for goal in goals if (format := function.float_format(goal.register))
        }
        self._draws = Draws.seeded(0)
        self._source = InputSource([function], self._draws)
        self._tracer = Tracer(function, env, module)
        self._steering = Steering(function, env, self._draws)
        self._found: dict[Goal, Witness] = {}
        self._nearest: dict[Goal, tuple[int, _Run]] = {}
        self._reached: set[int] = set()
        size = sum(1 for _ in function.instructions())
        self._steps = 200 + 3 * size
        self._work = self._allowance = _WORK + _RUNS_AT_ANY_SIZE * size

    def run(self) -> dict[Goal, Witness]:
        self._mutate(range(_FIRST_ATTEMPTS))
        for goal in self._for_solver(_MOST_PROOFS):
            from gisel.audit.solving import is_never_snan

            if is_never_snan(self._function, goal.register, goal.user, self._env):
                self.impossible.add(goal)
        self._mutate(range(_FIRST_ATTEMPTS, _ATTEMPTS))
        for goal in self._for_solver(_MOST_SOLVED):
            from gisel.audit.solving import snan_inputs

            inputs = snan_inputs(self._function, goal.register, goal.user, self._env)
            if inputs is not None and (run := self._replay(goal, inputs)):
                self._record(run)
        self._simplify_all()
        return self._found

    def _mutate(self, attempts: range) -> None:
        waiting = [goal for goal in self._formats if goal not in self.impossible]
        for attempt in attempts:
            waiting = [goal for goal in waiting if not self._is_settled(goal)]
            if not waiting or self._work <= 0:
                return
            watched = _by_watched_register(waiting)
            for goal in waiting:
                if self._work > 0 and not self._is_settled(goal):
                    self._attempt(goal, watched, attempt)

    def _for_solver(self, most: int) -> list[Goal]:
        unmet = (goal for goal in self._formats if goal not in self._found)
        goals = [g for g in unmet if g.classes == FPClass.SNAN and g not in self.impossible]
        return goals[:most] if goals and solver_available() else []

    def _is_settled(self, goal: Goal) -> bool:
        return goal in self._found and not self._found[goal].is_transient

    def _attempt(self, goal: Goal, watched: Mapping[str, list[Goal]], attempt: int) -> None:
        supply = self._supply(goal)
        _, nearest = self._nearest.get(goal, (-1, None))
        # Most long runs would never end, but a loop with a fixed count needs its steps.
        patience = 1 if attempt % 8 != 7 else 8 if attempt % 64 != 63 else _MOST_PATIENCE
        if nearest and attempt % 2:
            self._steer(goal, watched, nearest, supply, patience)
        elif nearest and nearest.inputs and self._draws.chance(50):
            self._try(goal, watched, self._mutant(nearest, supply), supply, patience)
        else:
            self._try(goal, watched, {}, supply, patience)

    def _try(
        self,
        goal: Goal,
        watched: Mapping[str, list[Goal]],
        inputs: Mapping[str, int],
        supply: Supply,
        patience: int,
    ) -> _Run | None:
        """Runs the inputs, and keeps them for the goals to which they come nearest."""
        if run := self._execute(inputs, watched, supply, patience):
            self._record(run)
            is_new = not self._reached.issuperset(run.blocks)
            self._reached |= run.blocks
            for each in self._formats if is_new else [goal]:
                if (progress := self._progress(each, run)) >= self._nearest.get(each, (-1,))[0]:
                    self._nearest[each] = progress, run
        return run

    def _steer(
        self,
        goal: Goal,
        watched: Mapping[str, list[Goal]],
        run: _Run,
        supply: Supply,
        patience: int,
    ) -> None:
        """Takes a few steps, even if one loses ground: a branch may have many conditions."""
        lanes = _examples(self._formats[goal], goal.classes)
        for _ in range(_STEERED_STEPS):
            try:
                trace = self._tracer.trace(run.inputs, min(patience * self._steps, STEP_LIMIT))
            except MirError:  # with more patience it met something that cannot be run
                return
            tried = self._steering.guesses_tried
            inputs = self._steering.towards(trace, self._place(goal), goal.register, lanes)
            self._work -= 100 + 2 * len(trace.events) + 2 * (self._steering.guesses_tried - tried)
            if inputs is None:
                return
            run = self._try(goal, watched, inputs, supply, patience) or run
            if self._is_settled(goal) or self._work <= 0:
                return

    def _place(self, goal: Goal) -> Instruction:
        return goal.user or self._function.definitions[goal.register]

    def _mutant(self, run: _Run, supply: Supply) -> dict[str, int]:
        """The run's inputs with a word or two changed, and perhaps with memory drawn afresh."""
        draws, inputs = self._draws, dict(run.inputs)
        arguments = [name for name in inputs if name[:3] != "mem" or "kernarg" in name]
        for _ in range(draws.between(1, 3)):
            name = draws.pick(arguments if arguments and draws.chance(50) else list(inputs))
            width = run.widths[name]
            if name in THREAD_NAMES:  # only the interpreter knows an id's range
                inputs.pop(name)
                break
            shift = _WORD * draws.below(-(-width // _WORD))
            mask = ones(width) & (ones(_WORD) << shift if draws.chance(70) else -1)
            bits = draws.pick(_SMALL_NUMBERS) << shift if draws.chance(40) else supply(name, width)
            inputs[name] = inputs[name] & ~mask | bits & mask
        return (
            {name: inputs[name] for name in arguments if name in inputs}
            if draws.chance(30)
            else inputs
        )

    def _record(self, run: _Run) -> None:
        inputs = {name: bits for name, bits in run.inputs.items() if bits}
        for goal, lasts in run.met.items():
            if goal not in self._found or (lasts and not self._is_settled(goal)):
                self._found[goal] = Witness(inputs, not lasts)

    def _progress(self, goal: Goal, run: _Run) -> int:
        """How much of the way to the goal's block a run went, and whether it ended."""
        parents = self._function.dominators.parent
        block, missed = self._place(goal).block.number, 0
        while block not in run.blocks and parents.get(block, block) != block:
            block, missed = parents[block], missed + 1
        return 2 * (len(self._function.blocks) - missed) + run.has_returned + (goal in run.met)

    def _supply(self, goal: Goal) -> Supply:
        draws, other = self._draws, self._source.supply()
        wanted = _word_of(self._formats[goal], goal.classes)
        usual, in_arguments = draws.pick((100, 100, 60, 30)), draws.pick((0, 0, 30))
        of_others = draws.pick((0, 0, 30, 100))

        def word(share: int) -> int:
            return wanted if draws.chance(share) else draws.pick(_SMALL_NUMBERS)

        def supply(name: str, width: int) -> int:
            if name in THREAD_NAMES:
                return draws.pick((0, 0, 1, draws.bits(_WORD)))
            is_argument = "kernarg" in name
            if draws.chance(of_others) and not (is_argument and draws.chance(70)):
                return other(name, width)
            share = in_arguments if is_argument else usual
            if is_argument and width >= 64 and draws.chance(50):  # pointers, kept well apart
                return pack(tuple(draws.between(1, 255) << 16 for _ in range(width // 64)), 64)[0]
            return pack(tuple(word(share) for _ in range(-(-width // _WORD))), _WORD)[0]

        return supply

    def _execute(
        self,
        inputs: Mapping[str, int],
        watched: Mapping[str, list[Goal]],
        supply: Supply | None,
        patience: int,
    ) -> _Run | None:
        values: dict[str, Value] = {}
        blocks: set[int] = set()
        met: dict[Goal, None] = {}

        def holds(goal: Goal) -> bool:
            classify, lanes = self._formats[goal].classify, lanes_of(values.get(goal.register))
            return any(lane is not None and classify(lane) & goal.classes for lane in lanes)

        def observe(instruction: Instruction, register: str, value: Value) -> None:
            self._work -= work_of(value)
            values[register] = value
            blocks.add(instruction.block.number)
            if register in watched:
                met.update((goal, None) for goal in watched[register] if holds(goal))

        self._work -= 50
        try:
            execution = self._program.run(
                inputs,
                observer=observe,
                supply=supply,
                step_limit=min(patience * self._steps, STEP_LIMIT),
            )
        except MirError as error:
            if error.location:  # and so not just a thread's id out of its range
                self.obstacle = self.obstacle or error
            return None
        has_returned = execution.ending is Ending.RETURNED
        lasting = {goal: holds(goal) for goal in met} if has_returned else {}
        return _Run(execution.inputs, execution.widths, blocks, lasting, has_returned)

    def _replay(self, goal: Goal, inputs: Mapping[str, int]) -> _Run | None:
        return self._execute(inputs, _by_watched_register([goal]), None, _MOST_PATIENCE)

    def _simplify_all(self) -> None:
        """A witness that has been simplified is taken for every goal that it meets."""
        self._work, pending = self._allowance, dict(self._found)
        while pending and self._work > 0:
            goal = next(iter(pending))
            witness = self._found[goal] = self._simplify(goal, pending.pop(goal))
            watched = _by_watched_register(pending)
            run = self._execute(witness.inputs, watched, None, _MOST_PATIENCE)
            for other, lasts in run.met.items() if run else ():
                if lasts:
                    self._found[other] = Witness(witness.inputs)
                    del pending[other]

    def _simplify(self, goal: Goal, witness: Witness) -> Witness:
        def serves(candidate: Mapping[str, int]) -> bool:
            run = self._replay(goal, candidate) if self._work > 0 else None
            return run is not None and goal in run.met and (run.met[goal] or witness.is_transient)

        format = self._formats[goal]
        plain = _simplest(format, goal.classes)
        inputs = simplified(witness.inputs, self._program.addresses, format.width, plain, serves)
        return Witness(inputs, witness.is_transient)


def _by_watched_register(goals: Iterable[Goal]) -> dict[str, list[Goal]]:
    """A goal is looked at whenever its user, or else its own register, gets a value."""
    watched: dict[str, list[Goal]] = {}
    for goal in goals:
        watched.setdefault(goal.user.defs[0] if goal.user else goal.register, []).append(goal)
    return watched


def _simplest(format: FloatFormat, classes: FPClass) -> int:
    return format.infinity + 1 if classes == FPClass.SNAN else 1


def _examples(format: FloatFormat, classes: FPClass) -> list[int]:
    """Members with low, high and many bits set: a shift or a mask may allow only some."""
    base = _simplest(format, classes) - 1
    payloads = (1, format.quiet_bit >> 1, format.quiet_bit - 1)
    return [sign | base | payload for payload in payloads for sign in (0, format.sign_bit)]


def _word_of(format: FloatFormat, classes: FPClass) -> int:
    """A word that, repeated, gives floats of the class in every lane."""
    bits = _simplest(format, classes)
    if format.width > _WORD:
        return bits >> _WORD | 1
    return pack((bits,) * (_WORD // format.width), format.width)[0]
