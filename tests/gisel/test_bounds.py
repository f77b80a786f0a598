"""Ranges as `analyze` shows them."""

import json
import random
import re

import pytest

from analysis import Fact, KnownBits
from gisel.cli.views.bounds import range_words
from gisel.cli.views.decimals import in_decimal, shortest
from mir import BFLOAT, DOUBLE, FLOAT, HALF
from mir.literals import read_float
from tests.support import gisel

BOUNDS = ("umin", "umax", "smin", "smax", "fmin", "fmax")


def floats(*spans):
    ranges = [sorted(read_float("float", end) for end in span) for span in spans]
    return Fact.of(KnownBits(32), FLOAT, ranges=sorted(map(tuple, ranges)))


@pytest.mark.parametrize(
    ("format", "bits", "text"),
    [
        (HALF, 0x2E66, "0.1"),
        (HALF, 0x7BFF, "65500.0"),
        (BFLOAT, 0x4049, "3.14"),
        (FLOAT, 0x3F7FFFFF, "0.99999994"),
        (FLOAT, 0x4B800000, "16777216.0"),
        (FLOAT, 0xCF000000, "-2.1474836e+09"),
        (FLOAT, 0x4E6E6B28, "1e+09"),
        (FLOAT, 0x80000000, "-0.0"),
        (FLOAT, 1, "1e-45"),
        (DOUBLE, 0xFFF0 << 48, "-inf"),
    ],
)
def test_a_float_in_decimal(format, bits, text):
    assert in_decimal(format, bits) == text


def test_a_power_of_two_is_as_short_as_python_makes_it():
    for exponent in range(-1022, 1024, 3):
        assert shortest(DOUBLE, (exponent + DOUBLE.bias) << 52) == 2.0**exponent
    assert in_decimal(DOUBLE, (DOUBLE.bias - 44) << 52) == "5.684341886080802e-14"


@pytest.mark.parametrize(
    ("fact", "words"),
    [
        (Fact.between(32, 0, 255), ""),
        (Fact.between(32, 0, 99), "in [0, 99]"),
        (Fact.between(32, 0, 99).as_format(FLOAT), "in [0, 99]"),
        (Fact.between(32, -5, 9).as_format(FLOAT), "in [-5, 9]"),
        (Fact.between(32, 1, 2**32 - 1).as_format(FLOAT), "!= 0"),
        (Fact.between(32, 7, 2**31 - 1), ">= 7"),
        (Fact.between(32, 7, 2**32 - 1), ">= 7 unsigned"),
        (Fact.between(32, -(2**31), 99), "<= 99 signed"),
        (Fact.between(8, 100, 200), "in [100, 200]"),
        (Fact.constant(32, 2**32 - 7), "(-7)"),
    ],
)
def test_an_integer_s_range(fact, words):
    assert range_words(fact, False) == words


@pytest.mark.parametrize(
    ("fact", "words"),
    [
        (Fact.top(32, FLOAT), ""),
        (floats(("1.0", "1.9999999")), ""),
        (floats(("0.0", "1.0")), "in [0.0, 1.0]"),
        (floats(("0.0", "2.5"), ("-0.0", "-1.0")), "in [-1.0, 2.5]"),
        (floats(("0.0", "0.0"), ("1.0", "255.0")), "0.0 or in [1.0, 255.0]"),
        (floats(("3.0", "5.0"), ("-3.0", "-5.0")), "magnitude in [3.0, 5.0]"),
        (floats(("3.0", "3.4028235e38")), ">= 3.0"),
        (floats(("0.1", "0.1")), "(0.1)"),
    ],
)
def test_a_float_s_range(fact, words):
    assert range_words(fact, True) == words


def admits(words, unsigned, signed):
    """Whether a value is among those that the words describe."""
    if words.startswith(("<=", ">=", "!=")):
        sign, bound = words.split()[0], float(words.split()[1])
        value = unsigned if words.endswith("unsigned") else signed
        return {"<=": value <= bound, ">=": value >= bound, "!=": value != bound}[sign]
    if words.startswith("magnitude"):
        return admits(words.removeprefix("magnitude "), abs(signed), abs(signed))
    pieces = [
        list(map(float, re.findall(r"-?(?:inf|\d[\d.e+-]*)", p))) for p in words.split(" or ")
    ]
    return any(ends[0] <= value <= ends[-1] for ends in pieces for value in (unsigned, signed))


@pytest.mark.parametrize("is_float", [False, True])
def test_the_words_leave_no_member_out(is_float):
    source = random.Random(0)
    for _ in range(300):
        ends = sorted(source.choice((0, 0x8000, 0x3C00, source.getrandbits(16))) for _ in range(4))
        spans = [tuple(ends[:2]), tuple(ends[2:])]
        if source.random() < 0.3:
            spans = [(sign | ends[0] >> 1, sign | ends[1] >> 1) for sign in (0, 0x8000)]
        fact = Fact.of(KnownBits(16), HALF, ranges=spans)
        words = range_words(fact, is_float)
        for bits in (end for span in spans for end in span if words and words[0] != "("):
            if not is_float:
                assert admits(words, bits, bits - (bits >> 15 << 16)), fact
            elif bits & 0x7FFF <= HALF.infinity:
                value = float(in_decimal(HALF, bits))
                assert admits(words, value, value), fact


@pytest.fixture
def analyze(tmp_path):
    def listing(*flags):
        (tmp_path / "a.mir").write_text("""%p:_(p1) = COPY $vgpr0_vgpr1
            %one:_(s32) = G_FCONSTANT float 1.0
            %minus:_(s32) = G_FCONSTANT float -0.0
            %v:_(<2 x s32>) = G_BUILD_VECTOR %one, %minus
            %nan:_(s16) = G_FCONSTANT half 0xH7E00
            %poison:_(s32) = nuw G_SUB %one, %minus
            %x:_(s32) = COPY $vgpr2
            %ten:_(s32) = G_CONSTANT i32 10
            %digit:_(s32) = G_UREM %x, %ten
            %w:_(<2 x s32>) = G_BUILD_VECTOR %digit, %x
            %a:_(s32), %b:_(s32) = G_UNMERGE_VALUES %w
            %odd:_(s5) = G_CONSTANT i5 -2\n""")
        return gisel("analyze", tmp_path / "a.mir", "-mcpu=gfx900", *flags).out

    return listing


def test_the_json_has_six_bounds(analyze):
    values = json.loads(analyze("--format=json"))["values"]
    bounds = {each["reg"]: [each[key] for key in BOUNDS] for each in values}
    one, minus = "0x3f800000", "0x80000000"
    assert bounds["%v"] == [one, minus, minus, one, minus, one]
    assert bounds["%nan"] == ["0x7e00"] * 4 + [None] * 2
    assert bounds["%odd"] == ["0x1e"] * 4 + [None] * 2
    assert bounds["%poison"] == [None] * 6
    assert bounds["%p"] == [
        "0x" + "0" * 16,
        "0x" + "f" * 16,
        "0x8" + "0" * 15,
        "0x7" + "f" * 15,
        None,
        None,
    ]


def test_ranges_come_at_the_end_of_a_line(analyze):
    text = analyze()
    assert "; bits 0{28}????, in [0, 9]\n" in text
    assert "; %a: bits 0{28}????; %b: anything; %a in [0, 9]\n" in text
