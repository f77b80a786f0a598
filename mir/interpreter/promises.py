"""Holds the values in a launch's segments, and the results of calls, to what the IR declares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from mir.abi.arguments import declared_results
from mir.abi.segments import Field, declared_fields
from mir.instruction import Instruction
from mir.interpreter import gpu
from mir.interpreter.values import ones

if TYPE_CHECKING:
    from mir.interpreter.machine import Machine
    from mir.interpreter.program import Program

_Step = Callable[[dict[str, Any]], int | None]


def _located(machine: Machine) -> Iterator[tuple[int, Field]]:
    for segment, fields in declared_fields(machine.entry.function).items():
        start = gpu.segment(machine, segment)
        yield from ((start + field.offset, field) for field in fields)


def check_given_fields(machine: Machine) -> None:
    """Read or not, a field that is out of bounds is a lapse: llc may widen a load over it."""
    for location, field in _located(machine):
        bits = machine.memory.settled(location, field.size)
        if bits is not None and bits not in field.promise:
            name = machine.memory.name(location, field.size)
            machine.note_lapse(f"{name} is {bits:#x}, which breaks {field.promise.text}")


def broken_fields(machine: Machine, location: int, size: int) -> int:
    """The mask of the bits at a location that are poison, as part of an argument out of bounds.

    Call it before they are read: a field that was not given is then drawn within its bounds.
    """
    mask, memory = 0, machine.memory
    for start, field in _located(machine):
        offset = start - location
        if -field.size < offset < size:
            memory.settle(start, field.size, field.promise.admit)
            if memory.load(start, field.size, is_invariant=True)[0] not in field.promise:
                machine.note_lapse(f"{memory.name(start, field.size)} breaks {field.promise.text}")
                if field.segment == "kernarg":
                    mask |= ones(8 * (offset + field.size)) & ~ones(8 * max(offset, 0))
    return mask & ones(8 * size)


def with_declared_results(program: Program, call: Instruction, step: _Step) -> _Step:
    results = declared_results(program.function, call)

    def checked(values: dict[str, Any]) -> int | None:
        target, machine = step(values), program.running.machine
        assert machine
        for passed in results:
            machine.registers.hold_to(passed)
        return target

    return checked if results else step
