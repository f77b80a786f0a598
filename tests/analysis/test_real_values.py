"""Values that real code gives, which both the facts and the interpreter must allow.

Each comes from llc-22's assembly, AMD's pseudocode or LLVM's constant folder.
"""

import random

import pytest

import analysis
import legalizer
import mir
from benchmarks import lowered_facts
from gisel.testing import assert_refines
from mir import interpreter
from mir.interpreter import Operation, Program, RandomChooser
from tests.math_functions import lowered, operations
from tests.support import function_of, llc

SIGN, ONE, SNAN = 0x80000000, 0x3F800000, 0x7F800001
NVPTX = {"triple": "nvptx64-nvidia-cuda", "cpu": "sm_80"}
FLOATS_FLUSH = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
ALL_FLUSH = '"denormal-fp-math"="preserve-sign,preserve-sign"'
IS_ZERO = "G_FCMP floatpred(oeq), %0, %1"


def of_constants(text, types, operands, attributes="", **target):
    """`types` has those of the operands, and last the result's, if it is another."""
    type, _, result = types.partition(",")
    lines = [f"%{n}:_({type}) = G_CONSTANT i{type[1:]} {x}" for n, x in enumerate(operands)]
    if "%" not in text:
        name = f"G_INTRINSIC intrinsic(@llvm.amdgcn.{text})," if text.islower() else text
        text = f"{name} {', '.join(f'%{n}' for n in range(len(operands)))}"
    body = "".join(
        f"    {line}\n" for line in ["bb.0:", *lines, f"%r:_({result or type}) = {text}"]
    )
    ir = f"--- |\n  define void @f() {attributes} {{ ret void }}\n...\n"
    return function_of(f"{ir}---\nname: f\nbody: |\n{body}...\n", **target)


def assert_allowed(function, operands, value):
    assert value in analysis.analyze(function).fact("%r")
    operation = Operation.of(function, function.definition("%r"))
    assert (value,) in operation.outcomes(*operands, hints=[value])


@pytest.mark.parametrize(
    ("text", "types", "operands", "value"),
    [
        # Before gfx9 the angle goes through v_fract, which loses a small negative one.
        ("G_FSIN", "s32", [SIGN], 0),
        ("G_FSIN", "s32", [0xAB800000], 0xB4C90FDB),
        ("G_FSIN", "s16", [0x8001], 0),
        # A half's angle is divided by 2 pi in half, so that of pi/2 is just a quarter turn.
        ("G_FCOS", "s16", [0x3E48], 0),
        ("G_FSIN", "s16", [0x4248], 0),
        # 128 ** 19 overflows, so a library that divides last gives 0 for its subnormal reciprocal.
        ("G_FPOWI", "s32", [0x43000000, 2**32 - 19], 0),
        ("G_FEXP2", "s32", [0xC3020000], 0),
        ("ubfe", "s32", [0xDEADBEEF, 0, 32], 0xDEADBEEF),
        ("ubfe", "s32", [0xDEADBEEF, 0, 32], 0),
        ("ubfe", "s32", [0xDEADBEEF, 4, 33], 0x0DEADBEE),
        ("sbfe", "s32", [0xDEADBEEF, 4, 64], 0xFDEADBEE),
        ("fmed3", "s32", [SIGN, 0, SIGN | ONE], 0),
        ("fmed3", "s32", [SIGN, 0, SIGN | ONE], SIGN),
        ("G_AMDGPU_FMED3", "s16", [0x8000, 0x8000, 0], 0),
        ("fma.legacy", "s32", [0, ONE, SIGN], SIGN),
        ("fma.legacy", "s32", [0, ONE, SIGN], 0),
        ("fma.legacy", "s32", [ONE, SIGN, SNAN], SNAN),
    ],
)
def test_amdgpu(text, types, operands, value):
    assert_allowed(of_constants(text, types, operands), operands, value)


def test_a_contracted_reciprocal_of_a_root_is_rounded_once():
    """1 / round(sqrt(1 + 2**-10)) is 1, but v_rsq_f16 gives the half below."""
    function = of_constants("contract G_FDIV", "s16", [0x3C00, 0x3C00])
    assert 0x3BFF in analysis.analyze(function).fact("%r")
    assert analysis.analyze(of_constants("G_FDIV", "s16", [0x3C00] * 2)).fact("%r").value == 0x3C00


