import shlex
import textwrap

import pytest

import gisel as package
import gisel.smt.solver
import gisel.verify
import mir
from gisel.verify import Method
from gisel.verify.symbolic import prove
from tests.support import GFX900, function_of, llc
from tests.support import gisel as command

INPUTS = """
%a:_(s32) = COPY $vgpr0
%b:_(s32) = COPY $vgpr1
%c:_(s32) = COPY $vgpr2
%p:_(p1) = COPY $vgpr4_vgpr5
%q:_(p1) = COPY $vgpr6_vgpr7
"""
QUIET = "%qa:_(s32) = G_FCANONICALIZE %a\n%qb:_(s32) = G_FCANONICALIZE %b\n"
MINNUM = "%r:_(s32) = G_FMINNUM %a, %b"
STORE = "\nG_STORE {}, {} :: (store (s32), addrspace 1)"
LOAD = "\n%r:_(s32) = G_LOAD %p :: (load (s32), addrspace 1)"
UNDEF = "%u:_(s32) = G_IMPLICIT_DEF\n"
ZERO = "%r:_(s32) = G_CONSTANT i32 0"
HALF = "%h:_(s16) = G_TRUNC %a\n"
CONDITION = "%t:_(s1) = G_ICMP intpred(ult), %a, %b\n"
DIAMOND = f"{CONDITION}G_BRCOND %t, %bb.2\nbb.1:\nbb.2:\n%r:_(s32) = G_PHI {{}}, %bb.0, {{}}, %bb.1"
MINIMUM = """%m:_(s32) = G_FMINNUM_IEEE %a, %b
%o:_(s1) = G_FCMP floatpred(ord), %a, {}
%n:_(s32) = G_FCONSTANT float 0x7FF8000000000000
%r:_(s32) = G_SELECT %o, %m, %n"""
NESTED = "%m:_(s32) = G_FMAXNUM %a, %b\n%r:_(s32) = G_FMINNUM %m, %c"
NESTED_IEEE = f"""{QUIET}%qc:_(s32) = G_FCANONICALIZE %c
%other:_(s32) = G_FMAXNUM_IEEE %qa, %qb
%r:_(s32) = G_FMINNUM_IEEE %other, %qc"""
VECTOR = "%v:_(<2 x s16>) = G_BITCAST %a\n"

