"""The prover alone, with no testing before it to hide a false proof."""

import pytest

import analysis
import gisel.smt.encoder
import legalizer
import mir
from benchmarks import corpus
from benchmarks.mutants import try_mutants
from gisel.verify.symbolic import prove
from tests.support import GFX900, SHARED, function_of

INPUTS = """bb.0:
%a:_(s32) = COPY $vgpr0
%b:_(s32) = COPY $vgpr1
%n:_(s32) = COPY $vgpr2
%p:_(p1) = COPY $vgpr4_vgpr5
%q:_(p1) = COPY $vgpr6_vgpr7
%zero:_(s32) = G_CONSTANT i32 0
%two:_(s32) = G_CONSTANT i32 2
%four:_(s64) = G_CONSTANT i64 4
%h:_(s16) = G_TRUNC %a
%u:_(s32) = G_IMPLICIT_DEF
%less:_(s1) = G_ICMP intpred(ult), %a, %b
"""
FENCE = "G_FENCE 5, 1"
IMAGE = (
    "%r:_(s32) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.image.load.1d), {}, {}, %q, 0, 0"
    " :: (dereferenceable load (s32), addrspace 8)"
)
CALL = "$vgpr0 = COPY {}; $sgpr30_sgpr31 = G_SI_CALL %p, @{}, csr_amdgpu, implicit $vgpr0"
DIVERGENT = """%c:_(s1), %m:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %less
G_BRCOND {}, %bb.1; G_BR %bb.2; bb.1:; G_STORE %a, %p :: (store (s32), addrspace 1); bb.2:; {}"""
END_CF = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m"
QUIET = "%qa:_(s32) = G_FCANONICALIZE %a; %qb:_(s32) = G_FCANONICALIZE %b"


def store(value, pointer="%p", memory="store (s32)"):
    return f"G_STORE {value}, {pointer} :: ({memory}, addrspace 1)"


def load(result="%r:_(s32)", pointer="%p", memory="load (s32)"):
    return f"{result} = G_LOAD {pointer} :: ({memory}, addrspace 1)"


def loop(first="", phis="", trip="", last="", step="%two"):
    return f"""{first}; bb.1:; {phis}; %i:_(s32) = G_PHI %zero, %bb.0, %j, %bb.1; {trip}
    %j:_(s32) = G_ADD %i, {step}; %again:_(s1) = G_ICMP intpred(ult), %j, %n
    G_BRCOND %again, %bb.1; bb.2:; {last}"""


def running_maximum(operation, start, operand, first="", trip=""):
    phi = f"%x:_(s32) = G_PHI {start}, %bb.0, %r, %bb.1"
    return loop(first, phi, f"{load('%y:_(s32)')}; {trip}; %r:_(s32) = {operation} %x, {operand}")


def if_ordered(operation, predicate="ord"):
    return f"""%o:_(s1) = G_FCMP floatpred({predicate}), %a, %b; G_BRCOND %o, %bb.1; G_BR %bb.2
    bb.1:; %m:_(s32) = {operation} %a, %b; bb.2:; %r:_(s32) = G_PHI %zero, %bb.0, %m, %bb.1"""


def with_twin(twin_start, stored):
    phis = f"""%x:_(s32) = G_PHI %a, %bb.0, %b, %bb.1
    %t:_(s32) = G_PHI {twin_start}, %bb.0, %qb, %bb.1"""
    return loop(QUIET, phis, f"{store(stored)}; %r:_(s32) = G_FMAXNUM_IEEE %t, %two")


MAXIMUM = running_maximum("G_FMAXNUM", "%a", "%y")
QUIET_Y = "%qy:_(s32) = G_FCANONICALIZE %y"
STORED_MAXIMUM = loop(
    "", "%x:_(s32) = G_PHI %a, %bb.0, %b, %bb.1", f"{store('%x')}; %r:_(s32) = G_FMAXNUM %x, %two"
)
LOW_BIT = "%one:_(s32) = G_CONSTANT i32 1; %r:_(s32) = G_AND %j, %one"
FREEZE = "%f:_(s32) = G_FREEZE %u"
HIGH_HALF = "%g:_(s16) = G_TRUNC {}; %x:_(s32) = G_MERGE_VALUES %h, %g"
HALVES = f"""%l:_(s32), %m:_(s32) = G_UNMERGE_VALUES %w; %p4:_(p1) = nuw G_PTR_ADD %p, %four
{store("%l")}; {store("%m", "%p4")}"""
WIDE = "%w:_(s64) = G_MERGE_VALUES %a, %b"
SUM = "%x:_(s32) = G_FADD %a, %b"

