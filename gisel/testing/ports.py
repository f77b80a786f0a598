"""Brings a value in or out of a function through real registers, so that llc accepts the code."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from mir import LLT, Function
from mir.internal import is_return
from mir.interpreter.internal import overlap


class _File(NamedTuple):
    triple: str  # a pattern
    banks: str  # likewise; `vector` stands for a vector that has none yet
    registers: dict[int, Sequence[str]]  # by width, ascending


def _numbered(template: str, start: int = 0) -> list[str]:
    return [template.format(number) for number in range(start, start + 8)]


def _tuples(stem: str) -> dict[int, Sequence[str]]:
    def names(count: int) -> list[str]:
        starts = range(0, 64, 1 << (count - 1).bit_length())
        return ["$" + "_".join(f"{stem}{start + i}" for i in range(count)) for start in starts]

    return {32 * count: names(count) for count in (1, 2, 3, 4, 8, 16)}


_X86 = ("ax", "cx", "dx", "si", "di", "bx")
_FILES = (
    _File("amdg.*", "_|vector|vgpr", _tuples("vgpr")),
    _File("amdg.*", "sgpr", _tuples("sgpr")),
    _File("(aarch64|arm64).*", "_|gpr", {32: _numbered("$w{}"), 64: _numbered("$x{}")}),
    _File(
        "(aarch64|arm64).*",
        "vector|fpr",
        {width: _numbered(f"${c}{{}}") for c, width in zip("hsdq", (16, 32, 64, 128), strict=True)},
    ),
    _File("riscv32.*", "_|gprb", {32: _numbered("$x{}", 10)}),
    _File("riscv64.*", "_|gprb", {64: _numbered("$x{}", 10)}),
    _File("riscv.*", "fprb", {32: _numbered("$f{}_f", 10), 64: _numbered("$f{}_d", 10)}),
    _File("x86_64.*", "_|gpr", {32: [f"$e{r}" for r in _X86], 64: [f"$r{r}" for r in _X86]}),
    _File("i.86.*", "_|gpr", {32: [f"$e{r}" for r in _X86]}),
    _File("(x86_64|i.86).*", "vector|vecr", {128: _numbered("$xmm{}")}),
    _File("(arm|thumb).*", "_|gprb", {32: _numbered("$r{}")}),
    _File("(arm|thumb).*", "vector|fprb", {32: _numbered("$s{}"), 64: _numbered("$d{}")}),
)


class _Layout(NamedTuple):
    """A value, widened to `whole` if need be, and cut into `parts` for the `registers`."""

    width: int
    registers: Sequence[str]
    whole: str
    parts: list[str]
    defined: dict[str, str]  # each of those as it is written left of a `=`


def _layout(function: Function, register: str, taken: Sequence[str]) -> _Layout | None:
    type, bank, target = function.types[register], function.bank(register), function.target
    kind = "vector" if type.is_vector and bank == "_" else bank
    files = (f for f in _FILES if re.fullmatch(f.triple, target.triple))
    file = next((each.registers for each in files if re.fullmatch(each.banks, kind)), None)
    if file is None or type.is_scalable:
        return None
    width = next((each for each in file if each >= type.size), max(file))
    count = -(-type.size // width)
    free = [r for r in file[width] if not any(overlap(target.arch, r, each) for each in taken)]
    if len(free) < count or (width != type.size and (type.is_vector or type.is_pointer)):
        return None
    number = max((int(r[1:]) for r in function.definitions if r[1:].isdecimal()), default=0) + 1
    whole = register if count * width == type.size else f"%{number}"
    parts = [f"%{number + 1 + index}" for index in range(count)] if count > 1 else [whole]
    types = dict.fromkeys(parts, LLT(width)) | {whole: LLT(count * width), register: type}
    defined = {name: f"{name}:{bank}({each})" for name, each in types.items()}
    return _Layout(width, free[:count], whole, parts, defined)


def bring_in(function: Function, register: str, bits: int) -> tuple[list[str], dict[str, int]]:
    """Lines for the function's start that define the register, and inputs that give it `bits`."""
    code = (each for each in function.instructions() if not is_return(each.opcode))
    layout = _layout(function, register, [r for each in code for r in each.uses if r[0] == "$"])
    if layout is None:
        return [], {}
    width, registers, whole, parts, defined = layout
    lines = [f"{defined[part]} = COPY {r}" for part, r in zip(parts, registers, strict=True)]
    if len(parts) > 1:
        lines.append(f"{defined[whole]} = G_MERGE_VALUES {', '.join(parts)}")
    if whole != register:
        lines.append(f"{defined[register]} = G_TRUNC {whole}")
    return lines, {r: (bits >> width * i) & ((1 << width) - 1) for i, r in enumerate(registers)}


def give_out(function: Function, register: str) -> list[str]:
    """Lines that make the register the function's result."""
    if (layout := _layout(function, register, ())) is None:
        return []
    _, registers, whole, parts, defined = layout
    lines = [] if whole == register else [f"{defined[whole]} = G_ZEXT {register}"]
    if len(parts) > 1:
        lines.append(f"{', '.join(defined[part] for part in parts)} = G_UNMERGE_VALUES {whole}")
    return lines + [f"{r} = COPY {part}" for r, part in zip(registers, parts, strict=True)]
