"""One run as a graph: each value that was computed, with the values and inputs it came from."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import attrs

from mir import Environment, Function, Instruction, Module
from mir.interpreter import Execution, Program, Value
from mir.interpreter.decoding import Code


@attrs.define(eq=False)
class Event:
    """A register takes a value."""

    instruction: Instruction
    register: str
    value: Value
    operands: list[Event]  # of a phi, only the one that came in
    inputs: list[str]  # the names of those that it read


class Turn(NamedTuple):
    """Control leaves a block that ends in a conditional branch."""

    block: int
    successor: int
    condition: Event


@attrs.define
class Trace:
    execution: Execution
    events: list[Event]
    turns: list[Turn]


class Tracer(Program):
    """A program that notes the blocks it enters, which an observer does not see."""

    def __init__(self, function: Function, env: Environment, module: Module | None) -> None:
        super().__init__(function, nan_model=env.nan_model, minnum=env.minnum, module=module)
        self._conditions = {
            each.block.number: each.reads[0]
            for each in function.instructions()
            if each.form.targets and each.reads
        }
        self._path: list[int] = []
        self._turns: list[Turn] = []
        self._latest: dict[str, Event] = {}

    def code(self, block: int) -> Code:
        if self._path and (condition := self._latest.get(self._conditions.get(self._path[-1], ""))):
            self._turns.append(Turn(self._path[-1], block, condition))
        self._path.append(block)
        return super().code(block)

    def trace(self, inputs: Mapping[str, int], step_limit: int) -> Trace:
        self._path, self._turns, self._latest = [], [], {}
        events: list[Event] = []
        # An input is noted only when it is first read, so a second reading looks the first one up.
        readings: dict[object, list[str]] = {}
        seen = 0

        def observe(instruction: Instruction, register: str, value: Value) -> None:
            nonlocal seen
            sources = instruction.reads
            if instruction.is_phi:
                sources = tuple(name for name, b in instruction.incoming if b == self._path[-2])[:1]
            operands = [self._latest[name] for name in sources if name in self._latest]
            assert self.running.machine
            read, names = self.running.machine.inputs.read, []
            if len(read) > seen or instruction.memory or not operands:
                place = tuple(each.value for each in operands) or instruction.uses
                names = readings.setdefault((instruction.operation, place), [])
                names[:] = list(itertools.islice(read, seen, None)) if len(read) > seen else names
                seen = len(read)
            self._latest[register] = Event(instruction, register, value, operands, list(names))
            events.append(self._latest[register])

        execution = self.run(inputs, observer=observe, step_limit=step_limit)
        return Trace(execution, events, self._turns)
