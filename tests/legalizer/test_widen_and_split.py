"""The cases of widening and splitting that random inputs would not find."""

import re

import pytest

import legalizer
import mir
from gisel.testing import assert_refines, check_refines
from legalizer import RuleSet, Table
from legalizer.lowerings import widen
from mir import LLT, S32, S64
from tests.math_functions import finish, operations, text_of
from tests.support import GFX900, function_of, llc


def legalized(function, operation, rules):
    after = function.copy()
    legalizer.legalize(after, Table("toy", {operation: rules.legal()}))
    mir.verify(after)
    return after


def on_halves(line):
    inputs = "".join(
        f"%{name}32:_(s32) = COPY $vgpr{number}\n%{name}:_(s16) = G_TRUNC %{name}32\n"
        for number, name in enumerate("xyz")
    )
    wide = "%w:_(s64) = COPY $vgpr4_vgpr5\n"
    return function_of(f"{inputs}{wide}{line}\n%out:_(s64) = G_ZEXT %r\n$vgpr0_vgpr1 = COPY %out")


def given(x=0, y=0, z=0, w=0):
    return {"$vgpr0": x, "$vgpr1": y, "$vgpr2": z, "$vgpr4_vgpr5": w}


TIE_AND_A_BIT = given(0x5001, 0x5200, 0x8001)  # a product halfway between two halves, less 2^-24


@pytest.mark.parametrize(
    ("line", "to", "cause", "witness"),
    [
        ("%r:_(s16) = G_FMA %x, %y, %z", S32, "rounded twice", TIE_AND_A_BIT),
        ("%r:_(s16) = G_FPTRUNC %w", S32, "rounded twice", given(w=0x3FF0020000000001)),
        ("%r:_(s32) = G_UITOFP %w", S64, "rounded twice", given(w=2**63 + 2**39 + 1)),
        ("%r:_(s16) = G_FMINNUM_IEEE %x, %y", S32, "signaling NaN", given(0x7C01)),
        ("%r:_(s1) = G_IS_FPCLASS %x, 1", S32, "class snan", given(0x7C01)),
        ("%r:_(s1) = G_IS_FPCLASS %x, 128", S32, "class psub", given(0x0001)),
        ("%r:_(s16) = G_FCANONICALIZE %x", S32, "llc would drop it", None),
        ("%r:_(s16) = G_STRICT_FADD %x, %y", S32, "rounding mode", None),
        (
            "%r:_(s16) = G_INTRINSIC intrinsic(@llvm.amdgcn.fract), %x",
            S32,
            "something else",
            given(0x8001),
        ),
        (
            "%v:_(<2 x s16>) = G_BUILD_VECTOR %y, %z\n%r:_(s16) = G_VECREDUCE_SEQ_FADD %x, %v",
            S32,
            "would not be rounded",
            given(0x6800, 0x3C00, 0x3C00),
        ),
    ],
)
def test_widening_is_refused_where_it_would_be_wrong(monkeypatch, line, to, cause, witness):
    function = on_halves(line)
    operation = function.definition("%r").operation
    with pytest.raises(mir.MirError, match=f"{operation} of .*cannot be widened to {to}.*{cause}"):
        legalized(function, operation, RuleSet().widen(to))
    if witness:
        monkeypatch.setitem(widen._OBJECTIONS, operation, lambda *_: None)
        forced = legalized(function, operation, RuleSet().widen(to))
        assert check_refines(function, forced, inputs=[witness], runs=0).counterexample


