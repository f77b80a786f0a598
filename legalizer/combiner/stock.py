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
    """All that run by default, in the order in which they are first tried."""
    return tuple(dict.fromkeys(each for stage in stages_for(target) for each in stage))


def stages_for(target: Target) -> list[tuple[Combine, ...]]:
    """Each stage runs until none of its combines fires."""
    from legalizer import combines  # plain legalizing does not pay for loading them

    stages = combines.BY_TARGET.get(target.arch, combines.GENERIC)
    simplifying = [(*_REGISTERED, *each) for each in (stages.preparing, stages.simplifying) if each]
    return [*simplifying, stages.repairing] if stages.repairing else simplifying
