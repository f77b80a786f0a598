"""The order of blocks and their dominators, against networkx's."""

import random

import networkx as nx

import mir


def random_function(generator):
    """Some have no loops, some have loops with several entries, and some blocks are not reached."""
    count, may_go_back = generator.randint(1, 9), generator.random()
    lines = []
    for block in range(count):
        choices = range(0 if generator.random() < may_go_back else block + 1, count)
        targets = generator.sample(choices, min(len(choices), generator.randint(1, 3)))
        lines.append(f"bb.{block}:")
        if targets:
            lines.append("  successors: " + ", ".join(f"%bb.{each}" for each in targets))
        lines.append("  G_BRINDIRECT $x0")
    (function,) = mir.parse("\n".join(lines))
    return function


def test_dominators_and_order_are_those_of_networkx():
    generator = random.Random(0)
    for _ in range(300):
        function = random_function(generator)
        parents = nx.immediate_dominators(function.cfg, 0)
        parents.pop(0, None)
        assert function.dominators.parent == parents, str(function)
        order = [block.number for block in function.reverse_postorder()]
        assert order[::-1] == list(nx.dfs_postorder_nodes(function.cfg, 0))