RIGHT = {
    "a running maximum": (
        MAXIMUM,
        running_maximum("G_FMAXNUM_IEEE", "%qa", "%qy", QUIET, QUIET_Y),
    ),
    "an undef start becomes zero": (
        running_maximum("G_FMAXNUM", "%u", "%y"),
        running_maximum("G_FMAXNUM_IEEE", "%zero", "%qy", "", QUIET_Y),
    ),
    "a phi has a quiet twin": (STORED_MAXIMUM, with_twin("%qa", "%x")),
    "a counter stays even": (loop(last=LOW_BIT), loop(last="%r:_(s32) = COPY %zero")),
    "a phi is widened": (
        loop("", "%x:_(s16) = G_PHI %h, %bb.0, %y, %bb.1", "%y:_(s16) = G_MUL %x, %h")
        + "%r:_(s32) = G_ZEXT %y",
        loop(
            "%wide:_(s32) = G_ANYEXT %h",
            "%w:_(s32) = G_PHI %wide, %bb.0, %z, %bb.1",
            "%x:_(s16) = G_TRUNC %w; %y:_(s16) = G_MUL %x, %h; %z:_(s32) = G_ANYEXT %y",
            "%r:_(s32) = G_ZEXT %y",
        ),
    ),
    "a freeze is hoisted": (
        loop("", "", f"{FREEZE}; {store('%f')}"),
        loop(FREEZE, "", store("%f")),
    ),
    "a branch rules NaNs out": (if_ordered("G_FMINNUM"), if_ordered("G_FMINNUM_IEEE")),
    "a branch is inverted": (
        f"G_BRCOND %less, %bb.2; bb.1:; {FENCE}; bb.2:",
        f"""%no:_(s1) = G_ICMP intpred(uge), %a, %b; G_BRCOND %no, %bb.1; G_BR %bb.2
        bb.1:; {FENCE}; bb.2:""",
    ),
    "a branch that is never taken goes": (
        f"%t:_(s1) = G_ICMP intpred(ult), %a, %zero; G_BRCOND %t, %bb.1; G_BR %bb.2; bb.1:; {FENCE}"
        f"; bb.2:; {load()}",
        load(),
    ),
    "amdgcn.if becomes SI_IF": (
        DIVERGENT.format("%c", END_CF),
        f"""%m:_(s64) = SI_IF %less, %bb.2, implicit-def $exec, implicit $exec; G_BR %bb.1
        bb.1:; {store("%a")}; bb.2:; {END_CF}""",
    ),
    "a store is split": (f"{WIDE}; {store('%w', memory='store (s64)')}", f"{WIDE}; {HALVES}"),
    "a load is widened within its alignment": (
        load("%x:_(s16)", memory="load (s16), align 4") + "; %r:_(s32) = G_ANYEXT %x",
        load(),
    ),
    "a call gets an equal argument": (
        "%x:_(s32) = G_MUL %a, %two; " + CALL.format("%x", "g"),
        "%x:_(s32) = G_ADD %a, %a; " + CALL.format("%x", "g"),
    ),
    "an image is read at an equal place": (
        "%x:_(s32) = G_MUL %a, %two; " + IMAGE.format(1, "%x"),
        "%x:_(s32) = G_ADD %a, %a; " + IMAGE.format(1, "%x"),
    ),
    "a strict sum is commuted": (
        "%y:_(s16) = G_TRUNC %b; %x:_(s16) = G_STRICT_FADD %h, %y; %r:_(s32) = G_ZEXT %x",
        "%y:_(s16) = G_TRUNC %b; %x:_(s16) = G_STRICT_FADD %y, %h; %r:_(s32) = G_ZEXT %x",
    ),
    "frexp becomes two instructions": (
        f"%x:_(s32), %r:_(s32) = G_FFREXP %a; {store('%x')}",
        f"""%x:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.frexp.mant), %a; {store("%x")}
        %r:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.frexp.exp), %a""",
    ),
}
WRONG = {
    "a first value is not quieted": (
        MAXIMUM,
        running_maximum("G_FMAXNUM_IEEE", "%a", "%qy", "", QUIET_Y),
    ),
    "a later value is not quieted": (
        MAXIMUM,
        running_maximum("G_FMAXNUM_IEEE", "%qa", "%y", QUIET),
    ),
    "a twin is stored": (STORED_MAXIMUM, with_twin("%qa", "%t")),
    "a twin starts elsewhere": (STORED_MAXIMUM, with_twin("%qb", "%x")),
    "a counter is even only at first": (
        loop(last=LOW_BIT.replace("%j", "%i"), step="%b"),
        loop(last="%r:_(s32) = COPY %zero", step="%b"),
    ),
    "a loop takes other steps": (loop(trip=FENCE), loop(trip=FENCE, step="%b")),
    "a freeze is sunk": (loop(FREEZE, "", store("%f")), loop("", "", f"{FREEZE}; {store('%f')}")),
    "high bits change from trip to trip": (
        loop("%x:_(s32) = G_ANYEXT %h", "", store("%x")),
        loop("", "", f"{HIGH_HALF.format('%i')}; {store('%x')}"),
    ),
    "high bits are chosen twice": (
        f"%r:_(s32) = G_ANYEXT %h; {store('%r')}",
        f"%r:_(s32) = G_ZEXT %h; %x:_(s32) = G_SEXT %h; {store('%x')}",
    ),
    "a NaN is chosen twice": (
        f"{SUM}; {store('%x')}; %r:_(s32) = COPY %x",
        f"{SUM}; {store('%x')}; %r:_(s32) = G_FADD %a, %b",
    ),
    "fixed high bits become undef": (
        f"%r:_(s32) = G_ANYEXT %h; {store('%r')}",
        f"{HIGH_HALF.format('%u')}; {store('%x')}; %r:_(s32) = COPY %x",
    ),
    "an undef is used once more": ("%r:_(s32) = G_MUL %u, %two", "%r:_(s32) = G_ADD %u, %u"),
    "the other branch rules NaNs out": (
        if_ordered("G_FMINNUM", "uno"),
        if_ordered("G_FMINNUM_IEEE", "uno"),
    ),
    "a branch on poison is added": (
        FENCE,
        f"%x:_(s32) = nsw G_ADD %a, %b; %t:_(s1) = G_TRUNC %x; G_BRCOND %t, %bb.1; bb.1:; {FENCE}",
    ),
    "a division moves above a call": (
        CALL.format("%a", "g") + "; %r:_(s32) = G_UDIV %a, %b",
        "%r:_(s32) = G_UDIV %a, %b; " + CALL.format("%a", "g"),
    ),
    "the lanes are not rejoined": (DIVERGENT.format("%c", END_CF), DIVERGENT.format("%c", "")),
    "a branch loses its mask": (DIVERGENT.format("%c", END_CF), DIVERGENT.format("%less", END_CF)),
    "a store crosses a fence": (f"{store('%a')}; {FENCE}", f"{FENCE}; {store('%a')}"),
    "a load crosses a fence": (f"{load()}; {FENCE}", f"{FENCE}; {load()}"),
    "a value is stored back": (load(), f"{load()}; {store('%r')}"),
    "a trap is dropped": ("G_BRCOND %less, %bb.2; bb.1:; G_TRAP; bb.2:", ""),
    "a load is no longer volatile": (load(memory="volatile load (s32)"), load()),
    "a load claims more alignment": (load(), load(memory="load (s32), align 8")),
    "a load claims to be invariant": (load(), load(memory="invariant load (s32)")),
    "a load claims to be dereferenceable": (load(), load(memory="dereferenceable load (s32)")),
    "a load is added": (load(), f"{load()}; {load('%x:_(s32)', '%q')}"),
    "a load leaves its branch": (
        f"G_BRCOND %less, %bb.2; bb.1:; {load('%x:_(s32)')}; bb.2:; {FENCE}",
        f"{load('%x:_(s32)')}; G_BRCOND %less, %bb.2; bb.1:; bb.2:; {FENCE}",
    ),
    "a load is widened past its alignment": (
        load("%x:_(s16)", memory="load (s16)") + "; %r:_(s32) = G_ANYEXT %x",
        load(memory="load (s32), align 2"),
    ),
    "a call gets another argument": (CALL.format("%a", "g"), CALL.format("%b", "g")),
    "another function is called": (CALL.format("%a", "g"), CALL.format("%a", "k")),
    "a callee is taken to preserve more": (
        CALL.format("%a", "g"),
        CALL.format("%a", "g").replace("csr_amdgpu", "csr_amdgpu_allvgprs"),
    ),
    "a register is read after a call": (
        "%r:_(s32) = COPY $vgpr9; " + CALL.format("%a", "g"),
        CALL.format("%a", "g") + "; %r:_(s32) = COPY $vgpr9",
    ),
    "another channel is read": (IMAGE.format(1, "%a"), IMAGE.format(2, "%a")),
    "an image is read after a store": (
        f"{IMAGE.format(1, '%a')}; {store('%b')}",
        f"{store('%b')}; {IMAGE.format(1, '%a')}",
    ),
    "an implicit use changes": ("S_NOP 0, implicit %a", "S_NOP 0, implicit %b"),
    "a strict sum rounds to nearest": (
        "%r:_(s32) = G_STRICT_FADD %a, %b",
        "%r:_(s32) = G_FADD %a, %b",
    ),
    "another lane's value is taken for this one's": (
        "%r:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %a",
        "%r:_(s32) = COPY %a",
    ),
}


