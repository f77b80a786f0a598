"""Stretches of a block in which AMDGPU keeps float subnormals, whatever the function's mode.

llc's division switches them on, and a few instructions later puts the mode back.
"""

from __future__ import annotations

import attrs

from mir.environment import DenormalMode, Environment
from mir.instruction import Instruction
from mir.operands import Immediate

_FLOAT_DENORMALS = Immediate(2305)  # the two bits of the MODE register, as S_SETREG names them
_KEPT = 3


def _is_about_denormals(instruction: Instruction) -> bool:
    if instruction.opcode.startswith(("S_SETREG", "S_GETREG")):
        return instruction.immediates[-1:] == (_FLOAT_DENORMALS,)
    return instruction.opcode == "S_DENORM_MODE"


def _switches_on(instruction: Instruction) -> bool:
    value = instruction.immediates[0]
    is_set = instruction.opcode in ("S_DENORM_MODE", "S_SETREG_IMM32_B32")
    return is_set and isinstance(value, Immediate) and value.value & _KEPT == _KEPT


def is_switch(instruction: Instruction) -> bool:
    """Whether it saves, sets or restores the mode, in a block that leaves the mode restored."""
    if not _is_about_denormals(instruction):
        return False
    switches = [each for each in instruction.block if _is_about_denormals(each)]
    return any(map(_switches_on, switches)) and not _switches_on(switches[-1])


def after_switch(switch: Instruction, usual: Environment) -> Environment:
    if not _switches_on(switch):
        return usual
    return attrs.evolve(usual, mode=attrs.evolve(usual.mode, float_denormals=DenormalMode()))
