"""RISC-V's target generic opcodes."""

from __future__ import annotations

from collections.abc import Callable

from mir.floats import FPClass
from mir.interpreter.opcodes.integer import divide_toward_zero, trailing_zeros
from mir.interpreter.operation import Operation
from mir.interpreter.registry import Kind, define, float_semantics, never_flushed, semantics
from mir.interpreter.values import ones, signed

# Each reads the low words of its operands, and its result is sign-extended from a word.
_ON_WORDS: dict[str, Callable[..., int]] = {
    "G_SLLW": lambda a, b: a << b % 32,
    "G_SRLW": lambda a, b: a >> b % 32,
    "G_SRAW": lambda a, b: signed(a, 32) >> b % 32,
    "G_ROLW": lambda a, b: (a << 32 | a) >> 32 - b % 32,
    "G_RORW": lambda a, b: (a << 32 | a) >> b % 32,
    "G_DIVW": lambda a, b: divide_toward_zero(signed(a, 32), signed(b, 32))[0] if b else -1,
    "G_DIVUW": lambda a, b: a // b if b else -1,
    "G_REMUW": lambda a, b: a % b if b else a,
    "G_CLZW": lambda a: 32 - a.bit_length(),
    "G_CTZW": lambda a: trailing_zeros(a, 32),
}
_FCLASS_BITS = [
    FPClass.of(name)
    for name in ["ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf", "snan", "qnan"]
]


@semantics(*_ON_WORDS)
def on_words(op: Operation, *operands: int) -> int:
    return signed(_ON_WORDS[op.name](*(bits & ones(32) for bits in operands)) & ones(32), 32)


@float_semantics("G_FCLASS", signature="f->i", denormals=never_flushed)
def classify(op: Operation, a: int) -> int:
    return 1 << _FCLASS_BITS.index(op.source_format.classify(a))


@define(Kind.CONSTANT, "G_READ_VLENB")
def vector_bytes(op: Operation) -> int:
    return 8 * op.vscale & ones(op.width)
