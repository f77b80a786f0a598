"""Correctly rounded square roots from AMDGPU's approximate instructions.

Each sequence finds neighbouring floats that enclose the answer, and ends in Tuckerman's test: the
root of x rounds to the higher of two neighbours exactly if low * high < x. A fused multiply-add
gives that difference its true sign even when it underflows to zero. So by testing the sign, not
the value, the test holds down to the least normal x with no scaling.
"""

from __future__ import annotations

from fractions import Fraction

from legalizer.lowerings.formulas import Formulas, fixed, power_of_two, seen
from legalizer.site import Site
from mir import DOUBLE, FLOAT, S32, FloatFormat, Flush, FPClass

_HALF = Fraction(1, 2)
_SCALE = 36  # of the root, in bits: enough to lift the least float above _SAFE_FLOAT
_SAFE_FLOAT = -76  # from 2 to this power up, no nonzero difference is subnormal
_SAFE_DOUBLE = -900


def bare_sqrt(site: Site) -> str:
    return site.build("llvm.amdgcn.sqrt", site.type, *site.uses, flags=site.flags)


def corrected_sqrt(site: Site) -> str:
    """For a float. The instruction is within one place, but reads a subnormal as zero."""
    real, (operand,) = Formulas(site, site.type, is_float=True), site.uses
    mode, x = site.env.denormals(FLOAT), fixed(site, operand)
    if Flush.POSITIVE_ZERO in mode.outputs:  # a flushed difference may lose its sign
        limit, must_scale = _SAFE_FLOAT, _may_be_below(site, FLOAT, _SAFE_FLOAT)
    else:
        limit = 1 - FLOAT.bias
        must_scale = mode.inputs != (Flush.SIGNED_ZERO,) and site.fact(operand).may_be(FPClass.SUB)
    if not must_scale:
        site.saved("the scaling", f"{operand} is never read as a subnormal")
        return _corrected(real, x)
    is_tiny = real.compare("olt", x, power_of_two(limit))
    root = _corrected(real, real.select(is_tiny, real("G_FMUL", x, power_of_two(2 * _SCALE)), x))
    return real.select(is_tiny, real("G_FMUL", root, power_of_two(-_SCALE)), root)


def _corrected(real: Formulas, x: str) -> str:
    """Zeros, infinity and NaNs need no select: each difference is a NaN, or says to stay."""
    integer = Formulas(real.site, S32, is_float=False)
    root, minus_x = real("llvm.amdgcn.sqrt", x), real("G_FNEG", x)
    below, above = (real.cast(integer("G_ADD", integer.cast(root), step)) for step in (-1, 1))
    is_too_high = real.is_in(real("G_FNEG", real("G_FMA", below, root, minus_x)), FPClass.NEGATIVE)
    is_too_low = real.is_in(real("G_FMA", above, root, minus_x), FPClass.NEGATIVE)
    return real.select(is_too_low, above, real.select(is_too_high, below, root))


def refined_sqrt(site: Site) -> str | None:
    """For a double. Declines where no fact makes it shorter than llc's own sequence."""
    real, (operand,) = Formulas(site, site.type, is_float=True), site.uses
    mode, values = site.env.denormals(DOUBLE), seen(site, operand)
    is_special = values.may_be(FPClass.ZERO | FPClass.PINF)
    is_tiny = _may_be_below(site, DOUBLE, _SAFE_DOUBLE)
    if is_tiny and (is_special or Flush.POSITIVE_ZERO in mode.outputs):
        return None
    x = fixed(site, operand)
    enclose = _enclose_by_series if is_tiny else _enclose_by_newton
    low, high = enclose(real, x, real("llvm.amdgcn.rsq", x))
    is_too_low = real.is_in(real("G_FMA", low, high, real("G_FNEG", x)), FPClass.NEGATIVE)
    root = real.select(is_too_low, high, low)
    site.saved("the scaling", f"{operand} is never {'zero or infinite' if is_tiny else 'tiny'}")
    if not is_special:
        site.saved("the select for special cases", f"{operand} is never zero or infinite")
        return root
    if values.may_be(FPClass.PINF):
        return real.select(real.is_in(x, FPClass.ZERO | FPClass.PINF), x, root)
    return real.select(real.compare("oeq", x, 0), x, root)


def _may_be_below(site: Site, format: FloatFormat, exponent: int) -> bool:
    """Whether the operand may be subnormal, or positive and under 2 to this power."""
    limit = exponent + format.bias << format.fraction_bits
    operand = site.uses[0]
    is_small = bool(seen(site, operand).between(1, limit - 1).ranges)
    return is_small or site.fact(operand).may_be(FPClass.SUB)


def _enclose_by_newton(real: Formulas, x: str, y: str) -> tuple[str, str]:
    """y is 1/sqrt(x) to 23 bits, and one step makes that 45. The step aims low by 2^-40, so that
    the next falls short by about 2^-80, and rounds to the answer or to the float below it."""
    root, half_inverse = real("G_FMUL", x, y), real("G_FMUL", y, _HALF)
    error = real.minus_product(_HALF - power_of_two(-40), half_inverse, root)
    root, half_inverse = (real("G_FMA", each, error, each) for each in (root, half_inverse))
    low = real("G_FMA", real.minus_product(x, root, root), half_inverse, root)
    # Adds from 5/8 to 5/4 of the last place, which rounds to one.
    return low, real("G_FMA", low, 5 * power_of_two(-55), low)


def _enclose_by_series(real: Formulas, x: str, y: str) -> tuple[str, str]:
    """With x * y = g + rest and e = 1 - y * g, the root is g + (g * (e + 3/4 e^2) + rest) / 2 to 65
    bits. No term can underflow. The two ends lie 2^-61 to each side of it."""
    guess = real("G_FMUL", x, y)
    rest, error = real("G_FMA", x, y, real("G_FNEG", guess)), real.minus_product(1, y, guess)
    factor = real("G_FMA", error, Fraction(3, 4), 1)
    margin, half = real.value(power_of_two(-60)), real.value(_HALF)

    def end(offset: str) -> str:
        correction = real("G_FMA", guess, real("G_FMA", error, factor, offset), rest)
        return real("G_FMA", correction, half, guess)

    return end(real("G_FNEG", margin)), end(margin)
