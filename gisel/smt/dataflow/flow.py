"""Control flow as conditions: when each block is reached, and by which edge."""

from __future__ import annotations

import collections
import functools
from collections.abc import Sequence

import attrs
import networkx as nx

from gisel.smt.dataflow.graph import Graph
from gisel.smt.dataflow.nodes import Node, Value
from gisel.smt.step import UnencodableError
from mir import Block, Function


@attrs.frozen
class Loop:
    """Its header, and then the rest of it in order."""

    header: Block
    rest: list[Block | Loop]

    @property
    def blocks(self) -> list[Block]:
        inner = ([part] if isinstance(part, Block) else part.blocks for part in self.rest)
        return [self.header, *(block for blocks in inner for block in blocks)]


def schedule(function: Function, last: Block | None = None) -> list[Block | Loop]:
    """Each block after those that lead to it, and otherwise in the order of the text.

    With `last`, only the blocks that lead to that one.
    """
    if len(function.blocks) < 2 and not any(block.successors for block in function.blocks):
        return list(function.blocks)
    position = {block.number: index for index, block in enumerate(function.blocks)}
    dominators = function.dominators

    def ordered(numbers: set[int], header: int | None) -> list[Block | Loop]:
        edges: nx.DiGraph[int] = nx.DiGraph()
        edges.add_edges_from((a, b) for a in numbers for b in function.cfg[a] if b in numbers)
        edges.add_nodes_from(numbers)
        if header is not None:
            edges.remove_node(header)
        groups = nx.condensation(edges)
        members = {group: groups.nodes[group]["members"] for group in groups}
        parts: list[Block | Loop] = []
        for group in nx.lexicographical_topological_sort(
            groups, lambda group: min(position[number] for number in members[group])
        ):
            first = functools.reduce(
                lambda a, b: b if dominators.dominates(b, a) else a, members[group]
            )
            if not all(dominators.dominates(first, other) for other in members[group]):
                raise UnencodableError("a loop with two entries")
            if len(members[group]) == 1 and not edges.has_edge(first, first):
                parts.append(function.block(first))
            else:
                parts.append(Loop(function.block(first), ordered(members[group], first)))
        return parts

    numbers = set(dominators.preorder)
    if last:
        numbers &= nx.ancestors(function.cfg, last.number) | {last.number}
    return ordered(numbers, None)


@attrs.frozen(eq=False)
class Visit:
    """One pass through a block. A loop that is unrolled has several for each."""

    reached: Node
    dominator: Visit | None = None
    condition: Node | None = None  # whether it is reached, given that its dominator is
    depth: int = 0


@attrs.frozen
class Edge:
    source: Visit
    condition: Node  # whether it is taken, given that its source is reached
    values: list[Value]  # for the phis at its end


class Flow:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.pending: dict[int, list[Edge]] = collections.defaultdict(list)  # by destination

    def join(self, edges: Sequence[Edge]) -> tuple[Visit, list[Value]]:
        """The visit that these edges begin, and the values that they bring."""
        graph = self._graph
        dominator = functools.reduce(_common_dominator, (edge.source for edge in edges))
        conditions = [self._taken(edge, dominator) for edge in edges]
        condition = functools.reduce(graph.either, conditions)
        reached = graph.both(dominator.reached, condition)
        graph.guard, values = reached, edges[-1].values
        for edge, taken in reversed(list(zip(edges[:-1], conditions, strict=False))):
            values = [
                [graph.select(taken, *lanes) for lanes in zip(own, other, strict=True)]
                for own, other in zip(edge.values, values, strict=True)
            ]
        return Visit(reached, dominator, condition, dominator.depth + 1), values

    def _taken(self, edge: Edge, dominator: Visit) -> Node:
        conditions, visit = [edge.condition], edge.source
        while visit is not dominator:
            assert visit.condition and visit.dominator
            conditions.append(visit.condition)
            visit = visit.dominator
        return functools.reduce(self._graph.both, reversed(conditions))


def _common_dominator(a: Visit, b: Visit) -> Visit:
    while a is not b:
        a, b = (a, b) if a.depth >= b.depth else (b, a)
        assert a.dominator
        a = a.dominator
    return a
