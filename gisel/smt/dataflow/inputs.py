"""The inputs, constants and addresses that two functions share."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Mapping

from analysis import Context
from gisel.smt.dataflow.nodes import WORD, Node, Ranges, Value, builtin
from mir import Function
from mir.interpreter.internal import AddressMap, gpu


class Inputs:
    """What the functions that are compared have in common. `given` pins some of the inputs."""

    def __init__(
        self, before: Function, after: Function, given: Mapping[str, int] | None = None
    ) -> None:
        self.function, self.after, self.given = before, after, given or {}
        self.addresses = AddressMap(after)
        self.source_addresses = AddressMap(before, leader=self.addresses)
        self.orders = itertools.count()
        self.named: dict[str, tuple[Value, int]] = {}  # each one's words, and its first bit in them
        # Of each unknown effect's token: its name as an input, and the pieces of its first result.
        self.results: dict[Node, tuple[str, list[Context]]] = {}
        self.effects: collections.Counter[tuple[bool, str]] = collections.Counter()  # of each side
        self.bounds: dict[Node, set[tuple[int, int]]] = collections.defaultdict(set)  # mask, limit
        self.is_exact = True  # whether the graphs allow no more than the interpreter does
        self._nodes: dict[Context, Node] = {}
        self.false, self.true = self.constant(0, 1), self.constant(1, 1)
        self.memory = self._shared(builtin("memory"))

    def _shared(self, op: Context) -> Node:
        if op not in self._nodes:
            width, is_undef = op.width if op.types else 0, op.operation == "undef"
            self._nodes[op] = Node(op, (), width, next(self.orders), is_undef=is_undef)
        return self._nodes[op]

    def constant(self, value: int, width: int) -> Node:
        return self._shared(builtin("constant", width, value & ((1 << width) - 1)))

    def undef(self, width: int) -> Node:
        return self._shared(builtin("undef", width))

    def word(self, name: str) -> Node:
        return self._shared(builtin("input", WORD, name))

    def number(self, name: str, limit: int) -> Node:
        """An input that is not a register, such as a thread's id."""
        if name in self.given:
            return self.constant(self.given[name] % limit, WORD)
        word = self.word(name)
        self.named[name] = [word], 0
        self.bounds[word].add(((1 << WORD) - 1, limit))
        return word

    @functools.cached_property
    def scratch(self) -> Ranges:
        """The stack objects that AFTER has added. Nothing of BEFORE's can point to them."""
        added = (each for each in self.source_addresses.foreign if "fixed" not in each.name)
        return tuple(sorted((region.start, region.size) for region in added))

    @functools.cached_property
    def homes(self) -> dict[str, tuple[str, int]]:
        """Where a GPU puts a thread's ids and its kernel's pointers."""
        return gpu.shared_homes(self.function, self.after)

    @functools.cached_property
    def given_bytes(self) -> dict[int, int]:
        found: dict[int, int] = {}
        for name, bits in self.given.items():
            size, _, address = name.removeprefix("mem").removesuffix("]").partition("[")
            location = self.addresses.parse(address) if size.isdigit() and address else None
            if isinstance(location, int):
                data = (bits % (1 << int(size))).to_bytes(int(size) // 8, "little")
                order = -1 if self.function.target.is_big_endian else 1
                found.update(enumerate(data[::order], location))
        return found
