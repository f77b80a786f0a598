"""Ordinary operations that llc-22's own legalizer gives up on, for one target or another."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from legalizer.lowerings.formulas import Formulas, fixed, format_of, power_of_two
from legalizer.reshape import unmerge
from legalizer.site import Site
from mir import LLT, S32, FPClass


def round_to_even(site: Site) -> None:
    """G_FNEARBYINT, which is not strict and so may assume the default rounding."""
    site.become("G_INTRINSIC_ROUNDEVEN")


def reduction_in_order(site: Site) -> str | None:
    """A sum or a product, lane by lane, which also serves where any order would."""
    *start, vector = site.uses
    if site.type_of(vector).element != site.type:
        return None
    operation = f"G_{site.operation.rpartition('_')[2]}"
    return functools.reduce(
        lambda total, lane: site.build(operation, site.type, total, lane, flags=site.flags),
        [*start, *unmerge(site, vector)],
    )


def saturation_by_selects(site: Site) -> str:
    """The plain conversion is poison only where a select passes it over.

    Each limit is a power of two: exact, or else infinite in a format whose numbers all fit.
    """
    (operand,), is_signed = site.uses, site.operation == "G_FPTOSI_SAT"
    real = Formulas(site, site.type_of(operand), is_float=True)
    if real.type.float_format is None or site.type.width > 64:
        raise site.error("llc converts neither from nor to more than 64 bits")
    integer = Formulas(site, site.type, is_float=False)
    x, limit = fixed(site, operand), 2 ** (site.type.width - is_signed)
    result = integer(site.operation.removesuffix("_SAT"), x)
    result = integer.select(real.compare("oge", x, limit), limit - 1, result)
    if not is_signed:
        return integer.select(real.compare("ule", x, 0), 0, result)
    result = integer.select(real.compare("ole", x, -limit), -limit, result)
    if site.fact(operand).never_nan:
        site.saved("the NaN select", f"{operand} is never NaN")
        return result
    return integer.select(real.compare("uno", x, x), 0, result)


def frexp_by_bits(site: Site) -> Sequence[str]:
    """One product makes a subnormal normal, or zero if the mode flushes it, and a NaN quiet."""
    format, real = format_of(site), Formulas(site, site.type, is_float=True)
    word, power = (Formulas(site, type, is_float=False) for type in (LLT(format.width), S32))
    x, lift, half = fixed(site, site.uses[0]), format.fraction_bits, format.bias - 1
    is_tiny = real.compare("ult", real("G_FABS", x), power_of_two(-half))
    x = real.select(is_tiny, real("G_FMUL", x, power_of_two(lift)), x)
    bits = word.cast(x)
    fraction = word("G_OR", word("G_AND", bits, ~format.infinity), half << format.fraction_bits)
    field = _resized(power, word("G_LSHR", word("G_AND", bits, format.infinity), lift))
    exponent = power("G_SUB", field, power.select(is_tiny, half + lift, half))
    is_number = real.is_in(x, FPClass.NORM)
    result = Formulas(site, site.type_of(site.instruction.defs[1]), is_float=False)
    exponent = _resized(result, power.select(is_number, exponent, 0))
    return real.select(is_number, real.cast(fraction), x), exponent


def _resized(integer: Formulas, value: str) -> str:
    given, wanted = integer.site.type_of(value).width, integer.type.width
    if given == wanted:
        return integer.cast(value)
    return integer("G_SEXT" if given < wanted else "G_TRUNC", value)
