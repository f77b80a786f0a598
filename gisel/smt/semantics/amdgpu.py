"""AMDGPU's opcodes and intrinsics. Where the hardware is unsettled, there is a choice."""

from __future__ import annotations

import attrs
import z3

from gisel.smt import floats, terms
from gisel.smt.floats import decode, encode, is_nan, is_zero, sort_of
from gisel.smt.semantics import arithmetic, integer
from gisel.smt.semantics.fastmath import (
    any_snan,
    checked,
    checked_result,
    nan_from,
    perhaps,
    read,
    some_nan,
    write,
)
from gisel.smt.semantics.minmax import ordered, preferring_numbers
from gisel.smt.step import SEMANTICS, Step, Value, lanewise, whole
from gisel.smt.terms import FALSE, TRUE, Term, all_of, any_of, constant, first_of, resize, select
from mir import FPClass, Immediate

lanewise(
    "G_AMDGPU_RCP_IFLAG",
    *(f"llvm.amdgcn.{name}" for name in ("rcp", "rsq", "sqrt", "log", "exp2", "sin", "cos")),
)(arithmetic.inexact)


def _is_generation(step: Step, first: int, last: int = 99) -> Term:
    return z3.BoolVal(first <= (step.setting.target.generation or 0) <= last)


@lanewise("G_AMDGPU_FMIN_LEGACY", "G_AMDGPU_FMAX_LEGACY")
def _legacy_extreme(step: Step, a: Term, b: Term) -> Term:
    a, b = read(step, a, b, flushing=perhaps)

    def chosen(predicate: str) -> Term:
        return select(arithmetic.compare(predicate, a, b, step.format), a, b)

    if "MIN" in step.operation:
        return checked_result(step, chosen("olt"))
    return checked_result(step, step.one_of("tie", chosen("ogt"), (TRUE, chosen("oge"))))


@lanewise("G_AMDGPU_FMED3", "llvm.amdgcn.fmed3")
def _median(step: Step, *operands: Term) -> Term:
    format, (a, b, c) = step.format, read(step, *operands, flushing=perhaps)
    low, high = ordered(a, b, is_min=True), ordered(a, b, is_min=False)
    median = ordered(low, ordered(high, c, is_min=True), is_min=False)
    # AMD's pseudocode drops the first operand that equals the greatest, which may be -0 for +0.
    greatest = ordered(high, c, is_min=False)
    by_pseudocode = first_of(
        (arithmetic.compare("oeq", a, greatest, format), ordered(b, c, is_min=False)),
        (arithmetic.compare("oeq", b, greatest, format), ordered(a, c, is_min=False)),
        otherwise=high,
    )
    median = step.one_of("zero", median, (is_zero(median), by_pseudocode))

    # With a NaN about it is min(min(a, b), c), where the IEEE bit lets a signaling NaN win.
    ieee, quiet = step.when(lambda env: env.mode.ieee), constant(format.quiet_nan, format.width)
    signals = step.one_of("signals", ieee, (_is_generation(step, 12), FALSE))

    def lesser(x: Term, y: Term) -> Term:
        number = preferring_numbers(step, x, y, quiet, ordered(x, y, is_min=True))
        return select(all_of(signals, any_snan(step, [x, y])), quiet, number)

    least = lesser(lesser(a, b), c)
    least = select(is_nan(least, format), nan_from(step, operands, must_quiet=True), least)
    return checked_result(
        step, select(any_of(*(is_nan(x, format) for x in operands)), least, median)
    )


@lanewise("G_AMDGPU_CLAMP")
def _clamp(step: Step, value: Term) -> Term:
    format, (value,) = step.format, read(step, value, flushing=perhaps)
    zero, one = (constant(bits, format.width) for bits in (0, format.bias << format.fraction_bits))
    nan = step.one_of("hand on", some_nan(step, FALSE), (TRUE, value))
    by_mode = select(step.when(lambda env: env.mode.dx10_clamp), zero, nan)
    unsettled = _is_generation(step, 12)
    clamped = first_of(
        (is_nan(value, format), step.one_of("clamp", by_mode, (unsettled, zero), (unsettled, nan))),
        (terms.is_negative(value), step.one_of("zero", zero, (is_zero(value), value))),
        otherwise=ordered(value, one, is_min=True),
    )
    return checked_result(step, clamped)


@lanewise(*(f"G_AMDGPU_CVT_F32_UBYTE{byte}" for byte in range(4)))
def _byte_to_float(step: Step, value: Term) -> Term:
    byte = terms.field(resize(value, 32), 8 * int(step.operation[-1]), 8)
    number = z3.fpUnsignedToFP(z3.RNE(), byte, sort_of(step.format))
    return checked_result(step, encode(number, step.format))


