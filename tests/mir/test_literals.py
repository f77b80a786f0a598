import random
import struct

import pytest

import mir
from mir.literals import FLOAT_TYPES, read_float, read_integer, spell_float
from tests.support import llc


@pytest.mark.parametrize(
    ("literal", "bits"),
    [
        ("float 0x7FF4000000000000", 0x7FA00000),
        ("float 0x36A0000000000000", 1),
        ("float -0.0", 0x80000000),
        ("float 0.1", 0x3DCCCCCD),
        ("float 1.0e999999999", 0x7F800000),
        ("float f0x35800000", 0x35800000),
        ("float +inf", 0x7F800000),
        ("float -qnan", 0xFFC00000),
        ("float +nan(0x1)", 0x7FC00001),
        ("float +snan(0x1)", 0x7F800001),
        ("float 0x1.8p3", 0x41400000),
        ("half 0xH3C00", 0x3C00),
        ("half 65520.0", 0x7C00),
        ("half 2049.0", 0x6800),
        ("bfloat 1.0", 0x3F80),
        ("x86_fp80 1.0", 0x3FFF8000000000000000),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3FFF << 112 | 1),
    ],
)
def test_float_literal_gives_exact_bits(literal, bits):
    assert read_float(*literal.split()) == bits


@pytest.mark.parametrize(
    "literal",
    ["float 0x3FB999999999999A", "half 0xR3F80", "float +snan(0x0)", "half f0x10000", "float one"],
)
def test_bad_float_literal_is_refused(literal):
    with pytest.raises(ValueError, match=literal.split()[0]):
        read_float(*literal.split())


def test_decimals_round_as_the_host_does():
    draw = random.Random(0)
    for _ in range(2000):
        text = f"{draw.uniform(-10, 10):.{draw.randrange(1, 25)}f}e{draw.randrange(-330, 300)}"
        assert read_float("double", text).to_bytes(8) == struct.pack(">d", float(text))


def test_integers_wrap_to_their_width():
    assert [read_integer(text, 8) for text in ("-1", "256", "true", "u0xF0")] == [255, 0, 1, 240]
    assert read_integer("9" * 5000, 20000) == 10**5000 - 1


@pytest.mark.needs("llc-22")
def test_floats_are_spelled_as_llc_spells_them():
    draw = random.Random(1)
    literals = [
        (name, draw.getrandbits(width) >> shift << shift)
        for name, (width, _) in FLOAT_TYPES.items()
        if name not in ("x86_fp80", "ppc_fp128")  # llc normalizes some of their encodings
        for shift in [0, width // 2, width - 12] * 40
    ]
    literals += [("float", read_float("float", text)) for text in ("1.5", "1.0e10", "0.1", "0.0")]
    lines = [
        f"%{index}:_(s{FLOAT_TYPES[name][0]}) = G_FCONSTANT {name} {spell_float(name, bits)}"
        for index, (name, bits) in enumerate(literals)
    ]
    printed = llc(str(mir.parse("\n".join(lines))), "-mtriple=aarch64", "-run-pass=none")
    (function,) = mir.parse(printed)
    assert [each.text.strip() for each in function.instructions()] == lines
    assert [each.immediates[0].bits for each in function.instructions()] == [b for _, b in literals]
