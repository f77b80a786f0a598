"""A function's SSA graph, control-flow graph and dominator tree.

networkx is imported where it is used: loading it takes longer than analyzing a small file.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    import networkx as nx

    from mir.block import Block
    from mir.function import Function
    from mir.instruction import Instruction


def ssa_graph(instructions: Iterable[Instruction]) -> nx.DiGraph[str]:
    """A node for each virtual register, and an edge from it to each one computed from it."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    edges = []
    for instruction in instructions:
        for result in instruction.writes:
            graph.add_node(result, instruction=instruction)
            edges += [(operand, result) for operand in instruction.reads]
    graph.add_edges_from(edges)
    return graph


def control_flow_graph(function: Function) -> nx.DiGraph[int]:
    """A node for each block's number."""
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(block.number for block in function.blocks)
    graph.add_edges_from(
        (block.number, successor.number)
        for block in function.blocks
        for successor in block.successors
    )
    return graph


def reverse_postorder(function: Function) -> list[Block]:
    path = [(entry, iter(entry.successors)) for entry in function.blocks[:1]]
    seen, postorder = set(function.blocks[:1]), []
    while path:
        for successor in path[-1][1]:
            if successor not in seen:
                seen.add(successor)
                path.append((successor, iter(successor.successors)))
                break
        else:
            postorder.append(path.pop()[0])
    return postorder[::-1]


@attrs.frozen
class Dominators:
    """The dominator tree of the blocks that the entry reaches, by block number."""

    parent: dict[int, int]  # the immediate dominator; the entry has none
    _span: dict[int, range]  # the preorder numbers of each block's subtree

    @classmethod
    def of(cls, function: Function) -> Dominators:
        """An edge back to a dominator changes nothing, and most loops have no other way round.

        So one pass over the forward edges finds the tree, unless a loop has a second entry.
        """
        order = [block.number for block in function.reverse_postorder()]
        if not order:
            return cls({}, {})
        ranks = {block: rank for rank, block in enumerate(order)}
        # With the latest source first the walks up the tree are short, where a ladder of exits to
        # one block would take quadratic time.
        edges = [(a, b.number) for a in reversed(order) for b in function.block(a).successors]
        tree = cls._from_parents(_forward_dominators(ranks, edges), order[0])
        if all(tree.dominates(b, a) for a, b in edges if ranks[b] <= ranks[a]):
            return tree
        import networkx as nx

        parent = nx.immediate_dominators(nx.DiGraph(edges), order[0])
        return cls._from_parents({block: parent[block] for block in order[1:]}, order[0])

    @classmethod
    def _from_parents(cls, parent: dict[int, int], entry: int) -> Dominators:
        children: dict[int, list[int]] = {}
        for block, dominator in parent.items():
            children.setdefault(dominator, []).append(block)
        preorder, pending = [], [entry]
        while pending:
            preorder.append(pending.pop())
            pending += children.get(preorder[-1], ())
        size = dict.fromkeys(preorder, 1)
        for block in reversed(preorder[1:]):
            size[parent[block]] += size[block]
        return cls(
            parent, {block: range(at, at + size[block]) for at, block in enumerate(preorder)}
        )

    @property
    def preorder(self) -> list[int]:
        """The reachable blocks, each after all that dominate it."""
        return list(self._span)

    def subtree(self, block: int) -> range:
        """The preorder numbers of a reachable block and of all that it dominates."""
        return self._span[block]

    def is_reachable(self, block: int) -> bool:
        return block in self._span

    def dominates(self, above: int, below: int) -> bool:
        """Whether every path to `below` passes `above`, as it does if there is no such path."""
        return below not in self._span or self._span[below].start in self._span.get(above, ())


def _forward_dominators(ranks: dict[int, int], edges: list[tuple[int, int]]) -> dict[int, int]:
    """Without loops, a block's immediate dominator is its predecessors' nearest common one."""
    sources: dict[int, list[int]] = {block: [] for block in ranks}
    for source, target in edges:
        if ranks[source] < ranks[target]:
            sources[target].append(source)
    parent: dict[int, int] = {}
    for block, (common, *others) in filter(operator.itemgetter(1), sources.items()):
        for other in others:
            while other != common:
                if ranks[other] > ranks[common]:
                    other = parent[other]
                else:
                    common = parent[common]
        parent[block] = common
    return parent
