"""Physical registers: their contents on entry, under a list of writes that each have a guard."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable

import attrs

from analysis import Context
from gisel.smt.dataflow.graph import Graph
from gisel.smt.dataflow.nodes import WORD, Node, Value, builtin, implies, size_of
from mir.interpreter.internal import STACK_POINTERS, overlap, slices_of, width_of

_ZERO_REGISTERS = {("aarch64", "$wzr"), ("aarch64", "$xzr"), ("riscv", "$x0")}
_MOST_BITS = 1 << 20


@attrs.define(eq=False)
class _Write:
    """Of the bits from `start` up in one unit. Without a `value`, an event has written them."""

    guard: Node
    unit: str  # empty for every unit: an event may have changed any
    start: int = 0
    size: int = _MOST_BITS
    value: Value = attrs.Factory(list)
    token: Node | None = None


class Registers:
    def __init__(self, graph: Graph, arch: str) -> None:
        self._graph, self._arch = graph, arch
        self.writes: list[_Write] = []
        self.sizes: dict[str, int] = {}  # the size last written to each
        self.results: dict[str, int] = {}  # those that a return shows, with their sizes
        self._in_block: dict[str, int] = {}  # those that join them, unless a call takes them first
        pointers = STACK_POINTERS.get(arch, ())
        self._stack_units = {unit for name in pointers for unit, _, _ in slices_of(arch, name)}

    def size(self, name: str) -> int:
        """Of a register that an instruction names with no type."""
        return self.sizes.get(name) or width_of(self._arch, name) or 64

    def initial(self, name: str, size: int) -> Value:
        return self.read(name, size, 0)

    def read(self, name: str, size: int, count: int | None = None) -> Value:
        """The low bits of a register after the first `count` writes, in pieces of any size."""
        inputs, pieces = self._graph.inputs, list[Node]()
        if (self._arch, name) in _ZERO_REGISTERS:
            return [inputs.constant(0, size)]
        if name.startswith(("$exec", "$src_")) or name in STACK_POINTERS.get(self._arch, ()):
            inputs.is_exact = False  # the interpreter gives these their values
        slices = slices_of(self._arch, name, size)
        for unit, start, length in slices:
            writes, edges = self._visible(unit, start, length, count), {start, start + length}
            for write in writes:
                widths = [lane.width for lane in write.value] or [write.size]
                edges.update(itertools.accumulate(widths, initial=write.start))
            inner = sorted(edge for edge in edges if start <= edge <= start + length)
            for low, high in itertools.pairwise(inner):
                pieces.append(self._piece(unit, low, high - low, writes))
        words = [self._word(unit, at) for unit, *run in slices for at in _indices(*run)]
        if len(words) > len(inputs.named.get(name, ([], 0))[0]):
            inputs.named[name] = words, slices[0][1] % WORD
        spare = size - size_of(pieces)
        return [*pieces, inputs.constant(0, spare)] if spare else pieces

    def _visible(self, unit: str, start: int, length: int, count: int | None) -> list[_Write]:
        """The writes that may show in some bits, the latest first."""
        found = []
        for index in reversed(range(len(self.writes) if count is None else count)):
            write = self.writes[index]
            if write.unit == unit or not (write.unit or unit in self._stack_units):
                found.append(write)
                covers = write.start <= start and start + length <= write.start + write.size
                if write.unit and covers and implies(self._graph.guard, write.guard):
                    break
        return found

    def _piece(self, unit: str, low: int, width: int, writes: list[_Write]) -> Node:
        graph, piece = self._graph, None
        for write in reversed(writes):
            if not write.start <= low < write.start + write.size:
                continue
            is_sure = implies(graph.guard, write.guard)
            if piece is None and not (is_sure and write.unit):
                piece = self._on_entry(unit, low, width)
            if write.token is None:
                written = graph.concatenate(graph.pieces(write.value, low - write.start, width))
            elif write.unit:
                op = functools.partial(builtin, "outcome", WORD, unit)
                words = [graph.apply(op(at), write.token) for at in _indices(low, width)]
                written = graph.concatenate(graph.pieces(words, low % WORD, width))
            else:
                assert piece
                written = graph.apply(builtin("outcome", width, unit, low), write.token, piece)
            piece = written if is_sure or not piece else graph.select(write.guard, written, piece)
        return piece or self._on_entry(unit, low, width)

    def _on_entry(self, unit: str, low: int, width: int) -> Node:
        words = [self._word(unit, at) for at in _indices(low, width)]
        return self._graph.concatenate(self._graph.pieces(words, low % WORD, width))

    def _word(self, unit: str, index: int) -> Node:
        inputs = self._graph.inputs
        if (unit, index) in self._given_words:
            return inputs.constant(self._given_words[unit, index], WORD)
        return inputs.word(f"${unit} {index}")

    @functools.cached_property
    def _given_words(self) -> dict[tuple[str, int], int]:
        words: dict[tuple[str, int], int] = {}
        for name, bits in self._graph.inputs.given.items():
            size = width_of(self._arch, name) or max(bits.bit_length(), 64)
            for unit, start, length in slices_of(self._arch, name, size) if name[0] == "$" else ():
                placed = (bits & ((1 << length) - 1)) << start
                for at in _indices(start, length):
                    words[unit, at] = words.get((unit, at), 0) | placed >> WORD * at
                bits >>= length
        return words

    def write(self, name: str, value: Value, *, is_result: bool = True) -> None:
        if (self._arch, name) in _ZERO_REGISTERS:
            return
        graph, size, offset = self._graph, size_of(value), 0
        self.sizes[name], value = size, [graph.use(lane) for lane in value]
        for unit, start, length in slices_of(self._arch, name, size):
            pieces = graph.pieces(value, offset, length)
            self.writes.append(_Write(graph.guard, unit, start, length, pieces))
            offset += length
        if is_result:
            self.keep(name)

    def define(self, name: str, token: Node) -> None:
        """An event has written the register."""
        self.sizes.pop(name, None)
        for unit, start, length in slices_of(self._arch, name):
            if unit not in self._stack_units:
                self.writes.append(_Write(self._graph.guard, unit, start, length, token=token))

    def outcomes(self, name: str) -> list[Context]:
        """The operations that give the words of a register from the event that defined it."""
        slices = slices_of(self._arch, name, self.size(name))
        words = ((unit, at) for unit, *run in slices for at in _indices(*run))
        return [builtin("outcome", WORD, unit, at) for unit, at in words]

    def clobber(self, token: Node, unit: str = "") -> None:
        """An event may have changed any register. With `unit`, it has changed that one."""
        self.writes.append(_Write(self._graph.guard, unit, token=token))

    def keep(self, name: str) -> None:
        """Makes a register a result."""
        if name not in STACK_POINTERS.get(self._arch, ()):
            self._in_block[name] = max(self.size(name), self._in_block.get(name, 0))

    def hand_over(self, names: Iterable[str]) -> None:
        """What this block has written to these registers was for a call."""
        for name in names:
            for own in [each for each in self._in_block if overlap(self._arch, each, name)]:
                del self._in_block[own]

    def end_block(self) -> None:
        for name, size in self._in_block.items():
            self.results[name] = max(size, self.results.get(name, 0))
        self._in_block.clear()


def _indices(low: int, width: int) -> range:
    """Of the words that hold some bits."""
    return range(low // WORD, (low + width - 1) // WORD + 1)
