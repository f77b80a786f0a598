"""The addresses of objects and labels, casts between address spaces, and the stack pointer."""

from __future__ import annotations

import re

from mir.interpreter.opcodes.memory import locate
from mir.interpreter.opcodes.moves import shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import whole
from mir.interpreter.values import (
    Lane,
    UndefinedBehaviour,
    Value,
    lanes_of,
    ones,
)
from mir.operands import GlobalRef, Opaque, Operand, StackRef

_RELOCATION = re.compile(
    r"target-flags\(amdgpu-(?P<through_table>gotp)?rel32-lo\) "
    r"(?P<name>@\S+)(?: \+ (?P<offset>\d{1,18}))?"
)
_TARGET_FLAGS = re.compile(r"target-flags\([^)]*\) ")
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
