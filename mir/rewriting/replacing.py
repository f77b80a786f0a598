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
        made = frozenset(register for instruction in built for register in instruction.defs)
        self._waiting.append(_Replacement(original, tuple(results), made))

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
            for old, new in zip(original.defs, results, strict=True):
                if new in replacement.made and results.count(new) == 1:
                    self._rename(new, old)
                    renamed[new] = old
                else:
                    move = builder.after if original.is_phi else builder.before
                    copies.append(move(original).insert("COPY", [old], [renamed.get(new, new)]))
            builder.erase(original)
        for copy in copies if forwarding else ():
            (old,), (new,) = copy.defs, copy.uses
            if builder.function.bank(old) == builder.function.bank(new):
                builder.replace_uses(old, new)
                builder.erase(copy)
        return [replacement.original for replacement in waiting]

    def _rename(self, temporary: str, name: str) -> None:
        builder, function = self._builder, self._builder.function
        definition = function.definitions[temporary]
        builder.update(definition, results=[name if r == temporary else r for r in definition.defs])
        builder.replace_uses(temporary, name)
        del function.types[temporary]
