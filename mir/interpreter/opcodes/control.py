"""Branches, and instructions that change nothing that we model."""

from __future__ import annotations

from mir.interpreter.opcodes.moves import copy, shaped
from mir.interpreter.operation import Operation
from mir.interpreter.registry import IGNORED, Kind, define, whole
from mir.interpreter.values import Lane, UndefinedBehaviour, Value, ones

# These compute nothing. `effects` makes events of some of them.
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
        "G_AARCH64_PREFETCH",
        "G_AARCH64_RANGE_PREFETCH",
        "G_TRAP",
        "G_UBSANTRAP",
        "llvm.trap",
        "llvm.prefetch",
        "llvm.aarch64.prefetch",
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


# The one thread that runs is active, so a branch on a mask that is not zero is taken.
@define(Kind.BRANCH, "G_BR", "S_BRANCH", "S_CBRANCH_EXECNZ", "B", "PseudoBR", "JMP_1", "t2B", "tB")
def branch(op: Operation, *predicate: Lane) -> int:
    return op.block


@define(Kind.BRANCH, "G_BRJT")
def branch_through_table(op: Operation, table: Lane, index: Lane) -> int:
    function = op.machine.program.function
    blocks = function.jump_table(str(op.immediates[0]))
    if index is None or index >= len(blocks):
        raise UndefinedBehaviour("a jump past the end of its table")
    return function.block(blocks[index]).number


@define(Kind.BRANCH, "G_BRINDIRECT")
def branch_to_address(op: Operation, address: Lane) -> int:
    addresses = op.machine.entry.addresses
    for block in op.machine.program.function.blocks:
        if addresses.block_address(block) & ones(op.operand_types[0].width) == address:
            return block.number
    raise UndefinedBehaviour("a jump to an address that is no block's")


@define(Kind.CONSTANT, "llvm.get.dynamic.area.offset")
def dynamic_area_offset(op: Operation) -> int:
    return 0


@define(Kind.CONSTANT, "G_GET_ROUNDING")
def rounding_mode(op: Operation) -> int:
    return 1  # to nearest: nothing that would change it can be run


@whole(
    "G_READCYCLECOUNTER", "G_READSTEADYCOUNTER", "G_GET_FPENV", "G_GET_FPMODE", "G_READ_REGISTER"
)
def anything(op: Operation) -> Value:
    return shaped(op.type, (op.arbitrary(op.width) for _ in range(op.type.lanes)))
