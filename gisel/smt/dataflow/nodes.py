"""The nodes of the graph. Each is one lane of a value, a state of memory, or a condition.

Moves between registers and lanes leave no node. A phi outside a loop's header is a select on the
edges' conditions, so every node has a value even where its block is not reached. A node that may
be undef stands for a set of values, of which each user sees its own.
"""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import attrs

from analysis import Context
from gisel.smt.dataflow.concrete import fold
from mir import LLT, Function
from mir.interpreter import gpu
from mir.interpreter.addresses import AddressMap

WORD = 32

Ranges = tuple[tuple[int, int], ...]  # of locations: each one's first, and how many

_GIVEN = frozenset(["constant", "undef", "input", "memory", "token", "carried"])
_CONTROL = frozenset(["not", "and", "or"])  # of conditions; the last two ignore poison
_FIXING = frozenset(["use", "G_FREEZE"])  # the result is one value, even if the operand is undef
# Two of these with the same operands have the same result. Any other may choose apart.
_DETERMINISTIC = frozenset([
    "slice", "concat", "part", "bits", "load", "store", "outcome", "memory.after", "mask",
    "nonzero", "in.range", "G_ADD", "G_SUB", "G_MUL", "G_AND", "G_OR", "G_XOR",
    "G_SHL", "G_LSHR", "G_ASHR", "G_ZEXT", "G_SEXT", "G_TRUNC", "G_SEXT_INREG", "G_PTR_ADD",
    "G_SMIN", "G_SMAX", "G_UMIN", "G_UMAX", "G_UMULH", "G_SMULH", "G_SELECT", "G_FNEG", "G_FABS",
])  # fmt: skip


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


