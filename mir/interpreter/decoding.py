"""Turns instructions into closures over the table of register values, once for many runs."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import attrs

from mir.abi.calls import VGPR_CALLS, VGPR_TAIL_CALLS, VIRTUAL_CALL, callee_name
from mir.block import Block
from mir.environment import Environment
from mir.errors import MirError
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter import effects, modes
from mir.interpreter.effects import Role
from mir.interpreter.events import Step, Values, as_access, event_step
from mir.interpreter.lifting import Compute, lift
from mir.interpreter.machine import LEAVE, Observer
from mir.interpreter.neighbours import CROSSING, with_neighbours
from mir.interpreter.operation import Operation
from mir.interpreter.promises import with_declared_results
from mir.interpreter.registry import IGNORED, Kind
from mir.interpreter.runtime import LibraryCall
from mir.interpreter.undef import used
from mir.interpreter.values import Value
from mir.llt import LLT
from mir.operands import Register, ShuffleMask

if TYPE_CHECKING:
    from mir.interpreter.program import Program

Reader = Callable[[Values], Value]

# What a kernel raises when its operands are not of the number or the shape that it takes.
MISSHAPEN = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@attrs.frozen
class Code:
    """A decoded block."""

    phis: dict[int, list[tuple[Instruction, Reader]]]  # by the block that control comes from
    steps: list[tuple[Instruction, Step]]
    cost: int  # in steps
    fallthrough: int

    def enter(self, source: int, values: Values, observer: Observer | None) -> None:
        """Runs the phis, all at once, for control that comes from block `source`."""
        incoming = [(phi, read(values)) for phi, read in self.phis.get(source, ())]
        for phi, value in incoming:
            values[phi.defs[0]] = value
            if observer:
                observer(phi, phi.defs[0], value)


def undefined_registers(function: Function) -> set[str]:
    """The registers that may hold an undefined lane. Only their users pay for looking."""
    found: set[str] = set()
    pending = [
        instruction
        for instruction in function.instructions()
        if instruction.opcode.endswith("IMPLICIT_DEF")
        or any(
            None in part.lanes
            if isinstance(part, ShuffleMask)
            else isinstance(part, Register) and "undef" in part.flags
            for part in instruction.form.operands
        )
    ]
    while pending:
        instruction = pending.pop()
        for register in instruction.writes:
            if register not in found and instruction.opcode != "G_FREEZE":
                found.add(register)
                pending += function.users(register)
    return found


def decode(program: Program, block: Block) -> Code:
    phis: dict[int, list[tuple[Instruction, Reader]]] = {}
    steps: list[tuple[Instruction, Step]] = []
    env = program.env
    for instruction in block:
        if instruction.is_phi:
            op, compute = _prepare(program, instruction, env)
            undefined = set(instruction.undef_uses)
            for register, source in instruction.incoming:
                read = _reader(op, register, op.type, register in undefined)
                phis.setdefault(source, []).append((instruction, _then(read, compute)))
        elif modes.is_switch(instruction):
            env = modes.after_switch(instruction, program.env)
            steps.append((instruction, _clearing(instruction.writes)))
        else:
            try:
                if step := _step(program, instruction, env):
                    steps.append((instruction, step))
            except MirError as error:
                steps.append((instruction, _failing(error)))
            except MISSHAPEN as error:
                steps.append((instruction, _failing(misshapen(program, instruction, error))))
    following = block.fallthrough
    return Code(phis, steps, len(steps) + 1, following.number if following else LEAVE)


def misshapen(program: Program, instruction: Instruction | None, error: Exception) -> MirError:
    """Like llc, the verifier checks little of a target's operations, so a kernel may be misfed."""
    name = instruction.operation if instruction else "a phi"
    cause = f"cannot run {name}: its operands do not fit it ({type(error).__name__}: {error})"
    return program.function.error(instruction, cause)


def _then(read: Reader, compute: Compute) -> Reader:
    return lambda values: compute(read(values))


def _clearing(registers: tuple[str, ...]) -> Step:
    return lambda values: values.update(dict.fromkeys(registers, 0))


def _failing(error: MirError) -> Step:
    """An instruction that cannot run is an error only if it is reached."""

    def step(values: Values) -> None:
        raise MirError(error.cause, error.location)

    return step


