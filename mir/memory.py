"""Memory operands: what follows `::` on a load, a store or an atomic."""

from __future__ import annotations

import attrs

from mir.llt import LLT


@attrs.frozen
class MemoryOperand:
    text: str  # as written, with its parentheses
    is_load: bool = False
    is_store: bool = False
    type: LLT | None = None  # None for `unknown-size`
    alignment: int = 1  # in bytes
    address_space: int = 0
    flags: tuple[str, ...] = ()  # volatile, invariant, dereferenceable, an atomic ordering, ...
    range: str | None = None  # the metadata after `!range`; Function.range_of reads it

    @property
    def size(self) -> int | None:
        """In bits, if it is known and fixed."""
        return self.type.size if self.type and not self.type.is_scalable else None

    def __str__(self) -> str:
        return self.text
