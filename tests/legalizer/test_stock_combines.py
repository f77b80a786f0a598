"""Each stock combine fires on its fixture and not on its near miss, and what it gives is right.

In fixtures/combines, a function that is called NAME or NAME.CASE must be rewritten by the combine
NAME, and one whose name has `not_` in front must not be.
"""

import random

import pytest

import legalizer
import mir
from benchmarks.soundness import check_seeds
from gisel.testing import assert_refines
from gisel.verify import Method, verify_function
from tests.support import GFX900, ROOT, function_of, llc

FILES = sorted((ROOT / "fixtures" / "combines").glob("*.mir"))
CASES = {each.name: each for path in FILES for each in mir.load(path, **GFX900)}
FIRING = [name for name in CASES if not name.startswith("not_")]

# Both ends of the binades where something changes: subnormals, 1, the overflow of a scaled value,
# 126, and the special values.
BINADES = [
    sign | exponent << 23 | rest
    for sign in (0, 1 << 31)
    for exponent in (0, 1, 2, 30, 126, 127, 128, 129, 133, 134, 135, 254, 255)
    for rest in (0, 1, 0x7FFFFF)
]
QUOTIENTS = [
    {"$vgpr0": (0, 1, 3, 0x7FFFFFFF, 0x80000000)[n % 5], "$vgpr1": x, "$vgpr2": x ^ 0x1234}
    for n, x in enumerate(BINADES)
]
NIBBLES = [{"$vgpr0": x, "$vgpr1": 3, "$vgpr2": 5} for x in range(16)]
# The solver has no theory of approximations, and does not prove that a divergent branch can go.
ENUMERATED = {
    "logarithm_without_scaling": [{"$vgpr0": x} for x in BINADES],
    "exponential_without_scaling": [{"$vgpr0": x} for x in BINADES],
    "scaled_logarithm": [{"$vgpr0": x} for x in (*BINADES, *(3 << n for n in range(22)))],
    "scaled_exponential": [
        {"$vgpr0": x} for x in (*BINADES, *range(0xC2FA0000, 0xC3180000, 0xFFFF))
    ],
    "reciprocal_of_a_constant": [{}],
    "division_by_a_moderate_number": QUOTIENTS,
    "division_by_a_moderate_number.shared": QUOTIENTS,
    "decided_divergent_branch": NIBBLES,
    "decided_divergent_branch.else": NIBBLES,
}


def fired(function):
    return {step.rule for step in legalizer.combine(function).combined}


def combine_of(case):
    return case.removeprefix("not_").partition(".")[0]


def test_each_has_a_fixture_and_a_near_miss():
    names = {each.name for each in legalizer.stock_combines(CASES["known_constant"].target)}
    assert names == {combine_of(case) for case in FIRING}
    assert names == {combine_of(case) for case in CASES if case not in FIRING}


@pytest.mark.parametrize("case", CASES)
def test_fires_or_not(case):
    assert (combine_of(case) in fired(CASES[case].copy())) == (case in FIRING)


def combined(function):
    after = function.copy()
    legalizer.combine(after)
    mir.verify(after)
    return after


@pytest.mark.parametrize("case", [each for each in FIRING if each not in ENUMERATED])
def test_is_proved(case):
    found = verify_function(CASES[case], combined(CASES[case]), runs=10, timeout=120)
    assert found.method is Method.PROVED


@pytest.mark.parametrize("case", ENUMERATED)
def test_is_right_on_every_kind_of_input(case):
    inputs = ENUMERATED[case]
    outcome = assert_refines(CASES[case], combined(CASES[case]), runs=0, inputs=inputs)
    assert outcome.conclusive == outcome.runs >= len(inputs)


@pytest.mark.needs("llc-22")
def test_llc_finishes_them_all():
    text = "".join(str(combined(CASES[case])) for case in FIRING)
    flags = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-global-isel", "-verify-machineinstrs")
    selected = llc(text, *flags, "-start-before=legalizer", "-stop-after=regbankselect")
    assert selected.count("regBankSelected: true") == len(FIRING)


# Operands that are clamped to random bounds meet each condition from both sides, and most inputs
# come out at a bound.

INTEGER_EDGES = [sign * 2**n + step for n in (0, 8, 31, 32) for sign in (1, -1) for step in (-1, 0)]
FLOAT_EDGES = [
    *(0, 1, 0x7FFFFF, 0x800000, 0x3F000000, 0x3F800000, 0x42FC0000, 0x42FC0001),
    *(0x4EFFFFFF, 0x4F000000, 0x4F7FFFFF, 0x4F800000, 0x7F800000),
]
ON_INTEGERS = [
    *(f"%r:_(s64) = G_{name} %a, %b" for name in ("ADD", "SUB", "MUL", "AND", "OR", "XOR", "SHL")),
    *(f"%r:_(s64) = G_{name} %a, %b" for name in ("LSHR", "ASHR", "UDIV", "SDIV", "UREM", "SREM")),
    *(f"%r:_(s64) = G_{name} %a, %b" for name in ("SMIN", "SMAX", "UMIN", "UMAX")),
    *(f"%r:_(s64) = G_{name} %a" for name in ("ABS", "CTLZ", "SITOFP", "UITOFP")),
    *(f"%r:_(s1) = G_ICMP intpred({name}), %a, %b" for name in ("slt", "uge", "eq")),
    *(f"%t:_(s32) = G_TRUNC %a\n%r:_(s64) = G_{name} %t" for name in ("SEXT", "ZEXT")),
    "%p:_(s64) = G_MUL %a, %b\n%n:_(s64) = G_CONSTANT i64 32\n%r:_(s64) = G_LSHR %p, %n",
    "%r:_(s64) = G_SEXT_INREG %a, 9",
]
ON_FLOATS = [
    *(f"%r:_(s32) = G_F{name} %a, %b" for name in ("MINNUM", "MAXIMUM", "MAXNUM_IEEE", "COPYSIGN")),
    *(f"%r:_(s32) = G_F{name} %a" for name in ("ABS", "LOG2", "EXP2")),
    *(f"%r:_(s64) = G_FPTO{name} %a" for name in ("SI", "UI")),
    *(
        f"%c:_(s1) = G_FCMP floatpred({name}), %a, %b\n%r:_(s32) = G_SELECT %c, {arms}"
        for name in ("olt", "uge")
        for arms in ("%a, %b", "%b, %a")
    ),
    """%af:_(s32), %ae:_(s32) = G_FFREXP %a\n%bf:_(s32), %be:_(s32) = G_FFREXP %b
%i:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %bf\n%p:_(s32) = G_FMUL %af, %i
%e:_(s32) = G_SUB %ae, %be\n%r:_(s32) = G_FLDEXP %p, %e""",
]


