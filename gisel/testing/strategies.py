"""Hypothesis strategies. Hypothesis is imported only when one is made."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from analysis import Fact
from analysis.internal import random_fact
from gisel.testing.generator import random_function
from gisel.verify.draws import Draws, floating, integer
from mir import FloatFormat, Function, Target

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

T = TypeVar("T")


def _strategy(make: Callable[[Draws], T]) -> SearchStrategy[T]:
    try:
        from hypothesis import strategies
    except ImportError as error:
        raise ImportError("strategies need Hypothesis: pip install 'gisel[testing]'") from error

    @functools.cache
    def below(count: int) -> SearchStrategy[int]:
        return strategies.integers(0, count - 1)

    @strategies.composite
    def drawn(draw: strategies.DrawFn) -> T:
        return make(Draws(lambda count: draw(below(count))))

    return drawn()


def floats(format: FloatFormat) -> SearchStrategy[int]:
    """Bit patterns, most of them special: both ends of each class, and numbers near one."""
    return _strategy(lambda draws: floating(draws, format))


def facts(type: int | FloatFormat) -> SearchStrategy[tuple[Fact, int]]:
    """A fact about an integer of this width or a float of this format, and a value that it has."""
    return _strategy(functools.partial(_fact_and_member, type))


def _fact_and_member(type: int | FloatFormat, draws: Draws) -> tuple[Fact, int]:
    width, format = (type, None) if isinstance(type, int) else (type.width, type)
    value = floating(draws, format) if format else integer(draws, width)
    return random_fact(value, Fact.top(width, format), draws.below), value


def functions(
    operations: Sequence[str] | None = None,
    targets: Sequence[Target] | None = None,
    *,
    size: int = 6,
    vectors: bool = True,
    control_flow: bool = True,
) -> SearchStrategy[Function]:
    """Well-formed functions, with flags, modes, memory, branches and loops.

    Each has up to `size` of `operations`, by default any that has a rule, and whatever other
    instructions give these their operands.
    """
    return _strategy(
        lambda draws: random_function(
            draws, operations, targets, size=size, vectors=vectors, control_flow=control_flow
        )
    )


def seeded_function(
    seed: int,
    operations: Sequence[str] | None = None,
    targets: Sequence[Target] | None = None,
    *,
    size: int = 6,
    vectors: bool = True,
    control_flow: bool = True,
) -> Function:
    """One of `functions`, chosen by a seed. This needs no Hypothesis, and is many times faster."""
    return random_function(
        Draws.seeded(seed),
        operations,
        targets,
        size=size,
        vectors=vectors,
        control_flow=control_flow,
    )
