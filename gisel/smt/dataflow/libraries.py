"""Calls of library functions that do one operation: those that we make, and those that llc does.

Any that takes its arguments or gives its results through memory stays an unknown call.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analysis import Context
from gisel.smt.dataflow.nodes import Value
from gisel.smt.dataflow.operations import resize
from mir import LLT, Instruction
from mir.internal import calls
from mir.interpreter.internal import SEMANTICS, Kind, effects, width_of

if TYPE_CHECKING:
    from gisel.smt.dataflow.lifter import Lifter

_X87_WIDTH = 80


def call_library(lifter: Lifter, call: Instruction) -> bool:
    """Does the operation, if the call is such a one, and says whether it was."""
    function = lifter.function
    if effects.is_tail_call(call) or function.target.is_big_endian:
        return False
    callee = calls.library_callee(function, call)
    if callee and not callee.stored:
        op = Context(callee.operation, tuple(callee.results), tuple(callee.operands), lifter.env)
        if call.opcode in calls.VGPR_CALLS:
            passed = [name for names in calls.vgprs(callee.operands) for name in names]
            return _call_in_registers(lifter, call, op, passed, calls.vgprs(callee.results)[0])
        if call.opcode == calls.VIRTUAL_CALL and calls.has_virtual_operands(call, callee):
            operands = [[*map(lifter.graph.use, lifter.read(name))] for name in call.implicit_uses]
            lifter.write(call.implicit_defs[0], *lifter.compute(op, operands))
            return True
    libcall = effects.libcall_of(function, call)
    if libcall is None or libcall.stored or libcall.order or len(libcall.results) != 1:
        return False
    known = SEMANTICS.get(libcall.operation)
    if known is None or known.kind is not Kind.LANE:
        return False
    op = Context(
        libcall.operation, libcall.results, libcall.operands, lifter.env, libcall.immediates
    )
    passed, returned = effects.observed(function, call), effects.unknown_results(function, call)
    return _call_in_registers(lifter, call, op, passed, returned)


def _call_in_registers(
    lifter: Lifter, call: Instruction, op: Context, passed: list[str], returned: list[str]
) -> bool:
    graph, registers, rest = lifter.graph, lifter.registers, iter(passed)
    places = [_take(lifter, rest, type) for type in op.operand_types]
    homes = _take(lifter, iter(returned), op.type)
    if not homes or not all(places):
        return False
    operands: list[Value] = []
    for type, own in zip(op.operand_types, places, strict=True):
        pieces = [x for name, width in own for x in registers.read(name, min(width, type.size))]
        operands.append(graph.regroup(pieces, [type.width] * type.lanes))
    (result,), size = lifter.compute(op, operands), sum(width for _, width in homes)
    if size > op.type.size:  # RISC-V's ABI extends a word by its sign
        is_signed = lifter.function.target.arch == "riscv" and op.type.size == 32
        result = [
            resize(graph, graph.concatenate(result), size, "G_SEXT" if is_signed else "G_ANYEXT")
        ]
    registers.hand_over([*call.implicit_uses, *returned])
    low = 0
    for name, width in homes:
        registers.write(name, graph.pieces(result, low, width), is_result=False)
        low += width
    return True


def _take(lifter: Lifter, names: Iterator[str], type: LLT) -> list[tuple[str, int]]:
    """The next registers that hold a value, with their widths; none if they run out."""
    target, taken, size = lifter.function.target, [], 0
    while size < type.size:
        name = next(names, None)
        if name is None or type.width == _X87_WIDTH or name.startswith(("%", "$fp", "$st")):
            return []
        taken.append((name, width_of(target.arch, name) or target.pointer_width(0)))
        size += taken[-1][1]
    return taken
