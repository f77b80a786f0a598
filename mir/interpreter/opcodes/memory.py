"""Addresses, loads, stores, atomics and block moves."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable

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
from mir.operands import GlobalRef, Opaque, Operand, StackRef

_RELOCATION = re.compile(
    r"target-flags\(amdgpu-(?P<through_table>gotp)?rel32-lo\) "
    r"(?P<name>@\S+)(?: \+ (?P<offset>\d{1,18}))?"
)
_TARGET_FLAGS = re.compile(r"target-flags\([^)]*\) ")
_OFFSET = re.compile(r" [-+] (\d{1,18})\b")
_PAGE = 4096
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
    elif _bare(named).startswith("@"):
        return _symbol_address(op) & ones(op.width)
    else:
        op.unsupported(f"the address of {named} is not known")
    return region.address + offset & ones(op.width)


@whole("G_PTRAUTH_GLOBAL_VALUE")
def signed_global_value(op: Operation, discriminator: Lane) -> int:
    return op.any_extension(global_value(op), _ADDRESS_BITS, op.width)


@whole("G_CONSTANT_POOL")
def pool_address(op: Operation) -> int:
    return op.machine.entry.addresses.symbol(_bare(op.immediates[0])).address & ones(op.width)


@whole("G_JUMP_TABLE")
def table_address(op: Operation) -> int:
    machine = op.machine
    table = machine.entry.addresses.jump_table(machine.program.function, _bare(op.immediates[0]))
    return table.address & ones(op.width)


@whole("G_BLOCK_ADDR")
def label_address(op: Operation) -> int:
    addresses, text = op.machine.entry.addresses, _bare(op.immediates[0])
    label = re.compile(rf"[.-]{re.escape(text.rpartition('%ir-block.')[2].rstrip(')'))}[ :),]")
    for block in op.machine.program.function.blocks:
        if block.heading and "address-taken" in block.heading[0] and label.search(block.heading[0]):
            return addresses.block_address(block)
    return addresses.symbol(text).address & ones(op.width)


@whole("ADRP")
def page_address(op: Operation) -> int:
    return _symbol_address(op) & -_PAGE


@whole("G_ADD_LOW")
def add_low_bits(op: Operation, page: Lane) -> Lane:
    return None if page is None else page + _symbol_address(op) % _PAGE


@whole("MOVKXi")
def replace_half_word(op: Operation, bits: Lane) -> Lane:
    """llc puts a tagged global's tag in this way. Our addresses have none."""
    if not isinstance(op.immediates[0], Opaque):
        op.unsupported("only its use for a tag is known")
    return bits


def _bare(operand: Operand) -> str:
    return _TARGET_FLAGS.sub("", str(operand))


def _symbol_address(op: Operation) -> int:
    name, sign, offset = [*_bare(op.immediates[0]).split(" "), "+", "0"][:3]
    return op.machine.entry.addresses.symbol(name).address + int(sign + offset)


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
        if op.generation and source.address_space == 6 and op.width == 64:
            return pointer | addresses.high_bits
        if pointer == null:
            return new_null
        return (pointer & ones(32) if inward else pointer | (base or 0)) & ones(op.width)

    return shaped(op.type, (None if lane is None else cast(lane) for lane in lanes_of(pointers)))


@whole("llvm.amdgcn.is.shared", "llvm.amdgcn.is.private")
def is_in_aperture(op: Operation, pointer: Lane) -> Lane:
    base = op.machine.entry.addresses.aperture(3 if op.name.endswith("shared") else 5) or 0
    return None if pointer is None else int(pointer >> 32 == base >> 32)


@whole("G_DYN_STACKALLOC")
def allocate(op: Operation, size: Lane) -> int:
    """As llc lowers it. AMDGPU's stack grows up, and any other down."""
    if size is None:
        raise UndefinedBehaviour("an allocation of poison size")
    machine, alignment = op.machine, max(op.immediate(0), 1)
    if machine.entry.addresses.stack_space:
        start = machine.stack_pointer + -machine.stack_pointer % alignment
        machine.stack_pointer = start + size
    else:
        machine.stack_pointer = start = (machine.stack_pointer - size) & -alignment
    return start & ones(op.width)


@whole("G_STACKSAVE")
def save_stack(op: Operation) -> int:
    return op.machine.stack_pointer & ones(op.width)


@whole("G_STACKRESTORE")
def restore_stack(op: Operation, pointer: Lane) -> None:
    op.machine.stack_pointer = locate(op, pointer, 0)


@whole("G_AMDGPU_WAVE_ADDRESS")
def address_in_lane(op: Operation, offset: Lane) -> Lane:
    return None if offset is None else offset >> op.machine.entry.addresses.stack_scale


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


def _in_memory(op: Operation, type: LLT) -> LLT:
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
def read_modify_write(op: Operation, pointer: Lane, operand: Value, stem: str = "") -> Value:
    location, stored = locate(op, pointer, 0), _in_memory(op, op.type)
    stem, width = stem or op.name.removeprefix("G_ATOMICRMW_"), stored.width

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


@whole("G_AMDGPU_ATOMIC_CMPXCHG")
def compare_exchange_packed(op: Operation, pointer: Lane, pair: Value) -> Value:
    new, expected = lanes_of(pair)
    return compare_exchange(op, pointer, expected, new)
