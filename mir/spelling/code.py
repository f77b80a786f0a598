"""Misspellings in a body. A form is looked at once, however many lines have it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

from mir import opcodes
from mir.instruction import Form
from mir.opcodes import SIGNATURES
from mir.operands import IntrinsicID, Opaque, Register
from mir.spelling import words
from mir.spelling.nearest import Slip, is_sibling, listed_names, nearest

_PHYSICAL_REGISTER = re.compile(r"\$\w+")
_NUMBER = re.compile(r"\d+")
_TYPE_SUFFIXES = re.compile(r"(\.((nx)?v\d+)?(bf|[fip])\d+){1,8}$")
_FIRST_WORD = re.compile(r"[A-Za-z][\w-]*(?=[ (])")
_MEMORY_FIELD = re.compile(r",\s*(!?[A-Za-z][\w.]*) ")
_KEYWORD = re.compile(r"(?<![\w%$@.!-])[A-Za-z][a-z-]{3,}+(?!\w)")
# Hexagon's $sgp0 would pass for a slip in a file that names no target.
_ANY_TARGETS_PARTS = frozenset({"", "noreg", "sgp0"}.union(*words.REGISTER_PARTS.values()))
_TWO_SLIPS_FROM = 10  # letters in a generic opcode


def slips_in_form(form: Form, banks: Iterable[str], arch: str) -> list[Slip]:
    found = [_opcode_slip(form.opcode, opcodes.revision())]
    found += [_slip("flag", flag, words.INSTRUCTION_FLAGS) for flag in form.flags]
    for operand in (*form.results, *form.operands):
        if isinstance(operand, Register) and not operand.is_virtual:
            found.append(_register_slip(operand.name, arch))
        elif isinstance(operand, IntrinsicID) and form.operation not in SIGNATURES:
            found.append(_intrinsic_slip(operand.name, opcodes.revision()))
        elif isinstance(operand, Opaque) and (first := _FIRST_WORD.match(operand.text)):
            is_directive = form.opcode == "CFI_INSTRUCTION"
            found.append(None if is_directive else _slip("word", first[0], words.OPERAND_WORDS))
    for memory in form.memory:
        fields = _MEMORY_FIELD.findall(re.sub(r'`[^`]*`|"[^"]*"', "", memory.text))
        flags = [flag for flag in memory.flags if flag[0] != '"']
        found += [_slip("word", word, words.MEMORY_WORDS) for word in flags + fields]
    if arch == "amdgcn":
        found += [_slip("register bank", bank, words.AMDGPU_BANKS) for bank in banks]
    return [slip for slip in found if slip]


def slips_in_registers(text: str, arch: str) -> Iterator[Slip]:
    """Those among the physical registers that some text names."""
    return filter(None, (_register_slip(name, arch) for name in _PHYSICAL_REGISTER.findall(text)))


def slip_in_bad_line(code: str) -> Slip | None:
    """A misspelt keyword, which may be why a line cannot be parsed."""
    known = words.BLOCK_WORDS + words.OPERAND_WORDS + words.MEMORY_WORDS + words.INSTRUCTION_FLAGS
    slips = (_slip("word", word, known) for word in _KEYWORD.findall(code[:1000]))
    return next(filter(None, slips), None)


@functools.lru_cache(maxsize=1 << 10)
def _slip(kind: str, word: str, known: tuple[str, ...]) -> Slip | None:
    meant = None if word in known else nearest(word, known)
    return Slip(kind, word, meant) if meant else None


@functools.lru_cache(maxsize=1 << 12)
def _opcode_slip(opcode: str, _revision: int) -> Slip | None:
    if opcode in SIGNATURES or opcode in words.GENERIC_OPCODES or opcode in words.LOOKALIKE_OPCODES:
        return None
    if opcode[0] not in "Gg":
        return _slip("opcode", opcode, words.OTHER_OPCODES)
    known = sorted(name for name in {*SIGNATURES, *words.GENERIC_OPCODES} if name.startswith("G_"))
    # A target's own generic opcodes come in families, to which later LLVMs add.
    is_long = len(opcode) >= _TWO_SLIPS_FROM and "AMDGPU" not in opcode
    meant = nearest(opcode, known) or (nearest(opcode, known, slips=2) if is_long else None)
    return Slip("opcode", opcode, meant) if meant and not is_sibling(opcode, meant) else None


@functools.lru_cache(maxsize=1 << 10)
def _intrinsic_slip(name: str, _revision: int) -> Slip | None:
    """Of an intrinsic that has no signature little is known, however it is spelled."""
    groups = listed_names("intrinsics.txt")
    prefix = max((prefix for prefix in groups if name.startswith(prefix)), key=len, default="llvm.")
    bare = _TYPE_SUFFIXES.sub("", name)
    listed = groups[prefix]
    if not listed or name.removeprefix(prefix) in listed or bare.removeprefix(prefix) in listed:
        return None
    known = [start + rest for start, names in groups.items() for rest in names]
    for word in dict.fromkeys((name, bare)):
        if (meant := nearest(word, known)) and meant != word and not is_sibling(word, meant):
            return Slip("intrinsic", word, meant, meant in SIGNATURES)
    return None


@functools.lru_cache(maxsize=1 << 12)
def _register_slip(name: str, arch: str) -> Slip | None:
    """Another target's register is no slip: small tests often name one whatever their triple."""
    own = words.REGISTER_PARTS.get(arch, ())
    if not arch:  # only AMDGPU's names are long enough to tell from any other target's
        own = ("vgpr0", "sgpr0", "agpr0")
    parts = [_mended_part(part, (*own, "noreg")) for part in name[1:].split("_")]
    meant = "$" + "_".join(parts)
    return Slip("register", name, meant) if meant != name else None


def _mended_part(part: str, own: tuple[str, ...]) -> str:
    shape = _NUMBER.sub("0", part)
    if shape in _ANY_TARGETS_PARTS or not (meant := nearest(shape, own)):
        return part
    numbers = iter(_NUMBER.findall(part))
    return _NUMBER.sub(lambda _: next(numbers, "0"), meant)
