"""The seam through which a prover runs the shipped code on a solver's terms.

Each branch on such a number doubles the paths to be proved. So the little functions that every fact
passes through are marked `branchless`, and the prover folds their paths into one term.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Unknown:
    """A number that stands for any of several."""

    def fold(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """The function's result on all of its paths at once."""
        raise NotImplementedError


def branchless(function: _Function) -> _Function:
    """Marks a pure function from integers to a tuple of them, or `min` or `max`."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, Unknown):
                return argument.fold(function, arguments)
        return function(*arguments)

    return cast(_Function, call)


lesser: Callable[..., int] = branchless(min)
greater: Callable[..., int] = branchless(max)
