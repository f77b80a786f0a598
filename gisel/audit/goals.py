"""What is searched for, and what is found."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import attrs

from mir import FloatFormat, FPClass, Function, Instruction


class Goal(NamedTuple):
    """Some lane of the register is to be in `classes`, at a time when `user` reads it."""

    register: str
    user: Instruction | None = None
    classes: FPClass = FPClass.SNAN

    def place(self, function: Function) -> Instruction:
        return self.user or function.definitions[self.register]

    def plainest(self, format: FloatFormat) -> int:
        """The float that a witness should show."""
        return format.infinity + 1 if self.classes == FPClass.SNAN else 1

    def examples(self, format: FloatFormat) -> list[int]:
        """Floats with low, high and many bits set: a shift or a mask may allow only some."""
        base = self.plainest(format) - 1
        payloads = (1, format.quiet_bit >> 1, format.quiet_bit - 1)
        return [sign | base | payload for payload in payloads for sign in (0, format.sign_bit)]


@attrs.frozen
class Witness:
    inputs: Mapping[str, int]  # all others are zero
    is_transient: bool = False  # a later round of a loop replaces the value
    assumes: tuple[str, ...] = ()  # the operations without semantics whose results it sets

    def as_json(self) -> dict[str, str]:
        return {name: hex(value) for name, value in self.inputs.items()}

    @property
    def proviso(self) -> str:
        return f"if {' and '.join(self.assumes)} can give any value"
