"""The softfloat against MPFR and the host's libm, neither of which we wrote."""

import ctypes
import ctypes.util
import itertools
import math
import random
import struct

import gmpy2
import pytest

from mir import softfloat as sf
from mir.floats import BFLOAT, DOUBLE, FLOAT, HALF, FloatFormat
from mir.softfloat import Rounding

TINY = FloatFormat("tiny", 3, 2)
FORMATS = [TINY, HALF, BFLOAT, FLOAT, DOUBLE]
MPFR_ROUNDING = {
    Rounding.NEAREST_EVEN: gmpy2.RoundToNearest,
    Rounding.TOWARD_ZERO: gmpy2.RoundToZero,
    Rounding.UPWARD: gmpy2.RoundUp,
    Rounding.DOWNWARD: gmpy2.RoundDown,
}


def to_host(format, bits):
    """The value as a Python float, which holds every number of every format here."""
    field, fraction = divmod(bits % format.sign_bit, 1 << format.fraction_bits)
    if field == (1 << format.exponent_bits) - 1:
        size = math.nan if fraction else math.inf
    else:
        whole = fraction + (bool(field) << format.fraction_bits)
        size = math.ldexp(whole, max(field, 1) - format.bias - format.fraction_bits)
    return -size if bits >= format.sign_bit else size


def mpfr_context(format, rounding=Rounding.NEAREST_EVEN):
    return gmpy2.context(
        precision=format.fraction_bits + 1,
        emax=format.bias + 1,
        emin=2 - format.bias - format.fraction_bits,
        subnormalize=True,
        round=MPFR_ROUNDING[rounding],
    )


def exact(format, bits):
    return gmpy2.mpfr(to_host(format, bits), 53)


def operands(format, arity, count):
    """Every tuple of a tiny format; else all tuples of edge values, and random ones."""
    if format.width * arity <= 12:
        return list(itertools.product(range(1 << format.width), repeat=arity))
    rng, unit = random.Random(arity), sf.one(format)
    sizes = [0, 1, format.fraction_mask, format.fraction_mask + 1, unit - 1, unit, unit + 1]
    sizes += [sf.from_int(format, 3), format.infinity - 1, format.infinity, format.infinity + 1]
    edges = [size | sign for size in sizes for sign in (0, format.sign_bit)]

    def draw():
        near_one = unit + rng.randint(-3 << format.fraction_bits, 4 << format.fraction_bits)
        few_bits = near_one & -1 << rng.randrange(format.fraction_bits)
        bits = rng.choice([rng.getrandbits(format.width), near_one, few_bits, rng.choice(edges)])
        return bits ^ rng.choice([0, format.sign_bit])

    pairs = itertools.product(edges, repeat=arity) if arity < 3 else ()
    return [*pairs, *(tuple(draw() for _ in range(arity)) for _ in range(count))]


def assert_same(format, bits, expected, case):
    assert repr(to_host(format, bits)) == repr(float(expected)), [hex(part) for part in case]
    assert not sf.is_snan(format, bits)


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
@pytest.mark.parametrize(
    ("ours", "theirs", "arity"),
    [
        (sf.add, "add", 2),
        (sf.subtract, "sub", 2),
        (sf.multiply, "mul", 2),
        (sf.divide, "div", 2),
        (sf.fma, "fma", 3),
        (sf.sqrt, "sqrt", 1),
        (sf.rsqrt, "rec_sqrt", 1),
    ],
)
def test_arithmetic_is_correctly_rounded(ours, theirs, arity, format):
    cases = operands(format, arity, 300 * arity)
    for rounding in MPFR_ROUNDING:
        reference = getattr(mpfr_context(format, rounding), theirs)
        for case in cases:
            if ours is sf.rsqrt and case == (format.sign_bit,):
                continue  # MPFR gives +inf, where IEEE 754 gives -inf
            expected = reference(*(exact(format, bits) for bits in case))
            assert_same(format, ours(format, *case, rounding), expected, case)