def on_clamped_operands(seed):
    chance = random.Random(seed)
    is_float = seed % 2
    function = function_of(
        "%x:_(s32) = COPY $vgpr0\n%y:_(s32) = COPY $vgpr1"
        if is_float
        else "%x:_(s64) = COPY $vgpr0_vgpr1\n%y:_(s64) = COPY $vgpr2_vgpr3"
    )
    builder, type = mir.Builder(function), mir.S32 if is_float else mir.S64
    for source, name in (("%x", "%a"), ("%y", "%b")):
        family = chance.choice(["G_F{}IMUM", "G_F{}NUM"] if is_float else ["G_S{}", "G_U{}"])
        for side in ("MAX", "MIN"):
            if is_float:
                sign = chance.choice([0, 0, 1 << 31] if side == "MAX" else [0] * 5 + [1 << 31])
                bound = builder.fconstant(type, bits=sign | chance.choice(FLOAT_EDGES))
            else:
                bound = builder.constant(type, chance.choice(INTEGER_EDGES))
            source = builder.build(family.format(side), type, source, bound)
        function.types[name] = type
        builder.build("COPY", name, source)
    lines = [str(each) for each in function.instructions()]
    lines += [chance.choice(ON_FLOATS if is_float else ON_INTEGERS), "SI_RETURN implicit %r"]
    flushing = ["-denormal-fp-math-f32=preserve-sign"] if seed % 6 == 1 else []
    return function_of("\n".join(lines), **GFX900, llc_flags=flushing)


def check_clamped(seeds):
    names = set()
    for seed in seeds:
        function = on_clamped_operands(seed)
        assert_refines(function, lambda copy: names.update(fired(copy)), runs=12, seed=seed)
    return names


def test_conditions_are_right_at_their_edges():
    assert len(check_clamped(range(300))) > 14


def test_random_functions_are_combined_rightly():
    tally = check_seeds(range(60), combine=True)
    assert not tally.failures
    assert len(tally.fired) > 12


def test_verify_follows_the_errors_of_many_rescaled_reciprocals():
    """Each may be off by its own amount, and there are too many mixtures to search."""
    lines = [
        "%s0:_(s32) = COPY $vgpr0",
        "%y:_(s32) = COPY $vgpr1",
        "%t:_(s8) = G_TRUNC %y",
        "%b:_(s32) = G_SITOFP %t",
    ]
    for n in range(40):
        lines += [
            f"%af{n}:_(s32), %ae{n}:_(s32) = G_FFREXP %s{n}",
            f"%bf{n}:_(s32), %be{n}:_(s32) = G_FFREXP %b",
            f"%i{n}:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %bf{n}",
            f"%p{n}:_(s32) = G_FMUL %af{n}, %i{n}",
            f"%e{n}:_(s32) = G_SUB %ae{n}, %be{n}",
            f"%q{n}:_(s32) = G_FLDEXP %p{n}, %e{n}",
            f"%s{n + 1}:_(s32) = G_FADD %q{n}, %s{n}",
        ]
    function = function_of("\n".join([*lines, "$vgpr0 = COPY %s40"]))
    found = verify_function(function, combined(function), runs=30, timeout=0)
    assert found.method is Method.TESTED


@pytest.mark.parametrize(
    ("name", "cpu"), [("address_with_carry", "gfx942"), ("scalar_terms_first", "gfx1030")]
)
def test_a_repair_spares_the_processors_that_need_none(name, cpu):
    (function,) = mir.parse(str(CASES[name]), triple=GFX900["triple"], cpu=cpu)
    assert name not in fired(function)


@pytest.mark.parametrize(("cpu", "fires"), [("gfx900", True), ("gfx90a", False)])
def test_packed_floats_stay_in_pairs(cpu, fires):
    body = "%x:_(<2 x s32>) = COPY $vgpr0_vgpr1\n%r:_(<2 x s32>) = G_FMUL %x, %x\n"
    body += "SI_RETURN implicit %r"
    assert ("lane_by_lane" in fired(function_of(body, **GFX900 | {"cpu": cpu}))) == fires


def test_the_reciprocal_of_a_constant_is_right_in_each_binade():
    folded = 0
    for bits in BINADES:
        function = function_of(
            f"""%k:_(s32) = G_CONSTANT i32 {bits}
%r:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %k
$vgpr0 = COPY %r"""
        )
        folded += "reciprocal_of_a_constant" in fired(function.copy())
        assert_refines(function, combined(function), runs=2)
    assert folded > len(BINADES) // 2