RIGHT = {
    "quieted min": (MINNUM, f"{QUIET}%r:_(s32) = G_FMINNUM_IEEE %qa, %qb"),
    "renamed registers": (NESTED, NESTED_IEEE),
    "minimum by select": ("%r:_(s32) = G_FMINIMUM %a, %b", MINIMUM.format("%b")),
    "commuted sum": ("%r:_(s32) = G_FADD %a, %b", "%r:_(s32) = G_FADD %b, %a"),
    "nnan needs no quieting": (
        "%r:_(s32) = nnan G_FMINNUM %a, %b",
        "%r:_(s32) = G_FMINNUM_IEEE %a, %b",
    ),
    "afn allows the bare instruction": (
        "%r:_(s32) = afn G_FSQRT %a",
        "%r:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.sqrt), %a",
    ),
    "the same library function": ("%r:_(s32) = G_FSIN %a", "%r:_(s32) = G_FSIN %a"),
    "undef becomes an input": ("%r:_(s32) = G_IMPLICIT_DEF", "%r:_(s32) = COPY %b"),
    "undef differs at each use": (f"{UNDEF}%r:_(s32) = G_XOR %u, %u", "%r:_(s32) = COPY %b"),
    "high bits are filled": (f"{HALF}%r:_(s32) = G_ANYEXT %h", f"{HALF}%r:_(s32) = G_SEXT %h"),
    "a flag is dropped": ("%r:_(s32) = nsw G_ADD %a, %b", "%r:_(s32) = G_ADD %b, %a"),
    "a division is dropped": (f"%d:_(s32) = G_UDIV %a, %b\n{ZERO}", ZERO),
    "a phi becomes a select": (
        DIAMOND.format("%a", "%b"),
        "%r:_(s32) = G_UMIN %a, %b",
    ),
    "a store is forwarded": (
        STORE.format("%a", "%p") + LOAD,
        "%r:_(s32) = COPY %a" + STORE.format("%a", "%p"),
    ),
    "a dead store goes": (
        ZERO + STORE.format("%a", "%p") + STORE.format("%b", "%p"),
        ZERO + STORE.format("%b", "%p"),
    ),
    "a reduction is unrolled": (
        f"{VECTOR}%h:_(s16) = G_VECREDUCE_FMIN %v\n%r:_(s32) = G_ZEXT %h",
        f"""{VECTOR}%w:_(<2 x s16>) = G_FCANONICALIZE %v
        %x:_(s16), %y:_(s16) = G_UNMERGE_VALUES %w
        %h:_(s16) = G_FMINNUM_IEEE %y, %x
        %r:_(s32) = G_ZEXT %h""",
    ),
}
WRONG = {
    "a dropped canonicalize": (MINNUM, f"{QUIET}%r:_(s32) = G_FMINNUM_IEEE %qa, %b"),
    "a canonicalize hoisted into a stored value": (
        MINNUM + STORE.format("%a", "%p"),
        f"{QUIET}%r:_(s32) = G_FMINNUM_IEEE %qa, %qb" + STORE.format("%qa", "%p"),
    ),
    "the input's own canonicalize is dropped": (
        "%r:_(s32) = G_FCANONICALIZE %a",
        "%r:_(s32) = COPY %a",
    ),
    "either zero where the order is fixed": ("%r:_(s32) = G_FMINIMUMNUM %a, %b", MINNUM),
    "minimum looks at one operand": ("%r:_(s32) = G_FMINIMUM %a, %b", MINIMUM.format("%a")),
    "a flag is added": ("%r:_(s32) = G_FADD %a, %b", "%r:_(s32) = nnan G_FADD %a, %b"),
    "a flag is added to a copy": ("%r:_(s32) = COPY %a", "%r:_(s32) = nnan COPY %a"),
    "a division is added": (ZERO, f"%d:_(s32) = G_UDIV %a, %b\n{ZERO}"),
    "high bits are lost": (f"{HALF}%r:_(s32) = G_ZEXT %h", f"{HALF}%r:_(s32) = G_ANYEXT %h"),
    "a freeze is dropped": (
        f"{UNDEF}%f:_(s32) = G_FREEZE %u\n%r:_(s32) = G_XOR %f, %f",
        f"{UNDEF}%r:_(s32) = G_XOR %u, %u",
    ),
    "a phi's values are swapped": (DIAMOND.format("%a", "%b"), DIAMOND.format("%b", "%a")),
    "a store is dropped": (ZERO + STORE.format("%a", "%p"), ZERO),
    "stores that may overlap are swapped": (
        ZERO + STORE.format("%a", "%p") + STORE.format("%b", "%q"),
        ZERO + STORE.format("%b", "%q") + STORE.format("%a", "%p"),
    ),
    "another register is overwritten": (ZERO, f"{ZERO}\n$vgpr9 = COPY %a"),
}
# Only a = 0x1234abcd / 77777 modulo 2**32 tells these apart.
NEEDLE = (
    ZERO,
    """%k:_(s32) = G_CONSTANT i32 77777
    %m:_(s32) = G_MUL %a, %k
    %n:_(s32) = G_CONSTANT i32 305441741
    %t:_(s1) = G_ICMP intpred(eq), %m, %n
    %r:_(s32) = G_ZEXT %t""",
)
LOOP = """%one:_(s32) = G_CONSTANT i32 1
bb.1:
%n:_(s32) = G_PHI %a, %bb.0, %r, %bb.1
%r:_(s32) = G_LSHR %n, %one
%t:_(s1) = G_ICMP intpred(ugt), %r, %b
G_BRCOND %t, %bb.1
bb.2:"""


def body(code):
    lines = f"bb.0:{INPUTS}{code}\n$vgpr0 = COPY %r".split("\n")
    return "".join(f"{line.strip()}\n" for line in lines if line)


def functions(pair):
    return [function_of(body(code)) for code in pair]


def files(directory, pair):
    paths = [directory / "before.mir", directory / "it's after.mir"]
    for path, code in zip(paths, pair, strict=True):
        path.write_text(body(code))
    return paths


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_lowering_is_proved(name):
    validation = package.verify_function(*functions(RIGHT[name]), runs=10, timeout=60)
    assert validation.method is Method.PROVED, validation


