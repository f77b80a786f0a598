"""Which blocks the entry reaches, kept right as control flow is edited."""

from __future__ import annotations

from collections.abc import Collection

from mir import Block, Function


def label(block: Block) -> str:
    """A name by which an equation can depend on a block's edges, as it does on a register."""
    return f"%bb.{block.number}"


class ControlFlow:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._search()

    def _search(self) -> None:
        self._successors = {block: block.successors for block in self._function.blocks}
        self._order: list[Block] | None = None
        self.unreachable = self._successors.keys() - self.order()

    def order(self) -> list[Block]:
        """The blocks that the entry reaches, each after its predecessors but for loops."""
        function = self._function
        if len(function.blocks) < 2:
            return function.blocks
        if self._order is None:
            import networkx as nx

            postorder = nx.dfs_postorder_nodes(function.cfg, function.blocks[0].number)
            self._order = [function.block(number) for number in postorder][::-1]
        return self._order

    def follow(self, edited: Collection[Block]) -> set[Block]:
        """Takes note of edits to these blocks' branches. Gives each block whose edges, in or out,
        may have changed; all of them, if some block may have become reachable or ceased to be."""
        old = {block: self._successors[block] for block in edited if block in self._successors}
        new = set(edited) - old.keys()
        # Nothing is cut off if each old edge is still there, or now leads through new blocks.
        reached = {block: _reached_through(block, new) for block in old}
        is_whole = all(reached[block].issuperset(targets) for block, targets in old.items())
        touched = set[Block]().union(*reached.values())
        if self.unreachable or not is_whole or not new <= touched:
            self._search()
            return set(self._function.blocks)
        self._successors.update((block, block.successors) for block in edited)
        self._order = None
        return touched.union(edited)


def _reached_through(start: Block, between: set[Block]) -> set[Block]:
    reached, pending = set(), [start]
    while pending:
        for block in pending.pop().successors:
            if block not in reached:
                reached.add(block)
                if block in between:
                    pending.append(block)
    return reached
