"""Which combines run by default."""

from __future__ import annotations

from typing import TYPE_CHECKING

from legalizer.combiner.match import Combine, checked
from mir import Target

if TYPE_CHECKING:
    from legalizer.combines import Stages

_REGISTERED: list[Combine] = []


def register_combine(combine: Combine) -> Combine:
    """Has a combine tried before the stock ones, wherever those run. It can be a decorator."""
    _REGISTERED.append(checked(combine))
    return combine


def stock_combines(target: Target) -> tuple[Combine, ...]:
    """All that run by default, in the order in which they are first tried."""
    stages = (*simplifying_stages(target), repairs(target))
    return tuple(dict.fromkeys(each for stage in stages for each in stage))


def simplifying_stages(target: Target) -> list[tuple[Combine, ...]]:
    """Each runs until none of its combines fires."""
    stages = _stages(target)
    return [(*_REGISTERED, *each) for each in (stages.preparing, stages.simplifying) if each]


def repairs(target: Target) -> tuple[Combine, ...]:
    return _stages(target).repairing


def _stages(target: Target) -> Stages:
    from legalizer import combines  # plain legalizing does not pay for loading them

    return combines.BY_TARGET.get(target.arch, combines.GENERIC)
