"""A combine, and an instruction as it sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import attrs

from legalizer.site import Site
from mir import LLT, Op

if TYPE_CHECKING:
    from analysis import Fact

Results = str | Sequence[str] | None
Rewrite = Callable[..., Results]  # given a Match, and by keyword what the pattern has bound

_CHOICES = ("G_SELECT", "G_PHI")


@attrs.frozen(eq=False)
class Combine:
    """Patterns, and a function that gives what replaces a matched instruction, or None."""

    name: str
    patterns: tuple[Op, ...]
    rewrite: Rewrite

    @classmethod
    def on(cls, pattern: Op, *others: Op) -> Callable[[Rewrite], Combine]:
        """Makes a combine of a function, and names it after that."""
        return lambda rewrite: cls(rewrite.__name__, (pattern, *others), rewrite)


@attrs.define(eq=False)
class Match(Site):
    """A Site that notes the facts that are asked of it, for the report."""

    _consulted: dict[str, Fact] = attrs.Factory(dict)
    _deferred: list[Callable[[], None]] = attrs.Factory(list)

    def fact(self, register: str) -> Fact:
        """What holds here of any register that the pattern has bound, or of a result."""
        instruction = self.instruction
        if register in instruction.defs:
            fact = self.facts.fact(register)
        elif register in instruction.uses and instruction.opcode not in _CHOICES:
            fact = super().fact(register)
        else:  # the instruction's flags say nothing of it
            fact = self.facts.at(instruction, register)
        self._consulted[register] = fact
        return fact

    def fixed(self, register: str) -> str:
        if not self.facts.at(self.instruction, register).may_be_undef:
            return register
        return self.build("G_FREEZE", self.type_of(register), register)

    def constant(self, value: int, type: LLT | None = None) -> str:
        """An integer in every lane of this type, or else of the instruction's."""
        return self.builder.constant(type or self.type, value)

    def afterwards(self, edit: Callable[[], None]) -> None:
        """Has an edit of existing code made when all of this round's replacements are."""
        self._deferred.append(edit)
