"""The state of one thread as it runs."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import attrs

from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import gpu, promises
from mir.interpreter.effects import Role
from mir.interpreter.inputs import Inputs, Supply
from mir.interpreter.memory import Access, Memory
from mir.interpreter.registers import Registers
from mir.interpreter.values import Lane, Value, ones
from mir.llt import LLT

if TYPE_CHECKING:
    from mir.interpreter.program import Program

Observer = Callable[[Instruction, str, Value], None]

LEAVE = -1  # in place of a block's number


class OutOfSteps(Exception):
    """The run has used up its step limit."""


class Trapped(Exception):
    """The program has stopped itself."""


class Operands(NamedTuple):
    """Registers' bits laid end to end, the mask of those that are poison, and each one's size."""

    bits: int = 0
    poison: int = 0
    parts: tuple[tuple[str, int], ...] = ()

    @property
    def size(self) -> int:
        return sum(size for _, size in self.parts)

    def words(self) -> Iterator[int]:
        bits = self.bits
        for _, size in self.parts:
            yield bits & ones(size)
            bits >>= size


@attrs.define
class Event:
    """Something that a caller, or another thread, can see happen."""

    role: Role
    label: str
    instruction: Instruction | None
    operands: Operands = Operands()  # noqa: RUF009
    accesses: tuple[Access, ...] = ()  # of an ACCESS
    stored: dict[int, Lane] = attrs.Factory(dict)  # the bytes that it is the first event to show
    epoch: int = 0  # memory's, as it happens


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
        self.exit: Instruction | None = None  # the return that was taken
        self.events: list[Event] = []
        self.applied: list[Event] = []  # unknown functions, which are not events
        self.counts: collections.Counter[str] = collections.Counter()  # of each unknown effect
        # The first undefined behaviour of a kind that does not stop a run, such as misalignment.
        self.lapse = ""
        self.step_limit = self.steps_left = step_limit
        self.depth = 0  # of calls
        self.target: int | None = None  # where the instruction just run sends control
        self.wave = [self]
        self.neighbours: dict[int, dict[str, Value]] = {}  # the values of lanes that are imagined
        self.is_active = True
        self.is_parted = False  # whether a structured branch has left it waiting to be woken
        self.usual_lane: int | None = None
        self.touched_memory: Memory | None = None
        if any(name.startswith(("mem", "interference")) for name in given):
            self.open_memory(given)  # now, so that a wrong address is reported

    def open_memory(self, given: Mapping[str, int]) -> Memory:
        big_endian = self.entry.function.target.is_big_endian
        self.touched_memory = Memory(
            self.entry.addresses, self.inputs, given, big_endian=big_endian
        )
        if given:
            promises.check_given_fields(self)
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

    @property
    def stack_pointer(self) -> int:
        """As a location. It lives in the target's register, where llc's lowerings look for it."""
        addresses = self.entry.addresses
        bits, _ = self.registers.bits(addresses.stack_register, addresses.stack_width)
        return addresses.locate(addresses.stack_space, bits >> addresses.stack_scale)

    @stack_pointer.setter
    def stack_pointer(self, location: int) -> None:
        addresses, width = self.entry.addresses, self.entry.addresses.stack_width
        bits = (location << addresses.stack_scale) & ones(width)
        self.registers.write(addresses.stack_register, width, bits)
        self.clobber([addresses.stack_register])

    def record(self, event: Event, arguments: range = range(0)) -> None:
        """Adds an event that shows memory, and any stack `arguments`."""
        event.stored, event.epoch = self.memory.show(arguments), self.memory.epoch
        self.events.append(event)

    def note_lapse(self, cause: str) -> None:
        self.lapse = self.lapse or cause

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
