"""G_FREM, which is C's fmod: exact, smaller than the divisor, and with the dividend's sign.

With |x| = a * 2^n and |y| = d in the same units, the result is (a * 2^n) mod d. It is found a
stride of bits at a time, since (r * 2^k) mod d needs only r mod d. This module has the forms that
need no such reduction; frem_floats and frem_integers have the two ways to do it.
"""

from __future__ import annotations

from analysis.internal import Floats
from legalizer.lowerings.formulas import Formulas, fixed, format_of, power_of_two, seen
from legalizer.site import Site
from mir import Flush, FPClass

_LICENCES = ("afn", "arcp", "contract", "reassoc", "nsz")  # x / y may overflow where frem does not


def dividend_if_smaller(site: Site) -> str | None:
    """fmod(x, y) = x if |x| < |y|."""
    x, y = site.uses
    dividend, divisor = seen(site, x).absolute(), seen(site, y).absolute()
    if dividend.nans or divisor.nans or not dividend.ranges or not divisor.ranges:
        return None
    if dividend.greatest >= divisor.least or may_flush(site, x):
        return None
    site.saved("the division", f"{x} is always smaller than {y}")
    return x


def by_power_of_two(site: Site) -> str | None:
    """For |y| = 2^k >= 1, x - trunc(x / y) * y is exact, and NaN for an infinite x."""
    (x, y), format = site.uses, format_of(site)
    size = only_size(seen(site, y))
    if size is None or size & format.fraction_mask:
        return None
    exponent, mode = (size >> format.fraction_bits) - format.bias, site.env.denormals(format)
    if not 0 <= exponent < format.bias or Flush.POSITIVE_ZERO in mode.inputs + mode.outputs:
        return None
    site.saved("the loop", f"{y} is a power of two")
    real, dividend = Formulas(site, site.type, is_float=True), fixed(site, x)
    quotient = real("G_FMUL", dividend, power_of_two(-exponent)) if exponent else dividend
    divisor = real.value(power_of_two(exponent))
    rest = real.minus_product(dividend, real("G_INTRINSIC_TRUNC", quotient), divisor)
    return real("G_FCOPYSIGN", rest, dividend) if needs_sign(site) else rest


def approximate_frem(site: Site) -> str:
    """x - trunc(x / y) * y, which only `afn` allows. For an infinite y that is 0 * inf, a NaN."""
    real = Formulas(site, site.type, is_float=True)
    x, y = (fixed(site, use) for use in site.uses)
    flags = [flag for flag in site.flags if flag in _LICENCES]
    quotient = real("G_INTRINSIC_TRUNC", site.build("G_FDIV", site.type, x, y, flags=flags))
    rest = real.minus_product(x, quotient, y)
    if not site.fact(site.uses[1]).may_be(FPClass.INF):
        site.saved("the select for an infinite divisor", f"{site.uses[1]} is never infinite")
        return rest
    return real.select(real.compare("olt", real("G_FABS", x), real("G_FABS", y)), x, rest)


def only_size(floats: Floats) -> int | None:
    """The bits of the magnitude, if all members have the same one and it is finite and not zero."""
    sizes = floats.absolute()
    if sizes.nans or not sizes.ranges or sizes.least != sizes.greatest:
        return None
    return sizes.least if 0 < sizes.least < floats.format.infinity else None


def may_flush(site: Site, register: str) -> bool:
    """Whether an operand may be a subnormal that the mode may read as zero."""
    ways = site.env.denormals(format_of(site)).inputs
    return ways != (Flush.KEEP,) and site.fact(register).may_be(FPClass.SUB)


def needs_sign(site: Site) -> bool:
    x = site.uses[0]
    if site.fact(x).may_be(FPClass.NEGATIVE):
        return True
    site.saved("copying the sign", f"{x} is never negative")
    return False


def may_be_smaller(site: Site) -> bool:
    """Whether the dividend may be its own remainder."""
    x, y = site.uses
    dividend, divisor = seen(site, x).absolute(), seen(site, y).absolute()
    if dividend.ranges and divisor.ranges and dividend.least < divisor.greatest:
        return True
    site.saved("the select for a small dividend", f"{x} is never smaller than {y}")
    return False
