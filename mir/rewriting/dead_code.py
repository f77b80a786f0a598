"""Removes the instructions on which no effect depends."""

from __future__ import annotations

from collections.abc import Iterable

from mir.builder import Builder
from mir.instruction import Instruction
from mir.opcodes import GENERIC, SIGNATURES
from mir.operands import Register
from mir.rewriting.matching import is_for_a_debugger, readers

# Generic opcodes that have results and do more than compute them, with or without a memory operand.
_WITH_EFFECTS = ("G_STRICT_", "G_ATOMIC", "G_INDEXED_", "G_READ", "G_DYN_STACKALLOC", "G_VAARG")
_LOADS = ("G_LOAD", "G_SEXTLOAD", "G_ZEXTLOAD")
_HARMLESS_ACCESSES = frozenset({"invariant", "dereferenceable", "non-temporal"})


def remove_dead_code(builder: Builder) -> list[Instruction]:
    """Erases them, cycles of phis included, and returns them. A debug value is no use."""
    function = builder.function
    instructions = list(function.instructions())
    live = {each for each in instructions if not is_removable(each)}
    pending = [each for each in live if not is_for_a_debugger(each)]
    while pending:
        for source in map(function.definitions.get, pending.pop().reads):
            if source is not None and source not in live:
                live.add(source)
                pending.append(source)
    dead = [each for each in instructions if each not in live]
    for instruction in reversed(dead):
        hide_from_debuggers(builder, instruction.writes)
        builder.erase(instruction)
    return dead


def remove_unused(builder: Builder, registers: Iterable[str]) -> None:
    """Erases the definitions of those that nothing reads, and what only these read."""
    function, pending = builder.function, list(registers)
    while pending:
        source = function.definitions.get(pending.pop())
        is_unused = source and not any(readers(function, each, limit=1) for each in source.defs)
        if source and is_unused and is_removable(source):
            hide_from_debuggers(builder, source.defs)
            builder.erase(source)
            pending += source.reads


def hide_from_debuggers(builder: Builder, registers: Iterable[str]) -> None:
    """The variables that these held are optimized out, as llc says of dead values."""
    for register in registers:
        for user in filter(is_for_a_debugger, builder.function.users(register)):
            operands = [
                "$noreg" if isinstance(each, Register) and each.name == register else each
                for each in user.operands
            ]
            builder.update(user, operands=operands)


def is_removable(instruction: Instruction) -> bool:
    """Of an operation that we do not know, we assume that it has effects."""
    opcode, written = instruction.opcode, instruction.defs + instruction.implicit_defs
    not_ssa = instruction.block.function.not_ssa
    if not written or any(name[0] != "%" or name in not_ssa for name in written):
        return False
    if instruction.memory:
        flags = (flag for access in instruction.memory for flag in access.flags)
        return opcode in _LOADS and _HARMLESS_ACCESSES.issuperset(flags)
    if opcode in GENERIC:
        return not opcode.startswith(_WITH_EFFECTS)
    if opcode.startswith("G_AMDGPU_"):
        return opcode in SIGNATURES
    return opcode in ("G_INTRINSIC", "G_INTRINSIC_CONVERGENT")