def function(code):
    result = "$vgpr0 = COPY %r" if "%r:" in code else ""
    lines = f"{INPUTS}{code}\n{result}".replace(";", "\n").split("\n")
    return function_of("".join(f"{line.strip()}\n" for line in lines if line.strip()))


@pytest.mark.parametrize("name", RIGHT)
def test_it_is_proved(name):
    assert prove(*map(function, RIGHT[name]), timeout=60).obstacle == ""


@pytest.mark.parametrize("name", WRONG)
def test_it_is_not_proved(name, monkeypatch):
    before, after = map(function, WRONG[name])
    monkeypatch.setattr("gisel.verify.symbolic._STEPWISE_SHARE", 1)
    monkeypatch.setattr("gisel.verify.at_once._MOST_NODES", 0 if "bb.1" in str(before) else 600)
    obstacle = prove(before, after, timeout=60).obstacle
    assert " may " in obstacle, obstacle  # neither a proof, nor one that merely ran out of time


@pytest.mark.parametrize("name", WRONG)
def test_unchanged_code_costs_the_solver_nothing(name, monkeypatch):
    monkeypatch.setattr("gisel.verify.stepwise.invariants.is_valid", None)
    monkeypatch.setattr("gisel.verify.at_once.refute", None)
    for code in WRONG[name]:
        assert prove(function(code), function(code)).method == "by matching its operations"


