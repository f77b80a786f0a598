"""A question for the solver: a part of the graph, and what is asked of it.

It is plain data, with no trace of where in which function it arose. So a lowering that is made a
thousand times is one question, which is answered once.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from analysis import Context, Fact
from gisel.smt.dataflow import Inputs, Node
from gisel.smt.dataflow.nodes import Ranges, builtin
from mir import Target

# These are never poison.
_DEFINED = frozenset(["input", "token", "and", "or", "G_FREEZE"])


class Clause(NamedTuple):
    """Something assumed or demanded of some nodes. `gisel.smt.encoder` lists the kinds."""

    kind: str
    nodes: tuple[Node, ...]
    detail: Hashable = None


class Item(NamedTuple):
    """A node of the question. One that is cut off from its arguments is a `leaf` or an `input`."""

    op: Context
    args: tuple[int, ...] = ()
    is_source: bool = False
    is_undef: bool = False
    is_open: bool = False  # whether its choices may be made to suit AFTER
    fact: Fact | None = None  # that may be assumed


class Question(NamedTuple):
    items: tuple[Item, ...]  # each after its arguments
    clauses: tuple[tuple[str, tuple[int, ...], Hashable], ...]
    target: Target
    scratch: Ranges  # memory that is AFTER's alone


def pose(
    inputs: Inputs,
    clauses: Sequence[Clause],
    inner: Collection[Node],
    matches: Mapping[Node, Node],
    open_nodes: Collection[Node] = (),
    facts: Mapping[Node, Fact] | None = None,
) -> tuple[Question, dict[Node, int]]:
    """The question, and the item for each node. Only `inner` nodes keep their arguments.

    A node of BEFORE that has a match stands for it, and may still bring a fact of its own.
    """
    items, index, facts = list[Item](), dict[Node, int](), facts or {}

    def arguments(node: Node) -> Sequence[Node]:
        return [matches[node]] if node in matches else node.args if node in inner else ()

    for node in in_order((node for clause in clauses for node in clause.nodes), arguments):
        args, fact = tuple(index[arg] for arg in arguments(node)), facts.get(node)
        if node in matches and fact is None:
            index[node] = args[0]
            continue
        if node in matches:
            op, is_undef = builtin("view", node.width), items[args[0]].is_undef
        else:
            op, is_undef = node.op if node in inner else _leaf(inputs, node), node.is_undef
        index[node] = len(items)
        items.append(Item(op, args, node.is_source, is_undef, node in open_nodes, fact))
    posed = tuple((kind, tuple(map(index.__getitem__, nodes)), x) for kind, nodes, x in clauses)
    return Question(tuple(items), posed, inputs.function.target, inputs.scratch), index


def _leaf(inputs: Inputs, node: Node) -> Context:
    if node.kind in ("constant", "undef", "memory"):
        return node.op
    if node.kind in _DEFINED and not node.op.flags:
        return builtin("input", node.width, *sorted(inputs.bounds.get(node, ())))
    return builtin("leaf", node.width)


def in_order(roots: Iterable[Node], arguments: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """All that the roots lead to, each after its arguments. The order depends on shape alone."""
    done: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            done[node] = None
        elif node not in done:
            pending.append((node, True))
            pending += [(arg, False) for arg in reversed(arguments(node))]
    return list(done)
