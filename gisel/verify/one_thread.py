"""What AMDGPU's passes add to keep a wave's lanes apart, as one active thread sees it.

Before selection llc already writes a few real instructions: it merges lane masks under $exec, reads
a uniform value out of a vector register, and loops over the lanes until each has had its turn. For
one thread these are copies, or nothing. Whether they serve the other lanes is not checked.
"""

from __future__ import annotations

import re

from mir import S1, Builder, Function, Instruction

NOTE = "lane masks and reads of the first lane are followed for one thread only"

_MOVES = {
    "V_READFIRSTLANE_B32": "COPY",
    "G_AMDGPU_COPY_VCC_SCC": "G_TRUNC",
    "G_AMDGPU_COPY_SCC_VCC": "G_ZEXT",
}
_LOGIC = re.compile(r"S_(AND|OR|XOR)(N2)?_B(32|64)")
_WATERFALL = re.compile(r"SI_WATERFALL_LOOP|S_AND_SAVEEXEC_B\d+|S_(XOR|MOV)_B\d+_term")


def as_one_thread(function: Function) -> Function:
    """A copy in generic instructions, or the function itself if it has none of these."""
    if function.target.arch != "amdgcn" or not any(map(_is_for_lanes, function.instructions())):
        return function
    copy = function.copy()
    builder = Builder(copy)
    for each in [each for each in copy.instructions() if _is_for_lanes(each)]:
        if each.opcode in _MOVES:
            builder.update(each, operation=_MOVES[each.opcode], operands=each.uses)
        elif logic := _LOGIC.fullmatch(each.opcode):
            builder.before(each)
            left, right = (r if r[0] == "%" else builder.constant(S1, 1) for r in each.uses)
            if logic[2]:
                right = builder.build("G_XOR", S1, right, builder.constant(S1, 1))
            builder.update(each, operation=f"G_{logic[1]}", operands=[left, right])
        else:
            _erase_with_sources(builder, each)
    return copy


def _is_for_lanes(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode[0] != "S":
        return opcode in _MOVES
    if _LOGIC.fullmatch(opcode):
        types, registers = instruction.block.function.types, instruction.defs + instruction.uses
        are_masks = all(types.get(r) is S1 or r.startswith("$exec") for r in registers)
        return are_masks and len(registers) == 3 and registers[0][0] == "%"
    return bool(_WATERFALL.fullmatch(opcode)) and _has_waterfall(instruction.block.function)


def _has_waterfall(function: Function) -> bool:
    return any(b.last and b.last.opcode == "SI_WATERFALL_LOOP" for b in function.blocks)


def _erase_with_sources(builder: Builder, instruction: Instruction) -> None:
    """Also the vote or the saved mask that it reads, and a phi that carries its own mask."""
    function = builder.function
    phis = [user for r in instruction.writes for user in function.users(r) if user.is_phi]
    for each in (instruction, *phis):
        builder.erase(each)
        for source in filter(None, map(function.definition, each.reads)):
            if not any(map(function.users, source.writes)):
                builder.erase(source)