@pytest.mark.parametrize("name", WRONG)
def test_the_solver_alone_refutes_a_wrong_lowering(name):
    validation = package.verify_function(*functions(WRONG[name]), runs=0, timeout=60)
    assert str(validation) == "wrong (found by SMT)"


@pytest.mark.parametrize("denormals", ["preserve-sign", "positive-zero", "dynamic"])
@pytest.mark.parametrize(("nan_model", "minnum"), [("hardware", "libm"), ("langref", "either")])
def test_the_min_lowering_is_proved_in_other_modes(denormals, nan_model, minnum):
    pair = functions((NESTED, NESTED_IEEE))
    for function in pair:
        function.mode = mir.FPMode(float_denormals=mir.DenormalMode.parse(denormals))
    assert not prove(*pair, nan_model=nan_model, minnum=minnum, timeout=60).obstacle


def test_the_nan_model_decides_whether_arithmetic_quiets():
    product = "%m:_(s32) = G_FMUL %a, %b\n%r:_(s32) = "
    pair = functions((f"{product}G_FCANONICALIZE %m", f"{product}COPY %m"))
    assert package.verify_function(*pair, runs=0).method is Method.PROVED
    assert package.verify_function(*pair, runs=0, nan_model="langref").method is Method.REFUTED


def flushing_files(directory, pair, how):
    """The mode may flush floats, and may not: it is dynamic, or only the YAML says that it does."""
    ir = 'define void @f() "denormal-fp-math"="dynamic" { ret void }'
    mode = "machineFunctionInfo: {mode: {fp32-input-denormals: false}}"
    head = f"--- |\n  {ir}\n...\n---\n" if how == "dynamic" else f"---\n{mode}\n"
    paths = files(directory, pair)
    for path in paths:
        path.write_text(f"{head}name: f\nbody: |\n{textwrap.indent(path.read_text(), '  ')}...\n")
    return [*paths, "-mtriple=amdgcn", "-mcpu=gfx900"]


@pytest.mark.parametrize("how", ["dynamic", "yaml"])
@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ("G_FCANONICALIZE %s", "COPY %s", "flushes"),
        ("COPY %s", "G_FCANONICALIZE %s", "flushes"),
        ("G_FPEXT %h", "G_FPEXT %h", None),
        ("G_FCEIL %s", "G_FCONSTANT float 0.0", "keeps"),
        ("G_FCANONICALIZE %s", "G_FMINNUM_IEEE %t, %t", None),
    ],
)
def test_a_lowering_must_be_right_whichever_the_mode_is(tmp_path, how, before, after, outcome):
    tiny = f"""{HALF}%k:_(s32) = G_CONSTANT i32 255
        %s:_(s32) = G_AND %a, %k
        %t:_(s32) = G_FCANONICALIZE %s
        %r:_(s32) = """
    status, out, _ = command(
        "verify", *flushing_files(tmp_path, (tiny + before, tiny + after), how)
    )
    if outcome is None:
        assert (status, "proved" in out) == (0, True)
        return
    _, cause, line = out.splitlines()
    assert (status, cause.endswith(f"if the mode {outcome} subnormals")) == (1, True)
    shown = command(*shlex.split(line)[1:], "--format=json").out
    assert f'"$vgpr0": "{cause.split()[2].rstrip(",")}"' in shown


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%m:_(s32) = contract G_FMUL %a, %b\n%r:_(s32) = {} G_FADD %c, %m", "G_FMA %a, %b, %c"),
        ("%m:_(s32) = {} G_FMUL %a, %b\n%r:_(s32) = contract G_FSUB %m, %c", "G_FMA %a, %b, %n"),
        ("%m:_(s32) = {} G_FMUL %c, %b\n%r:_(s32) = contract G_FSUB %a, %m", "G_FMA %n, %b, %a"),
        ("%r:_(s32) = {} G_FDIV %a, %b", "G_FMUL %a, %i"),
    ],
)
def test_a_flag_licenses_its_rewrite_and_no_other(before, after):
    parts = """%n:_(s32) = G_FNEG %c
        %one:_(s32) = G_FCONSTANT float 1.0
        %i:_(s32) = G_FDIV %one, %b
        %r:_(s32) = """

    def method(flags, lowered):
        pair = functions((before.format(flags), parts + lowered))
        return package.verify_function(*pair, timeout=0).method

    assert method("contract arcp", after) is Method.TESTED
    assert method("", after) is Method.REFUTED
    assert method("contract arcp", after.replace("%a", "%b")) is Method.REFUTED


