"""The formats of `gisel analyze`. Facts are shared, so each distinct one is spelled once."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from analysis import Fact, Facts
from analysis.internal import CACHE_SIZE
from gisel.cli.views.bounds import range_words
from gisel.cli.views.float_uses import float_registers
from gisel.cli.views.wording import class_names, describe, is_literal, source_text, without_range
from mir import LLT
from mir.internal import printable, quote_name

_WIDEST_ALIGNED = 64  # a longer line does not push the other lines' facts to the right


class Selection(NamedTuple):
    """Which values a listing has."""

    no_constants: bool = False
    only_snan: bool = False

    def of(self, facts: Facts) -> Mapping[str, Fact]:
        function, known = facts.function, facts.all()
        if self.only_snan:
            floats = float_registers(function)
            known = {
                name: fact
                for name, fact in known.items()
                if name in floats and fact.format and not fact.never_snan
            }
        if self.no_constants:
            literals = {each.writes[0] for each in function.instructions() if is_literal(each)}
            known = {name: fact for name, fact in known.items() if name not in literals}
        return known


_EVERYTHING = Selection()


def text_listing(facts: Facts, selection: Selection, *, colour: bool = False) -> str:
    """The input, with each instruction's facts as a comment."""
    function = facts.function
    known, floats = selection.of(facts), float_registers(function)
    no_constants, only_snan = selection
    rows = []
    for block in function.blocks:
        shown = []
        for instruction in block:
            results = {name: known[name] for name in instruction.writes if name in known}
            if results or not (only_snan or (no_constants and is_literal(instruction))):
                note = _note(results, floats, colour)
                if only_snan and len(results) < len(instruction.writes):
                    note = f"{', '.join(results)}: {note}"
                shown.append(("    " + source_text(instruction), note))
        if shown or not only_snan:
            rows += [(f"  bb.{block.number}:", ""), *shown]
    widths = (len(code) for code, note in rows if note and len(code) <= _WIDEST_ALIGNED)
    column = max(widths, default=0)
    lines = [f"{code:{column}}  ; {note}\n" if note else code + "\n" for code, note in rows]
    return f"name: {printable(function.name)}\n{''.join(lines)}"


def _note(results: Mapping[str, Fact], floats: set[str], colour: bool) -> str:
    """The ranges of all the results come last, as fixtures match the text before them."""
    notes = {describe(fact, name in floats, colour) for name, fact in results.items()}
    if len(notes) < 2:
        return "".join(notes)
    plain = {name: without_range(fact, name in floats, colour) for name, fact in results.items()}
    if len(set(plain.values())) > 1:
        parts = [f"{name}: {note}" for name, note in plain.items()]
    else:
        parts = list(set(plain.values()))
    names: dict[str, list[str]] = {}
    for name, fact in results.items():
        if fact.value is None and (words := range_words(fact, name in floats)):
            names.setdefault(words, []).append(name)
    return "; ".join([*parts, *(f"{', '.join(names[words])} {words}" for words in names)])


def json_listing(facts: Facts, selection: Selection = _EVERYTHING) -> str:
    function = facts.function
    types, known = function.types, selection.of(facts)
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
        if name in known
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
    bounds = {"umin": fact.umin, "umax": fact.umax, "smin": fact.smin, "smax": fact.smax}
    float_bounds = {"fmin": fact.fmin, "fmax": fact.fmax}
    fields = {
        "type": str(type),
        "opcode": opcode,
        "bits": _bits(fact),
        "sign_bits": fact.sign_bits,
        **(floats if type.can_hold_float else dict.fromkeys(floats)),
        **{key: _pattern(fact, bound) for key, bound in bounds.items()},
        **{
            key: _pattern(fact, bound if type.can_hold_float else None)
            for key, bound in float_bounds.items()
        },
    }
    return json.dumps(fields).removeprefix("{")


def _pattern(fact: Fact, bound: int | None) -> str | None:
    if bound is None or fact.is_bottom:
        return None
    return f"0x{bound & fact.bits.mask:0{-(-fact.width // 4)}x}"


def _bits(fact: Fact) -> str:
    return "0" * fact.width if fact.is_bottom else str(fact.bits)


def _llvm_listing(spell: Callable[[Fact], str], facts: Facts, selection: Selection) -> str:
    function = facts.function
    known, bank = selection.of(facts), function.bank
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


LISTINGS: dict[str, Callable[[Facts, Selection], str]] = {
    "text": text_listing,
    "json": json_listing,
    "llvm": functools.partial(_llvm_listing, _known_bits),
    "llvm-fpclass": functools.partial(_llvm_listing, _fp_classes),
}
