"""Replaces instructions in two steps.

New code is built beside its original, which stays until the commit. Only then do the new values
take the old ones' names, so that no rewrite sees the work of another.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import attrs

from mir.block import Block
from mir.builder import Builder
from mir.instruction import Instruction


@attrs.frozen
class _Replacement:
    original: Instruction
    results: tuple[str, ...]
    built: tuple[Instruction, ...]


def fault_in(original: Instruction, results: Sequence[str]) -> str | None:
    """Why these registers cannot replace the instruction's results, if they cannot."""
    types = original.block.function.types
    wanted, given = ([str(types.get(r)) for r in side] for side in (original.defs, results))
    if wanted != given:
        return f"gave ({', '.join(given)}) for ({', '.join(wanted)})"
    if set(results) & set(original.defs):
        return "gave the instruction's own result as its replacement"
    return None


class Replacements:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._waiting: list[_Replacement] = []

    def add(
        self, original: Instruction, results: Sequence[str], built: Iterable[Instruction] = ()
    ) -> None:
        """A result that was `built` for this replacement is renamed, and any other is copied."""
        self._waiting.append(_Replacement(original, tuple(results), tuple(built)))

    def commit(self, *, forwarding: bool = False) -> list[Instruction]:
        """Erases the originals, and returns them. `forwarding` leaves no copy that can be avoided.

        The latest go first, so that a replacement whose own code was replaced in its turn finds
        its results' final definitions.
        """
        builder, waiting, self._waiting = self._builder, self._waiting, []
        copies = []
        renamed: dict[str, str] = {}  # one replacement may use what was built for another
        for replacement in reversed(waiting):
            original, results = replacement.original, replacement.results
            made = {register for each in replacement.built for register in each.defs}
            times = Counter(results)
            for old, new in zip(original.defs, results, strict=True):
                if new in made and times[new] == 1:
                    self._rename(new, old)
                    renamed[new] = old
                else:
                    move = builder.after if original.is_phi else builder.before
                    copies.append(move(original).insert("COPY", [old], [renamed.get(new, new)]))
            builder.erase(original)
        if forwarding:
            self._forward(copies)
        if joins := {each.original.block: None for each in waiting if each.original.is_phi}:
            fresh = {*copies, *(each for replacement in waiting for each in replacement.built)}
            for block in joins:
                _put_in_order(block, fresh)
        return [replacement.original for replacement in waiting]

    def _forward(self, copies: list[Instruction]) -> None:
        """Along a chain the first goes first, or each step would move all the users again."""
        builder, bank = self._builder, self._builder.function.bank
        pending = {each.defs[0]: each for each in copies}
        for register in list(pending):
            chain = []
            while copy := pending.pop(register, None):
                chain.append(copy)
                (register,) = copy.uses
            for copy in reversed(chain):
                (old,), (new,) = copy.defs, copy.uses
                if bank(old) == bank(new) and old != new:
                    builder.replace_uses(old, new)
                    builder.erase(copy)

    def _rename(self, temporary: str, name: str) -> None:
        builder, function = self._builder, self._builder.function
        definition = function.definitions[temporary]
        builder.update(definition, results=[name if r == temporary else r for r in definition.defs])
        builder.replace_uses(temporary, name)
        del function.types[temporary]


def _put_in_order(block: Block, fresh: set[Instruction]) -> None:
    """What was built right behind the phis may read one whose replacement stands further on."""
    ordinary = itertools.dropwhile(lambda each: each.is_phi or each not in fresh, block)
    waiting = list(itertools.takewhile(fresh.__contains__, ordinary))
    while waiting:
        missing = {register for each in waiting for register in each.defs}
        last, early = None, []
        for each in waiting:
            if missing.isdisjoint(each.uses):
                missing.difference_update(each.defs)
                last = each
            else:
                early.append(each)
        for each in reversed(early) if last else ():
            block.unlink(each)
            block.link(each, last)
        waiting = early if last else []
