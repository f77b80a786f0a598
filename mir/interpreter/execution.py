"""The outcome of a run."""

from __future__ import annotations

import enum
import functools

from mir.instruction import Instruction
from mir.interpreter.choices import Decision
from mir.interpreter.inputs import MEMORY_NAME
from mir.interpreter.machine import Machine
from mir.interpreter.values import Value, spell, unpack


class Ending(enum.Enum):
    RETURNED = "returned"
    UNDEFINED = "undefined behaviour"
    STEP_LIMIT = "step limit"
    TRAPPED = "trap"


class Execution:
    """`reason` and `instruction` say why and where a run that did not return was stopped."""

    def __init__(
        self,
        machine: Machine,
        decisions: list[Decision],
        ending: Ending = Ending.RETURNED,
        reason: str = "",
        instruction: Instruction | None = None,
    ) -> None:
        self.machine, self.decisions = machine, decisions
        self.ending, self.reason, self.instruction = ending, reason, instruction

    def _physical(self, name: str) -> Value:
        registers = self.machine.registers
        type = registers.mentioned[name]
        return unpack(*registers.bits(name, type.size), type)

    @functools.cached_property
    def values(self) -> dict[str, Value]:
        """The last value of every register, virtual or physical, that the run touched."""
        physical = {name: self._physical(name) for name in self.machine.registers.mentioned}
        return self.machine.values | physical

    @functools.cached_property
    def results(self) -> dict[str, Value]:
        """The physical registers and the memory that the function wrote."""
        results = {name: self._physical(name) for name in self.machine.registers.results}
        memory = self.machine.touched_memory
        return results | memory.results() if memory else results

    @property
    def inputs(self) -> dict[str, int]:
        """Every input that was read, given or not. Running on these repeats the run."""
        return dict(self.machine.inputs.read)

    @property
    def widths(self) -> dict[str, int]:
        """The width at which each input was read."""
        return dict(self.machine.inputs.widths)

    @property
    def unset(self) -> list[str]:
        """The registers and unknown results that were read as zero for want of a value."""
        return list(self.machine.inputs.unset)

    @property
    def choices(self) -> tuple[int, ...]:
        """The values chosen, for `Replay`. Empty under the default chooser."""
        return tuple(decision.value for decision in self.decisions)

    def lane_width(self, name: str) -> int:
        """That of an entry in `values`, `results` or `inputs`."""
        machine = self.machine
        if type := machine.entry.function.types.get(name) or machine.registers.mentioned.get(name):
            return type.width
        stored = MEMORY_NAME.fullmatch(name)
        return int(stored["width"]) if stored else machine.inputs.widths.get(name, 64)

    def spell(self, name: str, value: Value) -> str:
        """The value of a register or of memory, in hexadecimal at its full width."""
        return spell(value, self.lane_width(name))

    def __repr__(self) -> str:
        results = " ".join(f"{name}={self.spell(name, v)}" for name, v in self.results.items())
        return f"<Execution {self.ending.value}: {self.reason or results}>"
