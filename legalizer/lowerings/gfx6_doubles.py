"""Roundings of doubles on gfx6, which has no instruction for them.

llc-22's own expansions are wrong there. Its floor is zero for every finite operand, which also
spoils its conversions to 64-bit integers, and its ceiling and rint lose the sign of a zero. Only
its G_INTRINSIC_TRUNC is right, so these are built on that.
"""

from __future__ import annotations

from legalizer.lowerings.formulas import Formulas, fixed, format_of, power_of_two
from legalizer.site import Site
from mir import S32, S64, Flush

_ROUNDING_BEFORE_CONVERSION = {
    "G_LROUND": "G_INTRINSIC_ROUND",
    "G_LLROUND": "G_INTRINSIC_ROUND",
    "G_INTRINSIC_LRINT": "G_INTRINSIC_ROUNDEVEN",
    "G_INTRINSIC_LLRINT": "G_INTRINSIC_ROUNDEVEN",
}
NEAREST_INTEGERS = " ".join(_ROUNDING_BEFORE_CONVERSION)


def floor_or_ceiling(site: Site) -> str:
    """The truncation, or one step on from it. To add -0 changes nothing, not even a zero's sign."""
    real, x = Formulas(site, site.type, is_float=True), fixed(site, site.uses[0])
    beyond, step = ("olt", -1) if site.operation == "G_FFLOOR" else ("ogt", 1)
    whole = real("G_INTRINSIC_TRUNC", x)
    return real(
        "G_FADD", whole, real.select(real.compare(beyond, x, whole), step, real("G_FNEG", 0))
    )


def nearest_even(site: Site) -> str:
    """From 2**52 up every double is whole, so a sum of that size is rounded to a whole number."""
    real, x = Formulas(site, site.type, is_float=True), fixed(site, site.uses[0])
    format = format_of(site)
    size, limit = real("G_FABS", x), power_of_two(format.fraction_bits)
    rounded = real("G_FSUB", real("G_FADD", size, limit), limit)
    may_lose_sign = Flush.POSITIVE_ZERO in site.env.denormals(format).inputs
    sign = real("G_FMUL", x, limit) if may_lose_sign else x  # the sign as the mode reads it
    return real.select(real.compare("oge", size, limit), x, real("G_FCOPYSIGN", rounded, sign))


def conversion_by_words(site: Site) -> str:
    """whole = high * 2**32 + low, where both are exact and `low` is not negative."""
    (operand,) = site.uses
    real = Formulas(site, site.type_of(operand), is_float=True)
    whole = real("G_INTRINSIC_TRUNC", fixed(site, operand))
    high = real("G_FFLOOR", real("G_FMUL", whole, power_of_two(-32)))
    low = real("G_FMA", high, -power_of_two(32), whole)
    word = S32.with_width(32, site.type.kind)
    words = site.build("G_FPTOUI", word, low), site.build(site.operation, word, high)
    merged = site.build("G_MERGE_VALUES", S64.with_width(64, site.type.kind), *words)
    return merged if site.type.width == 64 else site.build("G_TRUNC", site.type, merged)


def round_and_convert(site: Site) -> str:
    """Out of range the result is any integer, where the conversion alone would be poison."""
    (operand,) = site.uses
    whole = site.build(_ROUNDING_BEFORE_CONVERSION[site.operation], site.type_of(operand), operand)
    return site.build("G_FREEZE", site.type, site.build("G_FPTOSI", site.type, whole))
