"""Runs the instructions that `effects` calls events or unknown, and records what they show.

An unknown result is an input. That of an event is named by its callee or operation and by how many
such came before: `@g#0`. That of a function is named by a digest of its operands, so that equal
operands give equal results in any function and in any order: `llvm.amdgcn.mov.dpp#5d1c09e2`.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import attrs

from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import effects
from mir.interpreter.effects import Role
from mir.interpreter.machine import LEAVE, Event, Machine, Operands, Trapped
from mir.interpreter.operation import Operation, scaled
from mir.interpreter.registers import type_of, width_of
from mir.interpreter.undef import used
from mir.interpreter.values import Value, ones, pack, unpack
from mir.llt import LLT

if TYPE_CHECKING:
    from mir.interpreter.program import Program

Values = dict[str, Value]
Step = Callable[[Values], int | None]  # gives the next block's number if control goes there

_ACQUIRING = ("acquire", "acq_rel", "seq_cst")


def _size(function: Function, register: str) -> int:
    """That of a physical register which the function has not yet read or written."""
    readers = (each for each in function.instructions() if register in each.uses)
    sizes = (type_of(function, each, register).size for each in readers if each.opcode == "COPY")
    target = function.target
    return width_of(target.arch, register) or max(sizes, default=target.pointer_width(0))


@attrs.frozen
class _Site:
    """An instruction, with the types of the registers that it shows and that it gives."""

    op: Operation
    instruction: Instruction
    operands: Sequence[tuple[str, LLT]]
    results: Sequence[tuple[str, LLT]]

    @classmethod
    def of(cls, program: Program, instruction: Instruction) -> _Site:
        function = program.function

        def typed(register: str) -> tuple[str, LLT]:
            if register[0] == "$":
                return register, LLT(_size(function, register))
            return register, scaled(type_of(function, instruction, register), program.vscale)

        op = Operation(instruction.operation, (), (), program.env)
        op.function, op.instruction, op.running = function, instruction, program.running
        operands = map(typed, effects.observed(function, instruction))
        results = map(typed, effects.unknown_results(function, instruction))
        return cls(op, instruction, list(operands), list(results))

    def read(self, values: Values) -> Operands:
        registers, parts = self.op.machine.registers, []
        bits = poison = low = 0
        for register, type in self.operands:
            size = registers.mentioned.get(register, type).size
            if register in self.instruction.undef_uses:
                piece, spoiled = 0, 0
            elif register[0] == "$":
                piece, spoiled = registers.bits(register, size)
            else:
                piece, spoiled = pack(used(values[register]), type.width)
            bits, poison, low = bits | piece << low, poison | spoiled << low, low + size
            parts.append((register, size))
        return Operands(bits, poison, tuple(parts))

    def give(self, values: Values, name: str, *, is_poison: bool = False) -> None:
        """Sets the results from the input `name`, and any after the first from `name.1` on."""
        machine, instruction = self.op.machine, self.instruction
        inputs = machine.inputs
        for index, (register, type) in enumerate(self.results):
            key = f"{name}.{index}" if index else name
            if register[0] == "%" and register in inputs.given:
                key = register
            if not (
                key in inputs.given or machine.entry.takes_any_opcode or self._is_call_or_intrinsic
            ):
                self.op.unsupported("the interpreter has no semantics for it")
            bits = 0 if is_poison else inputs.result(key, type.size)
            value = unpack(bits, ones(type.size) if is_poison else 0, type)
            if register[0] == "%":
                values[register] = value
            else:
                machine.registers.write(register, type, value)
                if register not in instruction.defs:
                    machine.clobber([register])

    @property
    def _is_call_or_intrinsic(self) -> bool:
        instruction = self.instruction
        is_intrinsic = instruction.operation.startswith(("llvm.", "G_AMDGPU_"))
        return is_intrinsic or effects.is_call(instruction.block.function, instruction)


def event_step(program: Program, instruction: Instruction, role: Role) -> Step:
    """For any role but KNOWN and ACCESS."""
    site = _Site.of(program, instruction)
    if instruction.form.targets:
        site.op.unsupported("the interpreter has no semantics for it")
    return _STEPS[role](site, role)


def _keep(site: _Site, role: Role) -> Step:
    def step(values: Values) -> None:
        site.op.machine.events.append(Event(role, "a use", site.instruction, site.read(values)))

    return step


def _return(site: _Site, role: Role) -> Step:
    physical = [register for register, _ in site.operands if register[0] == "$"]
    virtual = [(register, type) for register, type in site.operands if register[0] == "%"]

    def step(values: Values) -> int:
        machine = site.op.machine
        for register in physical:
            if register not in machine.registers.results:
                machine.registers.keep_result(register)
        machine.returned += [(used(values[register]), type) for register, type in virtual]
        machine.exit = site.instruction
        return LEAVE

    return step


def _trap(site: _Site, role: Role) -> Step:
    label = effects.label_of(site.instruction)

    def step(values: Values) -> None:
        site.op.machine.record(Event(role, label, site.instruction))
        raise Trapped("a trap")

    return step


def _effect(site: _Site, role: Role) -> Step:
    instruction, is_call = site.instruction, role is Role.CALL
    label = effects.call_label(instruction) if is_call else effects.label_of(instruction)
    stem, is_tail_call = label if is_call else instruction.operation, False
    if is_call:
        is_tail_call = effects.is_tail_call(instruction)
    consumed = [register for register, _ in site.operands if register[0] == "$"]

    def step(values: Values) -> int | None:
        machine, operands = site.op.machine, site.read(values)
        memory = machine.memory
        memory.hand_out(operands.words())
        arguments = _stack_arguments(machine, is_tail_call) if is_call else range(0)
        machine.record(Event(role, label, instruction, operands), arguments)
        memory.let_others_write()
        machine.clobber(consumed)
        site.give(values, f"{stem}#{machine.counts[stem]}")
        machine.counts[stem] += 1
        return LEAVE if is_tail_call else None

    return step


def _stack_arguments(machine: Machine, is_tail_call: bool) -> range:
    addresses = machine.entry.addresses
    return addresses.incoming if is_tail_call else addresses.outgoing(machine.stack_pointer)


def _function(site: _Site, role: Role) -> Step:
    label, stem = effects.label_of(site.instruction), site.instruction.operation

    def step(values: Values) -> None:
        machine, operands = site.op.machine, site.read(values)
        moment = machine.memory.epoch if role is Role.READ else 0
        digest = zlib.crc32(f"{label} {moment} {operands.bits:x}".encode(errors="replace"))
        machine.applied.append(Event(role, label, site.instruction, operands))
        site.give(values, f"{stem}#{digest:08x}", is_poison=bool(operands.poison))

    return step


_STEPS: dict[Role, Callable[[_Site, Role], Step]] = {
    Role.KEEP: _keep,
    Role.RETURN: _return,
    Role.TRAP: _trap,
    Role.CALL: _effect,
    Role.EFFECT: _effect,
    Role.READ: _function,
    Role.FUNCTION: _function,
}


def as_access(program: Program, instruction: Instruction, ordering: str, access: Step) -> Step:
    """A step that makes an ordered access, and records it with the bytes that it touched."""
    running = program.running
    acquires = any(word in _ACQUIRING for word in ordering.split())

    def step(values: Values) -> int | None:
        assert running.machine
        memory = running.machine.memory
        first = len(memory.accesses)
        with memory.ordered():
            target = access(values)
        touched = tuple(memory.accesses[first:])
        running.machine.record(Event(Role.ACCESS, ordering, instruction, accesses=touched))
        if acquires:
            memory.let_others_write()
        return target

    return step
