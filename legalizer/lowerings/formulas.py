"""Shorthand for long scalar expansions, and the bounds on magnitudes that shorten them."""

from __future__ import annotations

from fractions import Fraction

import attrs

from analysis.internal import Floats, floats_of
from legalizer.site import Site
from mir import LLT, S1, FloatFormat, FPClass, Predicate


@attrs.frozen
class Formulas:
    """Builds instructions of one type. A number stands for a constant of that type."""

    site: Site
    type: LLT
    is_float: bool

    def __call__(self, operation: str, *operands: str | int | Fraction) -> str:
        return self.site.build(operation, self.type, *map(self.value, operands))

    def value(self, operand: str | int | Fraction) -> str:
        if isinstance(operand, str):
            return operand
        if self.is_float:
            return self.site.builder.fconstant(self.type, operand)
        return self.site.builder.constant(self.type, int(operand))

    def compare(self, predicate: str, lhs: str, rhs: str | int | Fraction) -> str:
        opcode = "G_FCMP" if self.is_float else "G_ICMP"
        return self.site.build(
            opcode, S1, Predicate(predicate, self.is_float), lhs, self.value(rhs)
        )

    def is_in(self, value: str, classes: FPClass) -> str:
        return self.site.build("G_IS_FPCLASS", S1, value, int(classes))

    def select(self, test: str, if_true: str | int, if_false: str | int) -> str:
        return self("G_SELECT", test, if_true, if_false)

    def minus_product(self, addend: str | int | Fraction, a: str, b: str) -> str:
        """addend - a * b, rounded once."""
        return self("G_FMA", self("G_FNEG", a), b, addend)

    def cast(self, value: str) -> str:
        """The same bits as this type. Only the newer types tell floats from integers."""
        return value if self.site.type_of(value) == self.type else self("G_BITCAST", value)


def format_of(site: Site) -> FloatFormat:
    if site.type.float_format is None:
        raise site.error("only half, bfloat, float and double are supported")
    return site.type.float_format


def seen(site: Site, register: str) -> Floats:
    """The floats that the instruction may see in an operand, after any flushing."""
    format = format_of(site)
    floats = floats_of(site.fact(register).as_format(format))
    return floats.flushed(site.env.denormals(format).inputs)


def finite_sizes(floats: Floats) -> Floats:
    """The magnitudes of the members that are finite and not zero."""
    return floats.absolute().between(1, floats.format.infinity - 1)


def fixed(site: Site, register: str, *, against_poison: bool = False) -> str:
    """A value that is the same at each use: an expansion reads its operands more than once."""
    fact = site.facts.fact(register)
    if fact.may_be_undef or (against_poison and fact.may_be_poison):
        return site.build("G_FREEZE", site.type_of(register), register)
    return register


def power_of_two(exponent: int) -> Fraction:
    return Fraction(2) ** exponent
