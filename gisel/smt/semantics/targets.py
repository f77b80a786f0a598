"""The operations of AArch64, RISC-V and NVPTX."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import z3

from gisel.smt import floats, terms
from gisel.smt.semantics import arithmetic
from gisel.smt.semantics.fastmath import Flushing, checked, nan_from, read, write
from gisel.smt.semantics.minmax import ordered, preferring_numbers
from gisel.smt.step import Step, lanewise
from gisel.smt.terms import Term, any_of, constant, first_of, resize, select
from mir import DenormalMode, Flush, FPClass

# AArch64


@lanewise("G_FCMEQ", "G_FCMGE", "G_FCMGT")
def _compare(step: Step, *operands: Term) -> Term:
    a, b = read(step, *operands)
    holds = arithmetic.compare(f"o{step.operation[-2:].lower()}", a, b, step.operand_format)
    return resize(terms.from_bool(holds), step.width, signed=True)


@lanewise("G_BSP")
def _bitwise_select(_: Step, mask: Term, a: Term, b: Term) -> Term:
    return mask & a | ~mask & b


# RISC-V. SMT-LIB divides unsigned numbers by zero as RISC-V does.

_ON_WORDS: dict[str, Callable[..., Term]] = {
    "G_SLLW": lambda a, b: a << (b & 31),
    "G_SRLW": lambda a, b: z3.LShR(a, b & 31),
    "G_SRAW": lambda a, b: a >> (b & 31),
    "G_ROLW": lambda a, b: a << (b & 31) | z3.LShR(a, -b & 31),
    "G_RORW": lambda a, b: z3.LShR(a, b & 31) | a << (-b & 31),
    "G_DIVUW": z3.UDiv,
    "G_REMUW": z3.URem,
    "G_CLZW": lambda a: terms.leading_zeros(a, 32),
    "G_CTZW": lambda a: terms.trailing_zeros(a, 32),
}


@lanewise(*_ON_WORDS)
def _on_words(step: Step, *operands: Term) -> Term:
    word = _ON_WORDS[step.operation](*(resize(bits, 32) for bits in operands))
    return resize(word, step.width, signed=True)


@lanewise("G_FCLASS")
def _classify(step: Step, value: Term) -> Term:
    snan, qnan, *numbers = FPClass
    value = checked(step, value, step.operand_format, "operand 0")
    cases = [
        (floats.in_classes(value, single, step.operand_format), constant(1 << at, step.width))
        for at, single in enumerate((*numbers, snan, qnan))
    ]
    return first_of(*cases, otherwise=constant(0, step.width))


# NVPTX, whose names spell out what they do.

_ROUNDINGS = {"rn": z3.RNE(), "rz": z3.RTZ(), "rm": z3.RTN(), "rp": z3.RTP()}


def _nvvm(*parts: Sequence[str]) -> list[str]:
    return [".".join(["llvm.nvvm", *filter(None, words)]) for words in itertools.product(*parts)]


def _flushing(step: Step, side: Callable[[DenormalMode], Sequence[Flush]]) -> Flushing:
    """Without .ftz, LLVM may still make a generic operation of it, which follows the mode."""
    if ".ftz." in step.operation:
        return lambda _: (Flush.SIGNED_ZERO,)
    return lambda mode: (Flush.KEEP, *side(mode))


def _finish(step: Step, is_nan: Term, bits: Term, operands: Sequence[Term]) -> Term:
    result = select(is_nan, nan_from(step, operands), bits)
    return write(step, result, _flushing(step, lambda mode: mode.outputs))


def _read(step: Step, operands: Sequence[Term]) -> list[Term]:
    return read(step, *operands, flushing=_flushing(step, lambda mode: mode.inputs))


@lanewise(*_nvvm(("sqrt", "rcp"), tuple(_ROUNDINGS), ("f", "ftz.f", "d")))
def _rounded(step: Step, value: Term) -> Term:
    format, (function, rounding) = step.format, step.operation.split(".")[2:4]
    number = floats.decode(_read(step, [value])[0], format)
    if function == "sqrt":
        number = z3.fpSqrt(_ROUNDINGS[rounding], number)
    else:
        one = floats.decode(constant(format.bias << format.fraction_bits, format.width), format)
        number = z3.fpDiv(_ROUNDINGS[rounding], one, number)
    return _finish(step, z3.fpIsNaN(number), floats.encode(number, format), [value])


@lanewise("llvm.nvvm.sqrt.f")
def _square_root(step: Step, value: Term) -> Term:
    return arithmetic.rounded(z3.fpSqrt, step, value)


_VARIANTS = ("", "ftz"), ("", "nan"), ("", "xorsign.abs"), ("f", "f16", "f16x2", "bf16", "bf16x2")


@lanewise(*_nvvm(("fmin", "fmax"), ("d",)), *_nvvm(("fmin", "fmax"), *_VARIANTS))
def _extreme(step: Step, *operands: Term) -> Term:
    (a, b), sign = _read(step, operands), constant(0, step.width)
    if ".xorsign." in step.operation:
        sign = (a ^ b) & step.format.sign_bit
        a, b = (bits & step.format.sign_bit - 1 for bits in (a, b))
    bits = preferring_numbers(step, a, b, a, ordered(a, b, is_min="fmin" in step.operation)) | sign
    deciding = (a, b) if ".nan." in step.operation else (bits,)
    return _finish(step, any_of(*(floats.is_nan(x, step.format) for x in deciding)), bits, operands)


lanewise(
    *_nvvm(("sqrt.approx",), ("f", "ftz.f")),
    *_nvvm(("rsqrt.approx",), ("", "ftz"), ("f", "d")),
    *_nvvm(("rcp.approx.ftz",), ("f", "d")),
)(arithmetic.inexact)
