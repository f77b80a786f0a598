"""The cheapest position between a value's definition and some of its uses."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mir import Block, BlockRef, Builder, Function, Instruction
from mir.internal import rewriting


class Use(NamedTuple):
    user: Instruction
    position: int  # among its uses

    @property
    def register(self) -> str:
        return self.user.uses[self.position]


class Position(NamedTuple):
    block: Block
    before: Instruction | None = None  # None for the end of the block

    def builder(self) -> Builder:
        builder = Builder(self.block.function)
        return builder.before(self.before) if self.before else builder.at_end(self.block)


class Positions:
    """Valid until the function is edited."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._order: dict[Instruction, int] = {}

    def of(self, use: Use) -> Position:
        """Where the value is read: by a phi, at the end of the block that it comes from."""
        if not use.user.is_phi:
            return Position(use.user.block, use.user)
        label = use.user.immediates[use.position]
        assert isinstance(label, BlockRef)
        return Position(self._function.block(label.number))

    def is_reached(self, use: Use) -> bool:
        return self._function.dominators.is_reachable(self.of(use).block.number)

    def depth(self, block: Block) -> int:
        """The number of loops around the block."""
        return self._depths.get(block.number, 0)

    def best(self, register: str, uses: Iterable[Use]) -> Position:
        """Before all the uses, in as few loops as can be, and then as late as can be."""
        positions = [self.of(use) for use in uses]
        home = self._function.definitions[register].block.number
        number = functools.reduce(self._common_dominator, (p.block.number for p in positions))
        if number != home:
            dominates = self._function.dominators.dominates
            number = self._exits.highest(number, lambda above: dominates(home, above))
        block = self._function.block(number)
        users = {p.before for p in positions if p.block is block and p.before}
        if invoke := rewriting.start_of_invoke(block, register):
            users.add(invoke)
        if len(users) > 1 and block.first not in self._order:
            self._order.update((instruction, index) for index, instruction in enumerate(block))
        return Position(block, min(users, key=lambda user: self._order.get(user, 0), default=None))

    def _common_dominator(self, one: int, other: int) -> int:
        dominators = self._function.dominators
        if dominators.dominates(one, other):
            return one
        below = self._dominator_tree.highest(one, lambda b: not dominators.dominates(b, other))
        return dominators.parent[below]

    @functools.cached_property
    def _depths(self) -> dict[int, int]:
        return _loop_depths(self._function)

    @functools.cached_property
    def _dominator_tree(self) -> _Forest:
        dominators, tree = self._function.dominators, _Forest()
        for block in dominators.preorder:
            tree.add(block, dominators.parent.get(block))
        return tree

    @functools.cached_property
    def _exits(self) -> _Forest:
        """A block's parent is its nearest dominator that lies in fewer loops."""
        dominators, depths, forest = self._function.dominators, self._depths, _Forest()

        def shallower(above: int | None, depth: int) -> int | None:
            if above is None or depths[above] < depth:
                return above
            return forest.parents.get(forest.highest(above, lambda b: depths[b] >= depth))

        for block in dominators.preorder:
            forest.add(block, shallower(dominators.parent.get(block), depths[block]))
        return forest


class _Forest:
    """Finds an ancestor in logarithmic time, by Myers's skew-binary jump pointers."""

    def __init__(self) -> None:
        self.parents: dict[int, int] = {}
        self._jumps: dict[int, int] = {}
        self._levels: dict[int, int] = {}

    def add(self, node: int, parent: int | None) -> None:
        jumps, levels = self._jumps, self._levels
        if parent is None:
            jumps[node], levels[node] = node, 0
            return
        near = jumps[parent]
        is_even = levels[parent] - levels[near] == levels[near] - levels[jumps[near]]
        self.parents[node], levels[node] = parent, levels[parent] + 1
        jumps[node] = jumps[near] if is_even else parent

    def highest(self, node: int, holds: Callable[[int], bool]) -> int:
        """The last node on the way up for which a condition holds that, once false, stays so."""
        while node in self.parents and holds(self.parents[node]):
            node = self._jumps[node] if holds(self._jumps[node]) else self.parents[node]
        return node


def _loop_depths(function: Function) -> dict[int, int]:
    """Havlak's loop nesting. An irreducible loop is headed by the block that is met first."""
    if not any(block.successors for block in function.blocks):
        return {block.number: 0 for block in function.blocks}
    import networkx as nx

    cfg = function.cfg
    first: dict[int, int] = {}  # each block's preorder number
    end: dict[int, int] = {}  # and the number after its last descendant's
    for _, block, kind in nx.dfs_labeled_edges(cfg, function.blocks[0].number):
        if kind == "forward":
            first[block] = len(first)
        elif kind == "reverse":
            end[block] = len(first)

    headers: set[int] = set()
    enclosing: dict[int, int] = {}  # the header of the next loop outwards
    outermost: dict[int, int] = {}  # the same links, shortened as they are followed
    for header in reversed(first):
        descendants = range(first[header], end[header])
        pending = [header]
        while pending:
            for source in cfg.predecessors(pending.pop()):
                if first.get(source, -1) in descendants:
                    headers.add(header)
                    if (member := _root(outermost, source)) != header:
                        enclosing[member] = outermost[member] = header
                        pending.append(member)

    depths: dict[int, int] = {}
    for block in first:
        depths[block] = (depths[enclosing[block]] if block in enclosing else 0) + (block in headers)
    return depths


def _root(links: dict[int, int], node: int) -> int:
    """Follows the links to their end, halving the path as it goes."""
    while node in links:
        parent = links[node]
        links[node] = links.get(parent, parent)
        node = links[node]
    return node