@pytest.mark.parametrize(
    ("line", "to"),
    [
        ("%r:_(s16) = G_FMA %x, %y, %z", S64),
        ("%r:_(s16) = G_UITOFP %w", S32),
        ("%r:_(s16) = G_FNEG %x", S32),
        ("%r:_(s16) = ninf G_FABS %x", S32),
        ("%r:_(s16) = G_FCOPYSIGN %x, %w", S32),
        ("%r:_(s1) = G_IS_FPCLASS %x, 519", S32),
        ("%n:_(s16) = G_FADD %x, %y\n%r:_(s16) = G_FMINNUM_IEEE %n, %n", S32),
        ("%r:_(s16) = G_FSUB %x, undef %nothing:_(s16)", S32),
    ],
)
def test_widening_keeps_every_bit_where_it_is_allowed(line, to):
    function = on_halves(line)
    operation = function.definition("%r").operation
    after = legalized(function, operation, RuleSet().widen(to))
    (wide,) = (each for each in after.instructions() if each.operation == operation)
    assert to in map(after.types.get, wide.virtuals)
    edges = [TIE_AND_A_BIT, *(given(x, w=2**63 + 1) for x in (0x7C01, 0xFF80, 0x0001))]
    assert assert_refines(function, after, inputs=edges).conclusive


@pytest.mark.parametrize(
    ("line", "x", "y"),
    [
        ("G_FLDEXP %x, %y32", 0xBC00, 2**32 - 140),
        ("G_FPOWI %x, %y32", 0xB800, 141),
        ("G_FPOW %x, %y", 0xB800, 0x5868),
    ],
)
def test_a_power_that_underflows_keeps_its_sign(line, x, y):
    text = text_of(f"%r:_(T) = {line}", "s16").replace('math"="ieee', 'math-f32"="positive-zero')
    function = mir.parse(text, **GFX900)["f"]
    after = legalized(function, line.split()[0], RuleSet().widen(S32))
    program = mir.interpreter.Program(after)
    runs = mir.interpreter.explore(lambda chooser: program.run(given(x, y), chooser=chooser))
    assert {run.results["$vgpr0"] for run in runs} == {0x8000}
    assert_refines(function, after)


def test_a_double_is_not_widened_to_too_few_bits():
    function = function_of("%x:_(s64) = COPY $d0\n%r:_(s64) = G_FMUL %x, %x", triple="aarch64")
    with pytest.raises(mir.MirError, match="rounded twice"):
        legalized(function, "G_FMUL", RuleSet().widen(LLT(80)))
    assert "(s128) = G_FMUL" in str(legalized(function, "G_FMUL", RuleSet().widen(LLT(128))))


def test_the_conversions_that_widening_makes_are_not_widened():
    function = on_halves("%r:_(s16) = G_FADD %x, %y")
    after = legalized(function, "G_FADD G_FPEXT G_FPTRUNC", RuleSet().widen(S32))
    assert operations(after)[-6:-2] == ["G_FPEXT", "G_FPEXT", "G_FADD", "G_FPTRUNC"]


COPYING = """bb.0:
liveins: $vgpr0_vgpr1, $vgpr2_vgpr3
%from:_(p1) = COPY $vgpr0_vgpr1
%to:_(p1) = COPY $vgpr2_vgpr3
%v:_(<3 x s32>) = G_LOAD %from :: ({flags}load (<3 x s32>){place}, align 8, addrspace 1)
G_STORE %v, %to :: (store (<3 x s32>), align 16, addrspace 1)
SI_RETURN"""


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(("lanes", "count"), [(1, 3), (2, 2)])
def test_each_piece_of_an_access_has_its_address_and_memory_operand(lanes, count):
    function = function_of(COPYING.format(flags="invariant ", place=" from got + 8"))
    after = legalized(function, "G_LOAD G_STORE", RuleSet().split(lanes))
    memory = {"$vgpr0_vgpr1": 0x1000, "$vgpr2_vgpr3": 0x2000, "mem96[0x1000]": 3**60}
    assert assert_refines(function, after, inputs=[memory], runs=0).conclusive
    accesses = [str(memory) for each in after.instructions() for memory in each.memory]
    assert len(accesses) == 2 * count
    assert accesses[count - 1] == "(invariant load (s32) from got + 16, align 8, addrspace 1)"
    assert accesses[-1] == "(store (s32), align 8, addrspace 1)"
    assert "global_store" in finish(after)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (r"\(load", "(volatile load", "the access is volatile"),
        (r"\(load", '(load syncscope("agent") acquire', "the access is acquire"),
        (r" :: \(load.*", "", "needs one memory operand"),
        ("3 x s32", "8 x s1", "no addresses of their own"),
    ],
)
def test_an_access_that_must_stay_whole_is_refused(old, new, cause):
    function = function_of(re.sub(old, new, COPYING.format(flags="", place="")))
    with pytest.raises(mir.MirError, match=f"cannot legalize G_LOAD of .*{cause}"):
        legalized(function, "G_LOAD", RuleSet().scalarize())


