"""Loads, stores and block moves."""

from __future__ import annotations

import functools
import re

from mir.interpreter.memory import Access
from mir.interpreter.opcodes.moves import shaped
from mir.interpreter.operation import Operation
from mir.interpreter.promises import broken_fields
from mir.interpreter.registry import whole
from mir.interpreter.undef import Undef
from mir.interpreter.values import (
    Lane,
    UndefinedBehaviour,
    Value,
    lanes_of,
    ones,
    pack,
    signed,
    unpack,
)
from mir.llt import LLT
from mir.memory import MemoryOperand

_OFFSET = re.compile(r" [-+] (\d{1,18})\b")


def locate(op: Operation, pointer: Lane, operand: int) -> int:
    if pointer is None:
        raise UndefinedBehaviour("an access through a poison pointer")
    machine, names = op.machine, op.instruction.uses if op.instruction else ()
    if operand < len(names) and isinstance(machine.values.get(names[operand]), Undef):
        machine.note_lapse("an access through an undefined pointer")
    return machine.memory.addresses.locate(op.operand_types[operand].address_space, pointer)


def _note_access(op: Operation, location: int, size: int, *, is_store: bool) -> None:
    """Records an access, and the undefined behaviour that we let a run go on after."""
    machine, operands = op.machine, op.instruction.memory if op.instruction else ()
    claims = [each for each in operands if (each.is_store if is_store else each.is_load)]
    alignment = _claimed_alignment(claims[0]) if claims else 1
    if "BUFFER" in op.name.upper():
        alignment = 0
    elif location % alignment and location not in machine.memory.addresses.aperture_fields:
        place = machine.memory.name(location, size)
        machine.note_lapse(f"{place} is not aligned to the {alignment} bytes that are claimed")
    widths = (type.width for type in reversed(op.operand_types) if type.is_pointer)
    width = 32 if location >> 64 else next(widths, 64)
    end = (location & ones(width)) + size
    if end + -end % (alignment or 1) >> width:  # as far as a load may be widened
        machine.note_lapse("an access that reaches the end of memory")
    machine.memory.accesses.append(Access(location, size, is_store, alignment, op.instruction))


@functools.lru_cache(maxsize=1024)
def _claimed_alignment(operand: MemoryOperand) -> int:
    """An offset from the IR's value lowers it."""
    offset = int(match[1]) if (match := _OFFSET.search(operand.text)) else 0
    return max(min(operand.alignment, offset & -offset) if offset else operand.alignment, 1)


def _is_invariant(op: Operation) -> bool:
    operands = op.instruction.memory if op.instruction else ()
    if "S_BUFFER" in op.name or ".s.buffer" in op.name:
        return True
    is_constant = op.generation and any(t.address_space in (4, 6) for t in op.operand_types[:1])
    return bool(is_constant) or any("invariant" in each.flags for each in operands)


