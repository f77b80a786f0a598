"""Physical registers and memory as terms, laid out as the interpreter lays them out.

Each is its initial contents under a list of writes. A write has a guard, the condition under
which it is reached, so paths need no merging: encoding blocks in topological order is enough.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import z3

from gisel.smt import terms
from gisel.smt.semantics.moves import bits_at, select_lane, size_of
from gisel.smt.step import Lane, UnencodableError, Value
from gisel.smt.terms import Term, all_of, constant, field, resize, select
from mir import Function
from mir.interpreter.addresses import AddressMap
from mir.interpreter.registers import slices_of

_WORD = 32
_LOCATION = 72  # an address, below the number of its address space if that is a memory of its own
_MOST_BYTES = 512  # every access is compared with every store before it
_ZERO_REGISTERS = {("aarch64", "$wzr"), ("aarch64", "$xzr"), ("riscv", "$x0")}

INITIAL_MEMORY = z3.Function("memory", z3.BitVecSort(_LOCATION), z3.BitVecSort(8))


class Inputs:
    """What functions that are to be compared take from outside."""

    def __init__(self, function: Function) -> None:
        self.addresses = AddressMap(function)
        self.variables: dict[str, Term] = {}
        self.named: dict[str, Term] = {}  # as the interpreter names them
        self.locations: dict[int, Term] = {}  # whose initial bytes are read
        self.valid = terms.TRUE

    def variable(self, name: str) -> Term:
        return self.variables.setdefault(name, z3.BitVec(f"input.{len(self.variables)}", _WORD))

    def in_range(self, name: str, limit: int) -> Term:
        """One of the numbers that a GPU hands a thread."""
        self.named[name] = number = self.variable(name)
        self.valid = all_of(self.valid, z3.ULE(number, limit - 1))
        return number

    def byte_at(self, location: Term) -> Term:
        self.locations[location.get_id()] = location
        return INITIAL_MEMORY(location)

    @property
    def terms(self) -> list[Term]:
        """To observe in a model, for `spell`."""
        locations = list(self.locations.values())
        return [*self.named.values(), *locations, *map(INITIAL_MEMORY, locations)]

    def spell(self, values: Sequence[int]) -> dict[str, int]:
        """The values of `terms`, as inputs for the interpreter."""
        count, rest = len(self.locations), values[len(self.named) :]
        memory = zip(rest[:count], rest[count : 2 * count], strict=True)
        given = dict(zip(self.named, values, strict=False))
        return given | {f"mem8[{self.addresses.spell(place)}]": byte for place, byte in memory}


class _Write(NamedTuple):
    guard: Term
    start: int
    value: Value


class Registers:
    def __init__(self, arch: str, inputs: Inputs) -> None:
        self._arch, self._inputs = arch, inputs
        self._writes: dict[str, list[_Write]] = collections.defaultdict(list)
        self.results: dict[str, int] = {}  # the size last written to each

    def initial(self, name: str, size: int) -> Term:
        if (self._arch, name) in _ZERO_REGISTERS:
            return constant(0, size)
        pieces = [self._initial(*piece) for piece in slices_of(self._arch, name, size)]
        bits, known = terms.concatenate(pieces), self._inputs.named.get(name)
        if known is None or known.size() < bits.size():
            self._inputs.named[name] = bits
        return resize(bits, size)

    def _initial(self, unit: str, start: int, size: int) -> Term:
        indices = range(start // _WORD, (start + size - 1) // _WORD + 1)
        words = [Lane(self._inputs.variable(f"${unit} {index}")) for index in indices]
        return bits_at(words, start % _WORD, size).bits

    def read(self, name: str, size: int) -> Value:
        """The low bits of a register, in pieces of any size."""
        initial, pieces = self.initial(name, size), list[Lane]()
        for unit, start, length in slices_of(self._arch, name, size):
            writes, edges = self._writes[unit], {start, start + length}
            for write in writes:
                sizes = (lane.bits.size() for lane in write.value)
                edges.update(itertools.accumulate(sizes, initial=write.start))
            for low, high in itertools.pairwise(
                sorted(e for e in edges if 0 <= e - start <= length)
            ):
                piece = Lane(field(initial, size_of(pieces), high - low))
                for guard, first, value in writes:
                    if first <= low < first + size_of(value):
                        piece = select_lane(guard, bits_at(value, low - first, high - low), piece)
                pieces.append(piece)
        spare = size - size_of(pieces)
        return [*pieces, Lane(constant(0, spare))] if spare else pieces

    def write(self, name: str, value: Value, guard: Term) -> None:
        if (self._arch, name) in _ZERO_REGISTERS:
            return
        self.results[name], offset = size_of(value), 0
        for unit, start, length in slices_of(self._arch, name, size_of(value)):
            step = min(value[0].bits.size(), length)
            lows = range(offset, offset + length, step)
            lanes = [bits_at(value, low, min(step, offset + length - low)) for low in lows]
            self._writes[unit].append(_Write(guard, start, lanes))
            offset += length


class Store(NamedTuple):
    guard: Term
    location: Term
    byte: Lane


class Memory:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.stores: list[Store] = []

    def locate(self, space: int, pointer: Term, size: int) -> list[Term]:
        """The locations of `size` bytes."""
        addresses, pointer = self._inputs.addresses, resize(resize(pointer, 64), _LOCATION)
        if addresses.aperture(space) is not None:
            start = pointer | space << 64
        else:  # it may point into the aperture of any space that is a memory of its own
            start = pointer
            for inner in range(8):
                if (base := addresses.aperture(inner)) is not None:
                    within = resize(field(pointer, 0, 32), _LOCATION) | inner << 64
                    start = select(field(pointer, 32, 32) == base >> 32, within, start)
        return [start + offset if offset else start for offset in range(size)]

    def is_stack(self, location: Term) -> Term:
        frames = self._inputs.addresses.stack
        return all_of(z3.UGE(location, frames.start), z3.ULT(location, frames.stop))

    def load(self, location: Term) -> Lane:
        byte = Lane(self._inputs.byte_at(location))
        for guard, place, stored in self.stores:
            hits = terms.TRUE if place.eq(location) else place == location
            byte = select_lane(all_of(guard, hits), stored, byte)
        return byte

    def store(self, location: Term, byte: Lane, guard: Term) -> None:
        if len(self.stores) == _MOST_BYTES:
            raise UnencodableError(f"more than {_MOST_BYTES} bytes of stores")
        self.stores.append(Store(guard, location, byte))
