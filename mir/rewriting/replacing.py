"""Replaces instructions in two steps.

New code is built beside its original, which stays until the commit. Only then do the new values
take the old ones' names, so that no rewrite sees the work of another.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs

from mir.builder import Builder
from mir.instruction import Instruction


@attrs.frozen
class _Replacement:
    original: Instruction
    results: tuple[str, ...]
    made: frozenset[str]


class Replacements:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._waiting: list[_Replacement] = []

    def add(
        self, original: Instruction, results: Sequence[str], built: Iterable[Instruction] = ()
    ) -> None:
        """A result that was `built` for this replacement is renamed, and any other is copied."""
        made = frozenset(register for instruction in built for register in instruction.defs)
        self._waiting.append(_Replacement(original, tuple(results), made))

    def commit(self) -> list[Instruction]:
        """Erases the originals, and returns them.

        The latest go first, so that a replacement whose own code was replaced in its turn finds
        its results' final definitions.
        """
        builder, waiting, self._waiting = self._builder, self._waiting, []
        for replacement in reversed(waiting):
            original, results = replacement.original, replacement.results
            for old, new in zip(original.defs, results, strict=True):
                if new in replacement.made and results.count(new) == 1:
                    self._rename(new, old)
                else:
                    move = builder.after if original.is_phi else builder.before
                    move(original).build("COPY", old, new)
            builder.erase(original)
        return [replacement.original for replacement in waiting]

    def _rename(self, temporary: str, name: str) -> None:
        builder, function = self._builder, self._builder.function
        definition = function.definitions[temporary]
        builder.update(definition, results=[name if r == temporary else r for r in definition.defs])
        builder.replace_uses(temporary, name)
        del function.types[temporary]
