"""Makes nodes, and simplifies only where that changes neither a value nor its poison."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Sequence

from analysis import Context
from gisel.smt.dataflow.concrete import fold
from gisel.smt.dataflow.inputs import Inputs
from gisel.smt.dataflow.nodes import Node, Value, builtin, size_of, without_flags
from mir import LLT

_CONTROL = frozenset(["not", "and", "or"])  # of conditions; the last two ignore poison
_FIXING = frozenset(["use", "G_FREEZE"])  # the result is one value, even if the operand is undef
# Two of these with the same operands have the same result. Any other may choose apart.
_DETERMINISTIC = frozenset([
    "slice", "concat", "part", "bits", "load", "store", "outcome", "memory.after", "mask",
    "nonzero", "in.range", "G_ADD", "G_SUB", "G_MUL", "G_AND", "G_OR", "G_XOR",
    "G_SHL", "G_LSHR", "G_ASHR", "G_ZEXT", "G_SEXT", "G_TRUNC", "G_SEXT_INREG", "G_PTR_ADD",
    "G_SMIN", "G_SMAX", "G_UMIN", "G_UMAX", "G_UMULH", "G_SMULH", "G_SELECT", "G_FNEG", "G_FABS",
])  # fmt: skip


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