def test_a_lowering_that_recurs_is_asked_once(monkeypatch):
    asked, refute = [], gisel.smt.encoder.refute
    monkeypatch.setattr(gisel.smt.encoder, "refute", lambda *a: asked.append(a) or refute(*a))

    def questions(count):
        lines = (
            f"{load(f'%x{i}:_(s32)')}; %m{i}:_(s32) = G_FMINIMUMNUM %x{i}, %a; {store(f'%m{i}')}"
            for i in range(count)
        )
        before = function("\n".join(lines))
        after = before.copy()
        legalizer.legalize(after)
        gisel.smt.encoder._memo.cache_clear()
        asked.clear()
        assert prove(before, after, timeout=60).obstacle == ""
        return len(asked)

    assert 0 < questions(40) == questions(2)


def test_a_wrong_fact_proves_nothing():
    def never_signals(context, _):
        return context.result(classes=~mir.FPClass.SNAN)

    before = function("%x:_(s32) = G_BSWAP %a; %r:_(s32) = G_FMINNUM %x, %two")
    after = before.copy()
    with analysis.override("G_BSWAP", never_signals):
        legalizer.legalize(after)
        assert "G_FCANONICALIZE" not in str(after)
        proof = prove(before, after, timeout=60)
    assert (bool(proof.obstacle), proof.is_exact) == (True, True)


def test_a_given_input_is_settled_through_a_loop():
    before = function(running_maximum("G_FMAXNUM", "%a", "%b"))
    after = function(running_maximum("G_FMAXNUM_IEEE", "%a", "%b"))
    given = {"$vgpr1": 0x7FC00000, "$vgpr2": 9, "$vgpr4_vgpr5": 0x1000}
    assert prove(before, after, given=given | {"$vgpr0": 0x7FC00001}, timeout=60).obstacle == ""
    given |= {"$vgpr0": 0x3F800000, "$vgpr1": 0x7F800001}
    proof = prove(before, after, given=given, timeout=60)
    assert proof.is_exact
    assert proof.suspects[0].items() >= given.items()


@pytest.mark.shared
def test_the_difference_behind_many_choices_is_found():
    paths = (f"difference-behind-many-choices.{side}.mir" for side in ("before", "wrong"))
    (before,), (after,) = (mir.load(SHARED / "pairs" / path, **GFX900) for path in paths)
    registers = {f"$vgpr{number}": 0x3F800000 + number for number in range(12)}
    proof = prove(before, after, given=registers | {"$vgpr0": 0x7F800001}, timeout=8)
    assert (len(proof.suspects), proof.is_exact) == (1, True)


@pytest.mark.needs("clang-22", "llc-22")
@pytest.mark.parametrize("name", ["max_pool", "softmax", "box_iou"])
def test_a_legalized_kernel_is_proved(name):
    for before in mir.load(corpus.kernel(name).mir, **GFX900):
        after = before.copy()
        legalizer.legalize(after)
        assert prove(before, after, timeout=60).obstacle == ""


@pytest.mark.needs("clang-22", "llc-22")
@pytest.mark.parametrize(("name", "count"), [("kernels", 14), ("random", 24)])
def test_a_mutant_that_is_proved_never_differs(name, count):
    tally = try_mutants(name, count, runs=12, seed=0, timeout=0.3)
    assert tally.false_proofs == []
    assert 0 < tally.total("proved") < count
    assert tally.total("runs compared")
