"""Operations that need more than their operands: branches, memory, and a GPU thread's inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import z3

from gisel.smt import terms
from gisel.smt.semantics.integer import extend_with_anything
from gisel.smt.semantics.moves import bits_at, regroup
from gisel.smt.step import Lane, Step, UnencodableError, Value, apply
from gisel.smt.terms import TRUE, Term, any_of, constant, from_bool, negation, resize
from mir import LLT, BlockRef, GlobalRef, Instruction, StackRef
from mir.interpreter import gpu
from mir.work_groups import group_size

if TYPE_CHECKING:
    from gisel.smt.encoder import Encoder

# Takes the encoder, the step, the instruction and its operands' values.
Effect = Callable[..., list[Value]]

EFFECTS: dict[str, Effect] = {}


def _effect(*operations: str) -> Callable[[Effect], Effect]:
    def register(effect: Effect) -> Effect:
        EFFECTS.update(dict.fromkeys(operations, effect))
        return effect

    return register


def _needed(step: Step, value: Value) -> Term:
    """A scalar that must not be poison."""
    if len(value) > 1:
        raise UnencodableError(f"{step.operation} on a vector")
    step.undefined_if(value[0].poison)
    return value[0].bits


@_effect("G_BR", "G_BRCOND", "S_BRANCH")
def _branch(encoder: Encoder, step: Step, inst: Instruction, *condition: Value) -> list[Value]:
    taken = terms.bit(_needed(step, *condition), 0) if condition else TRUE
    # Leaving the block first would hide that the branch itself is undefined.
    encoder.undefined = any_of(encoder.undefined, terms.all_of(encoder.running, step.undefined))
    encoder.branch(inst.block, step.immediate(BlockRef).number, taken)
    return []


@_effect("G_TRAP", "G_UBSANTRAP", "llvm.trap")
def _trap(_: Encoder, step: Step, __: Instruction) -> list[Value]:
    step.undefined_if(TRUE)
    return []


@_effect("llvm.amdgcn.if", "llvm.amdgcn.else", "SI_IF", "SI_ELSE")
def _enter_arm(encoder: Encoder, step: Step, inst: Instruction, condition: Value) -> list[Value]:
    """The mask has this thread's bit set if it sits the arm out."""
    runs, width = _needed(step, condition) != 0, step.form.types[-1].width
    lane = encoder.inputs.in_range("lane", encoder.function.target.wave_size or 64)
    mask = [Lane(from_bool(negation(runs), width) << resize(z3.URem(lane, width), width))]
    if step.operation.startswith("llvm."):
        return [[Lane(from_bool(runs, step.width))], mask]
    _branch(encoder, step, inst, [Lane(from_bool(negation(runs)))])
    return [mask]


def _in_memory(inst: Instruction, type: LLT) -> LLT:
    size = min(inst.memory[0].size or type.size, type.size) if inst.memory else type.size
    if size % (8 * type.lanes):
        raise UnencodableError("an access to part of a byte")
    return type.with_width(size // type.lanes)


def _bytes(encoder: Encoder, step: Step, pointer: Value, stored: LLT) -> list[Term]:
    """The location of each byte of a value, from its least significant up."""
    space = step.form.operand_types[-1].address_space
    places, size = (
        encoder.memory.locate(space, _needed(step, pointer), stored.size // 8),
        stored.width // 8,
    )
    order = -1 if encoder.function.target.is_big_endian else 1
    return [
        place for at in range(0, len(places), size) for place in places[at : at + size][::order]
    ]


@_effect("G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD")
def _load(encoder: Encoder, step: Step, inst: Instruction, pointer: Value) -> list[Value]:
    stored = _in_memory(inst, step.type)
    ranges = encoder.function.range_of(inst.memory[0], stored.width) if inst.memory else []

    def extend(step: Step, bits: Term) -> Term:
        if ranges:
            step.poison_if(
                negation(any_of(*(z3.ULE(bits - low, end - 1 - low) for low, end in ranges)))
            )
        if step.operation == "G_LOAD":
            return extend_with_anything(step, bits)
        return resize(bits, step.width, signed=step.operation == "G_SEXTLOAD")

    data = [*map(encoder.memory.load, _bytes(encoder, step, pointer, stored))]
    return [[apply(step, extend, [lane])[0] for lane in regroup(data, stored.width)]]


@_effect("G_STORE")
def _store(
    encoder: Encoder, step: Step, inst: Instruction, value: Value, pointer: Value
) -> list[Value]:
    stored = _in_memory(inst, step.form.operand_types[0])
    data = regroup([bits_at([lane], 0, stored.width) for lane in value], 8)
    for location, byte in zip(_bytes(encoder, step, pointer, stored), data, strict=True):
        encoder.memory.store(location, byte, encoder.running)
    return []


def _scalar(step: Step, bits: Term | int) -> list[Value]:
    return [
        [Lane(constant(bits, step.width) if isinstance(bits, int) else resize(bits, step.width))]
    ]


@_effect("G_FRAME_INDEX")
def _frame_index(encoder: Encoder, step: Step, _: Instruction) -> list[Value]:
    region = encoder.inputs.addresses.stack_object(encoder.function, step.immediate(StackRef), 0)
    if region is None:
        raise UnencodableError("an object that is not in the frame")
    return _scalar(step, region.address)


@_effect("G_GLOBAL_VALUE")
def _global_value(encoder: Encoder, step: Step, _: Instruction) -> list[Value]:
    named = step.immediate(GlobalRef)
    region = encoder.inputs.addresses.symbol(f"@{named.name}", step.type.address_space)
    return _scalar(step, region.address + named.offset)


@_effect("llvm.amdgcn.kernarg.segment.ptr")
def _kernel_arguments(encoder: Encoder, step: Step, _: Instruction) -> list[Value]:
    if home := gpu.read_homes(encoder.function).get("kernargSegmentPtr"):
        return _scalar(step, encoder.registers.initial(home[0], 64))
    return _scalar(step, encoder.inputs.addresses.regions["kernarg"].address)


@_effect(*(f"llvm.amdgcn.{of}.id.{axis}" for of in ("workitem", "workgroup") for axis in "xyz"))
def _thread_id(encoder: Encoder, step: Step, _: Instruction) -> list[Value]:
    """Read from the register that holds it, where the function says which, as llc lowers it."""
    name, function = step.operation.removeprefix("llvm.amdgcn."), encoder.function
    is_item, axis = name.startswith("workitem"), name[-1]
    limit = group_size(function, axis) if is_item else 1 << 32
    home = gpu.read_homes(function).get(f"work{'Item' if is_item else 'Group'}ID{axis.upper()}")
    if home is None:
        return _scalar(step, encoder.inputs.in_range(name, limit))
    register, mask = home
    number = z3.LShR(
        encoder.registers.initial(register, 32) & mask, (mask & -mask).bit_length() - 1
    )
    encoder.inputs.valid = terms.all_of(encoder.inputs.valid, z3.ULE(number, limit - 1))
    return _scalar(step, number)
