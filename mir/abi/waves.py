"""Whether an AMDGPU instruction runs in all the lanes that entered its function."""

from __future__ import annotations

from collections.abc import Iterable

from mir.block import Block
from mir.function import Function
from mir.instruction import Instruction

_WAKES_LANES = frozenset({"llvm.amdgcn.end.cf", "SI_END_CF"})
_CHANGES_LANES = (
    *("llvm.amdgcn.kill", "llvm.amdgcn.wqm.demote", "llvm.amdgcn.init.exec"),
    *("llvm.amdgcn.init.whole.wave", "SI_KILL", "SI_DEMOTE", "SI_INIT_EXEC", "SI_INIT_WHOLE_WAVE"),
)


def runs_in_every_lane(function: Function, instruction: Instruction) -> bool:
    """Any branch is taken to part the lanes, so each of them must pass here, and only once."""
    if any(_changes_lanes(each) for each in function.instructions()):
        return False
    block, later = instruction.block, instruction.next
    while later is not None:
        if later.operation in _WAKES_LANES:
            return False
        later = later.next
    if block in _reached(block.successors, avoiding=None):
        return False
    return all(each.successors for each in _reached(function.blocks[:1], avoiding=block))


def _changes_lanes(instruction: Instruction) -> bool:
    writes_mask = any(register.startswith("$exec") for register in instruction.defs)
    return writes_mask or instruction.operation.startswith(_CHANGES_LANES)


def _reached(starts: Iterable[Block], avoiding: Block | None) -> set[Block]:
    reached, pending = set(), list(starts)
    while pending:
        block = pending.pop()
        if block is not avoiding and block not in reached:
            reached.add(block)
            pending += block.successors
    return reached
