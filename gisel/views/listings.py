"""The formats of `gisel analyze`. Facts are shared, so each distinct one is spelled once."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable

from analysis import Fact, Facts
from analysis.domains.domain import CACHE_SIZE
from gisel.views.float_uses import float_registers
from gisel.views.wording import class_names, describe, source_text
from mir import LLT
from mir.errors import printable
from mir.syntax import quote_name

_WIDEST_ALIGNED = 64  # a longer line does not push the other lines' facts to the right


def text_listing(facts: Facts, *, colour: bool = False) -> str:
    """The input, with each instruction's facts as a comment."""
    function = facts.function
    known, floats = facts.all(), float_registers(function)
    rows = []
    for block in function.blocks:
        rows.append((f"  bb.{block.number}:", ""))
        for instruction in block:
            results = [name for name in instruction.writes if name in known]
            notes = [describe(known[name], name in floats, colour) for name in results]
            if len(set(notes)) > 1:
                notes = [f"{name}: {note}" for name, note in zip(results, notes, strict=True)]
            rows.append(("    " + source_text(instruction), "; ".join(dict.fromkeys(notes))))
    widths = (len(code) for code, note in rows if note and len(code) <= _WIDEST_ALIGNED)
    column = max(widths, default=0)
    lines = [f"{code:{column}}  ; {note}\n" if note else code + "\n" for code, note in rows]
    return f"name: {printable(function.name)}\n{''.join(lines)}"


def json_listing(facts: Facts) -> str:
    function = facts.function
    types, known = function.types, facts.all()
    opcodes: dict[str, str | None] = {
        name: instruction.opcode
        for instruction in function.instructions()
        for name in instruction.writes
        if name in types
    }
    if len(opcodes) < len(types):
        opcodes |= {name: None for name in types if name not in opcodes}
    values = ", ".join(
        f'{{"reg": {json.dumps(name)}, {_json_fields(types[name], opcode, known[name])}'
        for name, opcode in opcodes.items()
    )
    file, name = json.dumps(function.header.file), json.dumps(function.name)
    return f'{{"file": {file}, "function": {name}, "values": [{values}]}}\n'


@functools.lru_cache(CACHE_SIZE)
def _json_fields(type: LLT, opcode: str | None, fact: Fact) -> str:
    floats = {
        "classes": fact.classes.names,
        "never_nan": fact.never_nan,
        "never_snan": fact.never_snan,
    }
    fields = {
        "type": str(type),
        "opcode": opcode,
        "bits": _bits(fact),
        "sign_bits": fact.sign_bits,
        **(floats if type.can_hold_float else dict.fromkeys(floats)),
    }
    return json.dumps(fields).removeprefix("{")


def _bits(fact: Fact) -> str:
    return "0" * fact.width if fact.is_bottom else str(fact.bits)


def _llvm_listing(spell: Callable[[Fact], str], facts: Facts) -> str:
    function = facts.function
    known, bank = facts.all(), function.bank
    lines = [
        f"  {name}:{bank(name)} {spell(known[name])}\n"
        for instruction in function.instructions()
        for name in instruction.defs
        if name in known
    ]
    return f"name: @{quote_name(function.name)}\n{''.join(lines)}"


@functools.lru_cache(CACHE_SIZE)
def _known_bits(fact: Fact) -> str:
    return f"KnownBits:{_bits(fact)} SignBits:{fact.sign_bits}"


@functools.lru_cache(CACHE_SIZE)
def _fp_classes(fact: Fact) -> str:
    return f"FPClasses:({class_names(fact.classes)}) SignBitKnown:{_bits(fact)[:1] or '?'}"


LISTINGS: dict[str, Callable[[Facts], str]] = {
    "text": text_listing,
    "json": json_listing,
    "llvm": lambda facts: _llvm_listing(_known_bits, facts),
    "llvm-fpclass": lambda facts: _llvm_listing(_fp_classes, facts),
}
