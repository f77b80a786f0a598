"""What is declared of the memory that an AMDGPU launch fills: its arguments and its sizes."""

from __future__ import annotations

import itertools
import re
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from mir.abi.arguments import shapes_of
from mir.abi.promises import Promise
from mir.abi.work_groups import AXES, group_count, group_sizes
from mir.function import Function

_INFO = "machineFunctionInfo"
_KERNELS = ("amdgpu_kernel", "spir_kernel")
_STARTS_AT_ZERO = re.compile("amdhsa|amdpal|mesa3d")
_LEGACY_HEADER = 36  # the bytes before the first argument on any other system

SEGMENT_POINTERS = {
    "llvm.amdgcn.kernarg.segment.ptr": "kernarg",
    "llvm.amdgcn.implicitarg.ptr": "implicitarg",
    "llvm.amdgcn.dispatch.ptr": "dispatch",
    "llvm.amdgcn.queue.ptr": "queue",
}
_REGISTER_KEYS = {
    "kernargSegmentPtr": "kernarg",
    "implicitArgPtr": "implicitarg",
    "dispatchPtr": "dispatch",
    "queuePtr": "queue",
}
SEGMENT_ALIGNMENTS = {"kernarg": 16, "implicitarg": 4, "dispatch": 4, "queue": 4}


class Field(NamedTuple):
    """One lane of a value in a segment."""

    segment: str
    offset: int  # in bytes
    promise: Promise

    @property
    def size(self) -> int:
        return self.promise.width // 8


_KNOWN = weakref.WeakKeyDictionary[Function, dict[str, list[Field]]]()


def declared_fields(function: Function) -> dict[str, list[Field]]:
    """By segment, in the order of their offsets."""
    if function not in _KNOWN:
        fields: list[Field] = []
        if function.ir and function.target.arch == "amdgcn":
            fields += _kernel_arguments(function)
            if "amdhsa" in function.target.triple:
                fields += _dispatch_packet(function)
                if function.module_ir.code_object_version in (500, 600):
                    fields += _hidden_arguments(function)
        fields.sort(key=lambda field: field[:2])
        groups = itertools.groupby(fields, lambda field: field.segment)
        _KNOWN[function] = {segment: list(group) for segment, group in groups}
    return _KNOWN[function]


def fields_from(function: Function, segment: str | None) -> list[Field]:
    """Those at a known offset from a segment. A kernel's hidden arguments follow its own."""
    if segment is None:
        return []
    fields = declared_fields(function)
    own, hidden = fields.get(segment, []), fields.get("implicitarg")
    if segment != "kernarg" or not hidden or "implicitArgPtr" in _registers(function):
        return own
    size = str(function.header.get(_INFO, "explicitKernArgSize"))
    if not (_is_kernel(function) and re.fullmatch(r"\d{1,9}", size)):
        return own
    start = (int(size) + 7) & -8
    return own + [field._replace(offset=start + field.offset) for field in hidden]


def segment_in(function: Function, register: str) -> str | None:
    """The segment that a physical register points to on entry."""
    keys = [key for key, home in _registers(function).items() if home == register]
    return _REGISTER_KEYS.get(keys[0]) if len(keys) == 1 else None


def _registers(function: Function) -> dict[str, object]:
    entries = function.header.get(_INFO, "argumentInfo")
    pairs = entries.items() if isinstance(entries, dict) else ()
    return {key: entry.get("reg") for key, entry in pairs if isinstance(entry, dict)}


def _is_kernel(function: Function) -> bool:
    return function.ir is not None and function.ir.calling_convention in _KERNELS


def _kernel_arguments(function: Function) -> Iterator[Field]:
    """Each is aligned to its size, which for a vector is rounded up to a power of two."""
    ir, triple = function.ir, function.target.triple
    if ir is None or not _is_kernel(function):
        return
    # A triple without a system is believed only of the IR: ours may have come from a processor.
    if not (_STARTS_AT_ZERO.search(triple) or function.module_ir.triple == triple):
        return
    base, offset = 0 if _STARTS_AT_ZERO.search(triple) else _LEGACY_HEADER, 0
    explicit = itertools.takewhile(lambda each: "hidden-argument" not in each.text, ir.parameters)
    for _, width, lanes, promise, _ in shapes_of(function, list(explicit)):
        if width > 64 or (width == 1 and lanes > 1):
            return
        step = max(width // 8, 1)
        size = 1 << (step * lanes - 1).bit_length()
        offset += -offset % size
        if promise and width > 1:
            yield from (Field("kernarg", base + offset + step * n, promise) for n in range(lanes))
        offset += size


def _between(text: str, width: int, least: int, greatest: int) -> Promise:
    return Promise(text, width, ((least, greatest),))


def _size(function: Function, axis: str) -> Promise:
    return _between(f"the work-group's size along {axis}", 16, *group_sizes(function, axis))


def _dispatch_packet(function: Function) -> Iterator[Field]:
    for index, axis in enumerate(AXES):
        yield Field("dispatch", 4 + 2 * index, _size(function, axis))


def _hidden_arguments(function: Function) -> Iterator[Field]:
    """Those of code objects 5 and 6. A partial group at the end of an axis is not counted."""
    is_uniform = function.ir and function.ir.attributes.get("uniform-work-group-size") == "true"
    for index, axis in enumerate(AXES):
        if (count := group_count(function, axis)) < 1 << 32:
            whole = _between(f"the number of work-groups along {axis}", 32, 0, count)
            yield Field("implicitarg", 4 * index, whole)
        yield Field("implicitarg", 12 + 2 * index, _size(function, axis))
        most = 0 if is_uniform else group_sizes(function, axis)[1] - 1
        rest = _between(f"the partial work-group's size along {axis}", 16, 0, most)
        yield Field("implicitarg", 18 + 2 * index, rest)
