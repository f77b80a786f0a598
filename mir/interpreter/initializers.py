"""What the embedded IR says of a global variable. Only arrays of one scalar type are understood."""

from __future__ import annotations

import math
import re

import attrs

from mir.function import Function
from mir.literals import FLOAT_TYPES, read_float, read_integer

_SCALAR = r"half|bfloat|float|double|x86_fp80|fp128|i(?:8|16|32|64|128)\b"
_DEFINITION = re.compile(
    rf"\b(?P<kind>constant|global) (?P<counts>(?:[\[<]\d{{1,9}} x )*)"
    rf"(?P<scalar>{_SCALAR})[\]>]*(?P<rest>.*)"
)
_LARGEST = 1 << 24


@attrs.frozen
class Variable:
    space: int = 0
    alignment: int = 16
    size: int = 0  # in bytes; 0 if unknown
    constant: bytes = b""


def _pool_entry(function: Function, index: str) -> str:
    """An entry of the function's constant pool, as the IR would define it."""
    entries = function.header.get("constants")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and entry.get("id") == index:
            return f"constant {entry.get('value')}, align {entry.get('alignment')}"
    return ""


def read_variable(function: Function, name: str) -> Variable | None:
    """Reads `@global` or `%const.0`."""
    if name.startswith("%const."):
        text = _pool_entry(function, name.removeprefix("%const."))
    else:
        text = function.module_ir.variable(name[1:])
    if not text:
        return None
    space = re.search(r"addrspace\((\d{1,8})\).*\b(constant|global)\b", text[:200])
    alignment = re.search(r", align ([1-9]\d{0,5})\b", text)
    variable = Variable(int(space[1]) if space else 0, int(alignment[1]) if alignment else 16)
    match = _DEFINITION.search(text)
    if not match:
        return variable
    scalar = match["scalar"]
    width = FLOAT_TYPES[scalar][0] if scalar in FLOAT_TYPES else int(scalar[1:])
    size = math.prod(map(int, re.findall(r"\d+", match["counts"]))) * width // 8
    contents = b""
    if match["kind"] == "constant" and size <= _LARGEST:
        contents = _contents(
            scalar + match["rest"], scalar, width, size, function.target.is_big_endian
        )
    return attrs.evolve(variable, size=size, constant=contents if len(contents) == size else b"")


def _element(scalar: str, literal: str, width: int) -> int:
    if literal in ("undef", "poison"):
        return 0
    return read_float(scalar, literal) if scalar in FLOAT_TYPES else read_integer(literal, width)


def _contents(text: str, scalar: str, width: int, size: int, is_big_endian: bool) -> bytes:
    if text.startswith(f"{scalar} zeroinitializer"):
        return bytes(size)
    if string := re.match(r'i8 c"([^"]*)"', text):
        escaped = string[1].encode(errors="replace")
        return re.sub(rb"\\([\dA-Fa-f]{2})", lambda code: bytes([int(code[1], 16)]), escaped)
    literals = re.findall(rf"\b{scalar} (?!splat)([-+\w.]+(?:\(\w+\))?)", text)
    if text.startswith(f"{scalar} splat"):
        literals *= 8 * size // width
    try:
        elements = [_element(scalar, literal, width) for literal in literals]
    except ValueError:
        return b""
    return b"".join(e.to_bytes(width // 8, "big" if is_big_endian else "little") for e in elements)
