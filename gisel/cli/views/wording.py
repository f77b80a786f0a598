"""Facts in a few words, the same in every view."""

from __future__ import annotations

import enum
import functools
import os
import re
import sys

from analysis import Fact
from analysis.internal import BITS, CACHE_SIZE, RANGES, telling_parts
from gisel.cli.views.bounds import range_words
from mir import FPClass, Instruction
from mir.internal import printable, rewriting, without_comment

# LLVM prints a set of classes by taking these in turn.
_LLVM_ORDER = "all nan snan qnan inf ninf pinf zero nzero pzero sub nsub psub norm nnorm pnorm"
_LONG_RUN = re.compile(r"0{6,}|1{6,}|\?{6,}")
_INTRINSIC_CALL = re.compile(r"G_INTRINSIC\w* intrinsic\((@[\w.]+)\)")
_ANYTHING = "anything"
_MOST_BITS = 40  # characters


class NanState(enum.Enum):
    MAY_SIGNAL = "may be sNaN"
    QUIET = "never sNaN"
    NUMBER = "never NaN"

    @staticmethod
    def of(fact: Fact) -> NanState:
        if fact.never_nan:
            return NanState.NUMBER
        return NanState.QUIET if fact.never_snan else NanState.MAY_SIGNAL


_ANSI_COLOURS = {NanState.MAY_SIGNAL: 31, NanState.QUIET: 33, NanState.NUMBER: 32, None: 36}


def wants_colour() -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not is_refused


@functools.cache
def class_names(classes: FPClass) -> str:
    """As LLVM spells a set of classes, without its brackets."""
    names, left = [], int(classes)
    for name in _LLVM_ORDER.split():
        group = int(FPClass.of(name))
        if left & group == group:
            names.append(name)
            left ^= group
    return " ".join(names) or "none"


def abbreviated(bits: str) -> str:
    """`0{24}` stands for 24 zeros. What is still too long loses its middle."""
    short = _LONG_RUN.sub(lambda run: f"{run[0][0]}{{{len(run[0])}}}", bits)
    if len(short) <= _MOST_BITS:
        return short
    return f"{abbreviated(bits[:16])}...{abbreviated(bits[-16:])}"


@functools.lru_cache(CACHE_SIZE)
def describe(fact: Fact, is_float: bool, colour: bool = False) -> str:
    """What is worth saying of a value that is used as a float, or of one that is not."""
    return with_range(without_range(fact, is_float, colour), range_words(fact, is_float))


def with_range(description: str, words: str) -> str:
    if not words:
        return description
    reads_on = words.startswith(("(", "in ", "<", ">", "!") if description == _ANYTHING else "(")
    return f"{description}{' ' if reads_on else ', '}{words}"


@functools.lru_cache(CACHE_SIZE)
def without_range(fact: Fact, is_float: bool, colour: bool = False) -> str:
    if fact.is_bottom:
        return "poison" if fact.may_be_poison else "never reached"
    state = NanState.of(fact) if is_float and fact.format else None
    words = [state.value] if state else []
    if state and fact.classes | FPClass.NAN != FPClass.ALL:
        words[0] += f" ({class_names(fact.classes)})"
    words += _bit_words(fact, is_float=state is not None)
    text = ", ".join(words) or _ANYTHING
    return f"\x1b[{_ANSI_COLOURS[state]}m{text}\x1b[0m" if colour and words else text


def _bit_words(fact: Fact, *, is_float: bool) -> list[str]:
    if fact.value is not None and fact.width <= 128:
        return [f"= {fact.value:#x}" if is_float or fact.value > 9 else f"= {fact.value}"]
    words = [f"bits {abbreviated(str(fact.bits))}"] if fact.bits.known else []
    return words + [
        domain.text(part)
        for domain, part in telling_parts(fact)
        if domain not in (BITS, RANGES) and not domain.reads_floats
    ]


def is_literal(instruction: Instruction) -> bool:
    """A constant as it is written, or a vector that has one in every lane."""
    function, results = instruction.block.function, instruction.writes
    return len(results) == 1 and rewriting.constant_bits(function, results[0]) is not None


def source_text(instruction: Instruction, width: int | None = None) -> str:
    """The instruction as the input has it, safe for a terminal and at most `width` long."""
    text = without_comment(instruction.text or str(instruction)).strip()
    text = shortened(text, width) if width else text
    return text if text.isprintable() else printable(text)


def shortened(text: str, width: int) -> str:
    """An intrinsic's name says more than the words around it, so those go first."""
    if len(text) > width:
        text = _INTRINSIC_CALL.sub(r"\1", text, count=1)
    return text if len(text) <= width else text[: width - 3] + "..."
