"""Floats as bit-vector terms.

SMT-LIB has a single NaN, so values stay bits, which keep a NaN's sign, payload and quiet bit.
They become SMT floats only for the length of one rounded operation.
"""

from __future__ import annotations

import functools

import z3

from gisel.smt.terms import FALSE, TRUE, Term, all_of, any_of, bit, field, is_negative, negation
from mir import FloatFormat, FPClass

ENCODER_PREFIX = "encode_"

# SMT-LIB cannot read a float's bits, so each format has a function that stands for doing so.
# The solver module gives it its meaning, in the way that each solver understands.
encoders: dict[FloatFormat, Term] = {}


@functools.cache
def sort_of(format: FloatFormat) -> Term:
    return z3.FPSort(format.exponent_bits, format.fraction_bits + 1)


def decode(bits: Term, format: FloatFormat) -> Term:
    return z3.fpBVToFP(bits, sort_of(format))


def encode(number: Term, format: FloatFormat) -> Term:
    """The bits of an SMT float; unspecified if it is the NaN."""
    if format not in encoders:
        name = f"{ENCODER_PREFIX}{format.exponent_bits}_{format.fraction_bits}"
        encoders[format] = z3.Function(name, sort_of(format), z3.BitVecSort(format.width))
    return encoders[format](number)


def magnitude(bits: Term) -> Term:
    return field(bits, 0, bits.size() - 1)


def is_nan(bits: Term, format: FloatFormat) -> Term:
    return z3.UGT(magnitude(bits), format.infinity)


def is_snan(bits: Term, format: FloatFormat) -> Term:
    return all_of(is_nan(bits, format), negation(bit(bits, format.fraction_bits - 1)))


def is_infinite(bits: Term, format: FloatFormat) -> Term:
    return magnitude(bits) == format.infinity


def is_zero(bits: Term) -> Term:
    return magnitude(bits) == 0


def is_subnormal(bits: Term, format: FloatFormat) -> Term:
    exponent = field(bits, format.fraction_bits, format.exponent_bits)
    return all_of(exponent == 0, negation(is_zero(bits)))


def class_bounds(single: FPClass, format: FloatFormat) -> tuple[int, int]:
    """The least and the greatest magnitude in one class."""
    bounds = {
        FPClass.ZERO: (0, 0),
        FPClass.SUB: (1, format.fraction_mask),
        FPClass.NORM: (format.fraction_mask + 1, format.infinity - 1),
        FPClass.INF: (format.infinity, format.infinity),
        FPClass.SNAN: (format.infinity + 1, format.quiet_nan - 1),
        FPClass.QNAN: (format.quiet_nan, format.sign_bit - 1),
    }
    return next(pair for classes, pair in bounds.items() if single & classes)


def in_classes(bits: Term, classes: FPClass, format: FloatFormat) -> Term:
    if classes in (FPClass.NONE, FPClass.ALL):
        return TRUE if classes else FALSE
    negative, size, tests = is_negative(bits), magnitude(bits), []
    for single in classes:
        least, greatest = class_bounds(single, format)
        sign = negative if single & FPClass.NEGATIVE else negation(negative)
        sign = TRUE if single & FPClass.NAN else sign
        tests.append(all_of(sign, z3.UGE(size, least), z3.ULE(size, greatest)))
    return any_of(*tests)


def rank(bits: Term) -> Term:
    """Orders numbers as signed integers do, with -0 below +0."""
    return z3.If(is_negative(bits), bits ^ (1 << bits.size() - 1) - 1, bits)
