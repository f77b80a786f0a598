"""The values that a run takes from outside, by flat name, and the record of those that it read."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from mir.errors import MirError, suggestion
from mir.interpreter.values import ones

Supply = Callable[[str, int], int]  # gives a value for the unset input of this name and width

MEMORY_NAME = re.compile(r"mem(?P<width>[0-9]{1,6})\[(?P<address>.+)\]")
# What a GPU tells a thread about its place.
THREAD_NAMES = frozenset(
    {"lane", "groupstaticsize"}
    | {
        f"{stem}.{axis}"
        for stem in ("workitem.id", "workgroup.id", "workgroup.size", "grid.size")
        for axis in "xyz"
    }
)


class Inputs:
    def __init__(self, given: Mapping[str, int], supply: Supply | None = None) -> None:
        self.given, self.supply = given, supply
        self.read: dict[str, int] = {}
        self.widths: dict[str, int] = {}
        self.unset: list[str] = []  # the ordinary registers that were read as zero
        for name, value in given.items():
            if not (name[:1] == "$" or name in THREAD_NAMES or MEMORY_NAME.fullmatch(name)):
                examples = ["$vgpr0", "mem32[0x1000]", "mem64[kernarg+8]", *THREAD_NAMES]
                raise MirError(f"'{name}' is not an input{suggestion(name, examples)}")
            if value < 0:
                raise MirError(f"the value of {name} must be a bit pattern, not negative")

    def missing(self, name: str, width: int) -> int:
        return self.supply(name, width) & ones(width) if self.supply else 0

    def note(self, name: str, width: int, bits: int) -> None:
        if width > self.widths.get(name, 0):
            self.read[name], self.widths[name] = bits, width

    def in_range(self, name: str, least: int, limit: int, usual: int | None = None) -> int:
        """One of THREAD_NAMES, which the hardware keeps from `least` to just below `limit`."""
        value = self.read.get(name, self.given.get(name, usual))
        if value is None:
            value = least + self.missing(name, 32) % (limit - least)
        if not least <= value < limit:
            raise MirError(f"{name} is {value}, but here it lies from {least} to {limit - 1}")
        self.note(name, 32, value)
        return value
