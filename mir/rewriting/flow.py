"""Removes and redirects edges between blocks, and keeps the phis right."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mir.block import Block
from mir.builder import Builder
from mir.function import Function
from mir.instruction import Instruction
from mir.operands import BlockRef
from mir.rewriting.dead_code import hide_from_debuggers

_ENTERED_OTHERWISE = re.compile(r"address-taken|landing-pad|inlineasm-br|eh-?(func|scope)")


def can_edit_flow(function: Function) -> bool:
    """False if something besides branches and phis may refer to a block."""
    labels = (block.heading[0] for block in function.blocks)
    has_tables = bool(function.header.get("jumpTable", "entries"))
    return not has_tables and not any(map(_ENTERED_OTHERWISE.search, labels))


def is_landing_pad(block: Block) -> bool:
    return "landing-pad" in block.heading[0]


def start_of_invoke(block: Block, register: str | None = None) -> Instruction | None:
    """What follows this, a landing pad never sees. None if the register is defined only there."""
    if not any(map(is_landing_pad, block.successors)):
        return None
    instruction = block.last
    while instruction and instruction.opcode != "G_INVOKE_REGION_START":
        if register in instruction.defs:
            return None
        instruction = instruction.prev
    return instruction


def at_exit(builder: Builder, block: Block, register: str | None = None) -> Builder:
    """Where to make something of a register for all the block's successors."""
    invoke = start_of_invoke(block, register)
    return builder.before(invoke) if invoke else builder.at_end(block)


def jump(builder: Builder, block: Block, target: Block) -> None:
    """Makes the block go to just this one of its successors."""
    others = [each for each in block.successors if each is not target]
    while terminator := block.first_terminator:
        builder.erase(terminator)
    builder.at_end(block).insert("G_BR", operands=[target])
    for other in others:
        builder.replace_successor(block, other)
        _forget_predecessors(builder, other, {block.number})


def redirect(builder: Builder, block: Block, old: Block, new: Block) -> None:
    """Sends what went from the block to `old`, to `new`. The phis are the caller's to mend."""
    if block.fallthrough is old:
        cursor = builder.after(block.last) if block.last else builder.at_start(block)
        cursor.insert("G_BR", operands=[old])
    for each in block:
        if old.number in each.form.targets:
            moved = BlockRef(old.number)
            builder.update(each, operands=[new if op == moved else op for op in each.operands])
    builder.replace_successor(block, old, new)


def remove_unreachable_blocks(builder: Builder) -> None:
    function = builder.function
    reached = set(function.reverse_postorder())
    dead = dict.fromkeys(block for block in function.blocks if block not in reached)
    if dead and can_edit_flow(function):
        numbers = {block.number for block in dead}
        for successor in dict.fromkeys(each for block in dead for each in block.successors):
            if successor in reached:
                _forget_predecessors(builder, successor, numbers)
        # A debug value may stand where its register's definition does not dominate it.
        hide_from_debuggers(builder, [r for block in dead for each in block for r in each.writes])
        builder.erase_blocks(dead)


def phis(block: Block) -> list[Instruction]:
    found = []
    for instruction in block:
        if not instruction.is_phi:
            break
        found.append(instruction)
    return found


def set_incoming(builder: Builder, phi: Instruction, incoming: Iterable[tuple[str, int]]) -> None:
    operands = [each for value, number in incoming for each in (value, BlockRef(number))]
    builder.update(phi, operands=operands)


def _forget_predecessors(builder: Builder, block: Block, numbers: set[int]) -> None:
    for phi in phis(block):
        set_incoming(builder, phi, [each for each in phi.incoming if each[1] not in numbers])
