"""Runs of instructions that are taken as a whole, against the interpreter."""

import itertools
import random

import pytest

import analysis
import mir
from mir import interpreter

EXTREMA = ["G_SMIN", "G_SMAX", "G_UMIN", "G_UMAX"]
SHUFFLES = [
    *(f"G_{stem}{half} %a, %b" for stem in ("ZIP", "UZP", "TRN") for half in "12"),
    *(f"G_REV{size} %a" for size in (16, 32, 64)),
    "G_EXT %a, %b, %start",
]


def result_of(function, inputs):
    seen = {}
    interpreter.Program(function).run(
        inputs, observer=lambda _, register, value: seen.update({register: value})
    )
    return seen["%result"]


@pytest.mark.parametrize(("inner", "outer"), list(itertools.product(EXTREMA, repeat=2)))
def test_a_clamp_holds_every_result(inner, outer):
    draw = random.Random(0)
    for _ in range(20):
        (function,) = mir.parse(
            f"""
            %word:_(s32) = COPY $w0
            %x:_(s5) = G_TRUNC %word
            %first:_(s5) = G_CONSTANT i5 {draw.randrange(-16, 16)}
            %second:_(s5) = G_CONSTANT i5 {draw.randrange(-16, 16)}
            %inner:_(s5) = {inner} %x, %first
            %result:_(s5) = {outer} {draw.choice(["%inner, %second", "%second, %inner"])}
            """,
            triple="aarch64",
        )
        fact = analysis.analyze(function).fact("%result")
        assert all(result_of(function, {"$w0": x}) in fact for x in range(32)), str(function)


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_lowered_shuffle_moves_each_lane(shuffle):
    (function,) = mir.parse(
        f"""
        %low:_(s64) = G_CONSTANT i64 {0x0706050403020100}
        %high:_(s64) = G_CONSTANT i64 {0x0F0E0D0C0B0A0908}
        %start:_(s32) = G_CONSTANT i32 3
        %a:_(<8 x s8>) = G_BITCAST %low
        %b:_(<8 x s8>) = G_BITCAST %high
        %result:_(<8 x s8>) = {shuffle}
        """,
        triple="aarch64",
    )
    lanes = analysis.analyze(function).lanes("%result")
    assert tuple(lane.value for lane in lanes) == result_of(function, {})


def test_a_clamp_is_forgotten_when_its_inner_half_goes():
    (function,) = mir.parse(
        """
        %x:_(s32) = COPY $w0
        %high:_(s32) = G_CONSTANT i32 127
        %low:_(s32) = G_CONSTANT i32 -128
        %inner:_(s32) = G_SMIN %x, %high
        %result:_(s32) = G_SMAX %inner, %low
        """,
        triple="aarch64",
    )
    facts = analysis.analyze(function)
    assert facts.num_sign_bits("%result") == 25
    mir.Builder(function).replace_uses("%high", "%x")
    assert facts.num_sign_bits("%result") == 1
