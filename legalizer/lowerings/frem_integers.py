"""Exact frem in 64-bit integers, for any format and any target that can divide them.

A magnitude is m * 2^e, where e is the exponent field less one, or 0 for a subnormal. Its encoding
is then just m + (e << fraction_bits), since the leading bit of m makes up the missing one.
"""

from __future__ import annotations

from legalizer.lowerings import frem
from legalizer.lowerings.formulas import Formulas, finite_sizes, fixed, format_of, seen
from legalizer.lowerings.strides import repeat, strides
from legalizer.site import Site
from mir import LLT, S1, S64, Flush, FPClass


def frem_by_integers(site: Site) -> str:
    format, integer = format_of(site), Formulas(site, S64, is_float=False)
    stride = S64.width - format.fraction_bits - 1
    steps = strides(site, _greatest_distance(site), stride)
    x, y = site.uses
    x_bits, x_size = _operand(integer, x)
    _, y_size = _operand(integer, y)
    significand, x_exponent = _decoded(integer, x, x_size)
    divisor, y_exponent = _decoded(integer, y, y_size)
    distance, may_be_smaller = integer("G_SUB", x_exponent, y_exponent), frem.may_be_smaller(site)

    # Where the flags or the operands make the result poison, the division must still be defined.
    given = site.facts.fact(y)
    if given.may_be_poison or seen(site, y).may_be(FPClass.ZERO):
        divisor = integer("G_UMAX", divisor, 1)
    if may_be_smaller:
        distance = integer("G_SMAX", distance, 0)

    def step(residue: str, length: str) -> str:
        return integer("G_UREM", integer("G_SHL", residue, length), divisor)

    size = _encoded(integer, repeat(site, step, significand, distance, stride, steps), y_exponent)
    if may_be_smaller:
        size = integer.select(integer.compare("ult", x_size, y_size), x_size, size)
    if frem.needs_sign(site):
        size = integer("G_OR", size, integer("G_AND", x_bits, format.sign_bit))
    if is_invalid := _is_invalid(integer, x_size, y_size):
        size = integer.select(is_invalid, format.quiet_nan, size)
    bits = site.build("G_TRUNC", LLT(format.width), size) if format.width < 64 else size
    return Formulas(site, site.type, is_float=True).cast(bits)


def _greatest_distance(site: Site) -> int:
    shift = format_of(site).fraction_bits
    x, y = (finite_sizes(seen(site, use)) for use in site.uses)
    return max(x.greatest >> shift, 1) - max(y.least >> shift, 1) if x.ranges and y.ranges else 0


def _operand(integer: Formulas, register: str) -> tuple[str, str]:
    """Its bits and those of its magnitude, flushed as the mode has it."""
    site, format = integer.site, format_of(integer.site)
    narrow = Formulas(site, LLT(format.width), is_float=False)
    value = fixed(site, register, against_poison=True)
    bits = narrow.cast(value)
    bits = integer("G_ZEXT", bits) if format.width < 64 else bits
    size = integer("G_AND", bits, format.sign_bit - 1)
    if not frem.may_flush(site, register):
        return bits, size
    ways = site.env.denormals(format).inputs
    if Flush.KEEP in ways:  # only a compare can tell what the mode is
        is_zero = Formulas(site, site.type, is_float=True).compare("oeq", value, 0)
    else:
        is_zero = integer.compare("ule", size, format.fraction_mask)
    if Flush.SIGNED_ZERO not in ways:
        is_flushed = site.build("G_AND", S1, is_zero, integer.compare("ne", size, 0))
        bits = integer.select(is_flushed, 0, bits)
    return bits, integer.select(is_zero, 0, size)


def _decoded(integer: Formulas, register: str, size: str) -> tuple[str, str]:
    site, shift = integer.site, format_of(integer.site).fraction_bits
    field = integer("G_LSHR", size, shift)
    if seen(site, register).may_be(FPClass.ZERO | FPClass.SUB):
        field = integer("G_UMAX", field, 1)
    else:
        site.saved("the case of a subnormal", f"{register} is never zero or subnormal")
    exponent = integer("G_SUB", field, 1)
    return integer("G_SUB", size, integer("G_SHL", exponent, shift)), exponent


def _encoded(integer: Formulas, significand: str, exponent: str) -> str:
    """Normalizes as far as the exponent allows; what is left is a subnormal."""
    fraction_bits = format_of(integer.site).fraction_bits
    room = integer("G_SUB", integer("G_CTLZ", significand), S64.width - 1 - fraction_bits)
    shift = integer("G_UMIN", room, exponent)
    field = integer("G_SHL", integer("G_SUB", exponent, shift), fraction_bits)
    size = integer("G_ADD", integer("G_SHL", significand, shift), field)
    return integer.select(integer.compare("eq", significand, 0), 0, size)


def _is_invalid(integer: Formulas, x_size: str, y_size: str) -> str | None:
    site, infinity = integer.site, format_of(integer.site).infinity
    (x, y), tests = site.uses, []
    if seen(site, x).may_be(FPClass.NAN | FPClass.INF):
        tests.append(integer.compare("uge", x_size, infinity))
    else:
        site.saved("the test of the dividend", f"{x} is finite")
    if seen(site, y).may_be(FPClass.NAN | FPClass.ZERO):
        tests.append(integer.compare("uge", integer("G_SUB", y_size, 1), infinity))
    else:
        site.saved("the test of the divisor", f"{y} is never zero or NaN")
    return site.build("G_OR", S1, *tests) if len(tests) == 2 else next(iter(tests), None)
