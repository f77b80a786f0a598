"""Floating-point arithmetic, sign operations, compares and conversions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import z3

from gisel.smt import floats, terms
from gisel.smt.floats import decode, encode, sort_of
from gisel.smt.semantics.fastmath import (
    checked,
    checked_result,
    flush,
    nan_from,
    perhaps,
    read,
    write,
)
from gisel.smt.step import Step, lanewise
from gisel.smt.terms import TRUE, Term, all_of, any_of, constant, first_of, resize, select
from mir import DOUBLE, FloatFormat, FloatLiteral, Flush, FPClass, Predicate

# Holds any double, and its product with any power of two that matters, as a normal number.
_QUAD = FloatFormat("quad", 15, 112)

_NEAREST, _TO_ZERO, _UP, _DOWN, _AWAY = z3.RNE(), z3.RTZ(), z3.RTP(), z3.RTN(), z3.RNA()
# As G_INTRINSIC_FPTRUNC_ROUND numbers them.
_ROUNDING_MODES = (_TO_ZERO, _NEAREST, _UP, _DOWN, _AWAY)

_ROUNDED: dict[str, Callable[..., Term]] = {
    "FADD": z3.fpAdd, "FSUB": z3.fpSub, "FMUL": z3.fpMul, "FDIV": z3.fpDiv,
    "FMA": z3.fpFMA, "FSQRT": z3.fpSqrt,
}  # fmt: skip
_TO_INTEGRAL = {
    "G_FFLOOR": _DOWN, "G_FCEIL": _UP, "G_INTRINSIC_TRUNC": _TO_ZERO, "G_INTRINSIC_ROUND": _AWAY,
    "G_INTRINSIC_ROUNDEVEN": _NEAREST, "G_FRINT": _NEAREST, "G_FNEARBYINT": _NEAREST,
}  # fmt: skip
_TO_INTEGER = {
    "G_FPTOSI": _TO_ZERO, "G_FPTOUI": _TO_ZERO, "G_FPTOSI_SAT": _TO_ZERO, "G_FPTOUI_SAT": _TO_ZERO,
    "G_LROUND": _AWAY, "G_LLROUND": _AWAY,
    "G_INTRINSIC_LRINT": _NEAREST, "G_INTRINSIC_LLRINT": _NEAREST,
}  # fmt: skip
# The outcomes, of less, equal, greater and unordered, for which a predicate is true.
_PREDICATES = {
    "false": "", "oeq": "=", "ogt": ">", "oge": ">=", "olt": "<", "ole": "<=", "one": "<>",
    "ord": "<=>", "ueq": "=?", "ugt": ">?", "uge": ">=?", "ult": "<?", "ule": "<=?", "une": "<>?",
    "uno": "?", "true": "<=>?",
}  # fmt: skip


def _rounding(step: Step) -> Term:
    if not step.operation.startswith("G_STRICT_"):
        return _NEAREST
    if (mode := step.setting.rounding) is not None:
        cases = [(mode == number, way) for number, way in enumerate(_ROUNDING_MODES)]
        return first_of(*cases, otherwise=_NEAREST)
    return step.one_of(
        "rounding", _NEAREST, *((TRUE, way) for way in (_TO_ZERO, _UP, _DOWN, _AWAY))
    )


def finish(step: Step, number: Term, operands: Sequence[Term]) -> Term:
    """The result of arithmetic that came to this SMT float."""
    nan = nan_from(step, operands)
    return write(step, select(z3.fpIsNaN(number), nan, encode(number, step.format)))


def unless_nan(step: Step, bits: Term, operands: Sequence[Term]) -> Term:
    return write(step, select(floats.is_nan(bits, step.format), nan_from(step, operands), bits))


def arbitrary(step: Step, *operands: Term) -> Term:
    """What afn allows."""
    return unless_nan(step, step.anything("approximation", step.width), read(step, *operands))


def rounded(compute: Callable[..., Term], step: Step, *operands: Term) -> Term:
    if "afn" in step.flags and compute in (z3.fpDiv, z3.fpSqrt):
        return arbitrary(step, *operands)
    numbers = [decode(bits, step.format) for bits in read(step, *operands)]
    return finish(step, compute(_rounding(step), *numbers), operands)


for _name, _compute in _ROUNDED.items():
    lanewise(f"G_{_name}", f"G_STRICT_{_name}")(functools.partial(rounded, _compute))


@lanewise("G_FMAD")
def _multiply_add(step: Step, *operands: Term) -> Term:
    """Rounds twice, and may flush anywhere, whatever the mode."""
    format = step.format
    seen = read(step, *operands, flushing=lambda mode: (*mode.inputs, Flush.SIGNED_ZERO))
    a, b, c = (decode(bits, format) for bits in seen)
    product = z3.fpMul(_NEAREST, a, b)
    kept = flush(
        step,
        encode(product, format),
        format,
        lambda mode: (*perhaps(mode), Flush.SIGNED_ZERO),
        "flush product",
    )
    total = z3.fpAdd(_NEAREST, select(z3.fpIsNaN(product), product, decode(kept, format)), c)
    bits = select(z3.fpIsNaN(total), nan_from(step, operands), encode(total, format))
    return write(step, bits, lambda mode: (*mode.outputs, Flush.SIGNED_ZERO))


@lanewise(*_TO_INTEGRAL)
def _round_to_integral(step: Step, value: Term) -> Term:
    number = decode(read(step, value)[0], step.format)
    return finish(step, z3.fpRoundToIntegral(_TO_INTEGRAL[step.operation], number), [value])


@lanewise("G_FCANONICALIZE")
def _canonicalize(step: Step, value: Term) -> Term:
    (seen,) = read(step, value)
    nan = nan_from(step, [value], must_quiet=True)
    return write(step, select(floats.is_nan(value, step.format), nan, seen))


def _convert_with(step: Step, value: Term, rounding: Term) -> Term:
    number = decode(read(step, value)[0], step.operand_format)
    return finish(step, z3.fpToFP(rounding, number, sort_of(step.format)), [value])


@lanewise("G_FPEXT", "G_FPTRUNC")
def _convert(step: Step, value: Term) -> Term:
    return _convert_with(step, value, _NEAREST)


@lanewise("G_INTRINSIC_FPTRUNC_ROUND")
def _convert_rounding(step: Step, value: Term) -> Term:
    if step.number() in range(len(_ROUNDING_MODES)):
        return _convert_with(step, value, _ROUNDING_MODES[step.number()])
    return _convert_with(
        step, value, step.one_of("rounding", _NEAREST, *((TRUE, way) for way in _ROUNDING_MODES))
    )


@lanewise("G_SITOFP", "G_UITOFP")
def _from_integer(step: Step, value: Term) -> Term:
    step.poison_if(terms.is_negative(value), "nneg")
    signed = resize(value, value.size() + 1, signed=step.operation == "G_SITOFP")
    number = z3.fpSignedToFP(_NEAREST, signed, sort_of(step.format))
    return checked_result(step, encode(number, step.format))


@lanewise(*_TO_INTEGER)
def _to_integer(step: Step, value: Term) -> Term:
    operation, width, format = step.operation, step.width, step.operand_format
    (seen,) = read(step, value)
    number = z3.fpRoundToIntegral(_TO_INTEGER[operation], decode(seen, format))
    signed = "UI" not in operation
    # The first magnitude past the range is a power of two, or infinity if the format has none.
    end = min(format.bias + width - signed << format.fraction_bits, format.infinity)
    limit = decode(constant(end, format.width), format)
    too_high = z3.fpGEQ(number, limit)
    lowest = z3.fpNeg(limit) if signed else decode(constant(0, format.width), format)
    too_low = any_of(z3.fpLT(number, lowest), all_of(z3.fpIsInf(number), z3.fpIsNegative(number)))
    exact = resize(z3.fpToSBV(_TO_ZERO, number, z3.BitVecSort(width + 2)), width)
    misfits = any_of(z3.fpIsNaN(number), too_high, too_low)
    if not operation.startswith("G_FPTO"):
        return select(misfits, step.anything("unspecified", width), exact)
    if not operation.endswith("_SAT"):
        step.poison_if(misfits)
    least = 1 << width - 1 if signed else 0
    return first_of(
        (z3.fpIsNaN(number), constant(0, width)),
        (too_high, constant(least - 1, width)),
        (too_low, constant(least, width)),
        otherwise=exact,
    )


def _widen(bits: Term, format: FloatFormat) -> tuple[Term, FloatFormat]:
    """The same number in a format with exponents to spare."""
    wide = _QUAD if format == DOUBLE else DOUBLE
    return z3.fpToFP(_NEAREST, decode(bits, format), sort_of(wide)), wide


@lanewise("G_FLDEXP", "G_STRICT_FLDEXP")
def _scale(step: Step, value: Term, exponent: Term) -> Term:
    format = step.format
    number, wide = _widen(read(step, value)[0], format)
    # Past this, every finite number overflows or vanishes alike.
    reach = 2 * format.bias + format.fraction_bits + 2
    exponent = resize(exponent, max(exponent.size(), 16), signed=True)
    bounds = [(exponent > reach, reach), (exponent < -reach, -reach)]
    held = first_of(
        *((past, constant(at, exponent.size())) for past, at in bounds), otherwise=exponent
    )
    power = resize(resize(held, wide.exponent_bits) + wide.bias, wide.width) << wide.fraction_bits
    exact = z3.fpMul(_NEAREST, number, decode(power, wide))
    return finish(step, z3.fpToFP(_rounding(step), exact, sort_of(format)), [value])


def split_exponent(bits: Term, format: FloatFormat, width: int) -> tuple[Term, Term]:
    """C's frexp, for a finite number other than zero."""
    fraction = terms.field(bits, 0, format.fraction_bits)
    biased = resize(terms.field(bits, format.fraction_bits, format.exponent_bits), 16)
    zeros = terms.leading_zeros(fraction, 16)
    fraction = select(biased == 0, fraction << resize(zeros + 1, fraction.size()), fraction)
    exponent = select(biased == 0, -zeros, biased) - (format.bias - 1)
    half = constant(format.bias - 1 << format.fraction_bits, format.width)
    mantissa = bits & format.sign_bit | half | resize(fraction, format.width)
    return mantissa, resize(exponent, width, signed=True)


