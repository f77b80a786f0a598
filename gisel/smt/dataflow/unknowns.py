"""Instructions that are matched with the other function's, not computed.

`mir.interpreter.effects` gives each its role. One that the interpreter can run but the solver
cannot, such as an atomic, is taken as an unknown effect, which allows more and so is safe.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from analysis import Context
from gisel.smt.dataflow.nodes import Node, Value, builtin
from gisel.smt.dataflow.operations import unknown_function, with_flags
from gisel.smt.step import UnencodableError
from mir import LLT, Immediate, Instruction
from mir.internal import is_barrier, is_return
from mir.interpreter.internal import CROSS_LANE, SEMANTICS, Kind, Role, effects, type_of

if TYPE_CHECKING:
    from gisel.smt.dataflow.lifter import Lifter

# The interpreter needs its machine for these, but they change nothing.
_FUNCTIONS = re.compile(
    r"G_(ADDRSPACE_CAST|CONSTANT_POOL|BLOCK_ADDR|JUMP_TABLE|PTRAUTH_GLOBAL_VALUE)"
    r"|SI_PC_ADD_REL_OFFSET|llvm\.amdgcn\.(mbcnt\..*|groupstaticsize)|llvm\.nvvm\.read\.ptx\..*"
)
_REGISTER_MASKS = ("csr_", "CustomRegMask")  # which say what a callee preserves


def is_pure(inst: Instruction, role: Role) -> bool:
    """Whether its results follow from its operands, by semantics that we have."""
    known = SEMANTICS.get(inst.operation)
    if role is not Role.KNOWN or known is None or len(inst.writes) > len(inst.defs):
        return False
    return known.kind not in (Kind.EFFECT, Kind.BRANCH) or inst.operation == "G_FREEZE"


def enter_unknown(lifter: Lifter, inst: Instruction, role: Role, has_results: bool = True) -> None:
    function, registers = lifter.function, lifter.registers
    if inst.form.targets or (is_barrier(inst.opcode) and not is_return(inst.opcode)):
        raise UnencodableError(inst.operation)
    names = effects.observed(function, inst)
    if role is Role.RETURN:
        physical = [name for name in names if name[0] == "$"]
        for name in physical:
            registers.keep(name)
        returned = lifter.observe(inst, [name for name in names if name[0] == "%"])
        return lifter.leave(" ".join([effects.label_of(inst), *physical]), returned)
    operands, is_call = lifter.observe(inst, names), effects.is_call(function, inst)
    if role is Role.KEEP:
        lifter.event(effects.label_of(inst), operands, shows_memory=False)
    elif role is Role.TRAP:
        lifter.event(effects.label_of(inst), operands)
        lifter.stop()
    elif not is_call and _is_function(inst, role):
        _apply_function(lifter, inst, role, operands)
    else:
        token = lifter.event(_label(lifter, inst), operands).token
        lifter.forget_memory(token)
        if is_call:
            _call(lifter, inst, token)
        if has_results:
            _take_results(lifter, inst, token, is_call)
            _name_result(lifter, inst, token, is_call)
    return None


def _is_function(inst: Instruction, role: Role) -> bool:
    if inst.implicit_defs or not inst.defs:
        return False
    if role is Role.KNOWN:
        return inst.operation in CROSS_LANE or bool(_FUNCTIONS.fullmatch(inst.operation))
    return role in (Role.FUNCTION, Role.READ)


def _label(lifter: Lifter, inst: Instruction) -> str:
    """All that must be the same on both sides, but for the operands' values."""
    types, is_call = lifter.function.types, effects.is_call(lifter.function, inst)
    words = [f"a call of {effects.call_label(inst)}" if is_call else effects.label_of(inst)]
    if effects.is_tail_call(inst):
        adjustments = (str(each) for each in inst.immediates if isinstance(each, Immediate))
        words += [*adjustments, "that ends the function"]
    elif inst.opcode.endswith("EXTLOAD"):
        words = ["G_LOAD"]  # the extension is no part of the event
    for each in inst.memory:
        direction = "load" * each.is_load + "store" * each.is_store
        ordering = effects.ordering_of(each)
        words.append(f"({ordering} {direction} {each.size} align {each.alignment})")
    if is_call:
        words += [text for text in map(str, inst.immediates) if text.startswith(_REGISTER_MASKS)]
        words += [name for name in inst.implicit_uses if name[0] == "$"]
    pointers = [types[name] for name in inst.virtuals if name in types and types[name].is_pointer]
    if inst.opcode.startswith("G_") and not is_call and "INTRIN" not in inst.opcode:
        is_access = inst.opcode.endswith(("LOAD", "STORE"))
        words += [str(type) for type in (pointers[-1:] if is_access else pointers)]
    return " ".join(words)


