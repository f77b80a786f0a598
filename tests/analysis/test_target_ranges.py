"""The target rules and the elementary functions give tight ranges."""

import math
import random
import struct
from fractions import Fraction

import pytest

import analysis
from analysis import Context, Fact
from analysis.floats import estimates
from mir import DOUBLE, FLOAT, LLT, S32, S64, Immediate, softfloat


def result(operation, type, *operands, lanes=1, immediates=()):
    types = tuple(LLT(x.width).with_lanes(lanes) if lanes > 1 else LLT(x.width) for x in operands)
    name = operation if operation.startswith(("G_", "llvm.")) else f"llvm.amdgcn.{operation}"
    context = Context(name, (type,), types, immediates=tuple(map(Immediate, immediates)))
    return analysis.transfer(context, *operands)[0][0]


def word(least, greatest=None, width=32):
    return Fact.between(width, least, least if greatest is None else greatest)


def bits(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def floats(least, greatest):
    return Fact.of("?" * 32, FLOAT, ranges=[tuple(sorted((bits(least), bits(greatest))))])


def ends(fact):
    return tuple(struct.unpack("<f", struct.pack("<I", end))[0] for end in (fact.fmin, fact.fmax))


ANY = word(0, 2**32 - 1)


@pytest.mark.parametrize(
    ("operation", "type", "operands", "bounds"),
    [
        ("G_AMDGPU_FFBH_U32", S32, [word(100, 5000)], (19, 25)),
        ("G_AMDGPU_FFBL_B32", S32, [word(1, 100)], (0, 6)),
        ("sffbh", S32, [word(-5000, -100)], (19, 25)),
        ("ubfe", S32, [word(100, 5000), word(2), word(20)], (25, 1250)),
        ("sbfe", S32, [word(-100, 5000), word(2), word(20)], (-25, 1250)),
        ("G_AMDGPU_SMED3", S32, [ANY, word(-3), word(100)], (-3, 100)),
        ("G_AMDGPU_UMED3", S32, [ANY, word(3), word(100)], (3, 100)),
        ("mul.u24", S32, [word(3, 100), word(5, 7)], (15, 700)),
        ("mul.i24", S32, [word(-3, 100), word(5, 7)], (-21, 700)),
        ("mulhi.u24", S32, [ANY, word(0, 5000)], (0, 19)),
        ("mbcnt.lo", S32, [ANY, word(5, 10)], (5, 42)),
        ("G_AMDGPU_S_MUL_U64_U32", S64, [word(3, 100, 64)] * 2, (9, 10000)),
        ("sad.u8", S32, [ANY, ANY, word(0)], (0, 1020)),
        ("msad.u8", S32, [ANY, word(0, 255), word(7)], (7, 262)),
        ("perm", S32, [ANY, word(3, 100), word(0x0C0C000C)], (0x300, 0x6400)),
        ("alignbyte", S32, [word(0), word(0, 100_000), word(1)], (0, 390)),
        ("lerp", S32, [word(0, 100), word(50), word(0)], (25, 75)),
        ("cvt.pk.u16", LLT.parse("<2 x s16>"), [word(3, 100), ANY], (3, 100)),
        ("cvt.pknorm.i16", LLT.parse("<2 x s16>"), [floats(0.25, 0.5), ANY], (8191, 16384)),
        ("frexp.exp", S32, [floats(3, 1000)], (2, 10)),
        ("G_SLLW", S64, [word(3, 100, 64), word(2, 2, 64)], (12, 400)),
        ("G_SRAW", S64, [word(-100, 100, 64), word(2, 2, 64)], (-25, 25)),
        ("G_DIVUW", S64, [word(30, 100, 64), word(3, 5, 64)], (6, 33)),
        ("G_DIVW", S64, [word(-30, 100, 64), word(3, 5, 64)], (-10, 33)),
        ("G_REMUW", S64, [word(0, 1000, 64), word(3, 50, 64)], (0, 49)),
        ("G_CLZW", S64, [word(100, 5000, 64)], (19, 25)),
        ("G_UMULL", S64, [word(3, 100)] * 2, (9, 10000)),
        ("llvm.aarch64.sdiv", S32, [word(30, 100), word(0, 3)], (0, 100)),
    ],
)
def test_an_integer_result_has_exact_ends(operation, type, operands, bounds):
    fact = result(operation, type, *operands)
    assert (fact.smin, fact.smax) == bounds


@pytest.mark.parametrize(
    ("name", "lane", "bounds"),
    [
        ("uaddlv", word(0, 255, 8), (0, 2040)),
        ("uaddlv", word(3, 100, 8), (24, 800)),
        ("umaxv", word(3, 100, 8), (3, 100)),
    ],
)
def test_a_sum_across_lanes_has_exact_ends(name, lane, bounds):
    fact = result(f"llvm.aarch64.neon.{name}", S32, lane, lanes=8)
    assert (fact.umin, fact.umax) == bounds


def test_a_dot_product_of_bytes_has_exact_ends():
    fact = result("udot4", S32, ANY, ANY, word(1), immediates=[0])
    assert (fact.umin, fact.umax) == (1, 4 * 255 * 255 + 1)


@pytest.mark.parametrize(
    ("operation", "operands", "bounds"),
    [
        ("G_AMDGPU_CVT_F32_UBYTE0", [word(3, 100)], (3, 100)),
        ("G_AMDGPU_CVT_F32_UBYTE1", [word(1000, 5000)], (3, 19)),
        ("fract", [floats(2.25, 2.75)], (0.25, 0.75)),
        ("fract", [floats(-2.75, -2.5)], (0.25, 0.5)),
        ("frexp.mant", [floats(5, 7)], (0.625, 0.875)),
        ("fmed3", [floats(0, 100), floats(3, 3), floats(7, 7)], (3, 7)),
        ("cubeid", [ANY, ANY, ANY], (0, 5)),
        ("cubeid", [floats(0, 1), floats(-3, -2), floats(0, 1)], (3, 3)),
        ("cubema", [floats(0, 1), floats(-3, -2), floats(0, 1)], (-6, -4)),
    ],
)
def test_a_float_result_has_exact_ends(operation, operands, bounds):
    assert ends(result(operation, S32, *operands)) == bounds


@pytest.mark.parametrize(
    ("operation", "function", "operands", "error"),
    [
        ("G_FEXP", math.exp, [(-3, -0.5)], 0),
        ("G_FEXP2", math.exp2, [(0.5, 3.25)], 0),
        ("G_FEXP10", lambda x: 10**x, [(0.5, 3.25)], 0),
        ("G_FLOG", math.log, [(3, 1000)], 0),
        ("G_FLOG10", math.log10, [(0.01, 0.3)], 0),
        ("G_FLOG2", math.log2, [(1.125, 1.25)], 2**-21),
        ("G_FPOW", math.pow, [(3, 5), (2.5, 7)], 0.5),
        ("G_FSIN", math.sin, [(2, 4)], 4 * 2**-11),
        ("G_FCOS", math.cos, [(-3, -0.5)], 3 * 2**-11),
        ("G_FTAN", math.tan, [(2, 4)], 0),
        ("G_FASIN", math.asin, [(0.25, 1)], 0),
        ("G_FACOS", math.acos, [(-0.75, -0.25)], 0),
        ("G_FATAN", math.atan, [(0.5, 30)], 0),
        ("G_FATAN2", math.atan2, [(1, 2), (-5, -3)], 0),
        ("G_FSINH", math.sinh, [(-3, -0.5)], 0),
        ("G_FCOSH", math.cosh, [(-3, -0.5)], 0),
        ("G_FTANH", math.tanh, [(0.5, 3)], 0),
    ],
)
def test_a_monotone_stretch_ends_just_beyond_the_allowed_error(
    operation, function, operands, error
):
    corners = [
        function(x, *y) for x in operands[0] for y in [*zip(*operands[1:], strict=True)] or [()]
    ]
    least, greatest = ends(result(operation, S32, *(floats(*each) for each in operands)))
    for found, true, outward in ((least, min(corners), -1), (greatest, max(corners), 1)):
        ulp = 2.0 ** (math.frexp(true)[1] - 24)
        assert 15 * ulp <= outward * (found - true) <= 18 * ulp + 1.5 * error


@pytest.mark.parametrize(
    "name", ["exp", "log", "sin", "cos", "atan", "asin", "acos", "sinh", "cosh", "tanh"]
)
def test_an_estimate_rounds_to_the_interpreters_double(name):
    draw = random.Random(0)
    points = [math.ldexp(draw.random(), draw.randint(-60, 9)) for _ in range(30)]
    for point in (*points, math.pi, math.pi / 2, 1 - 2**-53, 1e-300):
        if point <= 1 or name not in ("asin", "acos"):
            (x,) = struct.unpack("<Q", struct.pack("<d", point))
            estimate = float(getattr(estimates, name)(Fraction(point)))
            assert struct.pack("<d", estimate) == struct.pack(
                "<Q", getattr(softfloat, name)(DOUBLE, x)
            )
