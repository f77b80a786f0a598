"""The words in a picture's boxes, in full or in brief."""

from __future__ import annotations

import re
from collections.abc import Sequence

from analysis import Fact, Facts
from gisel.cli.views.bounds import number, range_words
from gisel.cli.views.wording import describe, is_literal, shortened, source_text
from mir import BlockRef, Instruction, IntrinsicID, Operand, Predicate, Register

_FULL_WIDTH, _BRIEF_WIDTH, _BOUNDS_WIDTH = 56, 32, 14
_NEEDLESS = re.compile(
    r"^(G_AMDGPU_|G_|llvm\.(amdgcn|nvvm|aarch64)\.|llvm\.)|_(VALUES|VECTOR_ELT)$"
)
_MOST_OPERANDS = 4  # of a brief label
_ARROW = "_"


def in_full(
    facts: Facts, floats: set[str], instruction: Instruction, registers: Sequence[str]
) -> list[str]:
    """The instruction, and the facts of those of its results."""
    code = source_text(instruction)
    if len(registers) < len(instruction.writes):
        code = f"{', '.join(registers)} of {code.partition(' = ')[2] or code}"
    typed = [name for name in registers if name in facts.function.types]
    notes = [describe(facts.fact(name), name in floats) for name in typed]
    return [code, *notes]


def cut_to_size(lines: Sequence[str]) -> list[str]:
    return [shortened(line, _FULL_WIDTH) for line in lines]


def in_brief(facts: Facts, floats: set[str], instruction: Instruction, named: set[str]) -> str:
    """Such as `%5 fsub 1.0 _ : [0.0, 1.0]`. A `_` is an arrow, which at the front goes unsaid.

    The operands in `named` have no arrow, so they are never left out.
    """
    words = [
        each.name
        if isinstance(each, Register) and each.name in named
        else _word(facts, floats, instruction, each)
        for each in instruction.operands
    ]
    words = list(filter(None, words))
    spoken = [word for word in words if word != _ARROW]
    if len(words) > _MOST_OPERANDS:
        words = [*sorted(named), "..."] if spoken else []
    elif words[len(words) - len(spoken) :] == spoken:
        words = spoken
    predicates = [each.name for each in instruction.immediates if isinstance(each, Predicate)]
    results = instruction.writes or instruction.defs
    names = ",".join(results) if len(results) < 3 else f"{results[0]},..."
    operation = _NEEDLESS.sub("", instruction.operation).lower()
    label = " ".join([names, operation, *predicates, *words]).strip()
    label = label if named else shortened(label, _BRIEF_WIDTH)
    if len(results) == 1 and results[0] in facts.function.types and not is_literal(instruction):
        bounds = _bounds(facts.fact(results[0]), results[0] in floats)
        label += f" : {bounds}" if 0 < len(bounds) <= _BOUNDS_WIDTH else ""
    return label


def _word(facts: Facts, floats: set[str], instruction: Instruction, operand: Operand) -> str:
    if isinstance(operand, Predicate | IntrinsicID):
        return ""
    if isinstance(operand, BlockRef):
        return "" if instruction.is_phi else f"bb.{operand.number}"
    if not isinstance(operand, Register):
        return str(operand)
    if not operand.is_virtual:
        return "" if operand.is_implicit else operand.name
    name = operand.name
    source = facts.function.definition(name)
    if source and is_literal(source):
        return _value(facts.fact(name), name in floats) or name
    return _ARROW


def _value(fact: Fact, is_float: bool) -> str:
    return number(fact, is_float=is_float, is_unsigned=fact.width == 1)


def _bounds(fact: Fact, is_float: bool) -> str:
    if fact.is_bottom:
        return ""
    if value := _value(fact, is_float):
        return f"= {value}"
    words = range_words(fact, is_float).removeprefix("in ")
    is_small = not is_float and fact.umax < fact.bits.mask
    return words or (f"[{fact.umin}, {fact.umax}]" if is_small and fact.width <= 128 else "")
