"""Chooses the part of the graph that a question takes in. All beyond it may have any value."""

from __future__ import annotations

import collections
from collections.abc import Callable, Container, Iterable, Mapping

from gisel.smt.dataflow import Node

_MOST_WEIGHT = 400  # for each side, of the nodes that have no counterpart
_HEAVY = 8
_LIGHT = frozenset(["G_SELECT", "not", "and", "or", "slice", "concat", "use", "part", "store"])
_MOST_SEARCHED = 400
_CONDITION_DEPTH = 3
_OPAQUE = frozenset(["unknown", "bits", "outcome", "memory.after"])  # nothing is seen in these


class Cut:
    """`inner` nodes keep their arguments. Those that they lead to, if not inner, are the edge."""

    def __init__(self, matches: Mapping[Node, Node], roots: Iterable[Node]) -> None:
        self._matches, self.roots = matches, list(roots)
        self.inner: dict[Node, None] = {}

    def resolve(self, node: Node) -> Node:
        return self._matches.get(node, node)

    def expand(self, node: Node) -> None:
        self.inner[node] = None
        if node.kind in ("part", "bits"):
            self.inner[self.resolve(node.args[0])] = None

    def nodes(self, roots: Iterable[Node] | None = None) -> dict[Node, None]:
        """All that the roots lead to, with each match after the node that it stands for."""
        found: dict[Node, None] = {}
        pending = list(self.roots if roots is None else roots)
        while pending:
            node = pending.pop()
            if node not in found:
                found[node] = None
                if node in self._matches:
                    pending.append(self._matches[node])
                elif node in self.inner:
                    pending += node.args
        return found

    def edge(self, roots: Iterable[Node] | None = None) -> list[Node]:
        outer = (node for node in self.nodes(roots) if node not in self.inner)
        return [node for node in outer if node not in self._matches and node.value is None]

    def expand_while(self, roots: Iterable[Node], is_wanted: Callable[[Node], bool]) -> bool:
        """Takes in wanted nodes, the nearest first. Says whether there was room for all."""
        pending, seen, weight = collections.deque(roots), set[Node](), 0
        while pending:
            node = self.resolve(pending.popleft())
            if node not in seen and node.is_computed and (node in self.inner or is_wanted(node)):
                seen.add(node)
                weight += 1 if node.kind in _LIGHT else _HEAVY
                if weight > _MOST_WEIGHT:
                    return False
                self.expand(node)
                pending += node.args
        return True

    def deepen(self, levels: int, roots: Iterable[Node] | None = None) -> None:
        roots = list(self.roots if roots is None else roots)
        for _ in range(levels):
            for node in self.edge(roots):
                if node.is_computed and node.kind not in _OPAQUE:
                    self.expand(node)

    def converge(self, sources: list[Node], targets: list[Node], settled: Container[Node]) -> None:
        """Takes in what only one side reads, if it is made of something that the other reads."""
        for _ in range(3):
            size, ours, theirs = len(self.inner), self.nodes(sources), self.nodes(targets)
            for roots, other in ((sources, theirs), (targets, ours)):
                for node in self.edge(roots):
                    if node not in other and node not in settled:
                        self._expand_toward(node, other)
            if len(self.inner) == size:
                break

    def _expand_toward(self, start: Node, goals: Mapping[Node, None]) -> None:
        floor = min((node.order for node in goals if node.value is None), default=start.order)
        found, pending = {start: None}, collections.deque([start])
        while pending and len(found) < _MOST_SEARCHED:
            node = pending.popleft()
            # Past the first step only choices among values are followed: phis and their twins.
            is_near = node is start or node.kind in _LIGHT
            if is_near and node not in goals and node.kind not in _OPAQUE:
                for arg in map(self.resolve, node.args):
                    if arg not in found and arg.order >= floor and arg.value is None:
                        found[arg] = None
                        pending.append(arg)
        leading = {node for node in found if node in goals}
        for node in sorted(found, key=lambda node: (node.is_source, node.order)):
            is_open = node not in goals and node.kind not in _OPAQUE
            if is_open and not leading.isdisjoint(map(self.resolve, node.args)):
                leading.add(node)
                self.expand(node)

    def add_conditions(self, guard: Node | None) -> list[Node]:
        """Takes in the branches behind a guard that bear on the cut, and gives their conditions."""
        inside = {node for node in self.nodes() if node.value is None}
        chosen, pending = [], [guard] if guard else []
        while pending:
            condition = pending.pop()
            if condition.kind == "and":
                pending += condition.args
                is_relevant = self.resolve(condition) in inside
            else:
                is_relevant = self._take_in(condition, inside, _CONDITION_DEPTH + 1)
            if is_relevant:
                chosen.append(condition)
        self.roots += chosen
        return chosen

    def _take_in(self, node: Node, inside: Container[Node], depth: int) -> bool:
        node = self.resolve(node)
        if node in inside:
            return True
        if not depth or node.kind in _OPAQUE or node.kind == "load":
            return False
        below = depth - (node.kind not in ("not", "use"))
        touches = [self._take_in(arg, inside, below) for arg in node.args]
        if any(touches):
            self.expand(node)
        return any(touches)
