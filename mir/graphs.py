"""A function's SSA graph, control-flow graph and dominator tree.

networkx is imported where it is used: loading it takes longer than analyzing a small file.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    import networkx as nx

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


@attrs.frozen
class Dominators:
    """The dominator tree of the blocks that the entry reaches, by block number."""

    parent: dict[int, int]  # the immediate dominator; the entry has none
    _span: dict[int, range]  # the preorder numbers of each block's subtree

    @classmethod
    def of(cls, function: Function) -> Dominators:
        if len(function.blocks) < 2:
            return cls({}, {block.number: range(1) for block in function.blocks})
        import networkx as nx

        entry = function.blocks[0].number
        # networkx walks up the tree from each predecessor in turn. With the latest one first those
        # walks are short, where a ladder of exits to one block would take quadratic time.
        latest_first: nx.DiGraph[int] = nx.DiGraph()
        latest_first.add_node(entry)
        for source in reversed(function.reverse_postorder()):
            latest_first.add_edges_from((source.number, each.number) for each in source.successors)
        parent = nx.immediate_dominators(latest_first, entry)
        parent.pop(entry, None)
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