def in_memory(op: Operation, type: LLT) -> LLT:
    """The type that a register's value has in memory, where its lanes may be narrower."""
    operands = op.instruction.memory if op.instruction else ()
    size = operands[0].size if operands else None
    if size is None or size >= type.size or type.is_scalable:
        return type
    if type.is_vector and type.size - size < 8 and not getattr(operands[0].type, "is_vector", True):
        return type  # the lanes are not narrower: the last one ends in padding
    if size % type.lanes or not size:
        op.unsupported(f"{size} bits of memory do not divide among the lanes of {type}")
    return type.with_width(size // type.lanes)


def _in_memory_order(op: Operation, value: Value) -> Value:
    return value[::-1] if op.is_big_endian and isinstance(value, tuple) else value


def fetch(op: Operation, location: int, type: LLT) -> Value:
    size = (type.size + 7) // 8
    _note_access(op, location, size, is_store=False)
    broken = broken_fields(op.machine, location, size)
    bits, poison = op.machine.memory.load(location, size, is_invariant=_is_invariant(op))
    if bits >> type.size:  # only a store of the same type may be read, and llc's pads with zeros
        op.machine.note_lapse(f"a load of {type} whose padding is not zero")
    return _in_memory_order(op, unpack(bits, poison | broken, type))


def deposit(op: Operation, location: int, type: LLT, value: Value) -> None:
    cut = tuple(None if lane is None else lane & ones(type.width) for lane in lanes_of(value))
    bits, poison = pack(_in_memory_order(op, cut), type.width)
    memory, size = op.machine.memory, (type.size + 7) // 8
    _note_access(op, location, size, is_store=True)
    memory.store(location, size, bits, poison)
    if type.size % 8:
        top = location if op.is_big_endian else location + size - 1
        memory.padding[top] = 0xFF & ~ones(type.size % 8)
    if type.is_pointer:
        memory.hand_out(lane for lane in cut if lane is not None)


def _is_in_range(op: Operation, bits: int, width: int) -> bool:
    if not (op.function and op.instruction and op.instruction.memory):
        return True
    ranges, mask = op.function.range_of(op.instruction.memory[0], width), ones(width)
    return not ranges or any(
        ((bits - start) & mask) < ((stop - start) & mask) for start, stop in ranges
    )


@whole("G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD")
def load(op: Operation, pointer: Lane) -> Value:
    stored = in_memory(op, op.type)

    def extend(lane: Lane) -> Lane:
        if lane is None or not _is_in_range(op, lane, stored.width):
            return None
        if "SEXT" in op.name:
            return signed(lane, stored.width) & ones(op.width)
        return lane if "ZEXT" in op.name else op.any_extension(lane, stored.width, op.width)

    return shaped(op.type, map(extend, lanes_of(fetch(op, locate(op, pointer, 0), stored))))


@whole("G_STORE")
def store(op: Operation, value: Value, pointer: Lane) -> None:
    deposit(op, locate(op, pointer, 1), in_memory(op, op.operand_types[0]), value)


def _indexed(op: Operation, base: Lane, offset: Lane) -> tuple[Lane, Lane]:
    """The address that is accessed, and the one that is written back."""
    if base is None or offset is None:
        return None if op.immediate(0) else base, None
    moved = base + signed(offset, op.operand_types[-1].width) & ones(op.types[-1].width)
    return moved if op.immediate(0) else base, moved


@whole("G_INDEXED_LOAD", "G_INDEXED_ZEXTLOAD", "G_INDEXED_SEXTLOAD")
def load_indexed(op: Operation, base: Lane, offset: Lane) -> tuple[Value, Lane]:
    accessed, moved = _indexed(op, base, offset)
    return load(op, accessed), moved


@whole("G_INDEXED_STORE")
def store_indexed(op: Operation, value: Value, base: Lane, offset: Lane) -> Lane:
    accessed, moved = _indexed(op, base, offset)
    store(op, value, accessed)
    return moved


@whole("G_FILD")
def load_integer_as_float(op: Operation, pointer: Lane) -> Value:
    integer = _x87_integer(op)
    convert = Operation("G_SITOFP", op.types, [integer], op.env)
    return convert.evaluate(fetch(op, locate(op, pointer, 0), integer), chooser=op.chooser)[0]


@whole("G_FIST")
def store_float_as_integer(op: Operation, value: Lane, pointer: Lane) -> None:
    integer = _x87_integer(op)
    convert = Operation("G_FPTOSI", [integer], op.operand_types[:1], op.env)
    deposit(op, locate(op, pointer, 1), integer, convert.evaluate(value, chooser=op.chooser)[0])


def _x87_integer(op: Operation) -> LLT:
    size = op.instruction.memory[0].size if op.instruction else None
    return LLT(size) if size else op.unsupported("the size of its integer is not known")


@whole("G_VAARG")
def next_argument(op: Operation, argument_list: Lane) -> Value:
    cursor, pointer_type = locate(op, argument_list, 0), op.operand_types[0]
    (pointer,) = lanes_of(fetch(op, cursor, pointer_type))
    if (cursor | (pointer or 0)) % (pointer_type.width // 8):
        op.note_lapse("a va_list that is misaligned")
    slot = pointer_type.width // 8
    alignment = max(op.immediate(0), slot)
    start = -(-locate(op, pointer, 0) // alignment) * alignment
    deposit(op, cursor, pointer_type, start + -(-op.type.size // (8 * slot)) * slot)
    return fetch(op, start, op.type)


def _charged(op: Operation, size: Lane) -> int:
    if size is None:
        raise UndefinedBehaviour("a block move of poison size")
    op.machine.spend(size)  # a step a byte, so that the step limit bounds memory too
    return size


@whole("G_MEMCPY", "G_MEMCPY_INLINE", "G_MEMMOVE")
def move_block(op: Operation, destination: Lane, source: Lane, size: Lane) -> None:
    if count := _charged(op, size):
        start, end = locate(op, source, 1), locate(op, destination, 0)
        if "MEMCPY" in op.name and 0 < abs(start - end) < count:
            op.machine.note_lapse("a copy between blocks that overlap")
        _note_access(op, start, count, is_store=False)
        data = op.machine.memory.read_bytes(start, count, is_invariant=_is_invariant(op))
        _write_block(op, end, data)


def _write_block(op: Operation, location: int, data: list[Lane]) -> None:
    _note_access(op, location, len(data), is_store=True)
    op.machine.memory.write_bytes(location, data)


@whole("G_MEMSET")
def fill_block(op: Operation, destination: Lane, byte: Lane, size: Lane) -> None:
    if count := _charged(op, size):
        filler = None if byte is None else byte & 0xFF
        _write_block(op, locate(op, destination, 0), [filler] * count)


@whole("G_BZERO")
def clear_block(op: Operation, destination: Lane, size: Lane) -> None:
    fill_block(op, destination, 0, size)


@whole("llvm.va_copy")
def copy_argument_list(op: Operation, destination: Lane, source: Lane) -> None:
    """Most ABIs make a va_list one pointer."""
    target, word = op.machine.program.function.target, op.operand_types[0].width
    is_plain = re.search("darwin|apple|windows", target.triple) or word < 64
    words = 1 if is_plain else {"aarch64": 4, "x86": 3}.get(target.arch, 1)
    for offset in range(0, words * word // 8, word // 8):
        start, end = locate(op, source, 1), locate(op, destination, 0)
        if (start | end) % (word // 8) or 0 < abs(start - end) < words * word // 8:
            op.machine.note_lapse("a va_list that is misaligned, or overlaps another")
        deposit(op, end + offset, LLT(word), fetch(op, start + offset, LLT(word)))
