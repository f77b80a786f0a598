"""Which registers llc takes to differ between the lanes of an AMDGPU wave.

This follows llc's uniformity analysis, for control flow that llc has structured: a divergent branch
either skips a region, or closes a loop.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from mir import Block, Function, Instruction

_PER_LANE = re.compile(
    r"G_ATOMIC|G_AMDGPU_.*ATOMIC|INLINEASM|llvm\.amdgcn\.(if$|else|loop|workitem|mbcnt|interp|lds"
    r"|ds\.|permlane|writelane|set\.inactive|inverse\.ballot|s?mfma|s?wmma|.*(atomic|dpp|live|\.tr))"
)
_PER_WAVE = re.compile(r"llvm\.amdgcn\.(read(first)?lane|[if]cmp|ballot|if\.break)")
_is_per_lane, _is_per_wave = functools.cache(_PER_LANE.match), functools.cache(_PER_WAVE.match)
LANE_BRANCHES = ("SI_IF", "SI_ELSE", "SI_LOOP")  # what llc's legalizer makes of the intrinsics
_MAY_BE_PRIVATE = (0, 5)  # address spaces


def divergent_registers(function: Function) -> set[str]:
    found: set[str] = set()
    seen = {each for each in function.instructions() if _is_source(each)}
    pending = list(seen)
    while pending:
        instruction = pending.pop()
        affected = []
        for name in instruction.writes:
            found.add(name)
            affected += function.users(name)
        if instruction.form.opcode in ("G_BRCOND", *LANE_BRANCHES):
            affected += _parted_by(instruction.block)
        for each in affected:
            if each not in seen and not _is_per_wave(each.form.operation):
                seen.add(each)
                pending.append(each)
    return found


def _ways_in(block: Block) -> list[Block]:
    """The predecessors, but for the ends of the loops that the block heads."""
    dominates = block.function.dominators.dominates
    return [each for each in block.predecessors if not dominates(block.number, each.number)]


def _is_source(instruction: Instruction) -> bool:
    form = instruction.form
    if form.opcode == "COPY":
        return any(use[0] == "$" and not use.startswith("$sgpr") for use in instruction.uses)
    if form.opcode.endswith("LOAD"):
        return all(each.address_space in _MAY_BE_PRIVATE for each in form.memory)
    return form.opcode in LANE_BRANCHES or bool(_is_per_lane(form.operation))


def _parted_by(block: Block) -> Iterator[Instruction]:
    """What sees that the lanes took different ways out of the block."""
    function = block.function
    for successor in block.successors:
        entries = _ways_in(successor)
        if block not in entries:
            loop = _loop(successor, block)
            written = (name for inside in loop for each in inside for name in each.writes)
            users = (user for name in written for user in function.users(name))
            yield from (user for user in users if user.block not in loop)
        elif len(entries) > 1:
            yield from (each for each in successor if each.is_phi and _has_a_choice(each))


def _has_a_choice(phi: Instruction) -> bool:
    """Two results of one instruction are two values."""
    sources = map(phi.block.function.definition, set(phi.uses) - set(phi.defs))
    return sum(each is None or each.opcode != "G_IMPLICIT_DEF" for each in sources) > 1


def _loop(head: Block, end: Block) -> set[Block]:
    blocks, pending = {head}, [end]
    while pending:
        if (block := pending.pop()) not in blocks:
            blocks.add(block)
            pending += block.predecessors
    return blocks
