"""The SSA graph in Graphviz's DOT language. Text from the input appears only in quoted labels."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from analysis import Fact, Facts
from gisel.cli.views.float_uses import float_registers
from gisel.cli.views.wording import NanState, describe, shortened, source_text
from mir import Instruction
from mir.internal import printable

_FILLS = {
    NanState.MAY_SIGNAL: "#f6b8b0",
    NanState.QUIET: "#fbe7a1",
    NanState.NUMBER: "#bfe5c0",
    None: "#ececec",
}
_STYLE = """\
  graph [fontname="Helvetica", fontsize=12, labeljust=l, nodesep=0.2, ranksep=0.3, newrank=true];
  node [fontname="Helvetica", fontsize=10, shape=box, style="filled,rounded", fillcolor=white,
        color="#777777", height=0.3];
  edge [color="#555555", arrowsize=0.7];"""
_CANONICALIZE = 'style=filled, color="#1f3fa8", penwidth=2.5'
_LABEL_WIDTH = 56


class Picture:
    """Any number of functions, side by side."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._numbers = itertools.count()
        self.size = 0  # in nodes

    def add(self, facts: Facts, title: str, feeding: str | None = None) -> None:
        """Draws a function, or only what the register `feeding` is computed from."""
        import networkx as nx

        function = facts.function
        graph, floats = function.graph, float_registers(function)
        if feeding is not None:
            facts.lanes(feeding)  # a wrong name is an error
            graph = graph.subgraph({feeding, *nx.ancestors(graph, feeding)})
        ids = {name: self._new_id() for name in function.graph if name in graph}
        edges = [(ids[a], ids[b]) for a, b in function.graph.edges if a in ids and b in ids]

        lines = [f"label={_quoted(title)}; color=white;"]
        lines += [
            f"{ids[name]} [label={_quoted(name, 'no definition')}];"
            for name in ids
            if "instruction" not in graph.nodes[name]
        ]
        for block in function.blocks:
            nodes = []
            for instruction in block:
                for name in filter(ids.__contains__, instruction.writes):
                    fact = facts.fact(name) if name in function.types else None
                    nodes.append(f"{ids[name]} [{_look(instruction, name, fact, name in floats)}];")
                if feeding is None and instruction.reads and not instruction.writes:
                    sink = self._new_id()  # a store, a branch, or a copy to a physical register
                    nodes.append(
                        f"{sink} [label={_quoted(source_text(instruction, _LABEL_WIDTH))}];"
                    )
                    edges += [(ids[n], sink) for n in dict.fromkeys(instruction.reads) if n in ids]
            if nodes:
                lines += self._cluster([f'label="bb.{block.number}"; color="#aaaaaa";', *nodes])
                self.size += len(nodes)
        self._lines += self._cluster(lines)
        self._lines += [f"{source} -> {target};" for source, target in edges]

    def _new_id(self) -> str:
        return f"n{next(self._numbers)}"

    def _cluster(self, lines: list[str]) -> Iterator[str]:
        yield f"subgraph cluster_{self._new_id()} {{"
        yield from ("  " + line for line in lines)
        yield "}"

    def __str__(self) -> str:
        return "\n".join(["digraph ssa {", _STYLE, *("  " + line for line in self._lines), "}\n"])


def _look(instruction: Instruction, register: str, fact: Fact | None, is_float: bool) -> str:
    code = source_text(instruction)
    if len(instruction.writes) > 1:
        code = f"{register} of {code.partition(' = ')[2] or code}"
    words = [code, describe(fact, is_float)] if fact else [code]
    label = _quoted(*(shortened(line, _LABEL_WIDTH) for line in words))
    state = NanState.of(fact) if fact and fact.format and is_float else None
    mark = f", {_CANONICALIZE}" * (instruction.opcode == "G_FCANONICALIZE")
    return f'label={label}, fillcolor="{_FILLS[state]}"{mark}'


def _quoted(*lines: str) -> str:
    """Graphviz expands backslash sequences and HTML entities even in a quoted label."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line[:200]).translate(escapes) for line in lines) + '"'
