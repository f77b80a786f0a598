"""Addresses, loads, stores, atomics and block moves."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from mir.interpreter.opcodes.moves import shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import whole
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
from mir.operands import GlobalRef, StackRef

_RELOCATION = re.compile(
    r"target-flags\(amdgpu-(?P<through_table>gotp)?rel32-lo\) "
    r"(?P<name>@\S+)(?: \+ (?P<offset>\d{1,18}))?"
)
_ADDRESS_BITS = 48  # a pointer's signature lies above these


@whole("G_FRAME_INDEX")
def frame_index(op: Operation) -> int:
    machine, reference, region = op.machine, op.immediates[0], None
    if isinstance(reference, StackRef) and op.function:
        region = machine.entry.addresses.stack_object(op.function, reference, machine.depth)
    return (region or op.unsupported(f"{reference} is not in the frame")).address & ones(op.width)


@whole("G_GLOBAL_VALUE", "SI_PC_ADD_REL_OFFSET")
def global_value(op: Operation) -> int:
    named, addresses = op.immediates[0], op.machine.entry.addresses
    if isinstance(named, GlobalRef):
        region, offset = addresses.symbol(f"@{named.name}", op.type.address_space), named.offset
    elif match := _RELOCATION.fullmatch(str(named)):
        find = addresses.table_entry if match["through_table"] else addresses.symbol
        region, offset = find(match["name"]), int(match["offset"] or 0)
    else:
        op.unsupported(f"the address of {named} is not known")
    return region.address + offset & ones(op.width)


@whole("G_PTRAUTH_GLOBAL_VALUE")
def signed_global_value(op: Operation, discriminator: Lane) -> int:
    return op.any_extension(global_value(op), _ADDRESS_BITS, op.width)


@whole("G_CONSTANT_POOL", "G_BLOCK_ADDR", "G_JUMP_TABLE")
def label_address(op: Operation) -> int:
    return op.machine.entry.addresses.symbol(str(op.immediates[0])).address & ones(op.width)


@whole("G_ADDRSPACE_CAST")
def cast_address_space(op: Operation, pointers: Value) -> Value:
    source, addresses = op.operand_types[0], op.machine.entry.addresses
    base, inward = (addresses.aperture(type.address_space) for type in (source, op.type))
    # AMDGPU's narrow pointers have -1 for null.
    null, new_null = (
        ones(32) if aperture and type.width == 32 else 0
        for aperture, type in ((base, source), (inward, op.type))
    )

    def cast(pointer: int) -> int:
        if pointer == null:
            return new_null
        return (pointer & ones(32) if inward else pointer | (base or 0)) & ones(op.width)

    return shaped(op.type, (None if lane is None else cast(lane) for lane in lanes_of(pointers)))


@whole("G_DYN_STACKALLOC")
def allocate(op: Operation, size: Lane) -> int:
    if size is None:
        raise UndefinedBehaviour("an allocation of poison size")
    memory, alignment = op.machine.memory, max(op.immediate(0), 16)
    start = -(-memory.stack_pointer // alignment) * alignment
    memory.stack_pointer = start + size
    return start & ones(op.width)


@whole("G_STACKSAVE")
def save_stack(op: Operation) -> int:
    return op.machine.memory.stack_pointer & ones(op.width)


@whole("G_STACKRESTORE")
def restore_stack(op: Operation, pointer: Lane) -> None:
    op.machine.memory.stack_pointer = locate(op, pointer, 0)


def locate(op: Operation, pointer: Lane, operand: int) -> int:
    if pointer is None:
        raise UndefinedBehaviour("an access through a poison pointer")
    return op.machine.memory.addresses.locate(op.operand_types[operand].address_space, pointer)


def _in_memory(op: Operation, type: LLT) -> LLT:
    """The type that a register's value has in memory, where its lanes may be narrower."""
    operands = op.instruction.memory if op.instruction else ()
    size = operands[0].size if operands else None
    if size is None or size >= type.size:
        return type
    if size % type.lanes or not size:
        op.unsupported(f"{size} bits of memory do not divide among the lanes of {type}")
    return type.with_width(size // type.lanes)


def _in_memory_order(op: Operation, value: Value) -> Value:
    return value[::-1] if op.is_big_endian and isinstance(value, tuple) else value


def fetch(op: Operation, location: int, type: LLT) -> Value:
    bits, poison = op.machine.memory.load(location, (type.size + 7) // 8)
    return _in_memory_order(op, unpack(bits, poison, type))


def deposit(op: Operation, location: int, type: LLT, value: Value) -> None:
    cut = tuple(None if lane is None else lane & ones(type.width) for lane in lanes_of(value))
    bits, poison = pack(_in_memory_order(op, cut), type.width)
    op.machine.memory.store(location, (type.size + 7) // 8, bits, poison)


def _is_in_range(op: Operation, bits: int, width: int) -> bool:
    if not (op.function and op.instruction and op.instruction.memory):
        return True
    ranges, mask = op.function.range_of(op.instruction.memory[0], width), ones(width)
    return not ranges or any(
        ((bits - start) & mask) < ((stop - start) & mask) for start, stop in ranges
    )


@whole("G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD")
def load(op: Operation, pointer: Lane) -> Value:
    stored = _in_memory(op, op.type)

    def extend(lane: Lane) -> Lane:
        if lane is None or not _is_in_range(op, lane, stored.width):
            return None
        if "SEXT" in op.name:
            return signed(lane, stored.width) & ones(op.width)
        return lane if "ZEXT" in op.name else op.any_extension(lane, stored.width, op.width)

    return shaped(op.type, map(extend, lanes_of(fetch(op, locate(op, pointer, 0), stored))))


@whole("G_STORE")
def store(op: Operation, value: Value, pointer: Lane) -> None:
    deposit(op, locate(op, pointer, 1), _in_memory(op, op.operand_types[0]), value)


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


@whole("G_VAARG")
def next_argument(op: Operation, argument_list: Lane) -> Value:
    cursor, pointer_type = locate(op, argument_list, 0), op.operand_types[0]
    (pointer,) = lanes_of(fetch(op, cursor, pointer_type))
    slot = max(op.immediate(0), pointer_type.width // 8)
    start = -(-locate(op, pointer, 0) // slot) * slot
    deposit(op, cursor, pointer_type, start + -(-op.type.size // (8 * slot)) * slot)
    return fetch(op, start, op.type)


_UPDATES: dict[str, Callable[[int, int], int]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "NAND": lambda old, new: ~(old & new),
    "UMAX": max,
    "UMIN": min,
    "UINC_WRAP": lambda old, bound: 0 if old >= bound else old + 1,
    "UDEC_WRAP": lambda old, bound: bound if not old or old > bound else old - 1,
    "USUB_COND": lambda old, new: old - new if old >= new else old,
    "USUB_SAT": lambda old, new: max(old - new, 0),
}
_FLOAT_UPDATES = {f"F{stem}": f"G_F{stem}" for stem in ("ADD", "SUB", "MINIMUM", "MAXIMUM")}
_FLOAT_UPDATES |= {"FMIN": "G_FMINNUM", "FMAX": "G_FMAXNUM"}


@whole(*(f"G_ATOMICRMW_{stem}" for stem in (*_UPDATES, *_FLOAT_UPDATES, "XCHG", "MIN", "MAX")))
def read_modify_write(op: Operation, pointer: Lane, operand: Value) -> Value:
    location, stored = locate(op, pointer, 0), _in_memory(op, op.type)
    stem, width = op.name.removeprefix("G_ATOMICRMW_"), stored.width

    def update(old: Lane, new: Lane) -> Lane:
        if stem == "XCHG":
            return new
        if old is None or new is None:
            return None
        if stem in _UPDATES:
            return _UPDATES[stem](old, new & ones(width))
        if stem in ("MIN", "MAX"):
            return _UPDATES[f"U{stem}"](signed(old, width), signed(new & ones(width), width))
        result: Lane = op.on_lanes(_FLOAT_UPDATES[stem])(old, new)
        return result

    olds = lanes_of(fetch(op, location, stored))
    deposit(op, location, stored, tuple(map(update, olds, lanes_of(operand))))
    return shaped(op.type, (x if x is None else op.any_extension(x, width, op.width) for x in olds))


@whole("G_ATOMIC_CMPXCHG", "G_ATOMIC_CMPXCHG_WITH_SUCCESS")
def compare_exchange(op: Operation, pointer: Lane, expected: Lane, new: Lane) -> Value:
    location, stored = locate(op, pointer, 0), _in_memory(op, op.type)
    (old,) = lanes_of(fetch(op, location, stored))
    if old is None or expected is None:
        raise UndefinedBehaviour("a compare-and-exchange on poison")
    is_equal = old == expected & ones(stored.width)
    if is_equal:
        deposit(op, location, stored, new)
    old = op.any_extension(old, stored.width, op.width)
    if len(op.types) == 1:
        return old
    return old, op.boolean(is_equal, result=1) & ones(op.types[1].width)


def _charged(op: Operation, size: Lane) -> int:
    if size is None:
        raise UndefinedBehaviour("a block move of poison size")
    op.machine.spend(size)  # a step a byte, so that the step limit bounds memory too
    return size


@whole("G_MEMCPY", "G_MEMCPY_INLINE", "G_MEMMOVE")
def move_block(op: Operation, destination: Lane, source: Lane, size: Lane) -> None:
    if count := _charged(op, size):
        data = op.machine.memory.read_bytes(locate(op, source, 1), count)
        op.machine.memory.write_bytes(locate(op, destination, 0), data)


@whole("G_MEMSET")
def fill_block(op: Operation, destination: Lane, byte: Lane, size: Lane) -> None:
    if count := _charged(op, size):
        data = [None if byte is None else byte & 0xFF] * count
        op.machine.memory.write_bytes(locate(op, destination, 0), data)


@whole("G_BZERO")
def clear_block(op: Operation, destination: Lane, size: Lane) -> None:
    fill_block(op, destination, 0, size)


@whole("G_AMDGPU_ATOMIC_CMPXCHG")
def compare_exchange_packed(op: Operation, pointer: Lane, pair: Value) -> Value:
    new, expected = lanes_of(pair)
    return compare_exchange(op, pointer, expected, new)
