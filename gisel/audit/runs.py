"""Runs a function for the search, sees which goals are met, and counts the work."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping

import attrs

from analysis import Facts
from gisel.audit import slicing
from gisel.audit.goals import Goal
from gisel.audit.trace import Trace
from gisel.audit.unknowns import Seen, UnknownResults
from mir import FloatFormat, FPClass, Instruction, MirError, Module
from mir.interpreter import Ending, Program, Supply, Value
from mir.interpreter.internal import STEP_LIMIT, Code, lanes_of

Watched = Mapping[str, list[Goal]]

_ORDINARY_LANES = 16
_WORK_TO_START = 50


def work_of(value: Value) -> int:
    """What a value costs to compute. An ordinary vector is charged as a scalar."""
    return len(value) if isinstance(value, tuple) and len(value) > _ORDINARY_LANES else 1


def has_lane_in(classes: FPClass, format: FloatFormat, value: Value) -> bool:
    return any(lane is not None and format.classify(lane) & classes for lane in lanes_of(value))


def by_watched_register(goals: Iterable[Goal]) -> Watched:
    """A goal is looked at whenever its user, or else its own register, gets a value."""
    watched: dict[str, list[Goal]] = {}
    for goal in goals:
        watched.setdefault(goal.user.defs[0] if goal.user else goal.register, []).append(goal)
    return watched


@attrs.frozen
class Run:
    inputs: dict[str, int]  # all that it read
    widths: dict[str, int]
    blocks: set[int]
    met: dict[Goal, bool]  # and whether the register ends the run so; empty unless it returned
    ending: Ending
    stopped_at: Instruction | None
    _missed: dict[int, int] = attrs.Factory(dict)

    def blocks_missed(self, block: int, parents: Mapping[int, int]) -> int:
        """How many of a block and its dominators the run did not come to."""
        way = []
        while block not in self.blocks and block not in self._missed and block in parents:
            way.append(block)
            block = parents[block]
        count = self._missed.get(block, 0)
        self._missed.update(zip(reversed(way), itertools.count(count + 1)))
        return count + len(way)


class Runner(Program):
    """A program that can leave out what no goal rests on, and that notes the blocks it enters."""

    def __init__(
        self, facts: Facts, formats: Mapping[Goal, FloatFormat], module: Module | None
    ) -> None:
        function, env = facts.function, facts.env
        super().__init__(function, nan_model=env.nan_model, minnum=env.minnum, module=module)
        self.obstacle: MirError | None = None  # why some run could not be finished
        # Work is counted in values computed, so that the answers do not depend on the machine.
        self.work = 0
        instructions = list(function.instructions())
        self.size = len(instructions)
        self.unknown = UnknownResults(facts, instructions)
        self._formats = formats
        self._slice = slicing.to_run(function, (goal.place(function) for goal in formats))
        self._sliced: dict[int, Code] = {}
        self._conditions = {
            each.block.number: each.reads[0]
            for each in instructions
            if each.form.targets and each.reads
        }
        self._is_whole = False
        self._blocks: set[int] = set()
        self._trace: Trace | None = None

    def new_trace(self) -> Trace:
        return Trace(self._conditions, self.unknown.widths)

    def code(self, block: int) -> Code:
        self._blocks.add(block)
        if self._trace:
            self._trace.enter(block)
        code = super().code(block)
        if self._is_whole:
            return code
        if block not in self._sliced:
            kept = self._slice
            phis = {at: [p for p in pairs if p[0] in kept] for at, pairs in code.phis.items()}
            steps = [step for step in code.steps if step[0] in kept]
            self._sliced[block] = attrs.evolve(code, phis=phis, steps=steps)
        return self._sliced[block]

    def attempt(
        self,
        inputs: Mapping[str, int],
        watched: Watched,
        patience: int,
        supply: Supply | None = None,
        trace: Trace | None = None,
    ) -> Run | None:
        """Runs what the goals rest on. `patience` is in steps of an ordinary run."""
        results = {
            register: supply(register, width) if supply else 0
            for register, width in self.unknown.widths.items()
            if register not in inputs
        }
        self._is_whole, self._trace = False, trace
        steps = min(patience * (200 + 3 * self.size), STEP_LIMIT)
        return self._execute(results | dict(inputs), watched, steps, supply)

    def confirm(self, inputs: Mapping[str, int], watched: Watched) -> Run | None:
        """Runs the whole function, just as `gisel run` would."""
        self._is_whole, self._trace = True, None
        return self._execute(inputs, watched, STEP_LIMIT, None)

    def _execute(
        self, inputs: Mapping[str, int], watched: Watched, steps: int, supply: Supply | None
    ) -> Run | None:
        values: dict[str, Value] = {}
        met: dict[Goal, None] = {}
        seen: Seen = {}
        trace, running, unknown, is_possible = self._trace, self.running, self.unknown, True

        def holds(goal: Goal) -> bool:
            return has_lane_in(goal.classes, self._formats[goal], values.get(goal.register))

        def observe(instruction: Instruction, register: str, value: Value) -> None:
            nonlocal is_possible
            self.work += work_of(value)
            values[register] = value
            if trace and running.machine:
                trace.note(instruction, register, value, running.machine.inputs.read)
            if register in unknown.bounds:
                is_possible &= unknown.is_possible(instruction, register, values, seen)
            if register in watched:
                met.update((goal, None) for goal in watched[register] if holds(goal))

        self.work += _WORK_TO_START + len(inputs)
        self._blocks = set()
        try:
            execution = self.run(inputs, observer=observe, supply=supply, step_limit=steps)
        except MirError as error:
            if error.location:  # and so not just a thread's id out of its range
                self.obstacle = self.obstacle or MirError(error.cause, error.location)
            return None
        else:
            counts = execution.ending is Ending.RETURNED and is_possible
            return Run(
                execution.inputs,
                execution.widths,
                self._blocks,
                {goal: holds(goal) for goal in met} if counts else {},
                execution.ending,
                execution.instruction,
            )
        finally:
            self._free_machine()

    def _free_machine(self) -> None:
        """It is full of cycles, and commands run with the garbage collector off."""
        if self.running.machine:
            vars(self.running.machine).clear()
            self.running.machine = None
