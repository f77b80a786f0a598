"""Waves in lockstep, and code that llc wrote."""

import random

import pytest

import mir
from mir import softfloat
from mir.interpreter import Ending, Program
from mir.interpreter.choices import edge_values
from tests.support import GFX900, function_of, llc

TARGET = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900")
CONVERGENT = "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS"
COUNT_UP = """
bb.0:
  %n:_(s32) = COPY $vgpr0
  %zero:_(s32) = G_CONSTANT i32 0
  %one:_(s32) = G_CONSTANT i32 1
  %none:_(s64) = G_CONSTANT i64 0
bb.1:
  %i:_(s32) = G_PHI %zero, %bb.0, %next, %bb.1
  %left:_(s64) = G_PHI %none, %bb.0, %mask, %bb.1
  %next:_(s32) = G_ADD %i, %one
  %done:_(s1) = G_ICMP intpred(uge), %next, %n
  %more:_(s1) = G_ICMP intpred(ult), %next, %n
  %mask:_(s64) = G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), %done, %left
  {branch}
bb.2:
  {join}
  $vgpr0 = COPY %next
"""
MASKED = f"""%exit:_(s1) = {CONVERGENT} intrinsic(@llvm.amdgcn.loop), %mask
  G_BRCOND %exit, %bb.2
  G_BR %bb.1"""
END_CF = f"{CONVERGENT} intrinsic(@llvm.amdgcn.end.cf), %mask"


def wave(body, values):
    return Program(function_of(body)).run_lockstep([{"$vgpr0": value} for value in values])


@pytest.mark.parametrize(
    ("branch", "expected"),
    [
        (MASKED, [1, 5, 3]),
        ("SI_LOOP %mask, %bb.1", [1, 5, 3]),
        ("G_BRCOND %more, %bb.1", [5, 5, 5]),
    ],
)
def test_only_a_masked_loop_lets_lanes_finish_apart(branch, expected):
    lanes = wave(COUNT_UP.format(branch=branch, join=END_CF), [1, 5, 3])
    assert [lane.results["$vgpr0"] for lane in lanes] == expected


@pytest.mark.parametrize("join", ["", END_CF.replace("%mask", "%none")])
def test_lanes_must_be_woken_by_their_own_mask(join):
    assert wave(COUNT_UP.format(branch=MASKED, join=join), [1, 2])[0].ending is Ending.UNDEFINED


def test_lanes_see_one_another():
    body = f"""
    bb.0:
      %x:_(s32) = COPY $vgpr0
      %zero:_(s32) = G_CONSTANT i32 0
      %all:_(s32) = G_CONSTANT i32 -1
      %c:_(s1) = G_ICMP intpred(ne), %x, %zero
      %in:_(s1), %mask:_(s64) = {CONVERGENT} intrinsic(@llvm.amdgcn.if), %c
      G_BRCOND %in, %bb.1
      G_BR %bb.2
    bb.1:
      %first:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %x
      %filled:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.set.inactive), %x, %all
      %lane0:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readlane), %filled, %zero
      %below:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.mbcnt.lo), %all, %zero
      %votes:_(s64) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.ballot), %c
    bb.2:
      {END_CF}
    """
    idle, _, last = (lane.values for lane in wave(body, [0, 7, 9]))
    assert [last[name] for name in ("%first", "%lane0", "%below", "%votes")] == [7, 2**32 - 1, 2, 6]
    assert "%first" not in idle


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("format", [mir.HALF, mir.FLOAT, mir.DOUBLE], ids=lambda f: f.name)
def test_llc_s_division_sequence_is_correctly_rounded(format):
    source = f"define {format.name} @f({format.name} %a, {format.name} %b) {{\n"
    source += f"%q = fdiv {format.name} %a, %b\nret {format.name} %q\n}}"
    text = llc(source, *TARGET, "-x", "ir", "-global-isel", "-stop-after=legalizer")
    program, rng = Program(mir.parse(text)["f"]), random.Random(0)
    names = ["$vgpr0_vgpr1", "$vgpr2_vgpr3"] if format.width == 64 else ["$vgpr0", "$vgpr1"]
    for _ in range(800):
        a, b = (
            rng.choice(
                [rng.getrandbits(format.width)] * 3 + [rng.choice(edge_values(format.width))]
            )
            for _ in "ab"
        )
        words = program.run(dict(zip(names, (a, b), strict=True))).results.values()
        quotient = sum(word << 32 * n for n, word in enumerate(words))
        expected = softfloat.divide(format, a, b)
        assert quotient == expected or all(
            softfloat.is_nan(format, q) for q in (quotient, expected)
        )


@pytest.mark.needs("llc-22", "clang-22", "llvm-extract-22")
@pytest.mark.parametrize("name", ["reduce_minmax", "max_pool", "box_iou"])
def test_kernels_do_the_same_before_and_after_llc_legalizes_them(name):
    from benchmarks import corpus

    text = corpus.kernel(name).mir.read_text()
    after = mir.parse(llc(text, *TARGET, "-run-pass=legalizer"), **GFX900)
    inputs = {"mem32[kernarg+*]": 2, "mem64[*]": 0x40200000_BF400000}
    for function in mir.parse(text, **GFX900):
        waves = [
            Program(each).run_lockstep([inputs] * 4) for each in (function, after[function.name])
        ]
        assert [lane.ending for wave in waves for lane in wave] == [Ending.RETURNED] * 8
        assert waves[0][0].results
        assert waves[0][0].results == waves[1][0].results
