"""How large an AMDGPU function's work-groups can be, as its IR declares."""

from __future__ import annotations

import re

from mir.function import Function

LARGEST_GROUP = 1024
_ONE_WAVE_SHADERS = {f"amdgpu_{stage}" for stage in ("vs", "ls", "hs", "es", "gs", "ps")}


def group_size(function: Function, axis: str) -> int:
    """The most work-items that a group can have along "x", "y" or "z"."""
    ir = function.ir
    if ir is None:
        return LARGEST_GROUP
    required = re.findall(r"i\d+ ([1-9]\d{0,9})\b", ir.metadata.get("reqd_work_group_size", ""))
    if len(required) == 3:
        return int(required["xyz".index(axis)])
    flat = ir.attributes.get("amdgpu-flat-work-group-size", "")
    sizes = re.fullmatch(r" *(\d{1,9}) *, *(\d{1,9}) *", flat)
    # Like llc, ignore a request that the hardware cannot meet.
    if sizes and 1 <= int(sizes[1]) <= int(sizes[2]) <= LARGEST_GROUP:
        return int(sizes[2])
    is_one_wave = ir.calling_convention in _ONE_WAVE_SHADERS
    return (function.target.wave_size or 64) if is_one_wave else LARGEST_GROUP