@lanewise("G_FFREXP")
def _split(step: Step, value: Term) -> Term:
    format, width = step.format, step.form.types[1].width
    (seen,) = read(step, value)
    mantissa, exponent = split_exponent(seen, format, width)
    special = floats.in_classes(seen, FPClass.NAN | FPClass.INF, format)
    return (
        unless_nan(step, select(any_of(special, floats.is_zero(seen)), seen, mantissa), [value]),
        first_of(
            (floats.is_zero(seen), constant(0, width)),
            (special, step.anything("exponent", width)),
            otherwise=exponent,
        ),
    )


@lanewise("G_FMODF")
def _split_integral(step: Step, value: Term) -> Term:
    format, (seen,) = step.format, read(step, value)
    number = decode(seen, format)
    integral = z3.fpRoundToIntegral(_TO_ZERO, number)
    rest = encode(z3.fpAbs(z3.fpSub(_NEAREST, number, integral)), format)
    rest = select(floats.is_infinite(seen, format), constant(0, format.width), rest)
    rest = select(floats.is_nan(seen, format), seen, rest | seen & format.sign_bit)
    return unless_nan(step, rest, [value]), finish(step, integral, [value])


def inexact(step: Step, *operands: Term) -> Term:
    """A function whose value is not modelled. Only its flags and its NaNs are."""
    seen = read(step, *operands, flushing=lambda _: (Flush.KEEP,))
    return unless_nan(step, step.stand_in(seen, step.width), operands)


