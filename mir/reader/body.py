"""Reads a function's blocks and instructions.

The virtual registers are split off the whole body at once. For most lines the loop then only finds
that one with the same remainder has been parsed before.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

from mir.block import Block
from mir.errors import MirError
from mir.function import Function
from mir.header import Section
from mir.instruction import Instruction
from mir.llc_flags import ImpliedFlags, implied_flags
from mir.opcodes import SIGNATURES
from mir.operands import Opaque
from mir.reader.document import Document
from mir.reader.line import VIRTUAL_REGISTER, LineFault, ParsedLine, line_cache, parse_line
from mir.spelling.code import slip_in_bad_line, slips_in_form, slips_in_registers
from mir.spelling.nearest import Slip
from mir.syntax import C_COMMENT, code_of

_GAP = "\0"  # stands for a register; no input has one
_LABEL = re.compile(r"bb\.(\d{1,9})(?!\d).*:")
# llc prints `%2:_(s32), %3:_ = G_UDIVREM`, which it cannot read back. So the type is written in.
_SECOND_TYPE_LEFT_OUT = re.compile(
    r"[^(;]*+(\([^()]*+\)), [^(=:]*+:\w++(?= = [a-z ]*G_([SU]DIVREM|FSINCOS|FMODF) )"
)
_MOST_MISSPELLINGS = 100  # noted in one function
_COMMON_OPCODES = ("SI_RETURN", "S_ENDPGM", "RET_ReallyLR", "G_INTRINSIC")


def read_body(function: Function, document: Document) -> None:
    section = document.header.sections.get("body")
    if section is None:
        return
    body = _with_comments_on_one_line(function, section)
    function.leading, *lines = body[:-1].split("\n")
    implied = implied_flags(
        function.ir.attributes if function.ir else {}, function.target.llc_flags
    )
    known = line_cache(function.target, implied)
    types, definitions = function.types, function.definitions
    pieces = VIRTUAL_REGISTER.split(body[len(function.leading) + 1 : -1])
    names, remainders = tuple(pieces[1::2]), _GAP.join(pieces[::2]).split("\n")
    arch, end = function.target.arch, 0
    block: Block | None = None
    last: Instruction | None = None
    for number, text, remainder in zip(itertools.count(section.line + 1), lines, remainders):
        parsed, start = known.get(remainder), end
        if parsed is not None and block is not None:
            end += parsed.virtual_count
            virtuals = names[start:end]
        else:
            end += remainder.count(_GAP)
            if _read_other_line(function, text, number):
                block = function.blocks[-1] if function.blocks else None
                last = block.last if block else None
                continue
            if untyped := _SECOND_TYPE_LEFT_OUT.match(text):
                text = untyped[0] + untyped[1] + text[untyped.end() :]
                function.is_edited = True
            parsed, virtuals = _parse(function, text, number, block, implied)
            assert block is not None
            slips = slips_in_form(parsed.form, (bank for _, bank in parsed.banks), arch)
            _note(function, slips, number, text)
            if names[start:end] == virtuals and not untyped and not slips:
                known[remainder] = parsed

        form, _, result_count, typed, banked, written = parsed
        if form.is_plain:
            defs, uses = virtuals[:result_count], virtuals[result_count:]
        else:
            defs, uses = form.defs_and_uses(virtuals)
        instruction = Instruction(form, virtuals, defs, uses, block, number, text, last)
        if last is None:
            block.first = instruction
        else:
            last.next = instruction
            if block.trailing:
                last.trailing, block.trailing = last.trailing + block.trailing, ""
        block.last = last = instruction

        for index, type in typed:
            earlier = types.setdefault(virtuals[index], type)
            if earlier is not type:
                cause = (
                    f"mismatched types: {virtuals[index]} is {earlier} elsewhere, but {type} here"
                )
                raise function.error(instruction, cause, virtuals[index])
        for index, bank in banked:
            function.banks[virtuals[index]] = bank
        for index in written:
            definitions.setdefault(virtuals[index], instruction)
    _check_successors(function)
    if not document.has_end:
        _check_not_cut_off(function, last)


def _with_comments_on_one_line(function: Function, section: Section) -> str:
    """llc reads on past a line end inside `/* */`. Such ends move to where the instruction ends."""
    text = section.text
    if "/*" not in text:
        return text
    for match in C_COMMENT.finditer(text):
        if match["comment"] and not match["end"]:
            row = text.count("\n", 0, match.start())
            line = text.split("\n")[row]
            raise _error(function, section.line + row, line, "this comment is never closed", "/*")
    marked = C_COMMENT.sub(lambda match: match[0].replace("\n", _GAP), text)
    if _GAP not in marked:
        return text
    function.is_edited = True
    lines = marked.split("\n")
    return "\n".join(line.replace(_GAP, " ") + "\n" * line.count(_GAP) for line in lines)


def _parse(
    function: Function, text: str, number: int, block: Block | None, implied: ImpliedFlags
) -> tuple[ParsedLine, tuple[str, ...]]:
    try:
        parsed = parse_line(text, function.target, implied)
        if block is None:
            raise LineFault("expected a block's label, such as `bb.0:`, before this instruction")
    except LineFault as fault:
        cause, *fragment = fault.args
        if slip := slip_in_bad_line(code_of(text)):
            cause += f" ({slip.cause})"
        raise _error(function, number, text, cause, *fragment) from None
    return parsed


def _note(function: Function, slips: Iterable[Slip], number: int, text: str) -> None:
    for slip in dict.fromkeys(slips):
        # Past the limit, only the first that could change the answer is worth a place.
        noted = function.misspellings
        if len(noted) < _MOST_MISSPELLINGS or (
            slip.changes_answer and not noted[-1].changes_answer
        ):
            noted.append(slip.at(function.header.locate(number, text)))


def _read_other_line(function: Function, text: str, number: int) -> bool:
    """Takes in a line if it is no instruction."""
    code = code_of(text)
    block = function.blocks[-1] if function.blocks else None
    if code.startswith("bb."):
        label = _LABEL.fullmatch(code)
        if not label:
            raise _error(function, number, text, "expected a block's label, such as `bb.1:`")
        if int(label[1]) in function.numbered_blocks:
            raise _error(function, number, text, f"bb.{label[1]} is defined more than once")
        function.append_block(int(label[1]), [text], number)
    elif code.startswith(("successors:", "liveins:")):
        if block is None or block.first is not None:
            raise _error(function, number, text, "this must come right after a block's label")
        block.heading.append(text)
        if code.startswith("liveins:"):
            _note(function, slips_in_registers(code, function.target.arch), number, text)
        else:
            named = map(int, re.findall(r"%bb\.(\d{1,9})", code))
            block.declared_successors = [*(block.declared_successors or ()), *named]
    elif code and code[0] != "#" and code != "}":
        return False
    elif block is None:
        function.leading += "\n" + text
    elif block.last is None:
        block.heading.append(text)
    elif code == "}":
        block.last.trailing, block.trailing = f"{block.last.trailing}{block.trailing}\n{text}", ""
    else:
        block.trailing += "\n" + text
    return True


def _check_successors(function: Function) -> None:
    for block in function.blocks:
        for number in block.declared_successors or ():
            if number not in function.numbered_blocks:
                name = f"%bb.{number}"
                row = next((row for row, line in enumerate(block.heading) if name in line), 0)
                raise _error(
                    function,
                    block.line + row,
                    block.heading[row],
                    f"there is no block {name}",
                    name,
                )


def _check_not_cut_off(function: Function, last: Instruction | None) -> None:
    """Half of a word can pass for a target's own opcode or operand, so the last one is checked."""
    if last is None:
        return
    if code_of(last.text or "").endswith(","):
        raise function.error(last, "the input is cut off after a comma", ",")
    if not last.operands:
        word, whole_words = last.opcode, [*SIGNATURES, *_COMMON_OPCODES]
    elif isinstance(last.operands[-1], Opaque):
        word, whole_words = str(last.operands[-1]), ["implicit-def", "intrinsic", "killed"]
    else:
        return
    if word not in whole_words and any(whole.startswith(word) for whole in whole_words):
        raise function.error(last, f"the input is cut off in the middle of '{word}'", word)


def _error(function: Function, number: int, text: str, cause: str, fragment: str = "") -> MirError:
    return MirError(cause, function.header.locate(number, text).at(fragment))