def test_a_sine_keeps_its_sign_away_from_its_zeros():
    for type, angle in (("s16", 0x3C00), ("s32", ONE), ("s64", 1 << 60)):
        fact = analysis.analyze(of_constants("G_FSIN", type, [angle])).fact("%r")
        assert fact.classes == mir.FPClass.PNORM


@pytest.mark.parametrize(
    ("target", "attributes", "text", "types", "operands", "value"),
    [
        (NVPTX, FLOATS_FLUSH, IS_ZERO, "s16,s1", [1, 0], 1),
        (NVPTX, FLOATS_FLUSH, "G_FMUL", "s16", [1, 0x7400], 0),
        (NVPTX, FLOATS_FLUSH, "G_FPEXT", "s16,s32", [1], 0),
        (NVPTX, ALL_FLUSH, IS_ZERO, "s64,s1", [1, 0], 0),
        (NVPTX, ALL_FLUSH, "G_FFLOOR", "s16", [0x8001], 0xBC00),
        # .ftz follows the mode of results alone, and never gives +0 for a negative number.
        (NVPTX, '"denormal-fp-math-f32"="preserve-sign,ieee"', IS_ZERO, "s32,s1", [1, 0], 1),
        (NVPTX, '"denormal-fp-math-f32"="ieee,preserve-sign"', IS_ZERO, "s32,s1", [1, 0], 0),
        (NVPTX, '"denormal-fp-math"="positive-zero"', IS_ZERO, "s32,s1", [1, 0], 0),
        ({"triple": "aarch64"}, ALL_FLUSH, "G_FPEXT", "s16,s32", [1], 0x33800000),
        ({"triple": "riscv64"}, ALL_FLUSH, IS_ZERO, "s32,s1", [1, 0], 0),
    ],
)
def test_flushing(target, attributes, text, types, operands, value):
    assert_allowed(of_constants(text, types, operands, attributes, **target), operands, value)


@pytest.mark.parametrize(("type", "is_zero"), [("s32", 1), ("s64", 0)])
def test_nvptx_is_certain_where_llc_does_as_it_is_told(type, is_zero):
    function = of_constants(IS_ZERO, f"{type},s1", [1, 0], FLOATS_FLUSH, **NVPTX)
    assert analysis.analyze(function).fact("%r").value == is_zero


@pytest.mark.parametrize(
    ("target", "text", "types", "operands", "value"),
    [
        (NVPTX, "G_FNEG", "s32", [1], SIGN),
        (NVPTX, "G_FABS", "s16", [0x8001], 0),
        (NVPTX, "G_FNEG", "s64", [0x7FF8 << 48], 0x7FFF << 48),
        (NVPTX, "G_IS_FPCLASS %0, 96", "s16,s1", [1], 1),
        ({"cpu": "gfx900"}, "G_UBFX", "s32", [7, 0, 32], 0),
        ({"triple": "aarch64"}, "G_FSIN", "s64", [1 << 40], 1 << 40),
    ],
)
def test_only_the_legalizer_allows_for_what_a_backend_breaks(target, text, types, operands, value):
    function = of_constants(text, types, operands, ALL_FLUSH, **target)
    backend = legalizer.table_for(function.target).backend
    assert value in backend.analyze(function, function.environment()).fact("%r")
    assert value not in analysis.analyze(function).fact("%r")


def test_a_signed_sum_of_bytes_may_have_zeros_above_it():
    function = function_of(
        """
        %byte:_(s8) = G_CONSTANT i8 -1
        %bytes:_(<8 x s8>) = G_DUP %byte
        %r:_(s32) = G_INTRINSIC intrinsic(@llvm.aarch64.neon.saddlv), %bytes
        """,
        triple="aarch64",
    )
    for value in (0xFFF8, 0xFFFFFFF8):
        assert_allowed(function, [(0xFF,) * 8], value)


