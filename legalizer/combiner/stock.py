"""Which combines run by default."""

from __future__ import annotations

from legalizer.combiner.match import Combine
from mir import Target

_REGISTERED: list[Combine] = []


def register_combine(combine: Combine) -> Combine:
    """Has a combine tried before the stock ones, wherever those run. It can be a decorator."""
    if not isinstance(combine, Combine):
        raise TypeError(f"{combine!r} is not a Combine: make one with `@Combine.on(pattern)`")
    _REGISTERED.append(combine)
    return combine


def stock_combines(target: Target) -> tuple[Combine, ...]:
    """Those that simplify, registered ones first. A target's repairs are not among them."""
    return stages_for(target)[0]


def stages_for(target: Target) -> list[tuple[Combine, ...]]:
    """The repairs of llc's weak spots come last, since they hide what the analysis could see."""
    from legalizer import combines  # plain legalizing does not pay for loading them

    simplifying = (*_REGISTERED, *combines.GENERIC, *combines.BY_TARGET.get(target.arch, ()))
    repairs = combines.REPAIRS.get(target.arch)
    return [simplifying, repairs] if repairs else [simplifying]
