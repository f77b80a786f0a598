"""Instructions that need more than their operands: branches, calls, and a GPU thread's inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from analysis import Context
from gisel.smt.dataflow import accesses
from gisel.smt.dataflow.nodes import WORD, Node, Value, builtin
from gisel.smt.dataflow.operations import resize, unknown_function
from gisel.smt.dataflow.promises import assume_fields
from gisel.smt.step import UnencodableError
from mir import LLT, GlobalRef, Instruction, Predicate, StackRef
from mir.internal import group_count, group_size
from mir.interpreter.internal import label_of

if TYPE_CHECKING:
    from gisel.smt.dataflow.lifter import Lifter

# Takes the lifter, the operation, the instruction and its operands' values.
Effect = Callable[..., list[Value]]

EFFECTS: dict[str, Effect] = {}

_WITHIN = frozenset(["nuw", "nusw", "inbounds"])  # one segment, which does not wrap
_SEGMENT_HOMES = {
    "kernarg": "kernargSegmentPtr",
    "implicitarg": "implicitArgPtr",
    "dispatch": "dispatchPtr",
    "queue": "queuePtr",
}


def _effect(*operations: str) -> Callable[[Effect], Effect]:
    def register(effect: Effect) -> Effect:
        EFFECTS.update(dict.fromkeys(operations, effect))
        return effect

    return register


_effect("G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD")(accesses.load)
_effect("G_STORE")(accesses.store)


def _decision(lifter: Lifter, condition: Node) -> Node:
    """A bit that steers control, and so must not be poison."""
    graph, is_inverted = lifter.graph, False
    while condition.kind == "G_XOR" and condition.args[1] is lifter.inputs.true:
        condition, is_inverted = condition.args[0], not is_inverted
    if condition.kind == "divergent":
        lifter.event("a branch that parts the lanes", shows_memory=False)
        condition = condition.args[0]
    condition = graph.use(condition)
    lifter.hazard(builtin("poison", 1), condition)
    return graph.negation(condition) if is_inverted else condition


@_effect("G_BR", "G_BRCOND", "S_BRANCH", "B", "PseudoBR")
def _branch(lifter: Lifter, _: Context, inst: Instruction, *conditions: Value) -> list[Value]:
    taken = lifter.inputs.true
    if conditions:
        taken = _decision(lifter, lifter.graph.slice(conditions[0][0], 0, 1))
    lifter.branch(inst.form.targets[0], taken)
    return []


@_effect("G_BRJT")
def _switch(lifter: Lifter, op: Context, _: Instruction, __: Value, indices: Value) -> list[Value]:
    graph, index = lifter.graph, lifter.graph.use(indices[0])
    blocks = lifter.function.jump_table(str(op.immediates[0]))
    known = graph.apply(builtin("in.range", index.width, (0, len(blocks))), index)
    lifter.hazard(builtin("poison", 1), known)
    types = (LLT(index.width),) * 2
    equal = Context("G_ICMP", (LLT(1),), types, lifter.env, (Predicate("eq", False),))
    for number, block in enumerate(blocks[:-1]):
        lifter.branch(block, graph.apply(equal, index, lifter.inputs.constant(number, index.width)))
    for block in blocks[-1:]:
        lifter.branch(block, lifter.inputs.true)
    return []


# AMDGPU's structured control flow. A mask has this thread's bit alone. Each of these is an event,
# since the other lanes depend on it.


def _is_set(lifter: Lifter, value: Value) -> Node:
    (lane,) = value
    return lane if lane.width == 1 else lifter.graph.apply(builtin("nonzero", 1), lane)


def _mask(lifter: Lifter, is_set: Node, width: int) -> Node:
    lane = lifter.inputs.number("lane", lifter.function.target.wave_size or 64)
    return lifter.graph.apply(builtin("mask", width), is_set, lane)


def _part_lanes(lifter: Lifter, op: Context, value: Value) -> Node:
    """Whether this lane goes on, marked so that a branch on it is told from a plain one."""
    goes_on = _decision(lifter, _is_set(lifter, value))
    name = op.operation.removeprefix("llvm.amdgcn.").removeprefix("SI_").lower()
    lifter.event(f"llvm.amdgcn.{name}", [goes_on], shows_memory=False)
    return lifter.graph.apply(builtin("divergent", 1), goes_on)


def _branch_unless(lifter: Lifter, inst: Instruction, goes_on: Node) -> None:
    lifter.branch(inst.form.targets[0], lifter.graph.negation(_decision(lifter, goes_on)))


@_effect("llvm.amdgcn.if", "llvm.amdgcn.else", "SI_IF", "SI_ELSE")
def _enter_arm(lifter: Lifter, op: Context, inst: Instruction, condition: Value) -> list[Value]:
    runs = _part_lanes(lifter, op, condition)
    mask = [_mask(lifter, lifter.graph.negation(runs.args[0]), op.types[-1].width)]
    if not inst.form.targets:
        return [[resize(lifter.graph, runs, op.width, "G_ZEXT")], mask]
    lifter.write(inst.defs[0], mask)  # a phi at the branch's end may read it
    _branch_unless(lifter, inst, runs)
    return [mask]


@_effect("llvm.amdgcn.loop", "SI_LOOP")
def _end_trip(lifter: Lifter, op: Context, inst: Instruction, finished: Value) -> list[Value]:
    leaves = _part_lanes(lifter, op, finished)
    if not inst.form.targets:
        return [[resize(lifter.graph, leaves, op.width, "G_ZEXT")]]
    _branch_unless(lifter, inst, leaves)
    return []


@_effect("llvm.amdgcn.if.break", "SI_IF_BREAK")
def _note_break(
    lifter: Lifter, op: Context, _: Instruction, condition: Value, finished: Value
) -> list[Value]:
    mask, type = _mask(lifter, _is_set(lifter, condition), op.width), LLT(op.width)
    return [[lifter.graph.apply(Context("G_OR", (type,), (type, type)), *finished, mask)]]


@_effect("llvm.amdgcn.end.cf", "SI_END_CF")
def _rejoin(lifter: Lifter, _: Context, __: Instruction, mask: Value) -> list[Value]:
    lifter.event("llvm.amdgcn.end.cf", mask, shows_memory=False)
    return []


# Addresses and ids


@_effect("G_FRAME_INDEX")
def _frame_index(lifter: Lifter, op: Context, _: Instruction) -> list[Value]:
    reference, region = op.immediates[0], None
    if isinstance(reference, StackRef):
        region = lifter.addresses.stack_object(lifter.function, reference, 0)
    if region is None:
        raise UnencodableError("an object that is not in the frame")
    return [[lifter.inputs.constant(region.address, op.width)]]


@_effect("G_GLOBAL_VALUE")
def _global_value(lifter: Lifter, op: Context, inst: Instruction) -> list[Value]:
    named, inputs = op.immediates[0], lifter.inputs
    if not isinstance(named, GlobalRef):
        return unknown_function(lifter.graph, op, label_of(inst), [])
    region = lifter.addresses.symbol(f"@{named.name}", op.type.address_space)
    if region.constant:  # the solver is not told what it holds
        inputs.is_exact = False
    return [[inputs.constant(region.address + named.offset, op.width)]]


def _segment(lifter: Lifter, name: str) -> Node:
    graph, size = lifter.graph, lifter.addresses.implicit_offset
    if home := lifter.inputs.homes.get(_SEGMENT_HOMES[name]):
        return graph.concatenate(lifter.registers.initial(home[0], 64))
    if name == "implicitarg" and size is not None:
        pointer, offset = LLT.parse("p4"), lifter.inputs.constant(size, 64)
        add = Context("G_PTR_ADD", (pointer,), (pointer, LLT(64)), lifter.env, (), _WITHIN)
        return graph.apply(add, _segment(lifter, "kernarg"), offset)
    return lifter.inputs.constant(lifter.inputs.addresses.regions[name].address, 64)


@_effect(*(f"llvm.amdgcn.{s}.ptr" for s in ("kernarg.segment", "implicitarg", "dispatch", "queue")))
def _segment_pointer(lifter: Lifter, op: Context, _: Instruction) -> list[Value]:
    segment = op.operation.split(".")[2]
    pointer = _segment(lifter, segment)
    assume_fields(lifter, segment, pointer)
    return [[resize(lifter.graph, pointer, op.width, "G_ZEXT")]]


@_effect(*(f"llvm.amdgcn.{of}.id.{axis}" for of in ("workitem", "workgroup") for axis in "xyz"))
def _thread_id(lifter: Lifter, op: Context, _: Instruction) -> list[Value]:
    """Read from the register that holds it, where the function says which, as llc lowers it."""
    graph, inputs = lifter.graph, lifter.inputs
    name = op.operation.removeprefix("llvm.amdgcn.")
    is_item, axis = name.startswith("workitem"), name[-1]
    limit = (group_size if is_item else group_count)(inputs.function, axis)
    key = f"work{'Item' if is_item else 'Group'}ID{axis.upper()}"
    home = inputs.homes.get(key)
    if home is None or name in inputs.given:
        inputs.is_exact &= home is None
        number = inputs.number(name, limit)
    else:
        word, mask = graph.concatenate(lifter.registers.initial(home[0], WORD)), home[1] % 2**WORD
        low = (mask & -mask).bit_length() - 1
        inputs.bounds[word].add((mask, limit))
        number = graph.slice(word, low, mask.bit_length() - low)
    return [[resize(graph, number, op.width, "G_ZEXT")]]
