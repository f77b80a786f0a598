"""Launch bounds: how large and how many a GPU function's work-groups can be, as its IR declares."""

from __future__ import annotations

import math
import re

from mir.function import Function

AXES = "xyz"
LARGEST_GROUP = 1024
_ONE_WAVE_SHADERS = {f"amdgpu_{stage}" for stage in ("vs", "ls", "hs", "es", "gs", "ps")}
_PTX_GROUP = {"x": 1024, "y": 1024, "z": 64}
_PTX_GRID = {"x": (1 << 31) - 1, "y": 0xFFFF, "z": 0xFFFF}


def _numbers(function: Function, attribute: str) -> list[int]:
    """Those of an attribute such as "1,256"; none if it is absent or malformed."""
    text = function.ir.attributes.get(attribute, "") if function.ir else ""
    is_list = re.fullmatch(r" *(0|[1-9]\d{0,9}) *(, *(0|[1-9]\d{0,9}) *){0,2}", text)
    return [int(number) for number in text.split(",")] if is_list else []


def group_sizes(function: Function, axis: str) -> tuple[int, int]:
    """The fewest and the most work-items that an AMDGPU group can have along "x", "y" or "z"."""
    ir = function.ir
    if ir is None:
        return 1, LARGEST_GROUP
    required = re.findall(r"i\d+ ([1-9]\d{0,9})\b", ir.metadata.get("reqd_work_group_size", ""))
    if len(required) == 3:
        size = int(required[AXES.index(axis)])
        return size, size
    flat = _numbers(function, "amdgpu-flat-work-group-size")
    # Like llc, ignore a request that the hardware cannot meet.
    if len(flat) == 2 and 1 <= flat[0] <= flat[1] <= LARGEST_GROUP:
        return 1, flat[1]
    is_one_wave = ir.calling_convention in _ONE_WAVE_SHADERS
    return 1, (function.target.wave_size or 64) if is_one_wave else LARGEST_GROUP


def group_size(function: Function, axis: str) -> int:
    return group_sizes(function, axis)[1]


def group_count(function: Function, axis: str) -> int:
    """The most work-groups that an AMDGPU launch can have along an axis."""
    counts = _numbers(function, "amdgpu-max-num-workgroups")
    count = counts[AXES.index(axis)] if len(counts) == 3 else 0
    return count if 0 < count < 1 << 32 else 1 << 32


def ptx_bounds(function: Function | None, intrinsic: str) -> tuple[int, int]:
    """The least and the greatest value of a read of PTX's `tid`, `ntid`, `ctaid` or `nctaid`."""
    register, axis = intrinsic.split(".")[-2:]
    is_of_threads = register in ("tid", "ntid")
    least, most = _ptx_group_sizes(function, axis) if is_of_threads else (1, _PTX_GRID[axis])
    return (least, most) if register.startswith("n") else (0, most - 1)


def _ptx_group_sizes(function: Function | None, axis: str) -> tuple[int, int]:
    """`maxntid` bounds only the product of the sizes. Only a kernel is launched."""
    most = _PTX_GROUP[axis]
    if not (function and function.ir and function.ir.calling_convention == "ptx_kernel"):
        return 1, most
    if required := _numbers(function, "nvvm.reqntid"):
        size = [*required, 1, 1][AXES.index(axis)]
        if 1 <= size <= most:
            return size, size
    limits = _numbers(function, "nvvm.maxntid")
    return 1, min(most, math.prod(limits)) if limits and all(limits) else most
