"""Undefined lanes, which may read differently at each use, as may whatever is computed from them.

Such a lane is an integer that remembers how it was made. Its first use sees the value that it
was given, and each later use makes it afresh.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from mir.interpreter.values import Lane, UndefinedBehaviour, Value, lanes_of

# Remaking a value remakes its operands. Past this depth it stays fixed, which is always allowed.
_DEEPEST = 4


class Undef(int):
    remake: Callable[[], Lane]
    depth: int
    is_used: bool

    def __new__(cls, bits: int, remake: Callable[[], Lane], depth: int = 0) -> Self:
        lane = super().__new__(cls, bits)
        lane.remake, lane.depth, lane.is_used = remake, depth, False
        return lane

    def use(self) -> int:
        if not self.is_used:
            self.is_used = True
            return int(self)
        try:
            fresh = self.remake()
        except UndefinedBehaviour:
            fresh = None
        return int(self) if fresh is None else fresh


def _each_undef(value: Value, change: Callable[[Undef], int]) -> Value:
    if isinstance(value, tuple):
        return tuple(change(lane) if isinstance(lane, Undef) else lane for lane in value)
    return change(value) if isinstance(value, Undef) else value


def used(value: Value) -> Value:
    """What one use of a value sees."""
    return _each_undef(value, Undef.use)


def moved(value: Value) -> Value:
    """A value copied to another register, where it is as undefined as it was."""
    return _each_undef(value, lambda lane: Undef(lane.use(), lane.remake, lane.depth))


def deriving(compute: Callable[..., Any]) -> Callable[..., Any]:
    """A pure function of values, made to use undefined lanes and to mark a scalar made of them."""

    def derive(*operands: Value) -> Any:
        lanes = (lane for value in operands for lane in lanes_of(value))
        depth = max((lane.depth + 1 for lane in lanes if isinstance(lane, Undef)), default=0)
        if not depth:
            return compute(*operands)

        def make() -> Any:
            return compute(*map(used, operands))

        result = make()
        return Undef(result, make, depth) if type(result) is int and depth <= _DEEPEST else result

    return derive