@pytest.mark.needs("llc-22")
def test_phis_that_trade_places_are_split():
    function = function_of("""bb.0:
        liveins: $vgpr0_vgpr1, $vgpr2_vgpr3
        %x:_(<2 x s32>) = COPY $vgpr0_vgpr1
        %y:_(<2 x s32>) = COPY $vgpr2_vgpr3
        %yes:_(s1) = G_CONSTANT i1 true
        %no:_(s1) = G_CONSTANT i1 false
        bb.1:
        %a:_(<2 x s32>) = G_PHI %x, %bb.0, %b, %bb.1
        %b:_(<2 x s32>) = G_PHI %y, %bb.0, %a, %bb.1
        %again:_(s1) = G_PHI %yes, %bb.0, %no, %bb.1
        G_BRCOND %again, %bb.1
        G_BR %bb.2
        bb.2:
        $vgpr0_vgpr1 = COPY %a
        SI_RETURN implicit $vgpr0_vgpr1""")
    after = legalized(function, "G_PHI", RuleSet().scalarize())
    assert operations(after).count("G_PHI") == 5
    assert assert_refines(function, after).conclusive
    llc(str(after), f"-mtriple={GFX900['triple']}", "-mcpu=gfx900", "-run-pass=none")


def test_a_scalar_compare_gives_the_true_of_a_lane():
    function = function_of(
        """%x:_(<2 x s32>) = COPY $d0
        %r:_(<2 x s32>) = G_ICMP intpred(eq), %x, %x
        $d0 = COPY %r""",
        triple="aarch64",
    )
    after = legalized(function, "G_ICMP", RuleSet().scalarize())
    assert operations(after).count("G_SEXT") == 2
    assert assert_refines(function, after).conclusive


def test_an_undefined_condition_chooses_alike_for_every_lane():
    function = function_of("""%x:_(<2 x s32>) = COPY $vgpr0_vgpr1
        %y:_(<2 x s32>) = COPY $vgpr2_vgpr3
        %c:_(s1) = G_IMPLICIT_DEF
        %r:_(<2 x s32>) = G_SELECT %c, %x, %y
        $vgpr0_vgpr1 = COPY %r""")
    after = legalized(function, "G_SELECT", RuleSet().scalarize())
    assert operations(after).count("G_FREEZE") == 1
    assert assert_refines(function, after).conclusive


def test_an_opcode_of_the_users_own_is_taken_to_work_lane_by_lane():
    function = function_of("%x:_(<2 x s16>) = COPY $vgpr0\n%r:_(<2 x s16>) = MY_OP %x")
    after = legalized(function, "MY_OP", RuleSet().scalarize().widen(S32))
    assert str(after).count("(s32) = MY_OP") == 2


@pytest.mark.parametrize(
    ("rules", "made"),
    [
        (RuleSet().split(2), ["<2 x s16>"] * 2),
        (RuleSet().widen(S32), ["<4 x s32>"]),
        (RuleSet().split(2).widen(S32), ["<2 x s32>"] * 2),
    ],
)
def test_an_opcode_without_a_signature_is_widened_and_split(rules, made):
    function = function_of("%x:_(<4 x s16>) = COPY $vgpr0_vgpr1\n%r:_(<4 x s16>) = MY_OP %x, %x")
    after = legalized(function, "MY_OP", rules)
    own = [each for each in after.instructions() if each.opcode == "MY_OP"]
    assert [{str(after.types[name]) for name in each.virtuals} for each in own] == [
        {type} for type in made
    ]
