"""Where stack objects, globals and kernel arguments lie, and how an address is spelled.

A location is a byte's identity: its address, with the number of its address space above bit 64
if that space is a memory of its own. An object is aligned as well as promised, and no better.
"""

from __future__ import annotations

import functools
import re
import zlib
from typing import Literal

import attrs

from mir.block import Block
from mir.errors import MirError, suggestion
from mir.frame import StackObject, read_frame
from mir.function import Function
from mir.interpreter.effects import STACK_POINTERS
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
_DYNAMIC_STACK, _STACK_ARGUMENTS = 1 << 23, 1 << 16  # in bytes
_CONSTANT_32 = 6  # AMDGPU's space of 32-bit pointers into global memory
_CODE = 0x08000000
# Where old GPUs find the upper word of each aperture: the segment, the offset, and the space.
_APERTURE_FIELDS = [
    ("queue", 64, _LOCAL),
    ("queue", 68, _PRIVATE),
    ("implicitarg", 192, _PRIVATE),
    ("implicitarg", 196, _LOCAL),
]
_INFO = "machineFunctionInfo"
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


def _number(text: object) -> int | None:
    if re.fullmatch(r"0x[\da-fA-F]{1,8}", str(text)):
        return int(str(text), 16)
    return int(str(text)) if re.fullmatch(r"\d{1,10}", str(text)) else None


def _stack_register(function: Function) -> str:
    target = function.target
    if target.arch == "amdgcn":
        named = function.header.get(_INFO, "stackPtrOffsetReg")
        return named if isinstance(named, str) else "$sp_reg"
    if target.arch == "x86" and target.pointer_width(0) == 32:
        return "$esp"
    return STACK_POINTERS.get(target.arch, ("$sp",))[0]