READ = "%r:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readlane), %byte, %one"
KILL = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.kill), %c"
BRANCHES = """
bb.0:
  %x:_(s32) = COPY $vgpr0
  %one:_(s32) = G_CONSTANT i32 1
  %mask:_(s32) = G_CONSTANT i32 255
  %byte:_(s32) = G_AND %x, %mask
  %c:_(s1) = G_ICMP intpred(eq), %x, %one
  {entry}
  G_BRCOND %c, %bb.2
bb.1:
  {arm}
bb.2:
  {loop}
  G_BRCOND %c, %bb.2
bb.3:
  {end}
"""


def with_branches(**lines):
    return function_of(
        BRANCHES.format(**dict.fromkeys(("entry", "arm", "loop", "end"), "") | lines)
    )


@pytest.mark.parametrize("place", ["entry", "arm", "loop", "end"])
def test_a_lane_that_may_be_inactive_holds_anything(place):
    function, is_whole = with_branches(**{place: READ}), place in ("entry", "end")
    assert (analysis.analyze(function).fact("%r").umax == 255) == is_whole
    runs = interpreter.explore(
        lambda chooser: Program(function).run({"$vgpr0": 0}, chooser=chooser)
    )
    assert ({run.values["%r"] for run in runs} == {0}) == is_whole


def test_a_killed_lane_is_inactive():
    assert analysis.analyze(with_branches(arm=KILL, end=READ)).fact("%r").umax == 2**32 - 1


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("width", [32, 64])
def test_llc_s_integer_division_is_right_with_any_reciprocal_that_is_allowed(width):
    names = ["$vgpr0", "$vgpr1"] if width == 32 else ["$vgpr0_vgpr1", "$vgpr2_vgpr3"]
    lines = [f"%{n}:_(s{width}) = COPY {name}" for n, name in enumerate(names)]
    lines += [f"%q:_(s{width}) = G_UDIV %0, %1", f"{names[0]} = COPY %q"]
    body = "".join(f"    {line}\n" for line in ["bb.0:", *lines])
    text = llc(
        f"name: f\nbody: |\n{body}", "-mtriple=amdgcn", "-mcpu=gfx900", "-run-pass=legalizer"
    )
    assert "G_AMDGPU_RCP_IFLAG" in text
    program, rng = Program(mir.parse(text, cpu="gfx900")["f"]), random.Random(0)
    # With 1 ulp alone, each of these has a reciprocal that makes the division wrong.
    divisors = [1, 24683721, 24826401, 25873297]
    divisors += [rng.getrandbits(rng.randint(1, width)) + 1 & 2**width - 1 or 1 for _ in range(60)]
    for divisor in divisors:
        for seed in range(6):
            dividend = rng.choice([2**width - 1, rng.getrandbits(width)])
            inputs = dict(zip(names, (dividend, divisor), strict=True))
            run = program.run(inputs, chooser=RandomChooser(seed))
            assert run.results[names[0]] == dividend // divisor


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("cpu", "flushes", "names"),
    [
        ("gfx600", False, "G_FFLOOR G_FCEIL G_FRINT G_FPTOSI G_FPTOUI G_LLROUND G_FFREXP"),
        ("gfx700", True, "G_FCANONICALIZE G_FMINNUM_IEEE"),
        ("gfx803", False, "G_FSIN G_FCOS G_FEXP2 G_FLOG"),
    ],
)
def test_the_facts_hold_of_the_code_that_llc_makes(cpu, flushes, names):
    forms = lowered_facts.check(cpu, flushes, names.split(), most=70)
    assert len(forms) >= 2 * len(names.split())
    assert not any(forms.values()), forms


@pytest.mark.parametrize("mode", ["ieee", "flush", "dynamic", "positive-zero"])
@pytest.mark.parametrize(
    "operation", ["G_FFLOOR", "G_FCEIL", "G_FNEARBYINT", "G_FPTOSI", "G_FPTOUI", "G_LLROUND"]
)
def test_doubles_are_rounded_on_gfx6_without_llc_s_expansions(operation, mode):
    before, after, _ = lowered(f"%r:_(T) = {operation} %x", "s64", mode=mode, cpu="gfx600")
    assert not {"G_FFLOOR", "G_FCEIL", "G_INTRINSIC_ROUNDEVEN"} & set(operations(after))
    inputs = [{"$vgpr0_vgpr1": x} for x in lowered_facts.special_values(mir.S64)]
    assert assert_refines(before, after, runs=10, inputs=inputs).conclusive
