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

# What holds for a whole run, if it is given: the mode of strict operations, numbered as in C's
# FLT_ROUNDS, and the seed of whatever other threads and unknown functions do.
SETTINGS = frozenset({"rounding", "interference"})


def is_result(name: str) -> bool:
    """Whether an input is the result of an unknown call or intrinsic, such as `@g#0` or `%5`."""
    return name[:1] == "%" or ("#" in name and not MEMORY_NAME.fullmatch(name))


class Inputs:
    def __init__(self, given: Mapping[str, int], supply: Supply | None = None) -> None:
        self.given, self.supply = given, supply
        self.read: dict[str, int] = {}
        self.widths: dict[str, int] = {}
        self.unset: list[
            str
        ] = []  # the ordinary registers and unknown results that were read as zero
        for name, value in given.items():
            is_named = name[:1] == "$" or name in THREAD_NAMES or name in SETTINGS
            if not (is_named or MEMORY_NAME.fullmatch(name) or is_result(name)):
                examples = ["$vgpr0", "mem32[0x1000]", "mem64[kernarg+8]", *THREAD_NAMES, *SETTINGS]
                raise MirError(f"'{name}' is not an input{suggestion(name, examples)}")
            if value < 0:
                raise MirError(f"the value of {name} must be a bit pattern, not negative")

    def missing(self, name: str, width: int) -> int:
        return self.supply(name, width) & ones(width) if self.supply else 0

    def note(self, name: str, width: int, bits: int) -> None:
        if width > self.widths.get(name, 0):
            self.read[name], self.widths[name] = bits, width

    def result(self, name: str, width: int) -> int:
        """What an unknown call or intrinsic gives."""
        bits = self.read.get(name, self.given.get(name))
        if bits is None:
            bits = self.missing(name, width)
            if not self.supply:
                self.unset.append(name)
        self.note(name, width, bits & ones(width))
        return bits & ones(width)

    def in_range(self, name: str, least: int, limit: int, usual: int | None = None) -> int:
        """One of THREAD_NAMES, which the hardware keeps from `least` to just below `limit`."""
        value = self.read.get(name, self.given.get(name, usual))
        if value is None:
            value = least + self.missing(name, 32) % (limit - least)
        if not least <= value < limit:
            raise MirError(f"{name} is {value}, but here it lies from {least} to {limit - 1}")
        self.note(name, 32, value)
        return value
