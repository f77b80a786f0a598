"""Memory: a byte at every location, each holding fixed bits or poison. No access faults.

Other threads, and functions that we cannot see, leave it alone unless the input `interference` is
set. It seeds what they write, at every point where they may.
"""

from __future__ import annotations

import collections
import contextlib
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mir.errors import MirError
from mir.instruction import Instruction
from mir.interpreter.addresses import AddressMap, Region
from mir.interpreter.inputs import MEMORY_NAME, Inputs
from mir.interpreter.values import Lane, ones


class Access(NamedTuple):
    location: int
    size: int
    is_store: bool
    alignment: int  # that it claims; 0 where reading too much is harmless, as in a buffer
    instruction: Instruction | None

    @property
    def locations(self) -> range:
        return range(self.location, self.location + self.size)


class Memory:
    def __init__(
        self, addresses: AddressMap, inputs: Inputs, given: Mapping[str, int], *, big_endian: bool
    ) -> None:
        self.addresses, self._inputs, self._is_big_endian = addresses, inputs, big_endian
        self.stored: dict[int, Lane] = {}
        self.unseen: dict[int, Lane] = {}  # what has been stored and not yet shown at an event
        self.padding: dict[int, int] = {}  # the mask of a stored byte's bits that mean nothing
        self.accesses: list[Access] = []
        self.epoch = 0  # how often others have had the chance to write
        self._initial: dict[int, int] = {}
        self._fills: list[tuple[range, bytes]] = []
        self._stores: dict[tuple[int, int], None] = {}  # each location and size, in order
        self._interference = given.get("interference", 0)
        self._escaped: set[Region] = set()
        self._ordered_reads: collections.Counter[int] = collections.Counter()
        self._is_ordered = False
        for name, bits in given.items():
            if match := MEMORY_NAME.fullmatch(name):
                self._give(name, int(match["width"]), addresses.parse(match["address"]), bits)
        self._fills.sort(key=lambda fill: fill[0].stop - fill[0].start)

    def _give(self, name: str, width: int, where: int | range, bits: int) -> None:
        if width % 8 or not width:
            raise MirError(f"the width in {name} must be a whole number of bytes")
        if bits >> width:
            raise MirError(f"{bits:#x} does not fit in {name}")
        data = self._to_bytes(bits, width // 8)
        if isinstance(where, range):
            self._fills.append((where, data))
        else:
            self._initial.update(enumerate(data, where))

    def _to_bytes(self, bits: int, size: int) -> bytes:
        return bits.to_bytes(size, "big" if self._is_big_endian else "little")

    def _from_bytes(self, data: Iterable[int]) -> int:
        return int.from_bytes(data, "big" if self._is_big_endian else "little")

    def name(self, location: int, size: int) -> str:
        return f"mem{8 * size}[{self.addresses.spell(location)}]"

    def _preset(self, location: int) -> int | None:
        """A byte that was given, by itself or by the narrowest pattern over it."""
        if location in self._initial:
            return self._initial[location]
        if location in self.addresses.aperture_fields:
            return self.addresses.aperture_fields[location]
        for where, pattern in self._fills:
            if location in where:
                return pattern[(location - where.start) % len(pattern)]
        return None

    def initial(self, location: int, size: int) -> bytes:
        """What these bytes held on entry."""
        region = self.addresses.region_at(location)
        if region and location + size <= region.start + len(region.constant):
            return region.constant[location - region.start :][:size]
        name, preset = self.name(location, size), [self._preset(location + i) for i in range(size)]
        missing = self._inputs.missing(name, 8 * size) if None in preset else 0
        pairs = zip(preset, self._to_bytes(missing, size), strict=True)
        data = bytes(supplied if byte is None else byte for byte, supplied in pairs)
        self._initial.update(enumerate(data, location))
        self._inputs.note(name, 8 * size, self._from_bytes(data))
        return data

    def settled(self, location: int, size: int) -> int | None:
        """What these bytes held on entry, if each has been given by itself, or read."""
        places = range(location, location + size)
        if any(place not in self._initial for place in places):
            return None
        return self._from_bytes(self._initial[place] for place in places)

    def settle(self, location: int, size: int, admit: Callable[[int], int]) -> None:
        """Draws these bytes, if none is settled, from the values that `admit` gives."""
        if all(place not in self._initial for place in range(location, location + size)):
            filled = [self._preset(location + index) for index in range(size)]
            if None in filled:
                bits = self._inputs.missing(self.name(location, size), 8 * size)
            else:
                bits = self._from_bytes(byte or 0 for byte in filled)
            self._initial.update(enumerate(self._to_bytes(admit(bits), size), location))

    def read_bytes(self, location: int, size: int, *, is_invariant: bool = False) -> list[Lane]:
        stored, locations = self.stored, range(location, location + size)
        if all(each in stored for each in locations):
            data = [stored[each] for each in locations]
        else:
            data = [stored.get(*pair) for pair in enumerate(self.initial(location, size), location)]
        if self._interference and not is_invariant:
            return [self._as_others_leave_it(*pair) for pair in enumerate(data, location)]
        return data

    def _as_others_leave_it(self, location: int, byte: Lane) -> Lane:
        earlier = self._ordered_reads[location] if self._is_ordered else 0
        self._ordered_reads[location] += self._is_ordered
        is_stale = self.epoch and location not in self.stored
        if (earlier or is_stale) and self._is_shared(location):
            return self.written_by_others(location, self.epoch, earlier) or 0
        return byte

    def written_by_others(self, location: int, epoch: int, earlier: int = 0) -> int | None:
        """What they leave in a byte; None if they leave it alone."""
        if not (self._interference and (epoch or earlier)):
            return None
        return zlib.crc32(f"{self._interference} {location} {epoch} {earlier}".encode()) & 0xFF

    def _is_shared(self, location: int) -> bool:
        if self.addresses.is_stack(location):
            return self._has_escaped(location)
        region = self.addresses.region_at(location)
        return not (region and (region.constant or self.addresses.is_segment(region)))

    def _has_escaped(self, location: int) -> bool:
        return any(location in region for region in self._escaped)

    @contextlib.contextmanager
    def ordered(self) -> Iterator[None]:
        """Within this, reads are volatile or atomic: no two of one byte need agree."""
        self._is_ordered = True
        try:
            yield
        finally:
            self._is_ordered = False

    def let_others_write(self) -> None:
        self.epoch += 1
        if self._interference:
            self.stored = {at: byte for at, byte in self.stored.items() if not self._is_shared(at)}

    def hand_out(self, words: Iterable[int]) -> None:
        """Notes that others have these values, which may be the addresses of stack objects."""
        self._escaped.update(filter(None, map(self.addresses.object_at, words)))

    def show(self, arguments: range = range(0), *, is_leaving: bool = False) -> dict[int, Lane]:
        """The new stores that others can see. Of the stack: `arguments`, and what has escaped."""
        is_stack, shown = self.addresses.is_stack, {}
        for location, byte in self.unseen.items():
            is_visible = not is_stack(location) or location in arguments
            if is_visible or (not is_leaving and self._has_escaped(location)):
                shown[location] = byte
        if not is_leaving:
            self.withdraw(shown)
        return shown

    def withdraw(self, locations: Iterable[int]) -> None:
        """Makes the stores to these bytes count as seen."""
        for location in locations:
            self.unseen.pop(location, None)

    def write_bytes(self, location: int, data: Sequence[Lane]) -> None:
        self.stored.update(enumerate(data, location))
        self.unseen.update(enumerate(data, location))
        if self.padding:
            self.padding.update(dict.fromkeys(range(location, location + len(data)), 0))
        if data:
            self._stores[location, len(data)] = None

    def load(self, location: int, size: int, *, is_invariant: bool = False) -> tuple[int, int]:
        """`size` bytes as one number, and the mask of its poison bits."""
        data = self.read_bytes(location, size, is_invariant=is_invariant)
        bits = self._from_bytes(byte or 0 for byte in data)
        return bits, self._from_bytes(0xFF * (b is None) for b in data) if None in data else 0

    def store(self, location: int, size: int, bits: int, poison: int = 0) -> None:
        data, spoiled = (self._to_bytes(part & ones(8 * size), size) for part in (bits, poison))
        pairs = zip(data, spoiled, strict=True)
        self.write_bytes(location, [None if bad else byte for byte, bad in pairs])

    def results(self) -> dict[str, Lane]:
        """What each place that was stored to holds now. The stack is gone, and does not count."""
        found: dict[str, Lane] = {}
        for location, size in self._stores:
            if not all(map(self.addresses.is_stack, (location, location + size - 1))):
                bits, poison = self.load(location, size)
                found[self.name(location, size)] = None if poison else bits
        return found
