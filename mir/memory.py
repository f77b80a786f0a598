"""Memory operands: what follows `::` on a load, a store or an atomic."""

from __future__ import annotations

import re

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


def read_range(node: str, width: int | None) -> list[tuple[int, int]]:
    """The intervals of a !range node, if they say anything of a value of `width` bits.

    llc lets the range of an extending load have any type. A wider one describes the extended
    value, and so its low bits too, unless an interval is long enough to hold all their patterns.
    """
    found = re.findall(r"\bi(\d{1,6}) (-?\d{1,4000})\b", node)
    if len(found) != node.count(",") + 1:
        return []
    bounds = [int(bound) for _, bound in found]
    intervals = list(zip(bounds[::2], bounds[1::2], strict=False))
    if width is None:
        return intervals
    range_width = int(found[0][0])
    lengths = [(stop - start) % (1 << range_width) for start, stop in intervals]
    says_something = range_width >= width and all(0 < length < 1 << width for length in lengths)
    return intervals if says_something else []
