"""Writes MIR. A line that was not changed is written as it was read.

The one exception is a live-in on which llc would crash: see resuming.py.
"""

from __future__ import annotations

import re

from mir.function import Function
from mir.instruction import Form, Instruction
from mir.opcodes import SIGNATURES
from mir.operands import Register
from mir.resuming import without_dangling_links
from mir.syntax import without_comment

_TIE = re.compile(r"\(tied-def \d+\)")
_YAML_COMMENT_LINE = re.compile(r"#|\s+#(?!dbg_|\d)")  # IR has #dbg_value(...) and #0
_UP_TO_YAML_COMMENT = re.compile(r"""(?>(?:[^'"#]++|'[^']*+'|"[^"]*+"|(?<=\S)#)*)(?=#)""")


def print_function(function: Function, *, comments: bool = True, afresh: bool = False) -> str:
    """The function's YAML document. `afresh` prints every instruction from its parsed form."""
    pieces = []
    for key, section in function.header.sections.items():
        text = section.text
        if key == "body" and (function.is_edited or afresh):
            text = _print_body(function, afresh)
        elif key == "liveins" and function.header.get("selected") != "true":
            text = without_dangling_links(text, function.definitions)
        is_clean = comments or ("#" not in text and ";" not in text)
        pieces.append(text if is_clean else drop_comments(text, is_code=key == "body"))
    return "".join(pieces)


def drop_comments(text: str, *, is_code: bool) -> str:
    """Drops YAML's `#` comments and, from a body or IR, those that begin with `;`."""
    kept = []
    for number, line in enumerate(text.split("\n")):
        if "#" not in line and ";" not in line:
            kept.append(line)
            continue
        code = line
        if "#" in line and (not is_code or not number or _YAML_COMMENT_LINE.match(line)):
            before = _UP_TO_YAML_COMMENT.match(line)
            code = before[0].rstrip() if before else line
        elif is_code:
            code = without_comment(line)
        if code:
            kept.append(code)
    return "\n".join(kept)


def _print_body(function: Function, afresh: bool) -> str:
    pieces = [function.leading]
    for block in function.blocks:
        pieces += ["\n" + line for line in block.heading]
        indent = indentation(block.heading[0]) + "  "
        for instruction in block:
            text = instruction.text
            if text is None or afresh:
                text = indent + print_instruction(instruction)
            pieces += ("\n", text, instruction.trailing)
        pieces.append(block.trailing)
    return "".join(pieces) + "\n"


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def print_instruction(instruction: Instruction) -> str:
    """One instruction from its parsed form, with types where llc would print them."""
    form, function = instruction.form, instruction.block.function
    types = function.types

    def spell(register: Register, *, with_bank: bool, with_type: bool) -> str:
        name = register.name
        if not register.is_virtual:
            return str(register)
        bank = function.bank(name)
        annotation = f":{bank}" if with_bank and (bank != "_" or name in types) else ""
        if tie := _TIE.search(register.annotation):
            annotation += tie[0]
        if name in types and (with_bank or with_type) and not tie:
            annotation += f"({types[name]})"
        return str(Register(name, register.flags, register.subregister, annotation))

    implied = _operands_of_implied_type(form)
    operands = [
        spell(
            operand,
            with_bank=operand.is_def or operand.name not in function.definitions,
            with_type=index not in implied,
        )
        if isinstance(operand, Register)
        else str(operand)
        for index, operand in enumerate(instruction.operands)
    ]
    results = [spell(result, with_bank=True, with_type=True) for result in instruction.results]
    words = [
        ", ".join(results) + " =" if results else "",
        *(flag for flag in form.flags if flag not in form.implied_flags),
        form.opcode,
        ", ".join([*operands, *form.extras]),
        ":: " + ", ".join(map(str, form.memory)) if form.memory else "",
        form.brace,
    ]
    return " ".join(filter(None, words))


def _operands_of_implied_type(form: Form) -> set[int]:
    """llc prints a type once for each type variable, but always for a variadic operand."""
    signature = SIGNATURES.get(form.opcode)
    if signature is None or form.opcode in ("COPY", "G_PHI"):
        return set()
    slots = signature.operands
    return {index for index, slot in enumerate(slots) if slot in signature.results + slots[:index]}
