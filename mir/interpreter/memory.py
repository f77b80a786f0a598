"""Memory: a byte at every location, each holding fixed bits or poison. No access faults."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from mir.errors import MirError
from mir.interpreter.addresses import AddressMap
from mir.interpreter.inputs import MEMORY_NAME, Inputs
from mir.interpreter.values import Lane, ones


class Memory:
    def __init__(
        self, addresses: AddressMap, inputs: Inputs, given: Mapping[str, int], *, big_endian: bool
    ) -> None:
        self.addresses, self._inputs, self._is_big_endian = addresses, inputs, big_endian
        self.stored: dict[int, Lane] = {}
        self._initial: dict[int, int] = {}
        self._fills: list[tuple[range, bytes]] = []
        self._stores: dict[tuple[int, int], None] = {}  # each location and size, in order
        self.stack_pointer = addresses.dynamic_stack()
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

    def _name(self, location: int, size: int) -> str:
        return f"mem{8 * size}[{self.addresses.spell(location)}]"

    def _preset(self, location: int) -> int | None:
        """A byte that was given, by itself or by the narrowest pattern over it."""
        if location in self._initial:
            return self._initial[location]
        for where, pattern in self._fills:
            if location in where:
                return pattern[(location - where.start) % len(pattern)]
        return None

    def initial(self, location: int, size: int) -> bytes:
        """What these bytes held on entry."""
        region = self.addresses.region_at(location)
        if region and location + size <= region.start + len(region.constant):
            return region.constant[location - region.start :][:size]
        name, preset = self._name(location, size), [self._preset(location + i) for i in range(size)]
        missing = self._inputs.missing(name, 8 * size) if None in preset else 0
        pairs = zip(preset, self._to_bytes(missing, size), strict=True)
        data = bytes(supplied if byte is None else byte for byte, supplied in pairs)
        self._initial.update(enumerate(data, location))
        self._inputs.note(name, 8 * size, self._from_bytes(data))
        return data

    def read_bytes(self, location: int, size: int) -> list[Lane]:
        stored, locations = self.stored, range(location, location + size)
        if all(each in stored for each in locations):
            return [stored[each] for each in locations]
        return [stored.get(*pair) for pair in enumerate(self.initial(location, size), location)]

    def write_bytes(self, location: int, data: Sequence[Lane]) -> None:
        self.stored.update(enumerate(data, location))
        if data:
            self._stores[location, len(data)] = None

    def load(self, location: int, size: int) -> tuple[int, int]:
        """`size` bytes as one number, and the mask of its poison bits."""
        data = self.read_bytes(location, size)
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
                found[self._name(location, size)] = None if poison else bits
        return found
