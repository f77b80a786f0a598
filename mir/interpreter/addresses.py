"""Where stack objects, globals and kernel arguments lie, and how an address is spelled.

A location is a byte's identity: its address, with the number of its address space above bit 64
if that space is a memory of its own. An object is aligned as well as promised, and no better.
"""

from __future__ import annotations

import re
import zlib

import attrs

from mir.errors import MirError, suggestion
from mir.frame import read_frame
from mir.function import Function
from mir.interpreter.initializers import Variable, read_variable
from mir.interpreter.values import ones
from mir.operands import StackRef

_OWN_MEMORIES = {"amdgcn": (2, 3, 5), "nvptx": (3, 5)}
_LOCAL, _PRIVATE = 3, 5
_APERTURES = 0x7F000000  # the upper word of a flat pointer into memory N is this plus N
_SEGMENTS = {
    "kernarg": 0x60000010,
    "implicitarg": 0x61000008,
    "dispatch": 0x62000004,
    "queue": 0x63000004,
}
_GLOBALS, _GLOBAL_SLOTS, _SLOT_SIZE = 0x10000000, 1024, 1 << 20
_STACK, _PRIVATE_STACK = 0x70000000, 0x100
_ADDRESS = re.compile(r"(?:(?P<base>[^\d*].*?)(?:\+|$))?(?P<offset>0x[\da-fA-F]+|\d{1,20}|\*)?")


@attrs.frozen
class Region:
    name: str
    start: int  # a location
    size: int
    constant: bytes = b""  # its contents, if the IR fixes them

    @property
    def address(self) -> int:
        return self.start & ones(64)

    def __contains__(self, location: int) -> bool:
        return 0 <= location - self.start < self.size


def _barely_aligned(start: int, alignment: int) -> int:
    return -(-start // alignment) * alignment | alignment


class AddressMap:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._own_memories = _OWN_MEMORIES.get(function.target.arch, ())
        self.regions = {name: Region(name, start, 1 << 16) for name, start in _SEGMENTS.items()}
        self._global_slots: set[int] = set()
        self._local_top = _LOCAL << 64
        is_private = function.target.arch == "amdgcn"
        self._stack_start = _PRIVATE << 64 | _PRIVATE_STACK if is_private else _STACK
        self.stack_top = self._stack_start
        self._stack: dict[str, Region] = {}
        for reference, object in read_frame(function.header).items():
            self._allocate(str(reference), object.size, object.alignment)

    def locate(self, space: int, pointer: int) -> int:
        if space in self._own_memories:
            return space << 64 | pointer
        behind = (pointer >> 32) - _APERTURES
        if behind in self._own_memories:
            return behind << 64 | pointer & ones(32)
        return pointer & ones(64)

    def aperture(self, space: int) -> int | None:
        """The flat address at which a space begins, if it is a memory of its own."""
        return _APERTURES + space << 32 if space in self._own_memories else None

    def _allocate(self, name: str, size: int, alignment: int) -> None:
        start = _barely_aligned(self.stack_top, alignment)
        self.stack_top = start + max(size, 1)
        self._stack[name] = self.regions[name] = Region(name, start, max(size, 1))

    def stack_object(self, function: Function, reference: StackRef, depth: int) -> Region | None:
        """An object in the frame of a function that is `depth` calls down."""
        name = str(StackRef(reference.index, reference.is_fixed))
        name += f".{function.name}.{depth}" if depth else ""
        if name not in self._stack and (object := function.stack_object(reference)):
            self._allocate(name, object.size, object.alignment)
        return self._stack.get(name)

    def dynamic_stack(self) -> int:
        """Where allocations at run time begin, well clear of the frames."""
        return self._stack_start + _SLOT_SIZE

    @property
    def stack(self) -> range:
        return range(self._stack_start, max(self.stack_top, self.dynamic_stack() + (1 << 24)))

    def is_stack(self, location: int) -> bool:
        return location in self.stack

    def symbol(self, name: str, space: int = 0) -> Region:
        """A global such as `@table`. Its address follows from its name, and so survives edits."""
        if name not in self.regions:
            variable = read_variable(self._function, name) or Variable(space)
            if variable.space == _LOCAL and _LOCAL in self._own_memories:
                # From zero up, as llc lays them out.
                start = -(-self._local_top // variable.alignment) * variable.alignment
                self._local_top = start + (variable.size or 1024)
                size = self._local_top - start
            else:
                slot = zlib.crc32(name.encode(errors="replace")) % _GLOBAL_SLOTS
                while slot in self._global_slots:
                    slot += 1
                self._global_slots.add(slot)
                address = _barely_aligned(_GLOBALS + slot * _SLOT_SIZE, variable.alignment)
                start, size = self.locate(variable.space, address), variable.size or _SLOT_SIZE // 2
            self.regions[name] = Region(name, start, size, variable.constant)
        return self.regions[name]

    def table_entry(self, name: str) -> Region:
        """The slot in the global offset table that holds a global's address."""
        address = self.symbol(name).address.to_bytes(8, "little")
        entry = attrs.evolve(self.symbol(f"{name}@got"), constant=address)
        self.regions[entry.name] = entry
        return entry

    def region_at(self, location: int) -> Region | None:
        return next((region for region in self.regions.values() if location in region), None)

    def spell(self, location: int) -> str:
        region, space = self.region_at(location), location >> 64
        if region and space != _LOCAL:
            offset = location - region.start
            return f"{region.name}+{offset}" if offset else region.name
        return f"p{space}+{location & ones(64):#x}" if space else f"{location:#x}"

    def parse(self, text: str) -> int | range:
        """The location that `text` spells, or the range of them if it ends in `*`."""
        match = _ADDRESS.fullmatch(text)
        if not match:
            raise MirError(f"'{text}' is not an address such as 0x1000, kernarg+8 or p3+*")
        base, offset = match["base"], match["offset"] or "0"
        if base is None:
            region = Region("", 0, 1 << 96)
        elif re.fullmatch(r"p\d{1,8}", base):
            region = Region(base, self.locate(int(base[1:]), 0), 1 << 64)
        elif base[0] == "@":
            region = self.symbol(base)
        elif base in self.regions:
            region = self.regions[base]
        elif base[0] == "%":
            return range(0)  # not in this function's frame, so it is never read
        else:
            raise MirError(f"no memory is called '{base}'{suggestion(base, _SEGMENTS)}")
        if offset == "*":
            return range(region.start, region.start + region.size)
        number = int(offset, 16 if "x" in offset else 10)
        return region.start + number if base else self.locate(0, number)
