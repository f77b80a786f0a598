"""One run as a graph: each value that was computed, with the values and inputs it came from."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import attrs

from mir import Instruction
from mir.interpreter import Value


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


class Trace:
    """`conditions` has the register that each block branches on. Those in `unknown` are inputs."""

    def __init__(self, conditions: Mapping[int, str], unknown: Collection[str]) -> None:
        self.events: list[Event] = []
        self.turns: list[Turn] = []
        self.latest: dict[str, Event] = {}
        self._conditions, self._unknown = conditions, unknown
        self._source = self._block = -1
        # An input is noted only when it is first read, so a second reading looks the first one up.
        self._readings: dict[object, list[str]] = {}
        self._inputs_seen = 0

    def enter(self, block: int) -> None:
        self._source, self._block = self._block, block
        if condition := self.latest.get(self._conditions.get(self._source, "")):
            self.turns.append(Turn(self._source, block, condition))

    def note(
        self, instruction: Instruction, register: str, value: Value, read: dict[str, int]
    ) -> None:
        """`read` has the inputs that the run has read so far."""
        sources, names = instruction.reads, []
        if instruction.is_phi:
            sources = tuple(name for name, b in instruction.incoming if b == self._source)[:1]
        operands = [self.latest[name] for name in sources if name in self.latest]
        new, self._inputs_seen = len(read) - self._inputs_seen, len(read)
        if register in self._unknown:
            operands, names = [], [register]
        elif new or instruction.memory or not operands:
            key = instruction.operation, tuple(each.value for each in operands) or instruction.uses
            if new:
                self._readings[key] = list(itertools.islice(reversed(read), new))[::-1]
            names = self._readings.get(key, [])
        self.latest[register] = Event(instruction, register, value, operands, names)
        self.events.append(self.latest[register])

    def inputs_behind(self, events: Iterable[Event]) -> set[str]:
        """The inputs that decided these values and the way that the run took."""
        found = {*events, *(turn.condition for turn in self.turns)}
        for event in reversed(self.events):
            if event in found:
                found.update(event.operands)
        return {name for event in found for name in event.inputs}
