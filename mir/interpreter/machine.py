"""The state of one thread as it runs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import gpu
from mir.interpreter.inputs import Inputs, Supply
from mir.interpreter.memory import Memory
from mir.interpreter.registers import Registers
from mir.interpreter.values import Value
from mir.llt import LLT

if TYPE_CHECKING:
    from mir.interpreter.program import Program

Observer = Callable[[Instruction, str, Value], None]

LEAVE = -1  # in place of a block's number


class OutOfSteps(Exception):
    """The run has used up its step limit."""


class Machine:
    def __init__(
        self, entry: Program, given: Mapping[str, int], supply: Supply | None, step_limit: int
    ) -> None:
        self.entry = self.program = entry  # the function that was run, and the one running now
        self.inputs = Inputs(given, supply)
        implicit = functools.partial(gpu.implicit_register, self)
        self.registers = Registers(
            entry.function.target.arch, self.inputs, implicit, entry.restricted
        )
        self.values: dict[str, Value] = {}
        self.returned: list[tuple[Value, LLT]] = []  # exported, or named by the return
        self.steps_left = step_limit
        self.depth = 0  # of calls
        self.target: int | None = None  # where the instruction just run sends control
        self.wave = [self]
        self.is_active = True
        self.usual_lane: int | None = None
        self.touched_memory: Memory | None = None
        if any(name.startswith("mem") for name in given):
            self.open_memory(given)  # now, so that a wrong address is reported

    def open_memory(self, given: Mapping[str, int]) -> Memory:
        big_endian = self.entry.function.target.is_big_endian
        self.touched_memory = Memory(
            self.entry.addresses, self.inputs, given, big_endian=big_endian
        )
        return self.touched_memory

    @property
    def memory(self) -> Memory:
        return self.touched_memory or self.open_memory({})

    @functools.cached_property
    def lane(self) -> int:
        """This thread's position in its wave."""
        target = self.entry.function.target
        size = target.wave_size or (32 if target.arch == "nvptx" else 64)
        return self.inputs.in_range("lane", 0, size, self.usual_lane)

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OutOfSteps("the step limit was reached")

    def jump(self, block: int) -> None:
        self.target = block

    def leave(self) -> None:
        """Returns from the function."""
        self.target = LEAVE

    def clobber(self, registers: Iterable[str]) -> None:
        """Says that a call has consumed these registers, so that they are not results."""
        self.registers.drop_results(registers)

    def call(self, callee: Function) -> None:
        """Runs another function on this thread's physical registers and memory."""
        self.program.call(self, callee)
