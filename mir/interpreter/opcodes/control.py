"""Branches, traps, and instructions that change nothing that we model."""

from __future__ import annotations

from mir.interpreter.opcodes.moves import copy, shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import IGNORED, Kind, define, whole
from mir.interpreter.values import Lane, UndefinedBehaviour, Value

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


@define(Kind.BRANCH, "G_BRCOND")
def branch_if(op: Operation, condition: Lane) -> int | None:
    if condition is None:
        raise UndefinedBehaviour("a branch on poison")
    return op.block if condition & 1 else None


@define(Kind.BRANCH, "G_BR", "S_BRANCH", "B", "PseudoBR")
def branch(op: Operation) -> int:
    return op.block


@define(Kind.BRANCH, "G_BRJT")
def branch_through_table(op: Operation, table: Lane, index: Lane) -> int:
    function, number = op.machine.program.function, str(op.immediates[0]).rpartition(".")[2]
    tables = function.header.get("jumpTable", "entries") or []
    blocks: list[str] = next((each["blocks"] for each in tables if each["id"] == number), [])
    if index is None or index >= len(blocks):
        raise UndefinedBehaviour("a jump past the end of its table")
    return function.block(int(blocks[index].split(".")[1])).number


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