@lanewise(
    "G_FREM", "G_STRICT_FREM", "G_FPOW", "G_FEXP", "G_FEXP2", "G_FEXP10", "G_FLOG", "G_FLOG2",
    "G_FLOG10", "G_FSIN", "G_FCOS", "G_FTAN", "G_FASIN", "G_FACOS", "G_FATAN", "G_FATAN2",
    "G_FSINH", "G_FCOSH", "G_FTANH",
)  # fmt: skip
def _library_function(step: Step, *operands: Term) -> Term:
    return arbitrary(step, *operands) if "afn" in step.flags else inexact(step, *operands)


@lanewise("G_FCONSTANT")
def _constant(step: Step) -> Term:
    bits = constant(step.immediate(FloatLiteral).bits, step.width)
    return checked_result(step, bits) if step.flags else bits


@lanewise("G_FNEG")
def _negate(step: Step, value: Term) -> Term:
    return checked_result(step, value ^ step.format.sign_bit)


@lanewise("G_FABS")
def _absolute(step: Step, value: Term) -> Term:
    return checked_result(step, value & step.format.sign_bit - 1)


@lanewise("G_FCOPYSIGN")
def _copy_sign(step: Step, value: Term, sign: Term) -> Term:
    sign = checked(step, sign, step.known(step.form.operand_formats[1]), "operand 1")
    top = terms.field(sign, sign.size() - 1, 1)
    return checked_result(step, z3.Concat(top, floats.magnitude(value)))


def compare(predicate: str, a: Term, b: Term, format: FloatFormat) -> Term:
    unordered = any_of(floats.is_nan(a, format), floats.is_nan(b, format))
    equal = any_of(a == b, all_of(floats.is_zero(a), floats.is_zero(b)))
    less = floats.rank(a) < floats.rank(b)
    holds = {sign: z3.BoolVal(sign in _PREDICATES[predicate]) for sign in "?=<>"}
    return first_of(
        (unordered, holds["?"]), (equal, holds["="]), (less, holds["<"]), otherwise=holds[">"]
    )


@lanewise("G_FCMP")
def _compare(step: Step, a: Term, b: Term) -> Term:
    a, b = read(step, a, b)
    holds = compare(step.immediate(Predicate).name, a, b, step.operand_format)
    return step.boolean(holds, is_float=True)


@lanewise("G_IS_FPCLASS")
def _test_class(step: Step, value: Term) -> Term:
    classes = FPClass(step.number() & FPClass.ALL.value)
    value = checked(step, value, step.operand_format, "operand 0")
    return step.boolean(floats.in_classes(value, classes, step.operand_format), is_float=True)
