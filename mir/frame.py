"""The stack objects that a function's YAML lists."""

from __future__ import annotations

import re

import attrs

from mir.header import Header
from mir.operands import StackRef


@attrs.frozen
class StackObject:
    size: int = 0  # in bytes
    alignment: int = 1
    offset: int = 0
    name: str = ""  # of its `alloca`


def read_frame(header: Header) -> dict[StackRef, StackObject]:
    objects = {}
    for key in ("stack", "fixedStack"):
        entries = header.get(key) or []
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise header.error(key, f"`{key}` must be a list of objects")
        for entry in entries:
            index, size, alignment, offset = (
                _number(header, key, entry, field)
                for field in ("id", "size", "alignment", "offset")
            )
            if alignment < 0 or alignment & alignment - 1:
                raise header.error(key, "`alignment` must be a power of two", "alignment")
            objects[StackRef(index, key == "fixedStack")] = StackObject(
                size, alignment or 1, offset, str(entry.get("name", ""))
            )
    return objects


def _number(header: Header, key: str, entry: dict[str, object], field: str) -> int:
    text = entry.get(field, "0")
    if not isinstance(text, str) or not re.fullmatch(r"-?[0-9]{1,20}|0x[0-9A-Fa-f]{1,16}", text):
        raise header.error(key, f"`{field}` must be a number", field)
    return int(text, 16 if "x" in text else 10)