UNARY = ["exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "tan"]
UNARY += ["asin", "acos", "atan", "sinh", "cosh", "tanh"]
BINARY = ["pow", "fmod", "remainder"]


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_functions_are_correctly_rounded(name, format):
    reference = getattr(mpfr_context(format), name)
    for case in operands(format, 1 + (name in BINARY), 200):
        expected = reference(*(exact(format, bits) for bits in case))
        assert_same(format, getattr(sf, name)(format, *case), expected, case)


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
def test_atan2_is_correctly_rounded(format):
    context = mpfr_context(format)
    for case in operands(format, 2, 200):
        ours, expected = sf.atan2(format, *case), context.atan2(*(exact(format, x) for x in case))
        if sf.magnitude(format, ours) <= format.fraction_mask + 1:
            # A subnormal y/x can be a tie, which the cubic term decides from beyond our precision.
            assert abs(to_host(format, ours) - float(expected)) <= to_host(format, 1)
        else:
            assert_same(format, ours, expected, case)


@pytest.mark.parametrize(("source", "result"), list(itertools.permutations(FORMATS, 2)))
def test_conversions(source, result):
    for rounding in MPFR_ROUNDING:
        context = mpfr_context(result, rounding)
        for (a,) in operands(source, 1, 200):
            expected = context.mul(exact(source, a), gmpy2.mpfr(1))
            assert_same(result, sf.convert(source, result, a, rounding), expected, [a])


def test_conversion_keeps_the_top_of_a_payload():
    assert sf.convert(FLOAT, DOUBLE, 0xFFA00001) == 0xFFFC000020000000
    assert sf.convert(FLOAT, HALF, 0x7F800001) == 0x7E00


def test_turns():
    quarter, eighth = 0x3E800000, 0x3E000000
    assert sf.sin(FLOAT, quarter, turns=True) == sf.one(FLOAT)
    assert sf.cos(FLOAT, quarter, turns=True) == 0
    assert sf.cos(FLOAT, eighth, turns=True) == sf.sqrt(FLOAT, 0x3F000000)


LIBM = {
    "fmod": (2, sf.fmod),
    "remainder": (2, sf.remainder),
    "fma": (3, sf.fma),
    "sqrt": (1, sf.sqrt),
    "floor": (1, lambda format, a: sf.round_to_integral(format, a, Rounding.DOWNWARD)),
    "ceil": (1, lambda format, a: sf.round_to_integral(format, a, Rounding.UPWARD)),
    "trunc": (1, lambda format, a: sf.round_to_integral(format, a, Rounding.TOWARD_ZERO)),
    "round": (1, lambda format, a: sf.round_to_integral(format, a, Rounding.NEAREST_AWAY)),
    "rint": (1, sf.round_to_integral),
}


@pytest.mark.parametrize("format", [FLOAT, DOUBLE], ids=lambda format: format.name)
@pytest.mark.parametrize("name", LIBM)
def test_exact_functions_match_libm(name, format):
    arity, ours = LIBM[name]
    suffix, ctype = ("f", ctypes.c_float) if format is FLOAT else ("", ctypes.c_double)
    theirs = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name + suffix)
    theirs.restype, theirs.argtypes = ctype, [ctype] * arity
    for case in operands(format, arity, 1000):
        expected = theirs(*(to_host(format, bits) for bits in case))
        assert_same(format, ours(format, *case), expected, case)


def test_scaling_comparing_and_integers_match_python():
    for a, b in operands(DOUBLE, 2, 1000):
        x, y = struct.unpack("<2d", struct.pack("<2Q", a, b))
        assert sf.compare(DOUBLE, a, b) == (None if x != x or y != y else (x > y) - (x < y))
        assert sf.to_int(DOUBLE, a) == (int(x) if math.isfinite(x) else None)
        assert_same(DOUBLE, sf.from_int(DOUBLE, a - b), a - b, [a, b])
        fraction, power = sf.frexp(DOUBLE, a)
        assert_same(DOUBLE, fraction, math.frexp(x)[0], [a])
        assert power == math.frexp(x)[1]
        assert_same(DOUBLE, sf.ldexp(DOUBLE, a, -(b % 2200)), math.ldexp(x, -(b % 2200)), [a, b])


def test_remquo_gives_the_signed_quotient():
    five, three = sf.from_int(FLOAT, -5), sf.from_int(FLOAT, 3)
    assert sf.remquo(FLOAT, five, three) == (sf.one(FLOAT), -2)
