"""Which physical registers carry an ordinary function's floating-point parameters.

The mapping stops at the first parameter whose place the calling convention leaves in any doubt.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from mir.embedded_ir import Parameter
from mir.floats import FORMATS, FloatFormat, FPClass

if TYPE_CHECKING:
    from mir.function import Function

_ORDINARY_CONVENTIONS = ("", "ccc", "fastcc")
# A pixel shader is left out: its unused parameters may be given no registers.
_GRAPHICS_CONVENTIONS = {f"amdgpu_{name}" for name in ("gfx", "cs", "vs", "gs", "hs", "es", "ls")}
_TYPE = re.compile(
    r"(?:<(?P<lanes>[2-9]|[1-9]\d) x )?"
    r"(?:(?P<float>half|bfloat|float|double)|i(?P<bits>1|8|16|32|64|128)"
    r"|ptr(?: addrspace\((?P<space>\d)\))?)>?"
)
# Each of these takes a parameter out of the usual sequence of registers.
_ELSEWHERE = re.compile(r"(?<!%)\b(byval|byref|sret|nest|inalloca|preallocated|swift\w+)\b")
_IN_REGISTER = re.compile(r"(?<!%)\binreg\b")
_RISCV_SUFFIXES = {16: "h", 32: "f", 64: "d"}
_SPARE_SGPRS = 12  # more `inreg` words than this may overflow into VGPRs


class FloatArgument(NamedTuple):
    """Floats in registers. They fill the low bits, and the first register holds the lowest."""

    registers: tuple[str, ...]
    format: FloatFormat
    lanes: int
    nofpclass: FPClass


def float_arguments(function: Function) -> list[FloatArgument]:
    ir, arch = function.ir, function.target.arch
    if ir is None or arch not in _CONVENTIONS:
        return []
    convention = ir.calling_convention
    is_graphics = arch == "amdgcn" and convention in _GRAPHICS_CONVENTIONS
    if convention not in _ORDINARY_CONVENTIONS and not is_graphics:
        return []
    # A result that does not fit in registers is returned through a hidden first parameter. Only
    # on AMDGPU does that take a register from the floats.
    if arch == "amdgcn" and not _is_small(ir.result.type):
        return []
    return list(_CONVENTIONS[arch](function, _shapes(function, ir.parameters)))


def _is_small(result: str) -> bool:
    """Whether it is void, or a value or a flat structure that surely fits in 32 VGPRs."""
    members = [_TYPE.fullmatch(member.strip()) for member in result.strip("{}").split(",")]
    words = (
        int(member["lanes"] or 1) * (4 if member["bits"] == "128" else 2) if member else 33
        for member in members
    )
    return result == "void" or sum(words) <= 32


class _Shape(NamedTuple):
    format: FloatFormat | None
    width: int
    lanes: int
    nofpclass: FPClass
    is_inreg: bool


def _shapes(function: Function, parameters: tuple[Parameter, ...]) -> Iterator[_Shape]:
    for parameter in parameters:
        type = _TYPE.fullmatch(parameter.type)
        is_inreg = bool(_IN_REGISTER.search(parameter.text))
        if type is None or _ELSEWHERE.search(parameter.text):
            return
        if is_inreg and function.target.arch != "amdgcn":
            return
        format = FORMATS.get(type["float"])
        pointer = function.target.pointer_width(int(type["space"] or 0))
        width = format.width if format else int(type["bits"] or pointer)
        yield _Shape(format, width, int(type["lanes"] or 1), parameter.nofpclass, is_inreg)


def _amdgcn(function: Function, shapes: Iterator[_Shape]) -> Iterator[FloatArgument]:
    """Each 32 bits take the next of 31 VGPRs. From gfx8 on, two 16-bit lanes share one."""
    has_halves, first, sgprs = (function.target.generation or 0) >= 8, 0, 0
    is_graphics = function.ir and function.ir.calling_convention in _GRAPHICS_CONVENTIONS
    for format, width, lanes, nofpclass, is_inreg in shapes:
        if is_graphics and width < 16:  # these may go on the stack
            return
        is_half = format is not None and format.name == "half"
        if width > 128 or (lanes > 1 and (width == 1 or (width == 16 and format and not is_half))):
            return
        words, packed = max(width // 32, 1), 2 if width == 16 and has_halves else 1
        if is_inreg:
            sgprs += words * lanes
            if sgprs > _SPARE_SGPRS:
                return
            continue
        for lane in range(0, lanes, packed):
            registers = tuple(f"$vgpr{first + word}" for word in range(words))
            first += words
            if first > 31:
                return
            if format and (width > 16 or (is_half and has_halves)):
                yield FloatArgument(registers, format, min(packed, lanes - lane), nofpclass)


def _in_vector_registers(
    shapes: Iterator[_Shape], names: Mapping[int, str]
) -> Iterator[FloatArgument]:
    """Floats and short vectors take the next of eight vector registers; integers have their own."""
    number = 0
    for format, width, lanes, nofpclass, _ in shapes:
        size = width * lanes
        if number == 8 or (lanes > 1 and (size not in (64, 128) or not 8 <= width <= 64)):
            return
        if format:
            yield FloatArgument((f"${names[size]}{number}",), format, lanes, nofpclass)
        number += format is not None or lanes > 1


def _aarch64(function: Function, shapes: Iterator[_Shape]) -> Iterator[FloatArgument]:
    return _in_vector_registers(shapes, {16: "h", 32: "s", 64: "d", 128: "q"})


def _x86(function: Function, shapes: Iterator[_Shape]) -> Iterator[FloatArgument]:
    """Only the System V convention of x86-64."""
    if re.match(r"x86[-_]64(?!.*(win|mingw|uefi))|x86_64.*darwin", function.target.triple):
        yield from _in_vector_registers(shapes, dict.fromkeys((16, 32, 64, 128), "xmm"))


def _riscv(function: Function, shapes: Iterator[_Shape]) -> Iterator[FloatArgument]:
    """Floats take the next of f10 to f17, if the ABI has such wide ones: the code shows that."""
    read = {name for each in function.blocks[:1] for inst in each for name in inst.uses}
    number = 10
    for format, width, lanes, nofpclass, _ in shapes:
        if lanes > 1 or number > 17:
            return
        if format:
            name = f"$f{number}_{_RISCV_SUFFIXES[width]}"
            if name not in read:
                return
            yield FloatArgument((name,), format, 1, nofpclass)
            number += 1


_CONVENTIONS = {"amdgcn": _amdgcn, "aarch64": _aarch64, "riscv": _riscv, "x86": _x86}
