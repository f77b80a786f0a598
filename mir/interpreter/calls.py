"""Calls. A function of the math library does its operation; one of the module's own is run."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from mir.abi import calls
from mir.abi.mathlib import MathFunction
from mir.function import Function
from mir.instruction import Instruction
from mir.interpreter.library import operation_of
from mir.interpreter.opcodes.memory import deposit
from mir.interpreter.operation import Operation
from mir.interpreter.registry import whole
from mir.interpreter.undef import used
from mir.interpreter.values import UndefinedBehaviour, Value, pack, unpack
from mir.llt import LLT, S32


@whole(*calls.VGPR_CALLS, *calls.VGPR_TAIL_CALLS)
def call_in_vgprs(op: Operation, *address: Value) -> None:
    call, callee = _decoded(op)
    machine, returned = op.machine, list(call.implicit_defs)
    if callee is None:
        machine.call(_own_function(op, call))
    else:
        places = zip(callee.parameters, calls.vgprs(callee.parameters), strict=True)
        result = _apply(op, callee, [_read(op, type, names) for type, names in places])
        returned = calls.vgprs(callee.results)[0] if callee.returns else []
        _write(op, callee.results[0], returned, result)
    machine.clobber([*call.implicit_uses, *returned])
    if op.name in calls.VGPR_TAIL_CALLS:
        for name in returned if callee else _returned_by_own_function(op, call):
            machine.registers.keep_result(name)
        machine.leave()


@whole(calls.VIRTUAL_CALL)
def call_in_virtual_registers(op: Operation) -> None:
    call, callee = _decoded(op)
    if callee is None or not calls.has_virtual_operands(call, callee):
        op.unsupported("only calls to the math library, in the legalizer's form, can be run")
    values = op.machine.values
    result = _apply(op, callee, [used(values[name]) for name in call.implicit_uses])
    values.update(dict.fromkeys(call.implicit_defs, result))


@functools.lru_cache(maxsize=1024)
def _decoded(op: Operation) -> tuple[Instruction, MathFunction | None]:
    if op.function is None or op.instruction is None:
        op.unsupported("it runs only as part of a function")
    return op.instruction, calls.library_callee(op.function, op.instruction)


def _apply(op: Operation, callee: MathFunction, arguments: Sequence[Value]) -> Value:
    """Stores the results that go through pointers, and gives the first."""
    count = len(callee.operands)
    operation = operation_of(callee, op.env)
    operation.function, operation.instruction = op.function, op.instruction
    results = operation.evaluate(*arguments[:count], chooser=op.chooser)
    stores = zip(arguments[count:], callee.stored, results[callee.returns :], strict=True)
    for pointer, type, value in stores:
        if not isinstance(pointer, int):
            raise UndefinedBehaviour(f"{callee.name} stores through a poison pointer")
        location = op.machine.memory.addresses.locate(callee.pointer.address_space, pointer)
        deposit(op, location, type, value)
    return results[0]


def _read(op: Operation, type: LLT, registers: Sequence[str]) -> Value:
    bits = poison = 0
    for index, name in enumerate(registers):
        word, word_poison = op.machine.registers.bits(name, min(type.size, 32))
        bits, poison = bits | word << 32 * index, poison | word_poison << 32 * index
    return unpack(bits, poison, type)


def _write(op: Operation, type: LLT, registers: Sequence[str], value: Value) -> None:
    bits, poison = pack(value, type.width)
    bits, word = op.any_extension(bits, type.size, max(type.size, 32)), S32
    if type.size == 32:  # so that one lane's poison leaves the other alone
        word = type
    for index, name in enumerate(registers):
        piece = unpack(bits >> 32 * index & 2**32 - 1, poison >> 32 * index & 2**32 - 1, word)
        op.machine.registers.write(name, word, piece)


def _own_function(op: Operation, call: Instruction) -> Function:
    name, module = calls.callee_name(call), op.machine.program.module
    assert name and module is not None  # any other call is unknown, and does not come here
    return module[name]


def _returned_by_own_function(op: Operation, call: Instruction) -> list[str]:
    """A tail call's results are those that its callee's returns name."""
    ends = (block.last for block in _own_function(op, call).blocks if not block.successors)
    return [name for end in ends if end for name in end.implicit_uses if "vgpr" in name]