class Inputs:
    """What the functions that are compared have in common. `given` pins some of the inputs."""

    def __init__(
        self, before: Function, after: Function, given: Mapping[str, int] | None = None
    ) -> None:
        self.function, self.after, self.given = before, after, given or {}
        self.addresses = AddressMap(after)
        self.source_addresses = AddressMap(before, leader=self.addresses)
        self.orders = itertools.count()
        self.named: dict[str, tuple[Value, int]] = {}  # each one's words, and its first bit in them
        self.bounds: dict[Node, set[tuple[int, int]]] = collections.defaultdict(set)  # mask, limit
        self.is_exact = True  # whether the graphs allow no more than the interpreter does
        self._nodes: dict[Context, Node] = {}
        self.false, self.true = self.constant(0, 1), self.constant(1, 1)
        self.memory = self._shared(builtin("memory"))

    def _shared(self, op: Context) -> Node:
        if op not in self._nodes:
            width, is_undef = op.width if op.types else 0, op.operation == "undef"
            self._nodes[op] = Node(op, (), width, next(self.orders), is_undef=is_undef)
        return self._nodes[op]

    def constant(self, value: int, width: int) -> Node:
        return self._shared(builtin("constant", width, value & ((1 << width) - 1)))

    def undef(self, width: int) -> Node:
        return self._shared(builtin("undef", width))

    def word(self, name: str) -> Node:
        return self._shared(builtin("input", WORD, name))

    def number(self, name: str, limit: int) -> Node:
        """An input that is not a register, such as a thread's id."""
        if name in self.given:
            return self.constant(self.given[name] % limit, WORD)
        word = self.word(name)
        self.named[name] = [word], 0
        self.bounds[word].add(((1 << WORD) - 1, limit))
        return word

    @functools.cached_property
    def scratch(self) -> Ranges:
        """The stack objects that AFTER has added. Nothing of BEFORE's can point to them."""
        added = (each for each in self.source_addresses.foreign if "fixed" not in each.name)
        return tuple(sorted((region.start, region.size) for region in added))

    @functools.cached_property
    def homes(self) -> dict[str, tuple[str, int]]:
        """Where a GPU puts a thread's ids and its kernel's pointers."""
        return gpu.shared_homes(self.function, self.after)

    @functools.cached_property
    def given_bytes(self) -> dict[int, int]:
        found: dict[int, int] = {}
        for name, bits in self.given.items():
            size, _, address = name.removeprefix("mem").removesuffix("]").partition("[")
            location = self.addresses.parse(address) if size.isdigit() and address else None
            if isinstance(location, int):
                data = (bits % (1 << int(size))).to_bytes(int(size) // 8, "little")
                order = -1 if self.function.target.is_big_endian else 1
                found.update(enumerate(data[::order], location))
        return found


class Graph:
    """Makes one function's nodes. With `folds`, an operation on constants becomes a constant."""

    def __init__(self, inputs: Inputs, *, is_source: bool, folds: bool) -> None:
        self.inputs, self.is_source, self.folds = inputs, is_source, folds
        self.guard, self.epoch = inputs.true, 0  # of the nodes to come
        self.nodes: list[Node] = []
        self.alike: dict[tuple[Context, tuple[Node, ...]], list[Node]] = {}  # but for their flags

    def apply(self, op: Context, *args: Node) -> Node:
        kind = op.operation
        width = op.width if len(op.types) == 1 and op.type.lanes == 1 else 0
        if self.folds and width and args and all(arg.value is not None for arg in args):
            operands = [(arg.op.immediates[0], arg.width) for arg in args]
            if (value := fold(op, operands, self.inputs.function)) is not None:
                return self.inputs.constant(value, width)
        alike = self.alike.setdefault((without_flags(op), args), [])
        # BEFORE keeps its nodes apart, since each is matched only where its own block is reached.
        is_pure = kind in _CONTROL or (
            not self.is_source and kind in _DETERMINISTIC and "nsz" not in op.flags
        )
        if is_pure and (same := next((node for node in alike if node.op == op), None)):
            return same
        node = Node(op, args, width, next(self.inputs.orders), self.is_source, serial=len(alike))
        node.is_undef = kind not in _FIXING and any(arg.is_undef for arg in args)
        if is_pure and not self.is_source:
            node.epoch = max(arg.epoch for arg in args)
        else:
            node.epoch = self.epoch
        if kind not in _CONTROL and op.types:
            node.guard = self.guard
        alike.append(node)
        self.nodes.append(node)
        return node

    def variable(self, kind: str, width: int, *details: Hashable) -> Node:
        """A value of which nothing is known, until the other function's is paired with it."""
        order = next(self.inputs.orders)
        op = builtin(kind, width, *details)
        self.nodes.append(Node(op, (), width, order, self.is_source, epoch=self.epoch))
        return self.nodes[-1]

    def lanes(self, op: Context, args: Sequence[Node]) -> list[Value]:
        """Each result of an operation."""
        whole = self.apply(op, *args)
        if whole.width:
            return [[whole]]
        index = itertools.count()
        return [
            [self.apply(builtin("part", type.width, next(index)), whole) for _ in range(type.lanes)]
            for type in op.types
        ]

    def use(self, node: Node) -> Node:
        """The one value that an effect or a branch sees."""
        return self.apply(builtin("use", node.width), node) if node.is_undef else node

    # Conditions

    def negation(self, condition: Node) -> Node:
        if condition.value is not None:
            return self.inputs.constant(~condition.value, 1)
        if condition.kind == "not":
            return condition.args[0]
        return self.apply(builtin("not", 1), condition)

    def both(self, first: Node, second: Node) -> Node:
        return self._connect("and", self.inputs.true, self.inputs.false, first, second)

    def either(self, first: Node, second: Node) -> Node:
        return self._connect("or", self.inputs.false, self.inputs.true, first, second)

    def _connect(self, name: str, neutral: Node, absorbing: Node, a: Node, b: Node) -> Node:
        if a is neutral or a is b:
            return b
        if b is neutral:
            return a
        are_opposite = any(x.kind == "not" and x.args[0] is y for x, y in ((a, b), (b, a)))
        if are_opposite or absorbing in (a, b):
            return absorbing
        return self.apply(builtin(name, 1), a, b)

    def select(self, condition: Node, if_true: Node, if_false: Node) -> Node:
        """Where control flow joins."""
        if if_true is if_false or condition.value is not None:
            return if_false if condition.value == 0 else if_true
        return self.apply(_select(if_true.width), condition, if_true, if_false)

    # Runs of bits

    def slice(self, node: Node, low: int, width: int) -> Node:
        if width == node.width:
            return node
        if node.value is not None:
            return self.inputs.constant(node.value >> low, width)
        if node.kind == "undef":
            return self.inputs.undef(width)
        if node.kind == "slice":
            return self.slice(node.args[0], node.op.immediates[0] + low, width)
        if node.kind == "G_LSHR" and not node.op.flags and node.args[1].value is not None:
            start = low + node.args[1].value
            if start + width <= node.width:
                return self.slice(node.args[0], start, width)
        if node.kind == "concat" and all(map(_is_never_poison, node.args)):
            return self.concatenate(self.pieces(node.args, low, width))
        return self.apply(builtin("slice", width, low), node)

    def concatenate(self, pieces: Sequence[Node]) -> Node:
        """The first piece is the lowest."""
        if len(pieces) == 1:
            return pieces[0]
        if all(piece.kind == "undef" for piece in pieces):
            return self.inputs.undef(size_of(pieces))
        if pieces[0].kind == "slice" and not pieces[0].is_undef:
            whole, (low,) = pieces[0].args, pieces[0].op.immediates
            lows = itertools.accumulate((piece.width for piece in pieces), initial=low)
            expected = [("slice", whole, (at,)) for at in lows][:-1]
            if [(each.kind, each.args, each.op.immediates) for each in pieces] == expected:
                return self.slice(whole[0], low, size_of(pieces))
        return self.apply(builtin("concat", size_of(pieces)), *pieces)

    def pieces(self, value: Sequence[Node], low: int, width: int) -> Value:
        """A run of bits across lanes, cut wherever the lanes are."""
        found, start = [], 0
        for lane in value:
            first, end = max(low - start, 0), min(low + width - start, lane.width)
            if first < end:
                found.append(self.slice(lane, first, end - first))
            start += lane.width
        return found

    def regroup(self, value: Value, widths: Sequence[int]) -> Value:
        """The low bits of a value, in lanes of these widths."""
        if [lane.width for lane in value] == list(widths):
            return value
        lows = itertools.accumulate(widths, initial=0)
        return [
            self.concatenate(self.pieces(value, low, width))
            for low, width in zip(lows, widths, strict=False)
        ]


@functools.cache
def _select(width: int) -> Context:
    return Context("G_SELECT", (LLT(width),), (LLT(1), LLT(width), LLT(width)))


def _is_never_poison(node: Node) -> bool:
    plain = node.args[0] if node.kind == "slice" else node
    return plain.kind in ("input", "constant", "undef")


def size_of(value: Sequence[Node]) -> int:
    return sum(lane.width for lane in value)


def implies(guard: Node, other: Node) -> bool:
    """Whether one block's condition plainly holds only where another's does."""
    while guard is not other and guard.kind == "and":
        guard = guard.args[0]
    return guard is other or other.value == 1