def _prepare(
    program: Program, instruction: Instruction, env: Environment
) -> tuple[Operation, Compute]:
    op = Operation.of(program.function, instruction, env, program.vscale)
    op.running, semantics = program.running, op.semantics
    if op.name != VIRTUAL_CALL and not set(instruction.writes) <= set(instruction.defs):
        op.unsupported("it defines a virtual register implicitly")
    if any(register.subregister for register in instruction.form.virtuals):
        op.unsupported("subregister indices are not supported")
    sees_undef = not program.undefined.isdisjoint(instruction.uses) or bool(instruction.undef_uses)
    return op, lift(op, semantics, sees_undef=sees_undef)


def _reader(op: Operation, register: str, type: LLT, is_undef: bool) -> Reader:
    if is_undef:
        return lambda values: op.undefined(type)
    if register[0] == "%":
        return operator.itemgetter(register)
    return lambda values: op.machine.registers.read(register, type)


def _step(program: Program, instruction: Instruction, env: Environment) -> Step | None:
    function = program.function
    role = effects.role_of(function, instruction)
    if role is Role.ACCESS:
        ordering = next(filter(None, map(effects.ordering_of, instruction.memory)))
        return as_access(program, instruction, ordering, _known_step(program, instruction, env))
    if _calls_own_function(program, instruction) and role is not Role.KNOWN:
        return with_declared_results(program, instruction, _known_step(program, instruction, env))
    if role is Role.CALL:
        return with_declared_results(program, instruction, event_step(program, instruction, role))
    if role is not Role.KNOWN:
        return event_step(program, instruction, role)
    if instruction.operation in IGNORED:
        return None
    if instruction.operation in CROSSING and instruction.form.is_plain:
        return with_neighbours(program, instruction, _known_step(program, instruction, env))
    is_call = effects.is_call(function, instruction)
    if libcall := effects.libcall_of(function, instruction) if is_call else None:
        op = Operation.of(function, instruction, program.env)
        op.running = program.running
        step = LibraryCall(op, libcall)
        is_access = bool(libcall.ordering) or not libcall.results  # a block move may be volatile
        return as_access(program, instruction, libcall.ordering, step) if is_access else step
    return _known_step(program, instruction, env)


def _calls_own_function(program: Program, call: Instruction) -> bool:
    """Such a call is followed, on the one target whose convention is known."""
    if call.operation not in (*VGPR_CALLS, *VGPR_TAIL_CALLS) or program.module is None:
        return False
    return (callee_name(call) or "") in program.module


def _known_step(program: Program, instruction: Instruction, env: Environment) -> Step:
    op, compute = _prepare(program, instruction, env)
    defs, uses = instruction.defs, instruction.uses
    is_simple = instruction.form.is_plain and not instruction.undef_uses
    if op.semantics.kind is Kind.BRANCH:
        return _branch_step(compute, _readers(op, instruction))
    if is_simple and len(defs) == 1 and op.semantics.kind is not Kind.EFFECT:
        return _simple_step(compute, defs[0], uses)
    return _general_step(op, compute, instruction)


def _simple_step(compute: Compute, result: str, uses: tuple[str, ...]) -> Step:
    """Nearly every instruction is of this shape, so it is spelled out for speed."""
    if len(uses) > 1:
        fetch = operator.itemgetter(*uses)

        def step(values: Values) -> None:
            values[result] = compute(*fetch(values))
    elif uses:
        (only,) = uses

        def step(values: Values) -> None:
            values[result] = compute(values[only])
    else:

        def step(values: Values) -> None:
            values[result] = compute()

    return step


def _readers(op: Operation, instruction: Instruction) -> list[Reader]:
    return [
        _reader(op, register, type, register in instruction.undef_uses)
        for register, type in zip(instruction.uses, op.operand_types, strict=True)
    ]


def _branch_step(compute: Compute, readers: list[Reader]) -> Step:
    if not readers:
        return lambda values: compute()
    return lambda values: compute(*[read(values) for read in readers])


def _general_step(op: Operation, compute: Compute, instruction: Instruction) -> Step:
    readers = _readers(op, instruction)
    targets = list(zip(instruction.defs, op.types, strict=True))
    is_effect = op.semantics.kind is Kind.EFFECT

    def step(values: Values) -> int | None:
        machine = op.machine
        result: Any = compute(*[read(values) for read in readers])
        results = (result,) if len(targets) == 1 else result or ()
        for (register, type), value in zip(targets, results, strict=False):
            if register[0] == "%":
                values[register] = value
            elif value is not None or not is_effect:  # a call's link register is not a result
                machine.registers.write(register, type, used(value))
        target, machine.target = machine.target, None
        return target

    return step
