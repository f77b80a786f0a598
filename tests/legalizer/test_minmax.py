"""Each lowering of a minimum, a canonicalize or a test does only what the original may."""

import itertools

import pytest

import mir
from gisel.testing import check_refines
from gisel.verify import Method, verify_function
from legalizer import RuleSet, Table, compare_and_select
from tests.math_functions import MODES, lowered, masked, operations, registers

FAMILIES = ["G_F{}NUM", "G_F{}IMUMNUM", "G_F{}IMUM", "G_F{}NUM_IEEE"]
MINIMUMS = [family.format(side) for family in FAMILIES for side in ("MIN", "MAX")]
REDUCTIONS = [f"G_VECREDUCE_F{name}" for name in ("MIN", "MAX", "MINIMUM", "MAXIMUM")]
SELECTS = Table("selects", {" ".join(MINIMUMS): RuleSet().lower(compare_and_select)})
MACHINES = {
    **{cpu: {"target": "amdgpu", "cpu": cpu} for cpu in ("gfx700", "gfx803", "gfx900", "gfx1200")},
    **{cpu: {"target": "nvptx", "cpu": cpu} for cpu in ("sm_70", "sm_80")},
    "aarch64": {"target": "aarch64"},
    "selects": {"target": "aarch64", "table": SELECTS},
}
TYPES = ["s32", "s16", "s64"]


def bodies(operation, type):
    """With nothing known, and then with each fact or flag that a lowering looks for."""
    format = mir.LLT.parse(type).float_format
    below_two = ~(format.sign_bit >> 1)
    numbers = masked("a", "x", below_two) + masked("b", "y", below_two)
    normal = masked("a", "x", below_two, format.sign_bit >> 2)
    return {
        "any": f"%r:_(T) = {operation} %x, %y",
        "same": f"%r:_(T) = {operation} %x, %x",
        "nnan": f"%r:_(T) = nnan {operation} %x, %y",
        "nsz": f"%r:_(T) = nsz {operation} %x, %y",
        "numbers": f"{numbers}%r:_(T) = {operation} %a, %b",
        "left normal": f"{normal}%r:_(T) = {operation} %a, %y",
        "right normal": f"{normal}%r:_(T) = {operation} %y, %a",
        "quiet": f"%a:_(T) = G_FCANONICALIZE %x\n%r:_(T) = {operation} %a, %y",
    }


def edges(format):
    """Pairs on which the families differ, or a shortcut goes wrong."""
    one, minus = format.bias << format.fraction_bits, format.sign_bit
    signaling, quiet = format.infinity | 1, format.quiet_nan
    pairs = [(signaling, one), (one, quiet), (0, minus), (minus, minus | 1)]
    others = [(quiet, signaling), (1, minus | 2), (minus | one, minus | one + 1), (one + 1, one)]
    return pairs + [pair[::-1] for pair in pairs] + others


def assert_right(body, type, machine, mode, *, runs=0, **assumed):
    """On the edges, or else on this many random inputs."""
    options = MACHINES[machine]
    before, after, _ = lowered(body, type, mode=mode, **options, **assumed)
    if str(before) != str(after):
        x, y = (registers(options["target"], type, index)[0] for index in range(2))
        pairs = [] if runs else edges(mir.LLT.parse(type).float_format)
        inputs = [{x: a, y: b} for a, b in pairs]
        outcome = check_refines(before, after, runs=runs, inputs=inputs, **assumed)
        assert not outcome.counterexample, f"{outcome.counterexample.cause}\n{before}{after}"
        assert outcome.conclusive


def modes_of(machine):
    is_amdgpu = MACHINES[machine]["target"] == "amdgpu"
    return [mode for mode in MODES if is_amdgpu or mode not in ("mixed", "ieee-off")]


# gfx803 and gfx1200 lower a scalar as gfx900 does, or not at all.
SCALAR_MACHINES = [machine for machine in MACHINES if machine not in ("gfx803", "gfx1200")]


@pytest.mark.parametrize("machine", SCALAR_MACHINES)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_in_each_mode_and_with_each_fact(family, machine):
    """Each mode with no fact, and each fact in some mode. The side and the type take turns."""
    modes, facts = modes_of(machine), list(bodies("", "s32"))
    cases = [(mode, "any") for mode in modes] + list(zip(itertools.cycle(modes[:3]), facts[1:]))
    for turn, (mode, fact) in enumerate(cases):
        type, side = TYPES[turn % 3], ("MIN", "MAX")[turn % 2]
        assert_right(bodies(family.format(side), type)[fact], type, machine, mode)


