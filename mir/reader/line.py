"""Parses the text of one instruction."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from mir import limits, literals, opcodes
from mir import operands as kinds
from mir.instruction import Form, virtual_names
from mir.llc_flags import ImpliedFlags
from mir.llt import LLT
from mir.memory import MemoryOperand
from mir.operands import Operand, Register
from mir.spelling.nearest import nearest
from mir.spelling.words import INSTRUCTION_FLAGS, REGISTER_FLAGS
from mir.syntax import code_of, split_commas, unquote_name
from mir.target import Architecture, Target

_NOT_REGISTERS = r"(?:bb|ir|ir-block|stack|fixed-stack|const|jump-table|subreg)\."
_VIRTUAL = rf"%(?:[0-9]+|(?!{_NOT_REGISTERS})[A-Za-z_$-][\w$-]*)"
VIRTUAL_REGISTER = re.compile(f"({_VIRTUAL})", re.ASCII)

_REGISTER_FLAGS = "|".join(REGISTER_FLAGS)
_REGISTER = re.compile(
    rf"(?P<flags>(?:(?:{_REGISTER_FLAGS})\s+)*)(?P<name>{_VIRTUAL}|\$\w+|_)(?:\.(?P<sub>\w+))?"
    r"(?P<annotation>(?:\s*:\s*(?P<bank>\w+))?"
    r"(?:\s*\((?!tied-def)(?P<type>[^()]*)\))?(?:\s*\(tied-def \d+\))?(?:\((?P<late>[^()]*)\))?)",
    re.ASCII,
)
_STARTS_REGISTER = re.compile(rf"(?:{_REGISTER_FLAGS})(?:\s|$)|\$|%(?!{_NOT_REGISTERS})|_[\s,]")
# Any word before an opcode in capitals is a flag, though perhaps a later LLVM's or a misspelt one.
_OPCODE = re.compile(
    rf"((?>(?:(?:{'|'.join(INSTRUCTION_FLAGS)})\s+"
    r"|(?![A-Z]+_)[A-Za-z][\w-]*\s+(?=(?:[A-Za-z-]+\s+){0,9}G_)"
    r"|[a-z][a-z-]*\s+(?=(?:[a-z-]+\s+){0,9}[A-Z]{2}))*))([A-Za-z_]\w*)(?:\s+|$|(?=[%$]))",
    re.ASCII,
)
_EXTRA = re.compile(
    r"(debug-location|debug-instr-number|p(re|ost)-instr-symbol|heap-alloc-marker|pcsections|mmra"
    r"|cfi-type|deactivation-symbol)\s"
)
_BEFORE_MEMORY = re.compile(r'(?>(?:[^":]++|"[^"]*+"|:(?!:))*)(?=::)')
_MEMORY = re.compile(
    r"""\(\s*(?P<flags>(?:"[^"]*"\s*|[\w-]+\s+|syncscope\("[^"]*"\)\s*)*?)
    (?:\((?P<type>[^()]*)\)|(?P<bytes>\d{1,9})|unknown-size)(?P<rest>.*)\)""",
    re.VERBOSE,
)
_PREDICATES = {
    "int": "eq ne ugt uge ult ule sgt sge slt sle",
    "float": "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true",
}
_MOST_CACHED = 1 << 15


class LineFault(Exception):
    """A cause, and perhaps the fragment of the line to point at."""


class ParsedLine(NamedTuple):
    """A form, and what its text says of each virtual register, by position."""

    form: Form
    virtual_count: int
    result_count: int
    types: tuple[tuple[int, LLT], ...]
    banks: tuple[tuple[int, str], ...]
    written: tuple[int, ...]


def line_cache(target: Target, implied: ImpliedFlags) -> dict[str, ParsedLine]:
    """The lines seen so far, by their text without its virtual registers.

    Threads share it. An entry is immutable and follows from its key, so it is safe to `get` and to
    set one, and for another thread to replace or drop it at any time.
    """
    cache = _cache_for(
        target.triple, target.llc_flags, target.architecture, implied, opcodes.revision()
    )
    if len(cache) > _MOST_CACHED:
        cache.clear()
    return cache


@functools.lru_cache(maxsize=8)
def _cache_for(*_all_that_parsing_reads: object) -> dict[str, ParsedLine]:
    return {}


def parse_line(
    text: str, target: Target, implied: ImpliedFlags
) -> tuple[ParsedLine, tuple[str, ...]]:
    """What lines like this one share, and the names of its own virtual registers."""
    try:
        form, names = _parse_form(code_of(text), target, implied)
    except ValueError as error:
        raise LineFault(str(error)) from None
    types, banks, written = [], [], []
    result_count = sum(result.is_virtual for result in form.results)
    for index, register in enumerate(form.virtuals):
        bank, type = _annotation(register.annotation, target, target.architecture)
        types += [(index, type)] if type else []
        banks += [(index, bank)] if bank and bank != "_" else []
        written += [index] if index < result_count or register.is_def else []
    facts = tuple(types), tuple(banks), tuple(written)
    return ParsedLine(form, len(names), result_count, *facts), names


def _parse_form(code: str, target: Target, implied: ImpliedFlags) -> tuple[Form, tuple[str, ...]]:
    """The form, and the names of its virtual registers."""
    brace = code[-1] if code[-1] == "{" or (code[-1] == "}" and "{" not in code) else ""
    code = code.removesuffix(brace).rstrip()
    results = []
    if _STARTS_REGISTER.match(code):
        left, equals, code = code.partition("=")
        if not equals:
            raise LineFault("expected `=` and an opcode after the result; is the line cut off?")
        results = [_register(piece) for piece in split_commas(left)]
    head = _OPCODE.match(code := code.strip())
    if not head:
        raise LineFault("expected an opcode", code[:40])
    code, memory = code[head.end() :], []
    if "::" in code and (before := _BEFORE_MEMORY.match(code)):
        memory = [
            _memory(piece, target) for piece in split_commas(code[before.end() + 2 :]) or [""]
        ]
        code = before[0]
    pieces = split_commas(code.rstrip().removesuffix(","))  # llc allows a comma at the end
    count = next((at for at, piece in enumerate(pieces) if _EXTRA.match(piece)), len(pieces))
    # A CFI directive is one operand that has commas and register names in it.
    is_directive = head[2] == "CFI_INSTRUCTION"
    operands = tuple(map(kinds.Opaque if is_directive else _operand, pieces[:count]))
    flags, extras = tuple(head[1].split()), tuple(pieces[count:])
    unwritten = tuple(flag for opcode, flag in implied if opcode == head[2] and flag not in flags)
    flags += unwritten
    form = Form(head[2], tuple(results), operands, flags, tuple(memory), extras, brace, unwritten)
    return form, virtual_names((*results, *operands))


@functools.lru_cache(maxsize=1 << 12)
def _register(text: str) -> Register:
    match = _REGISTER.fullmatch(text)
    if not match:
        raise LineFault(f"expected a register such as %1:_(s32) or $vgpr0, not '{text}'", text)
    name = "$noreg" if match["name"] == "_" else match["name"]
    if name[0] == "$" and (match["bank"] or match["type"]):
        raise LineFault(f"{name} is a physical register, and can have no class or type", name)
    if name[1:].isdigit():  # %007 is %7
        name = name[0] + (name[1:].lstrip("0") or "0")
    return Register(name, tuple(match["flags"].split()), match["sub"] or "", match["annotation"])


@functools.lru_cache(maxsize=1 << 10)
def _annotation(text: str, target: Target, _: Architecture) -> tuple[str | None, LLT | None]:
    """Two equal targets differ if `define_architecture` came between them."""
    match = _REGISTER.fullmatch("%0" + text)
    assert match
    spelled = match["type"] if match["type"] is not None else match["late"]
    return match["bank"], None if spelled is None else _type(spelled, target)


def _type(text: str, target: Target) -> LLT:
    try:
        return LLT.parse(text, target.pointer_width)
    except ValueError as error:
        raise LineFault(str(error), text) from None


def _int_literal(match: re.Match[str]) -> Operand:
    width = int(match[1])
    if not 0 < width <= limits.TYPE_WIDTH:
        raise ValueError(f"an integer's width must be from 1 to the limit of {limits.TYPE_WIDTH:,}")
    return kinds.IntLiteral(width, literals.read_integer(match[2], width))


def _predicate(match: re.Match[str]) -> Operand:
    if match[2] not in _PREDICATES[match[1]].split():
        names = _PREDICATES[match[1]]
        meant = nearest(match[2], names.split())
        hint = f"; did you mean {meant}?" if meant else ""
        raise ValueError(f"{match[1]}pred takes one of: {names}{hint}")
    return kinds.Predicate(match[2], match[1] == "float")


def _shuffle_mask(match: re.Match[str]) -> Operand:
    lanes = [lane.strip() for lane in match[1].split(",")]
    if not all(re.fullmatch(r"undef|-1|[0-9]{1,9}", lane) for lane in lanes):
        raise ValueError("a shufflemask holds lane numbers and `undef`")
    return kinds.ShuffleMask(
        tuple(None if lane in ("undef", "-1") else int(lane) for lane in lanes)
    )


_OPERANDS: dict[str, Callable[[re.Match[str]], Operand]] = {
    r"(-?\d{1,40})": lambda m: kinds.Immediate(int(m[1])),
    r"[isp](\d{1,30})\s+(\S+)": _int_literal,
    rf"({'|'.join(literals.FLOAT_TYPES)})\s+(\S+)": lambda m: kinds.FloatLiteral(
        m[1], literals.read_float(m[1], m[2])
    ),
    r"%bb\.(\d{1,9})(?:\.(.*))?": lambda m: kinds.BlockRef(int(m[1]), m[2] or ""),
    r"(int|float)pred\s*\(\s*(\w*)\s*\)": _predicate,
    r"intrinsic\s*\(\s*@([\w.]+)\s*\)": lambda m: kinds.IntrinsicID(m[1]),
    r"shufflemask\s*\((.*)\)": _shuffle_mask,
    r'@("[^"]*"|[-\w.$]+)(?:\s*([-+])\s+(\d{1,30}))?': lambda m: kinds.GlobalRef(
        unquote_name(m[1]), int(m[2] + m[3]) if m[2] else 0
    ),
    r"%(fixed-)?stack\.(\d{1,9})(?:\.(.*))?": lambda m: kinds.StackRef(
        int(m[2]), bool(m[1]), m[3] or ""
    ),
}
_OPERAND_PATTERNS = [(re.compile(pattern, re.ASCII), make) for pattern, make in _OPERANDS.items()]


@functools.lru_cache(maxsize=1 << 12)
def _operand(text: str) -> Operand:
    if not text:
        raise LineFault("expected an operand beside the comma", ",")
    if _STARTS_REGISTER.match(text + " "):
        return _register(text)
    for pattern, make in _OPERAND_PATTERNS:
        if match := pattern.fullmatch(text):
            try:
                return make(match)
            except ValueError as error:
                raise LineFault(str(error), text) from None
    if text.count('"') % 2:
        raise LineFault("a quotation mark is not closed", '"')
    return kinds.Opaque(text)


def _memory(text: str, target: Target) -> MemoryOperand:
    match = _MEMORY.fullmatch(text)
    words = re.findall(r'"[^"]*"|[\w-]+', match["flags"]) if match else []
    if not match or not {"load", "store"} & set(words):
        raise LineFault("expected a memory operand such as (load (s32))", text or "::")
    type = _type(match["type"], target) if match["type"] is not None else None
    if match["bytes"]:
        type = _type(f"s{8 * int(match['bytes'])}", target)
    fields = dict(field.partition(" ")[::2] for field in split_commas(match["rest"])[1:])
    natural = 1 << (-(-type.size // 8) - 1).bit_length() if type and type.size else 1
    if "basealign" in fields:  # of the IR's value, from which the access may be at an offset
        offset = re.search(r" [-+] (\d{1,18}),", match["rest"])
        natural = math.gcd(
            literals.read_integer(fields["basealign"].strip(), 64), int(offset[1]) if offset else 0
        )
    return MemoryOperand(
        text,
        "load" in words,
        "store" in words,
        type,
        literals.read_integer(fields["align"].strip(), 64) if "align" in fields else natural,
        literals.read_integer(fields.get("addrspace", "0").strip(), 32),
        tuple(word for word in words if word not in ("load", "store")),
        fields["!range"].strip() if "!range" in fields else None,
    )
