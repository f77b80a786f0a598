"""Exact frem by fused multiply-add, for AMDGPU, which has frexp and ldexp but no integer divide.

The divisor's significand d is in [1/2, 1). The residue r is a multiple of d's last place with
|r| < 1, so it is a float, and `t - q * d` yields it exactly. The quotient q = rint(t / d) need
only be near: with |t| < 2^stride its error is under 1/2, which leaves |r| < d. The residue may be
negative until the end. No value in between is subnormal, so the denormal mode does not matter.

No NaN needs a guard. An infinite dividend gives inf - inf, and a zero divisor gives inf * 0.
"""

from __future__ import annotations

from fractions import Fraction

from legalizer.lowerings import frem
from legalizer.lowerings.formulas import Formulas, finite_sizes, fixed, format_of, seen
from legalizer.lowerings.strides import repeat, strides
from legalizer.site import Site
from mir import DOUBLE, S32, FloatFormat, FPClass

# llvm.amdgcn.rcp is good to 23 bits, and to 46 after one Newton step. Three or more are to spare.
_STRIDES = {32: 20, 64: 42}


def frem_by_fma(site: Site) -> str:
    """A half is computed in float, where it is never subnormal and its remainder is exact."""
    format, is_widened = format_of(site), site.type.width < 32
    wide = site.type.with_width(32, site.type.kind) if is_widened else site.type
    real, integer = Formulas(site, wide, is_float=True), Formulas(site, S32, is_float=False)
    stride, most = _STRIDES[wide.width], _greatest_distance(site)
    steps = strides(site, most, stride)
    operands = [fixed(site, use) for use in site.uses]
    x, y = [real("G_FPEXT", each) for each in operands] if is_widened else operands

    # Where a subnormal may be flushed, each operand is read once, by frexp, to be consistent.
    may_flush = site.env.denormals(format).may_flush and not is_widened
    is_read_once = may_flush and any(site.fact(use).may_be(FPClass.SUB) for use in site.uses)
    if is_read_once:
        signed, x_exponent = _frexp(real, x)
        significand = real("G_FABS", signed)
    else:
        signed, x_size = x, real("G_FABS", x)
        significand, x_exponent = _frexp(real, x_size)
    divisor, y_exponent, inverse = _divisor(real, y)
    distance = integer("G_SUB", x_exponent, y_exponent)

    def step(residue: str, length: str) -> str:
        scaled = real("G_FLDEXP", residue, length)
        quotient = real("G_INTRINSIC_ROUNDEVEN", real("G_FMUL", scaled, inverse))
        return real.minus_product(scaled, quotient, divisor)

    count = distance if steps else _bounded(integer, distance, most)
    rest = repeat(site, step, significand, count, stride, steps)
    rest = real.select(real.compare("olt", rest, 0), real("G_FADD", rest, divisor), rest)
    if frem.needs_sign(site):
        rest = real("G_FCOPYSIGN", rest, signed)

    # |x| < |y| is false wherever the result is a NaN, and true for an infinite divisor.
    if not frem.may_be_smaller(site):
        result = real("G_FLDEXP", rest, y_exponent)
    elif is_read_once:
        aligned = real("G_FLDEXP", significand, integer("G_SMIN", distance, 1))
        is_smaller = real.compare("olt", aligned, divisor)
        exponent = integer.select(is_smaller, x_exponent, y_exponent)
        result = real("G_FLDEXP", real.select(is_smaller, signed, rest), exponent)
    else:
        is_smaller = real.compare("olt", x_size, real("G_FABS", y))
        result = real.select(is_smaller, x, real("G_FLDEXP", rest, y_exponent))
    return site.build("G_FPTRUNC", site.type, result) if is_widened else result


def _frexp(real: Formulas, value: str) -> tuple[str, ...]:
    return real.site.builder.insert("G_FFREXP", [real.type, S32], [value]).defs


def _exponent(format: FloatFormat, size: int) -> int:
    """As frexp gives it."""
    field = size >> format.fraction_bits
    return field - format.bias + 1 if field else size.bit_length() + _least_exponent(format)


def _least_exponent(format: FloatFormat) -> int:
    return 1 - format.bias - format.fraction_bits


def _greatest_distance(site: Site) -> int:
    format = format_of(site)
    x, y = (finite_sizes(seen(site, use)) for use in site.uses)
    if not x.ranges or not y.ranges:
        return 0
    return _exponent(format, x.greatest) - _exponent(format, y.least)


def _divisor(real: Formulas, y: str) -> tuple[str, str, str]:
    """The significand of |y|, its exponent, and nearly the significand's reciprocal."""
    site, format = real.site, format_of(real.site)
    if size := frem.only_size(seen(site, site.uses[1])):
        site.saved("splitting the divisor", f"{site.uses[1]} is a constant")
        digits = size & format.fraction_mask | (size > format.fraction_mask) << format.fraction_bits
        known = Fraction(digits, 1 << digits.bit_length())
        exponent = site.builder.constant(S32, _exponent(format, size))
        return real.value(known), exponent, real.value(1 / known)
    significand, exponent = _frexp(real, real("G_FABS", y))
    inverse = real("llvm.amdgcn.rcp", significand)
    if format == DOUBLE:
        inverse = real("G_FMA", inverse, real.minus_product(1, significand, inverse), inverse)
    return significand, exponent, inverse


def _bounded(integer: Formulas, distance: str, most: int) -> str:
    """The loop must end even where the result is poison, and frexp(inf) has any exponent."""
    site = integer.site
    facts = [site.facts.fact(use) for use in site.uses]
    if any(fact.may_be_poison for fact in facts):
        distance = integer("G_FREEZE", distance)
    elif not any(fact.may_be(FPClass.NAN | FPClass.INF) for fact in facts):
        site.saved("the limit on the loop", "both operands are finite")
        return distance
    return integer("G_SMIN", distance, most)