def test_a_proof_says_what_afn_leaves_open():
    validation = package.verify_function(*functions(RIGHT["afn allows the bare instruction"]))
    assert validation.detail.endswith("afn allows any result of G_FSQRT")


def test_z3_alone_gives_the_same_answers(monkeypatch):
    monkeypatch.setattr(gisel.smt.solver, "HAS_BITWUZLA", False)
    for name, expected in (
        ("quieted min", Method.PROVED),
        ("a dropped canonicalize", Method.REFUTED),
    ):
        pair = functions((RIGHT | WRONG)[name])
        assert package.verify_function(*pair, runs=0, timeout=120).method is expected


def test_the_printed_command_reproduces_what_only_the_solver_finds(tmp_path):
    status, out, _ = command("verify", *files(tmp_path, NEEDLE), "-mtriple=amdgcn", "-mcpu=gfx900")
    verdict, cause, line = out.splitlines()
    assert (status, verdict) == (1, "unnamed: wrong (found by SMT)")
    assert "$vgpr0 is 0x00000001" in cause
    status, out, _ = command(*shlex.split(line)[1:], "--format=json")
    assert (status, '"$vgpr0": "0x00000001"' in out) == (0, True)


def test_what_is_only_tested_says_so():
    commuted = LOOP.replace("(ugt), %r, %b", "(ult), %b, %r")
    validation = package.verify_function(*functions((LOOP, commuted)), runs=20, timeout=0)
    assert str(validation) == "tested on 20 inputs, not proved: the solver was left out"
    wrong = functions((LOOP, LOOP.replace("G_LSHR", "G_SHL")))
    assert package.verify_function(*wrong).method is Method.REFUTED


def test_a_loop_that_no_longer_ends_is_wrong():
    # Only a negative bound tells these apart, and then the second never gives a result.
    found = package.verify_function(*functions((LOOP, LOOP.replace("ugt", "sgt")))).counterexample
    assert "step limit" in found.cause
    assert found.inputs["$vgpr1"] >> 31


def test_a_timeout_is_not_a_proof():
    validation = package.verify_function(*functions(NEEDLE), runs=5, timeout=1e-9)
    assert (validation.method, "no answer" in validation.detail) == (Method.TESTED, True)


def test_without_the_extra_it_falls_back_to_testing(monkeypatch):
    monkeypatch.setattr(gisel.verify, "solver_available", lambda: False)
    right = package.verify_function(*functions(RIGHT["quieted min"]), runs=20)
    assert (right.method, "gisel[prove]" in right.detail) == (Method.TESTED, True)
    assert package.verify_function(*functions(WRONG["a dropped canonicalize"])).counterexample


def test_functions_are_matched_by_name(tmp_path):
    def module(path, *names):
        code = "".join(f"  {line}\n" for line in body(ZERO).splitlines())
        path.write_text("".join(f"---\nname: {name}\nbody: |\n{code}...\n" for name in names))
        return path

    before, after = module(tmp_path / "a.mir", "f", "g", "h"), module(tmp_path / "b.mir", "h", "f")
    status, out, err = command("verify", before, after)
    assert (status, out.splitlines()[-1]) == (2, "3 functions: 2 proved, 1 not checked")
    assert "no function is called 'g'" in err
    status, out, err = command("verify", after, before)
    assert (status, out.splitlines()[-1]) == (2, "3 functions: 2 proved, 1 not checked")
    assert "'g' is not in" in err


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("code", "expected"), [(NESTED, Method.PROVED), ("%r:_(s32) = G_FREM %a, %b", Method.REFUTED)]
)
def test_llcs_own_lowerings(code, expected):
    before = function_of(body(code))
    text = llc(str(before), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-run-pass=legalizer")
    (after,) = mir.parse(text, **GFX900)
    assert package.verify_function(before, after).method is expected
