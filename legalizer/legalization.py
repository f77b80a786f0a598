"""One function on its way through the passes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator

import attrs

from legalizer.site import Job
from legalizer.table import Table
from mir import Instruction
from mir.internal import Edit

Order = Callable[[list[Instruction]], Iterable[Instruction]]


@attrs.define(eq=False, kw_only=True)
class Legalization(Job):
    """What a pass is given: `function`, `facts`, `builder`, `table`, `math` and `report`."""

    table: Table
    order: Order
    unlowered: dict[Instruction, None] = attrs.Factory(dict)  # for the table's rules to look at
    last_edited: Instruction | None = None
    finished: set[Pass] = attrs.Factory(set)  # of the passes that run only once
    folded_at: int | None = None  # the count of edits when artifacts were last folded
    _legal_as: dict[Instruction, str] = attrs.Factory(dict)  # while it has this operation
    _is_building_legal_code: bool = False

    def observe(self, edit: Edit) -> None:
        super().observe(edit)
        instruction = self.last_edited = edit.instruction
        if instruction is None or instruction.operation not in self.table.rules:
            return
        if self._is_building_legal_code:
            self._legal_as[instruction] = instruction.operation
        elif self._legal_as.get(instruction) != instruction.operation:
            self.unlowered[instruction] = None

    @contextlib.contextmanager
    def building_legal_code(self) -> Iterator[None]:
        """What a pass builds outside such a block goes through the table's rules."""
        self._is_building_legal_code = True
        try:
            yield
        finally:
            self._is_building_legal_code = False


Pass = Callable[[Legalization], None]
