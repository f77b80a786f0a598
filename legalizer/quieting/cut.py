"""The cheapest set of nodes that lies across every path from a source to a sink."""

from __future__ import annotations

import functools
from typing import NamedTuple

# A maximum flow takes more than linear time, so a larger network is only cut at one of its ends.
_NODE_LIMIT = 500


class Node(NamedTuple):
    inputs: tuple[int, ...]  # by their positions in the network
    is_sink: bool
    cut_cost: int
    pass_cost: int  # paid if the node lies between the cut and a sink
    is_source: bool


def cheapest_cut(network: tuple[Node, ...]) -> frozenset[int]:
    """Of equal cuts, the one nearest to the sinks, which changes the least code."""
    if 1 < len(network) <= _NODE_LIMIT:
        return _minimum_cut(network)
    sinks = [number for number, node in enumerate(network) if node.is_sink]
    at_sinks = sum(network[number].cut_cost for number in sinks)
    at_sources = sum(node.cut_cost if node.is_source else node.pass_cost for node in network)
    if at_sinks <= at_sources:
        return frozenset(sinks)
    return frozenset(number for number, node in enumerate(network) if node.is_source)


@functools.lru_cache(maxsize=1024)  # real code repeats a few shapes
def _minimum_cut(network: tuple[Node, ...]) -> frozenset[int]:
    """Node n becomes an edge from 2n to 2n + 1. An edge with no capacity cannot be cut."""
    import networkx as nx

    source, sink = -1, -2
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from((source, sink))
    for number, node in enumerate(network):
        entry, exit = 2 * number, 2 * number + 1
        graph.add_edge(entry, exit, capacity=node.cut_cost)
        graph.add_edges_from((2 * input + 1, entry) for input in node.inputs)
        if node.is_source:
            graph.add_edge(source, entry)
        else:
            graph.add_edge(source, entry, capacity=node.pass_cost)
        if node.is_sink:
            graph.add_edge(exit, sink)
    flow = nx.flow.boykov_kolmogorov
    _, (before, after) = nx.minimum_cut(graph, source, sink, flow_func=flow)
    return frozenset(n for n in range(len(network)) if 2 * n in before and 2 * n + 1 in after)
