"""Lanes that llc packs into a word with shifts and ors.

Read to the letter, one lane's poison then spoils its neighbours. llc does not mean that, so where
it is all that is wrong, a copy is judged in which the pieces are frozen before they are joined.
"""

from __future__ import annotations

from mir import Builder, Function, Instruction
from mir.interpreter import Execution

NOTE = "poison is taken to stay in its lane where lanes are packed into a word"

_PLACING = ("G_ZEXT", "G_AND", "G_SHL", "G_LSHR")


def has_poison_lane(run: Execution) -> bool:
    return any(isinstance(value, tuple) and None in value for value in run.values.values())


def with_lanes_apart(function: Function) -> Function:
    copy = function.copy()
    builder = Builder(copy)
    for each in [each for each in copy.instructions() if _joins_lanes(copy, each)]:
        count = len(each.uses) if each.opcode == "G_MERGE_VALUES" else 1
        builder.before(each)
        frozen = [builder.build("G_FREEZE", copy.types[use], use) for use in each.uses[:count]]
        builder.update(each, operands=[*frozen, *each.uses[count:]])
    return copy


def _joins_lanes(function: Function, instruction: Instruction) -> bool:
    if not instruction.form.is_plain or not all(map(function.types.get, instruction.virtuals)):
        return False
    if instruction.opcode in ("G_BITCAST", "G_MERGE_VALUES"):
        result, source = (function.types[name] for name in instruction.virtuals[:2])
        return result.width > source.width
    if instruction.opcode not in _PLACING:
        return False
    amounts = (function.definition(name) for name in instruction.uses[1:])
    is_fixed = all(each and each.opcode == "G_CONSTANT" for each in amounts)
    return is_fixed and any(user.opcode == "G_OR" for user in function.users(instruction.defs[0]))
