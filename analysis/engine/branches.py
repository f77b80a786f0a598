"""What a block's branch has found, on each of its ways out."""

from __future__ import annotations

from mir import Block, Instruction


def two_way_branch(block: Block) -> tuple[Instruction, Block, Block] | None:
    """The block's one conditional branch, where it goes if true, and where if false."""
    branch, jump = block.last, None
    if branch is not None and branch.form.opcode == "G_BR":
        branch, jump = branch.prev, branch
    if branch is None or branch.form.opcode != "G_BRCOND" or not _decides_alone(branch):
        return None
    blocks = block.function.numbered_blocks
    taken = blocks.get(branch.form.targets[0])
    other = blocks.get(jump.form.targets[0]) if jump else block.layout_next
    return (branch, taken, other) if taken and other and taken is not other else None


def table_branch(block: Block) -> tuple[Instruction, dict[Block, list[int]]] | None:
    """The block's jump through a table, and the indices that lead to each block."""
    branch, function = block.last, block.function
    if branch is None or branch.form.opcode != "G_BRJT" or not _decides_alone(branch):
        return None
    indices: dict[Block, list[int]] = {}
    name = str(branch.immediates[0]) if branch.immediates else ""
    for index, number in enumerate(function.jump_table(name)):
        if number not in function.numbered_blocks:
            return None
        indices.setdefault(function.block(number), []).append(index)
    return branch, indices


def _decides_alone(branch: Instruction) -> bool:
    """An earlier branch of the block, or an `asm goto`, might go to the same place."""
    types = branch.block.function.types
    is_typed = all(name in types and not types[name].is_vector for name in branch.uses)
    is_first = branch is next((each for each in branch.block if each.form.targets), branch)
    return bool(branch.uses) and branch.form.is_whole and is_typed and is_first