@pytest.mark.parametrize("machine", ["gfx700", "sm_70"])
@pytest.mark.parametrize("operation", ["G_FMINIMUM", "G_FMINIMUMNUM", "G_FMINNUM_IEEE"])
def test_a_widened_half_keeps_its_sign_where_subnormals_become_positive_zero(operation, machine):
    assert_right(bodies(operation, "s16")["any"], "s16", machine, "positive-zero")


@pytest.mark.parametrize("assumed", [{"nan_model": "langref"}, {"minnum": "either"}], ids=str)
@pytest.mark.parametrize("machine", ["gfx900", "aarch64", "sm_70"])
def test_under_the_other_assumptions(machine, assumed):
    for operation, type in zip(MINIMUMS[::2], itertools.cycle(TYPES)):
        body = f"%a:_(T) = G_FADD %x, %x\n%r:_(T) = {operation} %a, %y"
        assert_right(body, type, machine, "ieee", **assumed)


@pytest.mark.parametrize(
    ("operation", "machine"),
    [
        ("G_FMINNUM", "gfx900"),
        ("G_FMAXIMUM", "gfx900"),
        ("G_FMINIMUMNUM", "aarch64"),
        ("G_FMAXIMUM", "selects"),
        ("G_FMINNUM_IEEE", "selects"),
    ],
)
def test_proved_for_every_input(operation, machine):
    pytest.importorskip("z3")
    before, after, _ = lowered(bodies(operation, "s32")["any"], "s32", **MACHINES[machine])
    assert verify_function(before, after, timeout=120).method is Method.PROVED


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("type", ["<4 x s16>", "<2 x s32>"])
def test_vectors(type, machine):
    for operation in MINIMUMS[::2]:
        body = f"%r:_(T) = {operation} %x, %y"
        assert_right(body, type, machine, "ieee", runs=6)


