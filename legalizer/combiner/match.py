"""A combine, and an instruction as it sees it."""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

import attrs

from legalizer import reshape
from legalizer.site import Results, Site
from mir import LLT, Function, Immediate, Instruction, Op, Predicate
from mir.internal import SIGNATURES

if TYPE_CHECKING:
    from analysis import Fact

Rewrite = Callable[..., Results]  # given a Match, and by keyword what the pattern has bound

_T = TypeVar("_T")


class VacuousFactError(Exception):
    """A value is never computed, or always poison. Every condition would hold of it."""


@attrs.frozen(eq=False)
class Combine:
    """Patterns, and a function that gives what replaces a matched instruction, or None."""

    name: str
    patterns: tuple[Op, ...]
    rewrite: Rewrite

    def __attrs_post_init__(self) -> None:
        for pattern in self.patterns:
            if not isinstance(pattern, Op):
                raise TypeError(f"the pattern of `{self.name}` must be an Op, not {pattern!r}")
            try:
                inspect.signature(self.rewrite).bind(None, **dict.fromkeys(pattern.names))
            except TypeError as error:
                names = ", ".join(["the match", *sorted(pattern.names)])
                raise TypeError(f"`{self.name}` must take {names}: {error}") from None

    @classmethod
    def on(cls, pattern: Op, *others: Op) -> Callable[[Rewrite], Combine]:
        """Makes a combine of a function, and names it after that."""
        return lambda rewrite: cls(rewrite.__name__, (pattern, *others), rewrite)


def checked(combine: Combine) -> Combine:
    if not isinstance(combine, Combine):
        raise TypeError(f"{combine!r} is not a Combine: make one with `@Combine.on(pattern)`")
    return combine


@attrs.define(eq=False)
class Match(Site):
    """A Site that notes the facts that are asked of it, for the report."""

    _surveys: dict[object, object] = attrs.Factory(dict)
    _consulted: dict[str, Fact] = attrs.Factory(dict)
    _deferred: list[Callable[[], None]] = attrs.Factory(list)

    def fact(self, register: str, at: Instruction | None = None) -> Fact:
        """What holds of a result or of any bound register, here or `at` an earlier instruction."""
        instruction = self.instruction
        floats = [instruction.uses[each] for each in reshape.float_positions(instruction)[1]]
        if at is not None:
            fact = self.facts.at(at, register)
        elif register in instruction.defs:
            fact = self.facts.fact(register)
        elif register in floats and instruction.operation in SIGNATURES:
            fact = super().fact(register)
        else:  # the instruction's flags say nothing of it
            fact = self.facts.at(instruction, register)
        if fact.is_bottom:
            raise VacuousFactError
        self._consulted[register] = fact
        return fact

    def fixed(self, register: str) -> str:
        if not self.facts.at(self.instruction, register).may_be_undef:
            return register
        return self.build("G_FREEZE", self.type_of(register), register)

    def become(self, operation: str) -> None:
        cause = f"a combine cannot use `become`: build the {operation}, and return its result"
        raise self.function.error(self.instruction, cause)

    def constant(self, value: int, type: LLT | None = None) -> str:
        """An integer in every lane of this type, or else of the instruction's."""
        return self.builder.constant(type or self.type, value)

    def predicate(self, compare: Instruction | None = None) -> str:
        """That of a compare, or else of the instruction, such as `ult`."""
        return self._only(Predicate, compare or self.instruction).name

    def immediate(self, instruction: Instruction | None = None) -> int:
        """The one immediate of an instruction such as G_SEXT_INREG, or else of the matched one."""
        return self._only(Immediate, instruction or self.instruction).value

    def _only(self, kind: builtins.type[_T], instruction: Instruction) -> _T:
        if len(found := instruction.immediates) != 1 or not isinstance(found[0], kind):
            raise ValueError(f"{instruction.operation} has no single {kind.__name__.lower()}")
        return found[0]

    def once_a_round(self, survey: Callable[[Function], _T]) -> _T:
        """What a walk over the whole function finds. It may not know this round's new code."""
        if survey not in self._surveys:
            self._surveys[survey] = survey(self.function)
        return cast(_T, self._surveys[survey])

    def rewind(self) -> None:
        """Puts the builder's cursor where it starts: before the instruction, or behind the phis."""
        move = self.builder.after if self.instruction.is_phi else self.builder.before
        move(self.instruction)

    def afterwards(self, edit: Callable[[], None]) -> None:
        """Has an edit of existing code made when all of this round's replacements are."""
        self._deferred.append(edit)
