"""Runs a libcall as the operation that it stands for.

No calling convention is tabled. A call lists its argument registers in order, so each parameter
takes the next of them until it is full, and those that find none are on the stack.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from mir import softfloat as sf
from mir.interpreter import effects
from mir.interpreter.libcalls import Libcall
from mir.interpreter.machine import LEAVE
from mir.interpreter.opcodes.atomics import read_modify_write
from mir.interpreter.opcodes.floats import holds
from mir.interpreter.opcodes.memory import deposit
from mir.interpreter.operation import Operation
from mir.interpreter.registers import width_of
from mir.interpreter.registry import float_semantics, whole
from mir.interpreter.values import Lane, UndefinedBehaviour, Value, ones, pack, unpack
from mir.llt import LLT

_X87_WIDTH = 80
_FLOAT_LETTERS = {16: "h", 32: "s", 64: "d", 128: "q"}


@float_semantics("compare_floats", signature="ff->i")
def compare_floats(op: Operation, a: int, b: int) -> int:
    return int(holds(op.predicate, op.source_format, a, b))


@float_semantics("order_floats", signature="ff->i")
def order_floats(op: Operation, a: int, b: int) -> int:
    """Compares with zero as the floats do. A NaN gives what makes the named relation false."""
    order = sf.compare(op.source_format, a, b)
    if order is None:
        return -1 if op.predicate in ("ogt", "oge") else 1
    return order


@whole("atomic_clear")
def clear_atomically(op: Operation, pointer: Lane, mask: Lane) -> Value:
    return read_modify_write(op, pointer, None if mask is None else ~mask & ones(op.width), "AND")


class LibraryCall:
    """A step that runs the call `call` of `libcall`."""

    def __init__(self, call: Operation, libcall: Libcall) -> None:
        assert call.function and call.instruction
        function, instruction = call.function, call.instruction
        self._call, self._libcall, self._arch = call, libcall, function.target.arch
        self._word = function.target.pointer_width(0)
        self._arguments = effects.observed(function, instruction)
        self._is_tail_call = effects.is_tail_call(instruction)
        self._returned = effects.unknown_results(function, instruction)
        self._op = op = Operation(
            libcall.operation, libcall.results, libcall.operands, call.env, libcall.immediates
        )
        op.function, op.instruction, op.running = function, instruction, call.running
        self._order = libcall.order or range(len(libcall.operands))
        in_order = [type for _, type in sorted(zip(self._order, libcall.operands, strict=True))]
        self._parameters = in_order + [LLT(self._word, kind="p")] * libcall.stored
        if self._is_tail_call and len(libcall.results) > libcall.stored:
            self._returned = self._usual_result_registers()

    def _usual_result_registers(self) -> list[str]:
        """A tail call does not list them."""
        if self._arch != "aarch64":
            self._call.unsupported("the result of a tail call has no known place on this target")
        rules, width = self._op.semantics.floats, self._op.width
        if rules and not rules.signature.partition("->")[2].startswith("i"):
            return [f"${_FLOAT_LETTERS[width]}0"]
        return ["$x0", "$x1"] if width > 64 else ["$x0" if width == 64 else "$w0"]

    def __call__(self, values: dict[str, Value]) -> int | None:
        machine, libcall = self._op.machine, self._libcall
        arguments = list(self._read_arguments())
        results = self._op.compute(*(arguments[index] for index in self._order))
        results = (results,) if len(libcall.results) == 1 else results or ()
        count = len(libcall.results) - libcall.stored
        pointers = arguments[len(libcall.operands) :]
        stores = zip(pointers, libcall.results[count:], results[count:], strict=True)
        for pointer, type, value in stores:
            if not isinstance(pointer, int):
                raise UndefinedBehaviour("a library function stores through a poison pointer")
            deposit(self._op, machine.memory.addresses.locate(0, pointer), type, value)
        registers = iter(self._returned)
        for type, value in zip(libcall.results[:count], results, strict=False):
            self._write(registers, type, value)
        machine.clobber([*self._arguments, *self._returned])
        if not self._is_tail_call:
            return None
        for name in self._returned:
            machine.registers.keep_result(name)
        return LEAVE

    def _take(self, registers: Iterator[str], size: int) -> list[tuple[str, int]]:
        """The next registers that hold `size` bits, each with its width, the lowest bits first."""
        taken: list[tuple[str, int]] = []
        while size > 0 and (name := next(registers, None)):
            is_x87 = self._arch == "x86" and name.startswith(("$fp", "$st"))
            taken.append((name, size if is_x87 else width_of(self._arch, name) or self._word))
            size -= taken[-1][1]
        return taken[::-1] if self._op.is_big_endian else taken

    def _read_arguments(self) -> Iterator[Value]:
        machine, registers, offset = self._op.machine, iter(self._arguments), 0
        for type in self._parameters:
            is_x87 = type.width == _X87_WIDTH  # always passed in memory
            bits = poison = low = 0
            for name, width in [] if is_x87 else self._take(registers, type.size):
                piece, spoiled = machine.registers.bits(name, min(width, type.size - low))
                bits, poison, low = bits | piece << low, poison | spoiled << low, low + width
            if low < type.size:
                size, slot = (type.size - low) // 8, self._word // 8
                if self._arch != "x86" or self._word == 64:  # i386 aligns nothing
                    offset += -offset % (1 << (size - 1).bit_length())
                piece, spoiled = machine.memory.load(machine.stack_pointer + offset, size)
                bits, poison = bits | piece << low, poison | spoiled << low
                offset += size + -size % slot
            yield unpack(bits, poison, type)
        if offset:
            machine.memory.withdraw(range(machine.stack_pointer, machine.stack_pointer + offset))

    def _write(self, registers: Iterator[str], type: LLT, value: Value) -> None:
        places: Sequence[tuple[str, int]] = self._take(registers, type.size)
        (bits, poison), size = pack(value, type.width), sum(width for _, width in places)
        if self._arch == "riscv" and type.size == 32:  # its ABI extends a word by its sign
            bits |= -(bits >> 31) << 32
        elif size > type.size and not poison:
            bits = self._op.any_extension(bits, type.size, size)
        lows = itertools.accumulate((width for _, width in places), initial=0)
        for (name, width), low in zip(places, lows, strict=False):
            self._op.machine.registers.write(name, width, unpack(bits >> low, poison, LLT(width)))