@pytest.mark.parametrize("machine", ["gfx700", "gfx900", "sm_80", "aarch64"])
@pytest.mark.parametrize(("width", "lanes"), [(16, 3), (16, 4), (32, 5), (64, 3)])
def test_reductions(width, lanes, machine):
    type, lane = f"<{128 // width} x s{width}>", f"s{width}"
    mask = ", ".join(str(2 * 128 // width - 1 - number) for number in range(lanes))
    for operation, mode in zip(REDUCTIONS, ["ieee", "flush", "ieee", "dynamic"], strict=True):
        body = (
            f"%v:_(<{lanes} x {lane}>) = G_SHUFFLE_VECTOR %y, %x, shufflemask({mask})\n"
            f"%m:_({lane}) = {operation} %v\n"
            f"%r:_(T) = G_BUILD_VECTOR {', '.join(['%m'] * (128 // width))}"
        )
        assert_right(body, type, machine, mode, runs=6)


@pytest.mark.parametrize(
    ("operation", "machine", "fact", "expected"),
    [
        ("G_FMINIMUM", "gfx900", "any", "G_FMINNUM_IEEE G_FCMP G_SELECT"),
        ("G_FMINIMUM", "gfx900", "numbers", "G_FMINNUM_IEEE"),
        ("G_FMINIMUM", "gfx900", "nnan", "G_FMINNUM_IEEE"),
        ("G_FMINIMUM", "sm_70", "any", "G_FMINNUM G_FCOPYSIGN G_FCMP G_SELECT"),
        ("G_FMINIMUM", "sm_70", "nsz", "G_FMINNUM G_FCMP G_SELECT"),
        ("G_FMINIMUM", "sm_70", "left normal", "G_FMINNUM G_FCMP G_SELECT"),
        ("G_FMINIMUM", "sm_70", "numbers", "G_FMINNUM G_FCOPYSIGN"),
        ("G_FMINIMUMNUM", "aarch64", "numbers", "G_FMINIMUM"),
        ("G_FMINNUM_IEEE", "sm_80", "numbers", "G_FMINIMUMNUM"),
        ("G_FMINNUM", "selects", "any", "G_FCMP G_SELECT G_FCMP G_SELECT"),
        ("G_FMINNUM", "selects", "left normal", "G_FCMP G_SELECT"),
        ("G_FMINIMUM", "selects", "right normal", "G_FCMP G_SELECT"),
    ],
)
def test_facts_shorten_the_code(operation, machine, fact, expected):
    _, after, _ = lowered(bodies(operation, "s32")[fact], "s32", **MACHINES[machine])
    plain = ("COPY", "G_CONSTANT", "G_FCONSTANT", "G_AND", "G_OR")
    assert [name for name in operations(after)[:-1] if name not in plain] == expected.split()


@pytest.mark.parametrize("mode", ["ieee", "flush", "dynamic"])
@pytest.mark.parametrize("type", [*TYPES, "<2 x s32>"])
def test_canonicalize_by_bits(type, mode):
    for body in (
        "%r:_(T) = G_FCANONICALIZE %x",
        "%a:_(T) = G_FADD %x, %y\n%r:_(T) = G_FCANONICALIZE %a",
    ):
        assert_right(body, type, "aarch64", mode, runs=10 * ("x" in type))
        assert "G_FCANONICALIZE" not in operations(lowered(body, type, "aarch64", mode)[1])


def test_aarch64_cannot_flush_to_positive_zero():
    with pytest.raises(mir.MirError, match=r"cannot flush subnormals to \+0"):
        lowered("%r:_(T) = G_FCANONICALIZE %x", "s32", "aarch64", "positive-zero")


# More arithmetic than a compare of two numbers is followed through.
LONG = "%v0:_(T) = COPY %x\n" + "".join(f"%v{n + 1}:_(T) = G_FADD %v{n}, %y\n" for n in range(30))
NEGATIONS = "".join(f"%n{n + 1}:_(T) = G_FNEG %n{n}\n" for n in range(50))


@pytest.mark.parametrize("machine", ["gfx900", "aarch64", "sm_80"])
@pytest.mark.parametrize(
    ("operand", "test", "outcome"),
    [
        ("%a:_(T) = G_FABS %v30", "G_FCMP floatpred(olt), %a, %zero", 0),
        ("%a:_(T) = G_FMUL %v30, %v30", "G_FCMP floatpred(uge), %a, %zero", 1),
        ("%a:_(T) = G_FMINNUM %v30, %zero", "G_FCMP floatpred(olt), %a, %two", 1),
        ("%a:_(T) = nnan G_FADD %v30, %y", "G_FCMP floatpred(oeq), %a, %a", 1),
        ("%a:_(T) = G_UITOFP %v30", "G_FCMP floatpred(uno), %a, %two", 0),
        ("%a:_(T) = G_UITOFP %v30", "G_IS_FPCLASS %a, 63", 0),
        (f"%n0:_(T) = G_FSIN %v30\n{NEGATIONS[:-1]}", "G_FCMP floatpred(ogt), %n50, %two", 0),
        ("%a:_(T) = G_FABS %v30", "G_FCMP floatpred(oge), %a, %zero", None),
        ("%a:_(T) = G_FABS %v30", "G_FCMP floatpred(ole), %a, %zero", None),
    ],
    ids=range(9),
)
def test_a_decided_test_is_a_constant(operand, test, outcome, machine):
    constants = "%zero:_(T) = G_FCONSTANT float 0.0\n%two:_(T) = G_FCONSTANT float 2.0"
    body = f"{LONG}{constants}\n{operand}\n%t:_(s1) = {test}\n%r:_(T) = G_ZEXT %t"
    _, after, _ = lowered(body, "s32", **MACHINES[machine])
    source = after.definition("%t")
    found = source.immediates[0].bits if source.opcode == "G_CONSTANT" else None
    assert found == outcome


@pytest.mark.parametrize(("machine", "true"), [("gfx900", 1), ("sm_80", 0xFFFFFFFF)])
def test_true_is_written_as_the_target_does(machine, true):
    body = "%a:_(T) = G_UITOFP %x\n%r:_(T) = G_FCMP floatpred(ord), %a, %a"
    _, after, _ = lowered(body, "s32", **MACHINES[machine])
    assert after.definition("%r").immediates[0] == mir.IntLiteral(32, true)


@pytest.mark.parametrize(
    ("mode", "is_decided"), [("ieee", True), ("flush", True), ("dynamic", False)]
)
def test_a_compare_with_a_subnormal_follows_the_mode(mode, is_decided):
    body = masked("a", "x", 0xFF, 1) + "%zero:_(T) = G_FCONSTANT float 0.0\n"
    body += "%r:_(T) = G_FCMP floatpred(ogt), %a, %zero"
    assert_right(body, "s32", "aarch64", mode)
    assert ("G_FCMP" not in operations(lowered(body, "s32", "aarch64", mode)[1])) == is_decided
