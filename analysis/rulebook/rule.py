"""What a rule is, and what a recognizer is."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import attrs

from analysis.domains.domain import Domain
from analysis.domains.fact import Fact
from analysis.domains.known_bits import KnownBits
from analysis.domains.lanes import Lanes
from analysis.rulebook.context import Context
from mir import FloatFormat, Function, Instruction, Operand

# How far back in its block a recognizer may look. An edit reaches that far forward.
RECOGNIZER_REACH = 128


@attrs.frozen
class Rule:
    """A transfer function, and how the engine is to call it. See `rule`."""

    transfer: Callable[..., Any]
    lanewise: bool = True
    strict: bool = True
    poison: bool | Callable[..., bool] = False
    inspect: Callable[[Function, Instruction], Hashable] | None = None
    _by_domains: tuple[tuple[Domain[Any], Callable[..., Any]], ...] = ()  # see `Domain.rules`

    @property
    def name(self) -> str:
        return str(getattr(self.transfer, "__name__", self.transfer))

    @property
    def domain_rules(self) -> list[Callable[..., Any]]:
        return [transfer for _, transfer in self._by_domains]

    def claims(self, context: Context, operands: Sequence[Fact | Lanes]) -> list[Any]:
        """What the rule says of each result, with what the domains' own rules add."""
        said = self.transfer(context, *operands)
        claims = list(said) if isinstance(said, tuple) else [said, *[None] * len(context.types[1:])]
        for domain, transfer in self._by_domains:
            fact = as_fact(claims[0], context.width, context.format)
            claims[0] = fact.meet_part(domain, transfer(context, *operands))
        return claims


class Equivalent(NamedTuple):
    """An operation on registers that gives the same value as some instruction."""

    operation: str
    operands: tuple[str, ...]
    flags: tuple[str, ...] = ()
    immediates: tuple[Operand, ...] = ()
    via: tuple[str, ...] = ()  # registers seen through, whose poison or undef is the result's too


Recognizer = Callable[[Function, Instruction], Equivalent | None]

Inverse = Callable[..., Sequence[Fact]]


def as_fact(claim: Fact | KnownBits | int | None, width: int, format: FloatFormat | None) -> Fact:
    if claim is None:
        return Fact.top(width, format)
    if isinstance(claim, int):
        return Fact.of_classes(format, claim) if format else Fact.top(width)
    if claim.width != width:
        raise ValueError(f"a fact of {claim.width} bits cannot describe a value of {width}")
    return claim.as_format(format) if isinstance(claim, Fact) else Fact.of(claim, format)
