"""Parts of a value that all its users can share."""

from __future__ import annotations

from collections.abc import Sequence

from legalizer.combiner.match import Match
from mir import LLT, Instruction


def shared(site: Match, opcode: str, types: Sequence[LLT], value: str) -> Sequence[str]:
    """The results of a free operation on the value, made once, right behind its definition."""
    function = site.function
    source = function.definitions[value]
    for user in function.users(value):
        is_alike = user.opcode == opcode and not user.flags and user.form.is_whole
        has_the_types = list(map(function.types.get, user.defs)) == list(types)
        if is_alike and has_the_types and _comes_first(user, source, site.instruction):
            return user.defs
    results = site.builder.after(source).insert(opcode, types, [value]).defs
    site.rewind()
    return results


def _comes_first(user: Instruction, source: Instruction, asker: Instruction) -> bool:
    """Whether it is in the definition's block, and not behind the instruction that asks."""
    if user.block is not source.block:
        return False
    if asker.block is not user.block or asker.is_phi:
        return True
    earlier = user.prev
    while earlier is not None and earlier not in (source, asker):
        earlier = earlier.prev
    return earlier is source
