"""Which physical registers carry the parameters and call results that the IR declares bounds of.

The mapping stops at the first parameter whose place the calling convention leaves in any doubt.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mir.abi.calls import callee_name
from mir.abi.mathlib import math_library
from mir.abi.promises import Promise, one_of, promise_of
from mir.embedded_ir import Parameter
from mir.floats import FORMATS, FloatFormat

if TYPE_CHECKING:
    from mir.function import Function
    from mir.instruction import Instruction

_ORDINARY_CONVENTIONS = ("", "ccc", "fastcc")
# A pixel shader is left out: its unused parameters may be given no registers.
_SHADER_CONVENTIONS = {f"amdgpu_{name}" for name in ("cs", "vs", "gs", "hs", "es", "ls")}
_GRAPHICS_CONVENTIONS = {"amdgpu_gfx", *_SHADER_CONVENTIONS}
_TYPE = re.compile(
    r"(?:<(?P<lanes>[2-9]|[1-9]\d) x )?"
    r"(?:(?P<float>half|bfloat|float|double)|i(?P<bits>1|8|16|32|64|128)"
    r"|ptr(?: addrspace\((?P<space>[0-6])\))?)>?"
)
# Each of these takes a parameter out of the usual sequence of registers.
_ELSEWHERE = re.compile(r"(?<!%)\b(byval|byref|sret|nest|inalloca|preallocated|swift\w+)\b")
_IN_REGISTER = re.compile(r"(?<!%)\binreg\b")
_FLAGGED_GLOBAL = re.compile(r"target-flags\([^)]*\) @([-\w.$]+)")
_RISCV_SUFFIXES = {16: "h", 32: "f", 64: "d"}
_SPARE_SGPRS = 12  # more `inreg` words than this may overflow into VGPRs
_SYSTEM_V = re.compile(r"x86[-_]64(?!.*(win|mingw|uefi))|x86_64.*darwin")
# By whether they hold 64 bits.
_X86_PARAMETERS = {
    False: ("$edi", "$esi", "$edx", "$ecx", "$r8d", "$r9d"),
    True: ("$rdi", "$rsi", "$rdx", "$rcx", "$r8", "$r9"),
}
_X86_RESULTS = {8: "$al", 16: "$ax", 32: "$eax", 64: "$rax"}


class Passed(NamedTuple):
    """Lanes in registers. They fill the low bits, and the first register holds the lowest."""

    registers: tuple[str, ...]
    lanes: int
    promise: Promise

    @property
    def share(self) -> int:
        """How many of the bits each register holds."""
        return self.promise.width * self.lanes // len(self.registers)


class Shape(NamedTuple):
    """A parameter or a result of a scalar or vector type."""

    format: FloatFormat | None
    width: int
    lanes: int
    promise: Promise | None
    is_inreg: bool


_Place = tuple[Shape, tuple[str, ...], int]  # a value, some of its registers, and their lanes


def declared_parameters(function: Function) -> list[Passed]:
    ir, arch = function.ir, function.target.arch
    if ir is None or not any(map(promise_of, ir.parameters)):
        return []
    # A result that does not fit in registers is returned through a hidden first parameter.
    is_shifted = not _fits_registers(ir.result.type, arch)
    if is_shifted and arch == "amdgcn":
        return []
    passed = _passed(function, ir.calling_convention, shapes_of(function, ir.parameters))
    # That takes no register from the floats, and on AArch64 none from the integers either.
    return [each for each in passed if each.promise.format or arch == "aarch64" or not is_shifted]


def declared_results(function: Function, call: Instruction) -> list[Passed]:
    """What the callee's declaration promises, or else all of the function's calls to it.

    The math library is left out: a call to it may be the legalizer's, which made no promise.
    """
    ir = function.module_ir
    if not ir.callees_with_promises or not call.implicit_defs:
        return []
    name = callee_name(call) or _flagged_callee(call)
    if name is None or name not in ir.callees_with_promises:
        return []
    callee = ir.function(name)
    library = math_library(function.target)
    if callee is None or (library and library.named(name)):
        return []
    shape = next(shapes_of(function, [callee.result]), None)
    if shape is None or shape.is_inreg:
        return []
    if shape.promise is None:
        sites = ir.results_of_calls(function.name, name)
        promises = [promise_of(each) if each.type == callee.result.type else None for each in sites]
        if not promises or not all(promises):
            return []
        shape = shape._replace(promise=one_of([each for each in promises if each]))
    # A result is where a first parameter would be, but for x86's integers.
    passed = _passed(function, callee.calling_convention, iter([shape]), call.implicit_defs)
    if function.target.arch == "x86" and not shape.format and shape.lanes == 1:
        passed = [each._replace(registers=(_X86_RESULTS.get(shape.width, ""),)) for each in passed]
    return [each for each in passed if set(each.registers) <= set(call.implicit_defs)]


def _flagged_callee(call: Instruction) -> str | None:
    named = (_FLAGGED_GLOBAL.fullmatch(str(each)) for each in call.immediates)
    return next((found[1] for found in named if found), None)


def shapes_of(function: Function, parameters: Sequence[Parameter]) -> Iterator[Shape]:
    """As far as the first that is of any other type, or is passed in another way."""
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
        yield Shape(format, width, int(type["lanes"] or 1), promise_of(parameter), is_inreg)


def _passed(
    function: Function, convention: str, shapes: Iterator[Shape], written: Sequence[str] = ()
) -> list[Passed]:
    arch = function.target.arch
    places: Iterator[_Place] = iter(())
    if arch == "amdgcn" and convention in (*_ORDINARY_CONVENTIONS, *_GRAPHICS_CONVENTIONS):
        places = _amdgcn(function, convention, shapes)
    elif arch == "riscv" and convention in _ORDINARY_CONVENTIONS:
        places = _riscv(function, shapes, written)
    elif arch == "aarch64" and convention in _ORDINARY_CONVENTIONS:
        places = _in_two_files(shapes, _aarch64_integer, {16: "h", 32: "s", 64: "d", 128: "q"})
    elif _SYSTEM_V.match(function.target.triple) and convention in _ORDINARY_CONVENTIONS:
        places = _in_two_files(shapes, _x86_integer, dict.fromkeys((16, 32, 64, 128), "xmm"))
    return [Passed(names, lanes, shape.promise) for shape, names, lanes in places if shape.promise]


def _fits_registers(result: str, arch: str) -> bool:
    """Whether it is void, or a value that surely fits; on AMDGPU also a flat structure."""
    members = [_TYPE.fullmatch(member.strip()) for member in result.strip("{}").split(",")]
    words = (
        int(member["lanes"] or 1) * (4 if member["bits"] == "128" else 2) if member else 33
        for member in members
    )
    return result == "void" or sum(words) <= (32 if arch == "amdgcn" else 2)


def _amdgcn(function: Function, convention: str, shapes: Iterator[Shape]) -> Iterator[_Place]:
    """Each 32 bits take the next of 31 VGPRs. From gfx8 on, two 16-bit lanes share one."""
    has_halves = (function.target.generation or 0) >= 8
    taken, limits = {"vgpr": 0, "sgpr": 0}, {"vgpr": 31, "sgpr": _SPARE_SGPRS}
    for shape in shapes:
        format, width, lanes, _, is_inreg = shape
        if convention in _GRAPHICS_CONVENTIONS and width < 16:  # these may go on the stack
            return
        is_half = format is not None and format.name == "half"
        if lanes > 1 and (width == 1 or (width == 16 and format and not is_half)):
            return
        words, packed = max(width // 32, 1), 2 if width == 16 and has_halves else 1
        file = "sgpr" if is_inreg else "vgpr"
        # Only a shader's SGPRs start at the first: another function's follow its hidden ones.
        is_placed = not is_inreg or convention in _SHADER_CONVENTIONS
        is_plain = width > 16 or ((is_half and has_halves) if format else lanes == 1 or packed == 2)
        for lane in range(0, lanes, packed):
            registers = tuple(f"${file}{taken[file] + word}" for word in range(words))
            taken[file] += words
            if taken[file] > limits[file]:
                return
            if is_placed and is_plain:
                yield shape, registers, min(packed, lanes - lane)


def _aarch64_integer(number: int, width: int) -> str | None:
    return f"${'x' if width == 64 else 'w'}{number}" if number < 8 else None


def _x86_integer(number: int, width: int) -> str | None:
    return _X86_PARAMETERS[width == 64][number] if number < 6 else None


def _in_two_files(
    shapes: Iterator[Shape], integer: Callable[[int, int], str | None], names: dict[int, str]
) -> Iterator[_Place]:
    """Floats and short vectors take the next of eight vector registers; integers have their own."""
    vectors, integers = itertools.count(), itertools.count()
    has_pair = False  # where the integers after one go depends on the system
    for shape in shapes:
        size = shape.width * shape.lanes
        if shape.lanes > 1 and (size not in (64, 128) or not 8 <= shape.width <= 64):
            return
        if shape.format or shape.lanes > 1:
            if (number := next(vectors)) == 8:
                return
            yield shape, (f"${names[size]}{number}",), shape.lanes
        elif size > 64:
            has_pair = True
        elif not has_pair and (name := integer(next(integers), size)):
            yield shape, (name,), 1


def _riscv(function: Function, shapes: Iterator[Shape], written: Sequence[str]) -> Iterator[_Place]:
    """Floats take the next of f10 to f17, if the ABI has such wide ones: the code shows that.

    Integers take the next one or two of x10 to x17.
    """
    shown = written or {name for each in function.blocks[:1] for inst in each for name in inst.uses}
    word, floats, integers = function.target.pointer_width(0), 10, 10
    for shape in shapes:
        if shape.lanes > 1:
            return
        if shape.format:
            name = f"$f{floats}_{_RISCV_SUFFIXES[shape.width]}"
            if name not in shown or floats > 17:
                return
            yield shape, (name,), 1
            floats += 1
            continue
        count = 2 if shape.width == 2 * word else 1  # one that is wider goes by its address
        if shape.width <= 2 * word and integers + count <= 18:
            yield shape, tuple(f"$x{integers + index}" for index in range(count)), 1
        integers += count
