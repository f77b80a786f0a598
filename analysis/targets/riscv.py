"""RISC-V's target generic opcodes. A W form works on the low 32 bits and sign-extends."""

from __future__ import annotations

from analysis.algebra.bounds import nonzero, union
from analysis.domains.fact import Fact
from analysis.rulebook.composing import apply, resized
from analysis.rulebook.context import Context
from analysis.rulebook.registry import rule
from mir import FPClass

_WORD = 32
_SHIFTS = {
    "G_SLLW": "G_SHL",
    "G_SRLW": "G_LSHR",
    "G_SRAW": "G_ASHR",
    "G_ROLW": "G_ROTL",
    "G_RORW": "G_ROTR",
}
_FCLASS_NAMES = "ninf nnorm nsub nzero pzero psub pnorm pinf snan qnan"
_FCLASS_BITS = [FPClass.of(name) for name in _FCLASS_NAMES.split()]


def _extended(op: Context, word: Fact) -> Fact:
    return resized(word, op.width, "G_SEXT")


@rule(*_SHIFTS)
def shift_word(op: Context, x: Fact, amount: Fact) -> Fact:
    """Only the low five bits of the amount count."""
    distance = resized(resized(amount, 5), _WORD)
    return _extended(op, apply(_SHIFTS[op.operation], resized(x, _WORD), distance))


@rule("G_DIVUW", "G_REMUW")
def divide_words(op: Context, x: Fact, y: Fact) -> Fact:
    """Division by zero is defined: the quotient is all ones, and the remainder is the dividend."""
    x, y = resized(x, _WORD), resized(y, _WORD)
    is_quotient = op.operation == "G_DIVUW"
    result = apply("G_UDIV" if is_quotient else "G_UREM", x, nonzero(y))
    if 0 in y:
        result = result.join(Fact.constant(_WORD, -1) if is_quotient else x)
    return _extended(op, result)


@rule("G_DIVW")
def divide_signed_words(op: Context, x: Fact, y: Fact) -> Fact:
    """Division by zero gives -1, and the one quotient that overflows wraps."""
    x, y = (resized(resized(v, _WORD), 2 * _WORD, "G_SEXT") for v in (x, y))
    result = resized(apply("G_SDIV", x, nonzero(y)), _WORD)
    return _extended(op, result.join(Fact.constant(_WORD, -1)) if 0 in y else result)


@rule("G_CLZW", "G_CTZW")
def count_zeros_in_word(op: Context, x: Fact) -> Fact:
    count = "G_CTLZ" if op.operation == "G_CLZW" else "G_CTTZ"
    return apply(count, resized(x, _WORD), width=op.width)


@rule("G_FCLASS")
def classify(op: Context, x: Fact) -> Fact:
    """Exactly one bit is set, that of the operand's class."""
    bits = (1 << bit for bit, member in enumerate(_FCLASS_BITS) if x.may_be(member))
    return union(op.width, (Fact.constant(op.width, bit) for bit in bits))


@rule("G_READ_VLENB")
def vector_bytes(op: Context) -> Fact:
    """VLEN is a power of two from 32 to 65,536 bits."""
    return union(op.width, (Fact.constant(op.width, 1 << power) for power in range(2, 14)))
