"""The nodes of the graph. Each is one lane of a value, a state of memory, or a condition.

Moves between registers and lanes leave no node. A phi outside a loop's header is a select on the
edges' conditions, so every node has a value even where its block is not reached. A node that may
be undef stands for a set of values, of which each user sees its own.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import attrs

from analysis import Context
from mir import LLT

WORD = 32

Ranges = tuple[tuple[int, int], ...]  # of locations: each one's first, and how many

_GIVEN = frozenset(["constant", "undef", "input", "memory", "token", "carried"])


@functools.lru_cache(maxsize=8192)
def builtin(name: str, width: int = 0, *details: Hashable) -> Context:
    """An operation that is no opcode. `gisel.smt.builtins` says what each means."""
    return Context(name, (LLT(width),) if width else (), immediates=details)


@functools.lru_cache(maxsize=8192)
def without_flags(op: Context) -> Context:
    return attrs.evolve(op, flags=frozenset()) if op.flags else op


@attrs.define(eq=False, repr=False)
class Node:
    op: Context
    args: tuple[Node, ...]
    width: int  # 0 for memory, and for several lanes that `part` nodes take apart
    order: int  # above that of each argument
    is_source: bool = False  # whether it is BEFORE's own; inputs and constants belong to both
    is_undef: bool = False
    epoch: int = 0  # how many loop headers precede it
    guard: Node | None = None  # its value matters only when this holds
    serial: int = 0  # how many earlier nodes have the same operation and arguments
    place: tuple[str, int] | None = None  # the register and the lane that first held it

    @property
    def kind(self) -> str:
        return self.op.operation

    @property
    def is_computed(self) -> bool:
        """Whether it is the result of an operation, which need have no arguments."""
        return self.op.operation not in _GIVEN

    @property
    def value(self) -> int | None:
        return self.op.immediates[0] if self.op.operation == "constant" else None

    def __repr__(self) -> str:
        return f"<{self.kind} {self.place or self.order}>"


Value = list[Node]


class Carried(NamedTuple):
    """A lane that goes round a loop. The node stands for its value in any one trip."""

    node: Node
    first: Node
    following: Node
    repeats: Node  # whether there is a next trip


@attrs.define(eq=False)
class Event:
    """Something that a run shows if `guard` holds. The start and end of a loop count too."""

    label: str
    guard: Node
    operands: Value
    memory: Node | None  # if it shows memory
    token: Node  # whatever it gives back is a function of this
    hazards: int  # how many come before it
    carried: Value = attrs.Factory(list)
    writes: int | None = None  # at a return, how many writes of physical registers precede it


def size_of(value: Sequence[Node]) -> int:
    return sum(lane.width for lane in value)


def implies(guard: Node, other: Node) -> bool:
    """Whether one block's condition plainly holds only where another's does."""
    while guard is not other and guard.kind == "and":
        guard = guard.args[0]
    return guard is other or other.value == 1
