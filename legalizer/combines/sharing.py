"""Parts of a value that all its users can share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from legalizer.combiner.match import Match
from mir import LLT, Function, Instruction


def shared(site: Match, opcode: str, types: Sequence[LLT], value: str) -> Sequence[str]:
    """The results of a free operation on the value, made once, right behind its definition."""
    source = site.function.definitions[value]
    alike = site.once_a_round(_users_like)(opcode, tuple(types), value)
    for user in alike:
        if user.is_linked and _comes_first(user, source, site.instruction):
            return user.defs
    alike.append(site.builder.after(source).insert(opcode, types, [value]))
    site.rewind()
    return alike[-1].defs


def _users_like(function: Function) -> Callable[[str, tuple[LLT, ...], str], list[Instruction]]:
    @functools.cache
    def find(opcode: str, types: tuple[LLT, ...], value: str) -> list[Instruction]:
        return [
            user
            for user in function.users(value)
            if user.opcode == opcode and not user.flags and user.form.is_whole
            if tuple(map(function.types.get, user.defs)) == types
        ]

    return find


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
