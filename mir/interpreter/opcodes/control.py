"""Branches, traps, and instructions that change nothing that we model."""

from __future__ import annotations

from mir.interpreter.opcodes.moves import copy, shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import IGNORED, Kind, define, whole
from mir.interpreter.values import Lane, UndefinedBehaviour, Value
from mir.operands import BlockRef

IGNORED.update(
    [
        "ADJCALLSTACKUP",
        "ADJCALLSTACKDOWN",
        "ADJCALLSTACKDOWN32",
        "ADJCALLSTACKUP32",
        "ADJCALLSTACKDOWN64",
        "ADJCALLSTACKUP64",
        "DBG_VALUE",
        "DBG_VALUE_LIST",
        "DBG_LABEL",
        "DBG_PHI",
        "DBG_INSTR_REF",
        "CFI_INSTRUCTION",
        "EH_LABEL",
        "LIFETIME_START",
        "LIFETIME_END",
        "FAKE_USE",
        "G_FENCE",
        "G_PREFETCH",
        "G_INVOKE_REGION_START",
        "G_DEBUGTRAP",
        "G_RESET_FPENV",
        "G_RESET_FPMODE",
        "S_NOP",
        "llvm.donothing",
        "llvm.sideeffect",
    ]
)

define(Kind.MOVE, "G_PHI", "PHI")(copy)


def branch_if(op: Operation, condition: Lane) -> None:
    """Goes to the instruction's block if the lowest bit of `condition` is set."""
    if condition is None:
        raise UndefinedBehaviour("a branch on poison")
    if condition & 1:
        block = op.immediates[0] if op.immediates else None
        if not isinstance(block, BlockRef):
            op.unsupported("it names no block")
        op.machine.jump(block.number)


whole("G_BRCOND")(branch_if)


@whole("G_BR", "S_BRANCH", "B", "PseudoBR")
def branch(op: Operation) -> None:
    branch_if(op, 1)


@whole("G_TRAP", "G_UBSANTRAP", "llvm.trap")
def trap(op: Operation) -> None:
    raise UndefinedBehaviour("a trap")


@define(Kind.CONSTANT, "G_GET_ROUNDING")
def rounding_mode(op: Operation) -> int:
    return 1  # to nearest: nothing that would change it can be run


@whole(
    "G_READCYCLECOUNTER", "G_READSTEADYCOUNTER", "G_GET_FPENV", "G_GET_FPMODE", "G_READ_REGISTER"
)
def anything(op: Operation) -> Value:
    return shaped(op.type, (op.arbitrary(op.width) for _ in range(op.type.lanes)))