class AddressMap:
    """Given a `leader`, the map of another version of the function, all lies where it has it."""

    def __init__(self, function: Function, leader: AddressMap | None = None) -> None:
        self._function, self._leader, target = function, leader, function.target
        self._own_memories = _OWN_MEMORIES.get(target.arch, ())
        self.regions = {name: Region(name, start, 1 << 16) for name, start in _SEGMENTS.items()}
        self._global_slots: set[int] = set()
        self._local_top = _LOCAL << 64
        is_private = target.arch == "amdgcn"
        self._stack_start = _PRIVATE << 64 | _PRIVATE_STACK if is_private else _STACK
        self.stack_top = self._stack_start
        self._stack: dict[str, Region] = {}
        self.foreign: list[Region] = []  # the stack objects that only the leader has
        self._lay_out(read_frame(function.header))

        self.stack_space = _PRIVATE if is_private else 0
        self.stack_width = target.pointer_width(self.stack_space)
        self.stack_register = _stack_register(function)
        # AMDGPU's stack pointer counts the bytes of a whole wave.
        self.stack_scale = (target.wave_size or 1).bit_length() - 1
        self.initial_stack_pointer = self._stack_start + _SLOT_SIZE + _DYNAMIC_STACK & -4096
        attribute = function.ir and function.ir.attributes.get("amdgpu-32bit-address-high-bits")
        high_bits = function.header.get(_INFO, "highBitsOf32BitAddress") or attribute
        self.high_bits = (_number(high_bits) or 0) << 32

    def _lay_out(self, frame: dict[StackRef, StackObject]) -> None:
        """Incoming arguments lie at their offsets, since llc renumbers them."""
        fixed = {reference: object for reference, object in frame.items() if reference.is_fixed}
        low = min([0, *(object.offset for object in fixed.values())])
        high = max([0, *(object.offset + max(object.size, 1) for object in fixed.values())])
        alignment = max([16, *(object.alignment for object in fixed.values())])
        base = _barely_aligned(self.stack_top - low, alignment) if fixed else self.stack_top
        if self._leader:
            self.stack_top = self._leader.stack_top
            base = self._leader.regions["args"].start if self._leader.incoming else base
        self.regions["args"] = Region("args", base, high)
        self.incoming: range = range(base + low, base + high)
        self.stack_top = max(self.stack_top, base + high)
        for reference, object in frame.items():
            name, size = str(reference), max(object.size, 1)
            known = self._leader._stack.get(name) if self._leader else None
            if reference.is_fixed:
                self._stack[name] = self.regions[name] = Region(name, base + object.offset, size)
            elif known and known.size >= size and not known.start % object.alignment:
                self._stack[name] = self.regions[name] = Region(name, known.start, size)
            else:
                self._allocate(name, size, object.alignment)
        if self._leader:
            others = self._leader._stack
            self.foreign = [others[name] for name in others.keys() - self._stack.keys()]

    @functools.cached_property
    def implicit_offset(self) -> int | None:
        """Where a kernel's implicit arguments follow its own."""
        size = _number(self._function.header.get(_INFO, "explicitKernArgSize"))
        return None if size is None else size + 7 & -8

    @functools.cached_property
    def aperture_fields(self) -> dict[int, int]:
        """The bytes that say where the apertures are, by location."""
        if self._function.target.arch != "amdgcn":
            return {}
        fields: dict[int, int] = {}
        for segment, offset, space in _APERTURE_FIELDS:
            starts = [_SEGMENTS[segment]]
            if segment == "implicitarg" and self.implicit_offset is not None:
                starts.append(_SEGMENTS["kernarg"] + self.implicit_offset)
            for start in starts:
                fields |= enumerate((_APERTURES + space).to_bytes(4, "little"), start + offset)
        return fields

    def is_segment(self, region: Region) -> bool:
        return region.name in _SEGMENTS

    def locate(self, space: int, pointer: int) -> int:
        if space in self._own_memories:
            return space << 64 | pointer
        if space == _CONSTANT_32 and self.stack_space:
            pointer |= self.high_bits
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

    def object_at(self, pointer: int) -> Region | None:
        """The stack object that a pointer, flat or not, may point into."""
        location = self.locate(0 if pointer >> 32 else self.stack_space, pointer)
        if not self.is_stack(location):
            return None
        start = self._stack_start + _SLOT_SIZE
        objects = (*self._stack.values(), Region("", start, 2 * _DYNAMIC_STACK))
        return next((region for region in objects if location in region), None)

    @property
    def has_objects(self) -> bool:
        return bool(self._stack)

    def is_between_objects(self, location: int) -> bool:
        is_near = self._stack_start <= location < self._stack_start + _SLOT_SIZE
        return is_near and not any(location in region for region in self._stack.values())

    def outgoing(self, stack_pointer: int) -> range:
        """Where the arguments of a call may lie."""
        return range(stack_pointer, stack_pointer + _STACK_ARGUMENTS)

    @property
    def stack(self) -> range:
        """The frames, and well clear of them the room for allocations at run time."""
        end = self._stack_start + _SLOT_SIZE + 2 * _DYNAMIC_STACK
        return range(self._stack_start, max(self.stack_top, end))

    def is_stack(self, location: int) -> bool:
        return location in self.stack

    def symbol(self, name: str, space: int = 0) -> Region:
        """A global such as `@table`. Its address follows from its name, and so survives edits."""
        if name not in self.regions:
            variable = read_variable(self._function, name) or Variable(space)
            if self._leader:
                place = self._leader.symbol(name, space)
                start, size = place.start, variable.size or place.size
            elif variable.space == _LOCAL and _LOCAL in self._own_memories:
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

    def block_address(self, block: Block) -> int:
        """It follows from the block's place in the layout, since llc renumbers blocks."""
        return _CODE + 4 * block.function.blocks.index(block)

    def jump_table(self, function: Function, name: str) -> Region:
        kind, numbers = function.header.get("jumpTable", "kind"), function.jump_table(name)
        table = self.symbol(name)
        size = function.target.pointer_width(0) // 8 if kind == "block-address" else 4
        origin = table.address if "difference" in kind else 0
        entries = (self.block_address(function.block(number)) - origin for number in numbers)
        order: Literal["big", "little"] = "big" if function.target.is_big_endian else "little"
        contents = b"".join((entry & ones(8 * size)).to_bytes(size, order) for entry in entries)
        self.regions[name] = attrs.evolve(table, constant=contents)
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
        if location in self.outgoing(self.initial_stack_pointer):
            return f"sp+{location - self.initial_stack_pointer}"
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
        elif base == "sp":
            region = Region(base, self.initial_stack_pointer, _STACK_ARGUMENTS)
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