def _apply_function(lifter: Lifter, inst: Instruction, role: Role, operands: Value) -> None:
    graph, op, label = lifter.graph, lifter.context(inst), _label(lifter, inst)
    args = [graph.use(lane) for lane in operands]
    if "INTRIN_IMAGE" not in inst.opcode and "image" not in inst.operation:
        # The same bits may mean one thing as a double and another as two floats.
        label += f" {' '.join(map(str, op.types))} = {' '.join(map(str, op.operand_types))}"
    if role is Role.READ:
        lifter.hazard(builtin("read", 1, label), *args)
        args.append(lifter.memory)
    if inst.operation in CROSS_LANE or "CONVERGENT" in inst.opcode:
        # It depends on which other lanes are here.
        label, args = f"{label} after {len(lifter.lifted.events)} events", [*args, graph.guard]
    results = unknown_function(graph, op, label, args)
    for name, value in zip(inst.defs, results, strict=True):
        lifter.write(name, with_flags(graph, op, value) if len(results) == 1 else value)


def _call(lifter: Lifter, call: Instruction, token: Node) -> None:
    block = call.block
    reached = {number for inst in block for number in inst.form.targets}
    if any(
        each.number not in reached and each is not block.fallthrough for each in block.successors
    ):
        raise UnencodableError("a call that may unwind")
    lifter.registers.hand_over([*call.implicit_uses, *call.implicit_defs, *call.defs])
    lifter.registers.clobber(token)
    if effects.is_tail_call(call):
        lifter.leave("the end of the function", [])


def _outcomes(type: LLT, position: int) -> list[Context]:
    """What an instruction gives may depend on the types that it is asked for."""
    return [builtin("outcome", type.width, position, type, lane) for lane in range(type.lanes)]


def _name_result(lifter: Lifter, inst: Instruction, token: Node, is_call: bool) -> None:
    """For a witness. The name is the interpreter's if each earlier such event was reached."""
    inputs, stem = lifter.inputs, effects.call_label(inst) if is_call else inst.operation
    count = inputs.effects[lifter.graph.is_source, stem]
    inputs.effects[lifter.graph.is_source, stem] += 1
    for first in effects.unknown_results(lifter.function, inst)[:1]:
        if first[0] == "$":
            pieces = lifter.registers.outcomes(first)
        else:
            pieces = _outcomes(type_of(lifter.function, inst, first), 0)
        inputs.results[token] = f"{stem}#{count}", pieces


def _take_results(lifter: Lifter, inst: Instruction, token: Node, is_call: bool) -> None:
    graph, low = lifter.graph, 0
    for name in (*inst.defs, *inst.implicit_defs):
        if name[0] == "$":
            lifter.registers.define(name, token)
            if not is_call and name in inst.defs:
                lifter.registers.keep(name)
            continue
        type = type_of(lifter.function, inst, name)
        value = [graph.apply(op, token) for op in _outcomes(type, low)]
        if inst.defs == (name,) and not is_call:
            value = with_flags(graph, lifter.context(inst), value)
        lifter.write(name, value)
        low += 1