@lanewise("llvm.amdgcn.fract")
def _fraction(step: Step, value: Term) -> Term:
    format = step.format
    number = decode(read(step, value)[0], format)
    rest = z3.fpSub(z3.RNE(), number, z3.fpRoundToIntegral(z3.RTN(), number))
    zero, cap = (
        decode(constant(x, format.width), format)
        for x in (0, (format.bias << format.fraction_bits) - 1)
    )
    capped = select(z3.fpGT(rest, cap), cap, rest)
    faulty = select(z3.fpIsInf(number), zero, rest)
    return arithmetic.finish(
        step, step.one_of("cap", capped, (_is_generation(step, 6, 7), faulty)), [value]
    )


def _is_special(bits: Term, step: Step) -> Term:
    return floats.in_classes(bits, FPClass.NAN | FPClass.INF | FPClass.ZERO, step.operand_format)


@lanewise("llvm.amdgcn.frexp.mant")
def _mantissa(step: Step, value: Term) -> Term:
    format, (seen,) = step.format, read(step, value)
    spoils = all_of(_is_generation(step, 6, 6), floats.is_infinite(seen, format))
    special = step.one_of("infinity", seen, (spoils, seen | format.quiet_bit))
    mantissa, _ = arithmetic.split_exponent(seen, format, 16)
    return arithmetic.unless_nan(step, select(_is_special(seen, step), special, mantissa), [value])


@lanewise("llvm.amdgcn.frexp.exp")
def _exponent(step: Step, value: Term) -> Term:
    (seen,) = read(step, value)
    _, exponent = arithmetic.split_exponent(seen, step.operand_format, step.width)
    return select(_is_special(seen, step), constant(0, step.width), exponent)


@lanewise("llvm.amdgcn.fmul.legacy", "llvm.amdgcn.fma.legacy")
def _legacy_product(step: Step, *operands: Term) -> Term:
    a, b, *addend = read(step, *operands)
    vanishes = any_of(is_zero(a), is_zero(b))
    seen = [*(select(vanishes, constant(0, step.width), bits) for bits in (a, b)), *addend]
    compute = z3.fpFMA if addend else z3.fpMul
    number = compute(z3.RNE(), *(decode(x, step.format) for x in seen))
    result = select(z3.fpIsNaN(number), nan_from(step, operands), encode(number, step.format))
    if addend:  # AMD's pseudocode returns it as it is, where LLVM adds +0 to it
        result = step.one_of("addend", result, (vanishes, addend[0]))
    return write(step, result)


@lanewise("llvm.amdgcn.class")
def _test_class(step: Step, value: Term, mask: Term) -> Term:
    format = step.operand_format
    value = checked(step, value, format, "operand 0")
    tests = (
        all_of(terms.bit(mask, index), floats.in_classes(value, single, format))
        for index, single in enumerate(FPClass)
    )
    return step.boolean(any_of(*tests), is_float=True)


@whole("llvm.amdgcn.cvt.pkrtz")
def _pack_toward_zero(step: Step, a: Value, b: Value) -> list[Value]:
    operation = "G_INTRINSIC_FPTRUNC_ROUND"
    form = attrs.evolve(step.form, operation=operation, immediates=(Immediate(0),))
    return SEMANTICS[operation](Step(step.setting, form), a + b)


@lanewise("G_AMDGPU_FFBH_U32", "G_AMDGPU_FFBL_B32", "llvm.amdgcn.sffbh")
def _find_first_bit(step: Step, value: Term) -> Term:
    if step.operation.endswith("sffbh"):
        value = select(terms.is_negative(value), ~value, value)
    count = terms.trailing_zeros if "FFBL" in step.operation else terms.leading_zeros
    return select(value == 0, constant(-1, step.width), count(value, step.width))


@lanewise("G_AMDGPU_SMED3", "G_AMDGPU_UMED3")
def _integer_median(step: Step, a: Term, b: Term, c: Term) -> Term:
    lesser, greater = (integer.EXTREMES[step.operation[-5] + end] for end in ("MIN", "MAX"))
    return greater(lesser(a, b), lesser(greater(a, b), c))


@lanewise("llvm.amdgcn.ubfe", "llvm.amdgcn.sbfe")
def _bit_field(step: Step, value: Term, offset: Term, width: Term) -> Term:
    """The vector instruction wraps the width. The scalar one reads seven bits of it."""
    low, wrapped = (resize(z3.URem(number, step.width), step.width) for number in (offset, width))
    count = step.one_of("unit", wrapped, (TRUE, resize(resize(width, 7), step.width)))
    count = integer.EXTREMES["UMIN"](count, step.width - low)
    return integer.bit_field(value, low, count, signed=step.operation.endswith("sbfe"))


@lanewise(*(f"llvm.amdgcn.{stem}.{sign}24" for stem in ("mul", "mulhi") for sign in "iu"))
def _multiply_24(step: Step, *operands: Term) -> Term:
    a, b = (resize(resize(x, 24), 64, signed=step.operation.endswith("i24")) for x in operands)
    return terms.field(a * b, 32 * ("mulhi" in step.operation), step.width)
