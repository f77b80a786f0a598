"""Which physical registers carry an ordinary function's floating-point parameters.

The mapping stops at the first parameter whose place the calling convention leaves in any doubt.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from mir.embedded_ir import Parameter
from mir.floats import FORMATS, FloatFormat, FPClass

if TYPE_CHECKING:
    from mir.function import Function

_ORDINARY_CONVENTIONS = ("", "ccc", "fastcc")
_TYPE = re.compile(
    r"(?:<(?P<lanes>[2-9]|[1-9]\d) x )?"
    r"(?:(?P<float>half|bfloat|float|double)|i(?P<bits>1|8|16|32|64)"
    r"|ptr(?: addrspace\((?P<space>\d)\))?)>?"
)
# Each of these takes a parameter out of the usual sequence of registers.
_ELSEWHERE = re.compile(r"\b(inreg|byval|byref|sret|nest|inalloca|preallocated|swift\w+)\b")


class FloatArgument(NamedTuple):
    """Floats in registers. They fill the low bits, and the first register holds the lowest."""

    registers: tuple[str, ...]
    format: FloatFormat
    lanes: int
    nofpclass: FPClass


def float_arguments(function: Function) -> list[FloatArgument]:
    ir, place = function.ir, _CONVENTIONS.get(function.target.arch)
    if ir is None or place is None or ir.calling_convention not in _ORDINARY_CONVENTIONS:
        return []
    # A result that does not fit in registers is returned through a hidden first parameter.
    result = _TYPE.fullmatch(ir.result.type)
    if ir.result.type != "void" and not (result and int(result["lanes"] or 1) <= 16):
        return []
    return list(place(function, _shapes(function, ir.parameters)))


class _Shape(NamedTuple):
    format: FloatFormat | None
    width: int
    lanes: int
    nofpclass: FPClass


def _shapes(function: Function, parameters: tuple[Parameter, ...]) -> Iterator[_Shape]:
    for parameter in parameters:
        type = _TYPE.fullmatch(parameter.type)
        if type is None or _ELSEWHERE.search(parameter.text):
            return
        format = FORMATS.get(type["float"])
        pointer = function.target.pointer_width(int(type["space"] or 0))
        width = format.width if format else int(type["bits"] or pointer)
        yield _Shape(format, width, int(type["lanes"] or 1), parameter.nofpclass)


def _amdgcn(function: Function, shapes: Iterator[_Shape]) -> Iterator[FloatArgument]:
    """Each 32 bits take the next of 31 VGPRs. From gfx8 on, two halves share one."""
    has_halves, first = (function.target.generation or 0) >= 8, 0
    for format, width, lanes, nofpclass in shapes:
        is_half = format is not None and format.name == "half"
        packed = 2 if is_half and has_halves and lanes % 2 == 0 else 1
        if width > 64 or (width < 32 and lanes > packed == 1):
            return
        for _ in range(lanes // packed):
            registers = tuple(f"$vgpr{first + word}" for word in range(max(width // 32, 1)))
            first += len(registers)
            if first > 31:
                return
            if format and (width > 16 or (is_half and has_halves)):
                yield FloatArgument(registers, format, packed, nofpclass)


def _aarch64(function: Function, shapes: Iterator[_Shape]) -> Iterator[FloatArgument]:
    """Floats and short vectors take the next of eight vector registers; integers have their own."""
    number = 0
    for format, width, lanes, nofpclass in shapes:
        size = width * lanes
        if number == 8 or (lanes > 1 and size not in (64, 128)):
            return
        if format:
            name = {16: "h", 32: "s", 64: "d", 128: "q"}[size]
            yield FloatArgument((f"${name}{number}",), format, lanes, nofpclass)
        number += format is not None or lanes > 1


_CONVENTIONS = {"amdgcn": _amdgcn, "aarch64": _aarch64}
