"""The SSA graph in Graphviz's DOT language. Text from the input appears only in quoted strings."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import attrs

from analysis import Facts
from gisel.cli.views import labels
from gisel.cli.views.float_uses import float_registers
from gisel.cli.views.wording import NanState, is_literal
from mir import Function, Instruction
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
_BRIEF_STYLE = """\
  graph [fontname="Helvetica", fontsize=10, labeljust=l, nodesep=0.08, ranksep=0.12, newrank=true];
  node [fontname="Helvetica", fontsize=9, shape=box, style=filled, fillcolor=white,
        color="#999999", height=0, width=0, margin="0.03,0.01"];
  edge [color="#444444", arrowsize=0.4, penwidth=0.7];"""
_CANONICALIZE = 'style=filled, color="#1f3fa8", penwidth=2.5'
_CUT_OFF = 'style="filled,dashed"'
_BETWEEN_BLOCKS = ' [color="#7d93bd", weight=0]'

_MOST_IN_FULL = 30  # instructions of a function
# Brief boxes: down, across, in all. More would be unreadable if shrunk to a screen.
_MOST_ROWS, _MOST_COLUMNS, _MOST_BOXES = 42, 28, 160
_SCREEN = 'size="20,11";'  # inches, which at Graphviz's 96 dots is 1920 by 1056

_Boxes = Mapping[str, tuple[Instruction, Sequence[str]]]  # by id, with the results shown


@attrs.frozen
class _Part:
    """What is drawn of one function."""

    facts: Facts
    title: str
    instructions: set[Instruction]
    registers: set[str]  # those that are needed of their results, and those that lack a definition
    focus: str | None


class Picture:
    """Any number of functions, side by side. Unless told, it is brief if one of them is large."""

    def __init__(self, is_brief: bool | None = None) -> None:
        self._parts: list[_Part] = []
        self._is_brief = is_brief

    def add(
        self, facts: Facts, title: str, feeding: str | None = None, depth: int | None = None
    ) -> None:
        """Draws what lies within `depth` steps before the register `feeding`, or else the ends."""
        if feeding is not None:
            facts.lanes(feeding)  # a wrong name is an error
        self._parts.append(_Part(facts, title, *_within(facts.function, feeding, depth), feeding))

    @property
    def size(self) -> int:
        """In instructions."""
        return sum(len(part.instructions) for part in self._parts)

    def __str__(self) -> str:
        is_brief = self._is_brief
        if is_brief is None:
            is_brief = any(len(part.instructions) > _MOST_IN_FULL for part in self._parts)
        drawing = _Drawing(is_brief)
        lines = [line for part in self._parts for line in drawing.lines(part)]
        if is_brief and drawing.fits_a_screen:
            lines.insert(0, _SCREEN)
        style = _BRIEF_STYLE if is_brief else _STYLE
        return "\n".join(["digraph ssa {", style, *("  " + line for line in lines), "}\n"])


def _within(
    function: Function, feeding: str | None, depth: int | None
) -> tuple[set[Instruction], set[str]]:
    import networkx as nx

    everything = [each for each in function.instructions() if each.reads or each.writes]
    if feeding is None and depth is None:
        return set(everything), set(function.graph).union(*(each.reads for each in everything))
    if feeding is not None:
        ends, starts = [], {feeding}
    else:  # stores, branches, copies to physical registers, and unused values
        ends = [each for each in everything if not any(map(function.users, each.writes))]
        starts = {name for each in ends for name in each.reads}
    graph = function.graph.reverse(copy=False)
    layers = nx.bfs_layers(graph, [name for name in starts if name in graph])
    count = None if depth is None else depth + (feeding is not None)
    registers = set().union(*itertools.islice(layers, count), *(each.writes for each in ends))
    return {*ends, *(each for each in everything if registers.intersection(each.writes))}, registers


class _Drawing:
    def __init__(self, is_brief: bool) -> None:
        self._is_brief, self._numbers = is_brief, itertools.count()
        self._row_sizes = collections.Counter[int]()

    @property
    def fits_a_screen(self) -> bool:
        sizes = self._row_sizes
        return max(sizes.values(), default=0) <= _MOST_COLUMNS and sizes.total() <= _MOST_BOXES

    def lines(self, part: _Part) -> Iterator[str]:
        function, floats = part.facts.function, float_registers(part.facts.function)
        boxes = {
            self._new_id(): (each, registers)
            for each in function.instructions()
            for registers in self._boxes_of(part, each)
        }
        named = self._fold(boxes)
        homes = {name: id for id, (_, registers) in boxes.items() for name in registers}
        lines = [f"label={_quoted(part.title)}; color=white;"]
        for name in sorted(part.registers.difference(*(each.writes for each in part.instructions))):
            homes[name] = self._new_id()
            lines.append(f"{homes[name]} [label={_quoted(name, 'no definition')}];")
        for block, ids in itertools.groupby(boxes, lambda id: boxes[id][0].block):
            heading = f'label="bb.{block.number}"; color="#aaaaaa";'
            nodes = [f"{id} [{self._look(part, floats, named[id], *boxes[id])}];" for id in ids]
            lines += self._cluster([heading, *nodes])
        yield from self._cluster(lines)
        for id, (instruction, _) in boxes.items():
            drawn = [name for name in instruction.reads if name in homes and name not in named[id]]
            for source in dict.fromkeys(homes[name] for name in drawn):
                is_far = source in boxes and boxes[source][0].block is not instruction.block
                yield f"{source} -> {id}{_BETWEEN_BLOCKS if is_far and self._is_brief else ''};"

    def _fold(self, boxes: _Boxes) -> dict[str, set[str]]:
        """Cuts a long chain into columns. Gives each box's operands that lie in another."""
        rows: dict[str, int] = {}  # of each box and result, if it stood right below its operands
        for id, (instruction, registers) in boxes.items():
            row = 1 + max((rows.get(name, -1) for name in instruction.reads), default=-1)
            rows.update(dict.fromkeys([id, *registers], row))
        height = 1 + max(rows.values(), default=0)
        if self._is_brief and len(boxes) <= _MOST_BOXES:
            height = math.ceil(height / math.ceil(height / _MOST_ROWS))
        self._row_sizes.update(rows[id] % height for id in boxes)
        return {
            id: {
                name
                for name in each.reads
                if rows.get(name, rows[id]) // height != rows[id] // height
            }
            for id, (each, _) in boxes.items()
        }

    def _boxes_of(self, part: _Part, instruction: Instruction) -> list[Sequence[str]]:
        """The results in each. In brief they share a box, and a constant stands in its users'."""
        if instruction not in part.instructions:
            return []
        results = [name for name in instruction.writes if name in part.registers]
        if not self._is_brief:
            return [[name] for name in results] or [[]]
        return [] if is_literal(instruction) and part.focus not in results else [results]

    def _look(
        self,
        part: _Part,
        floats: set[str],
        named: set[str],
        instruction: Instruction,
        registers: Sequence[str],
    ) -> str:
        facts, function = part.facts, part.facts.function
        full = labels.in_full(facts, floats, instruction, registers)
        known = [facts.fact(name) for name in registers if name in floats]
        states = {NanState.of(fact) for fact in known if fact.format}
        worst = next((state for state in NanState if state in states), None)
        if self._is_brief:
            label = _quoted(labels.in_brief(facts, floats, instruction, named))
            # Graphviz expands a tooltip twice, so there is no safe way to write a backslash in it.
            label += ", tooltip=" + _quoted("; ".join(full).replace("\\", "?"))
        else:
            label = _quoted(*labels.cut_to_size(full))
        look = [f"label={label}", f'fillcolor="{_FILLS[worst]}"']
        if instruction.opcode == "G_FCANONICALIZE":
            look.append(_CANONICALIZE)
        sources = [function.definition(n) for n in instruction.reads if n not in part.registers]
        if any(not (self._is_brief and each and is_literal(each)) for each in sources):
            look.append(_CUT_OFF)
        return ", ".join(look)

    def _new_id(self) -> str:
        return f"n{next(self._numbers)}"

    def _cluster(self, lines: list[str]) -> Iterator[str]:
        yield f"subgraph cluster_{self._new_id()} {{"
        if self._is_brief:
            yield "  margin=3;"
        yield from ("  " + line for line in lines)
        yield "}"


def _quoted(*lines: str) -> str:
    """Graphviz expands backslash sequences and HTML entities even in a quoted label."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line[:300]).translate(escapes) for line in lines) + '"'
