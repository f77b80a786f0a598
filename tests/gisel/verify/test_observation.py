"""All that a caller can see is compared, and nothing else. The interpreter alone decides these."""

import json
import re
import shlex

import pytest

import mir
from gisel import verify_function
from gisel.verify import Method
from tests.support import GFX900, SHARED, function_of
from tests.support import gisel as command

AARCH64 = {"triple": "aarch64"}
ON_GPU = """%a:_(s32) = COPY $vgpr0; %b:_(s32) = COPY $vgpr1
    %p:_(p1) = COPY $vgpr2_vgpr3; %q:_(p1) = COPY $vgpr4_vgpr5
    %four:_(s64) = G_CONSTANT i64 4; %next:_(p1) = nuw inbounds G_PTR_ADD %p, %four"""
ON_CPU = "%a:_(s32) = COPY $w0; %b:_(s32) = COPY $w1; %p:_(p0) = COPY $x2; %q:_(p0) = COPY $x3"
FRAME = """stack: [{id: 0, size: 4, alignment: 4}]
fixedStack: [{id: 0, offset: %d, size: 4}, {id: 1, offset: %d, size: 4}]
"""

STORE_A = "G_STORE %a, %p :: (store (s32))"
LOAD = "%r:_(s32) = G_LOAD %q :: (load (s32))"
RESULT = "$vgpr0 = COPY %r"
FENCE = "G_FENCE 5, 1"
BARRIER = "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.s.barrier)"
VOLATILE = "%v:_(s32) = G_LOAD %q :: (volatile load (s32))"
WIDE = "%w:_(s64) = G_MERGE_VALUES %a, %b; G_STORE %w, %p :: ({}store (s64))"
HALVES = "G_STORE %b, %next :: ({0}store (s32)); G_STORE %a, %p :: ({0}store (s32))"
ATOMIC = "G_STORE %a, %p :: (store {} (s32))"
UNKNOWN = "%r:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.mfma.f32.4x4x1f32), {}; " + RESULT
IMAGE = """%r:_(s32) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.image.load.1d), {}, %a \
:: (dereferenceable load (s32), addrspace 8)"""
BUFFER = """%d:_(<4 x s32>) = COPY $sgpr0_sgpr1_sgpr2_sgpr3
    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.raw.buffer.store), %a, %d, %b, %b, {}"""
FIRST_LANE = "%{}:_({}) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %{}"
NARROW = "%r:_(s32) = G_ZEXTLOAD %p :: (load (s8), align {}); " + RESULT
WIDENED = """%w:_(s32) = G_LOAD %p :: (load (s32), align {}); %m:_(s32) = G_CONSTANT i32 255
    %r:_(s32) = G_AND %w, %m; $vgpr0 = COPY %r"""
SUM = "%s:_(s32) = {0} G_FADD %a, {1}; %r:_(s32) = {0} G_FADD %s, {2}; " + RESULT
ROOT = "%s:_(s32) = {0} G_INTRINSIC intrinsic(@llvm.amdgcn.sqrt), %a; " + (
    "%r:_(s32) = {0} G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %s; " + RESULT
)
RSQ = "%r:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rsq), %a; " + RESULT

# BEFORE, AFTER, and the kind of AFTER's fault if it has one.
GPU_PAIRS = {
    "a use is dropped": ("S_NOP 0, implicit %a", "S_NOP 0", "effect"),
    "a return uses another value": ("S_ENDPGM 0, implicit %a", "S_ENDPGM 0, implicit %b", "value"),
    "a return forgets its register": (
        "$vgpr0 = COPY %b; SI_RETURN implicit $vgpr0",
        "$vgpr0 = COPY %b; SI_RETURN",
        "effect",
    ),
    "a return's number changes": ("S_ENDPGM 0, implicit %a", "S_ENDPGM 1, implicit %a", "effect"),
    "a cache policy changes": (BUFFER.format(0), BUFFER.format(1), "effect"),
    "a trap is added": (STORE_A, f"{STORE_A}; G_TRAP", "effect"),
    "nothing after a trap counts": (f"G_TRAP; {STORE_A}", "S_TRAP 2", None),
    "a store sinks below a fence": (f"{STORE_A}; {FENCE}", f"{FENCE}; {STORE_A}", "effect"),
    "a store rises above a barrier": (f"{BARRIER}; {STORE_A}", f"{STORE_A}; {BARRIER}", "effect"),
    "a store passes a volatile load": (
        f"{STORE_A}; {VOLATILE}",
        f"{VOLATILE}; {STORE_A}",
        "effect",
    ),
    "a load rises above a barrier": (
        f"{BARRIER}; {LOAD}; {RESULT}",
        f"{LOAD}; {BARRIER}; {RESULT}",
        "value",
    ),
    "an invariant load may": (
        f"{BARRIER}; {LOAD}; {RESULT}".replace("(load", "(invariant load"),
        f"{LOAD}; {BARRIER}; {RESULT}".replace("(load", "(invariant load"),
        None,
    ),
    "a fence is weakened": (FENCE, "G_FENCE 4, 1", "effect"),
    "a volatile load is dropped": (f"{VOLATILE}; {STORE_A}", STORE_A, "effect"),
    "one volatile load stands for another": (
        f"{VOLATILE}; {VOLATILE.replace('%v', '%r')}; {RESULT}",
        f"{VOLATILE.replace('%v', '%r')}; {VOLATILE}; {RESULT}",
        "value",
    ),
    "a volatile store is split": (WIDE.format("volatile "), HALVES.format("volatile "), None),
    "its pieces are not volatile": (WIDE.format("volatile "), HALVES.format(""), "effect"),
    "an atomic store is split": (
        WIDE.format("").replace("store", "store monotonic"),
        HALVES.format("").replace("store", "store monotonic"),
        "effect",
    ),
    "an ordering is weakened": (ATOMIC.format("release"), ATOMIC.format("monotonic"), "effect"),
    "an ordering is strengthened": (ATOMIC.format("release"), ATOMIC.format("seq_cst"), None),
    "a scope is narrowed": (
        ATOMIC.format("release"),
        ATOMIC.format('syncscope("wavefront") release'),
        "effect",
    ),
    "more alignment is claimed": (STORE_A, STORE_A.replace("))", "), align 8)"), "undefined"),
    "a load is added": (STORE_A, f"{LOAD}; {STORE_A}", "undefined"),
    "a value is stored back": (
        f"{LOAD}; {RESULT}",
        f"{LOAD}; G_STORE %r, %q :: (store (s32)); {RESULT}",
        "effect",
    ),
    "a load is widened within its alignment": (NARROW.format(4), WIDENED.format(4), None),
    "a load is widened beyond it": (NARROW.format(1), WIDENED.format(1), "undefined"),
    "padding is not compared": (
        "%t:_(s1) = G_TRUNC %a; G_STORE %t, %p :: (store (s1))",
        "G_STORE %a, %p :: (store (s8))",
        None,
    ),
    "a strict sum is not an ordinary one": (
        f"%r:_(s32) = G_STRICT_FADD %a, %b; {RESULT}",
        f"%r:_(s32) = G_FADD %a, %b; {RESULT}",
        "value",
    ),
    "a strict difference is a sum": (
        f"%r:_(s32) = G_STRICT_FSUB %a, %b; {RESULT}",
        f"%n:_(s32) = G_FNEG %b; %r:_(s32) = G_STRICT_FADD %a, %n; {RESULT}",
        None,
    ),
    "an unknown function gets equal operands": (
        UNKNOWN.format("%a, %a, %b"),
        "%c:_(s32) = G_OR %b, %b; " + UNKNOWN.format("%a, %a, %c"),
        None,
    ),
    "or unequal ones": (UNKNOWN.format("%a, %a, %b"), UNKNOWN.format("%a, %b, %b"), "value"),
    "or free bits that are filled": (
        "%h:_(s16) = G_TRUNC %b; %c:_(s32) = G_ANYEXT %h; " + UNKNOWN.format("%a, %a, %c"),
        UNKNOWN.format("%a, %a, %b"),
        None,
    ),
    "an image load that is not used goes": (f"{IMAGE.format(1)}; {STORE_A}", STORE_A, None),
    "an image load takes another channel": (
        f"{IMAGE.format(1)}; {RESULT}",
        f"{IMAGE.format(2)}; {RESULT}",
        "value",
    ),
    "a cross-lane move is dropped": (
        f"{FIRST_LANE.format('r', 's32', 'a')}; {RESULT}",
        "$vgpr0 = COPY %a",
        "value",
    ),
    "a cross-lane move is split": (
        f"%w:_(s64) = G_MERGE_VALUES %a, %b; {FIRST_LANE.format('r', 's64', 'w')}"
        "; $vgpr0_vgpr1 = COPY %r",
        f"{FIRST_LANE.format('x', 's32', 'a')}; {FIRST_LANE.format('y', 's32', 'b')}"
        "; $vgpr0 = COPY %x; $vgpr1 = COPY %y",
        None,
    ),
    "reassoc is gained": (SUM.format("", "%b", "%b"), SUM.format("reassoc", "%b", "%b"), "value"),
    "reassoc regroups": (SUM.format("reassoc", "%b", "%a"), SUM.format("", "%a", "%b"), None),
    "but adds nothing else": (
        SUM.format("reassoc", "%b", "%a"),
        SUM.format("", "%b", "%b"),
        "value",
    ),
    "contract folds to rsq": (ROOT.format("contract"), RSQ, None),
    "a sum with an undef is anything": (
        f"%u:_(s32) = G_IMPLICIT_DEF; %r:_(s32) = G_SUB %a, %u; {RESULT}",
        "$vgpr0 = COPY %b",
        None,
    ),
    "a piece of an undef is undefined at each use": (
        "%w:_(s64) = G_IMPLICIT_DEF; %u:_(s32), %v:_(s32) = G_UNMERGE_VALUES %w"
        "; $vgpr0 = COPY %u; $vgpr1 = COPY %u",
        "$vgpr0 = COPY %b; $vgpr1 = COPY %a",
        None,
    ),
}

CALL = "BL {}, csr_aarch64_aapcs, implicit-def $lr, implicit $sp{}"
ON_STACK = "%sp:_(p0) = COPY $sp; G_STORE {}, %sp :: (store (s32)); " + CALL.format("@g", "")
ESCAPING = """%s:_(p0) = G_FRAME_INDEX %stack.0; G_STORE {}, %s :: (store (s32)); $x0 = COPY %s
    """ + CALL.format("@g", ", implicit $x0")
RELOADED = "; %r:_(s32) = G_LOAD %s :: (load (s32)); $w0 = COPY %r"
LIBCALL = "$s0 = COPY {}; $s1 = COPY {}; " + CALL.format(
    "{}", ", implicit $s0, implicit $s1, implicit-def $s0; %r:_(s32) = COPY $s0; $w0 = COPY %r"
)
REMAINDER = "%r:_(s32) = G_FREM %a, %b; $w0 = COPY %r"
CPU_PAIRS = {
    "a call is dropped": (CALL.format("@g", "") + "; $w0 = COPY %b", "$w0 = COPY %b", "effect"),
    "another function is called": (CALL.format("@g", ""), CALL.format("@h", ""), "effect"),
    "a stack argument changes": (ON_STACK.format("%a"), ON_STACK.format("%b"), "value"),
    "an object that is handed out changes": (ESCAPING.format("%a"), ESCAPING.format("%b"), "value"),
    "the callee may write to it": (
        ESCAPING.format("%a") + RELOADED,
        ESCAPING.format("%a") + "; $w0 = COPY %a",
        "value",
    ),
    "a store overruns its object": (
        "$w0 = COPY %b",
        "%s:_(p0) = G_FRAME_INDEX %stack.0; G_STORE %p, %s :: (store (p0), align 4); $w0 = COPY %b",
        "undefined",
    ),
    "a libcall is its operation": (REMAINDER, LIBCALL.format("%a", "%b", "&fmodf"), None),
    "its arguments are swapped": (REMAINDER, LIBCALL.format("%b", "%a", "&fmodf"), "value"),
    "it is another operation": (REMAINDER, LIBCALL.format("%a", "%b", "&fminf"), "value"),
}


def lines(*parts):
    return "".join(f"{line.strip()}\n" for line in re.split("[;\n]", ";".join(parts)))


def framed(code, offsets=(0, 8)):
    body = "".join(f"    {line}\n" for line in lines(ON_CPU, code).splitlines())
    ir = "--- |\n  declare void @g()\n  declare void @h()\n  define void @f() { ret void }\n...\n"
    return f"{ir}---\nname: f\n{FRAME % offsets}body: |\n  bb.0:\n{body}...\n"


def judge(before, after, kind):
    validation = verify_function(before, after, runs=80, timeout=0)
    expected = Method.REFUTED if kind else Method.TESTED
    assert (validation.method, validation.kind) == (expected, kind), validation


@pytest.mark.parametrize("name", GPU_PAIRS)
def test_on_a_gpu(name):
    *pair, kind = GPU_PAIRS[name]
    judge(*(function_of(lines(ON_GPU, code)) for code in pair), kind)


@pytest.mark.parametrize("name", CPU_PAIRS)
def test_calls(name):
    *pair, kind = CPU_PAIRS[name]
    judge(*(mir.parse(framed(code), **AARCH64)["f"] for code in pair), kind)


@pytest.mark.parametrize("name", [name for name, pair in GPU_PAIRS.items() if pair[2]])
def test_the_solver_does_not_prove_what_the_interpreter_refutes(name):
    before, after = (function_of(lines(ON_GPU, code)) for code in GPU_PAIRS[name][:2])
    assert verify_function(before, after, runs=0, timeout=5).method is not Method.PROVED


@pytest.mark.parametrize(("index", "kind"), [(1, None), (0, "value")])
def test_stack_arguments_are_told_apart_by_offset(index, kind):
    code = "%s:_(p0) = G_FRAME_INDEX %fixed-stack.{}; %r:_(s32) = G_LOAD %s :: (load (s32)); "
    before = framed(code.format(0) + "$w0 = COPY %r")
    after = framed(code.format(index) + "%c:_(s32) = COPY %r; $w0 = COPY %c", (8, 0))
    judge(*(mir.parse(text, **AARCH64)["f"] for text in (before, after)), kind)


def test_a_loop_that_is_cut_short_is_not_passed_over():
    loop = """bb.0:; %n:_(s32) = COPY $vgpr0; %k:_(s32) = G_CONSTANT i32 1; bb.1:
        %i:_(s32) = G_PHI %k, %bb.0, %r, %bb.1; %r:_(s32) = G_ADD %i, %k
        %t:_(s1) = G_ICMP intpred({}), %r, %n; G_BRCOND %t, %bb.1; bb.2:; $vgpr0 = COPY %r"""
    before, after = (function_of(lines(loop.format(order))) for order in ("ult", "slt"))
    assert verify_function(before, after, runs=3, timeout=0).method is Method.INCONCLUSIVE


def test_a_proof_says_if_the_original_seems_never_to_be_defined():
    code = "%z:_(s32) = G_CONSTANT i32 0; %r:_(s32) = G_UDIV %a, %z; " + RESULT
    pair = (function_of(lines(ON_GPU, each)) for each in (code, "$vgpr0 = COPY %b"))
    assert "the original was undefined" in verify_function(*pair).detail


def test_nothing_observable_is_no_proof():
    function = function_of(lines(ON_GPU, "%r:_(s32) = G_ADD %a, %b"))
    assert str(verify_function(function, function)) == "inconclusive because nothing is observable"


@pytest.mark.parametrize(
    ("factor", "settled"), [(771, "proved tested"), (770, "wrong inconclusive")]
)
def test_a_difference_that_the_search_gives_up_on_goes_to_the_solver(factor, settled):
    # Only a multiple by an odd number can be anything.
    product = f"""%u:_(s10) = G_IMPLICIT_DEF; %k:_(s10) = G_CONSTANT i10 {factor}
        %r:_(s10) = G_MUL %u, %k; %n:_(s10) = G_CONSTANT i10 333
        %t:_(s1) = G_ICMP intpred(eq), %r, %n; S_NOP 0, implicit %t"""
    before = function_of(lines(product))
    after = function_of(lines("%t:_(s1) = G_CONSTANT i1 true; S_NOP 0, implicit %t"))
    unaided = verify_function(before, after, runs=1, timeout=0)
    assert (unaided.method, "not settled" in unaided.detail) == (Method.INCONCLUSIVE, True)
    assert verify_function(before, after, runs=1, timeout=60).method.value in settled.split()


def test_what_an_unknown_intrinsic_becomes_cannot_be_judged():
    before = function_of(lines(ON_GPU, UNKNOWN.format("%a, %a, %b")))
    after = function_of(lines(ON_GPU, "%r:_(s32) = G_FMUL %a, %b", RESULT))
    validation = verify_function(before, after, runs=10, timeout=0)
    assert validation.method is Method.INCONCLUSIVE
    assert "llvm.amdgcn.mfma.f32.4x4x1f32 has no semantics" in validation.detail


@pytest.mark.parametrize(("flag", "steps"), [("", 3), ("", 100), ("afn", 100)])
def test_an_error_is_reported_in_ulp(flag, steps):
    code = "%h:_(s32) = G_FCONSTANT float 0.75; %r:_(s32) = {} G_FEXP %h; $vgpr0 = COPY %r"
    before = function_of(lines(code.format(flag)))
    nearest = mir.interpreter.run(before).results["$vgpr0"]
    after = function_of(lines(f"%r:_(s32) = G_CONSTANT i32 {nearest + steps}", RESULT))
    validation = verify_function(before, after, runs=3, timeout=0)
    is_wrong = steps > 4 and not flag
    assert (validation.ulps, validation.kind) == (steps, "accuracy" if is_wrong else None)
    assert f"{steps} ulp" in validation.detail


def test_poison_stays_in_its_lane_where_lanes_are_packed():
    vectors = "%x:_(<2 x s16>) = G_BITCAST %a; %n:_(<2 x s16>) = G_BITCAST %b"
    packed = """%x0:_(s16), %x1:_(s16) = G_UNMERGE_VALUES %x; %k:_(s32) = G_CONSTANT i32 16
        %n0:_(s16), %n1:_(s16) = G_UNMERGE_VALUES %n
        %r0:_(s16) = G_SHL %x0, %n0; %r1:_(s16) = {} G_SHL %x1, %n1
        %low:_(s32) = G_ZEXT %r0; %top:_(s32) = G_ZEXT %r1; %high:_(s32) = G_SHL %top, %k
        %word:_(s32) = G_OR %low, %high; %r:_(<2 x s16>) = G_BITCAST %word"""
    before = function_of(lines(ON_GPU, vectors, "%r:_(<2 x s16>) = G_SHL %x, %n", RESULT))
    right, wrong = (
        function_of(lines(ON_GPU, vectors, packed.format(f), RESULT)) for f in ("", "nuw")
    )
    validation = verify_function(before, right)
    assert (validation.method, "stay in its lane" in validation.detail) == (Method.PROVED, True)
    assert verify_function(before, wrong).kind == "poison"


def write_pair(directory, *pairs):
    paths = [directory / "before.mir", directory / "after.mir"]
    for side, path in enumerate(paths):
        bodies = (lines(ON_GPU, pair[side]).replace("\n", "\n    ") for pair in pairs)
        texts = (f"---\nname: f{n}\nbody: |\n  bb.0:\n    {b}\n...\n" for n, b in enumerate(bodies))
        path.write_text("".join(texts))
    return [*paths, f"-mtriple={GFX900['triple']}", "-mcpu=gfx900"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_json_has_a_line_for_each_function(tmp_path, jobs):
    unrunnable = "%t:_(s8) = G_TRUNC %a; %r:_(s32) = G_FPEXT %t; " + RESULT
    pairs = [(STORE_A, STORE_A), GPU_PAIRS["or unequal ones"], (STORE_A, unrunnable)]
    status, out, err = command("verify", *write_pair(tmp_path, *pairs), "--format=json", "-j", jobs)
    records = [json.loads(line) for line in out.splitlines()]
    assert [(each["function"], each["verdict"], each["kind"]) for each in records] == [
        ("f0", "proved", None),
        ("f1", "wrong", "value"),
        ("f2", "not checked", None),
    ]
    assert (status, "8-bit floats" in records[2]["detail"], "after.mir:" in err) == (2, True, True)
    assert {"$vgpr0", "$vgpr1"} <= records[1]["witness"].keys()
    shown = json.loads(command(*shlex.split(records[1]["command"])[1:], "--format=json").out)
    assert f"$vgpr0 is {shown['values']['$vgpr0']}," in records[1]["detail"]


def test_strict_asks_for_a_proof(tmp_path):
    files = write_pair(tmp_path, GPU_PAIRS["a strict difference is a sum"])
    assert command("verify", *files, "--timeout=0", "--runs=5").status == 0
    assert command("verify", *files, "--timeout=0", "--runs=5", "--strict").status == 1
    assert command("verify", *write_pair(tmp_path, (STORE_A, STORE_A)), "--strict").status == 0


@pytest.mark.shared
def test_every_shared_pair_gets_its_verdict():
    def load(path, flags):
        # One pair has its COPYs misspelled.
        text = re.sub(r"\bCG_(MUL|SHL)Y\b", "COPY", path.read_text())
        (function,) = mir.parse(text, flags.get("mtriple"), flags.get("mcpu"))
        return function

    verdicts, expected = {}, {}
    for path in sorted((SHARED / "pairs").glob("*.mir")):
        name, side, _ = path.name.split(".")
        if side != "before":
            original = path.with_name(f"{name}.before.mir")
            flags = dict(re.findall(r"-(mtriple|mcpu)=(\S+)", original.read_text()))
            method = verify_function(load(original, flags), load(path, flags)).method
            verdicts[path.name] = method.value
            right = "unsettled" if "unsettled" in name else "proved"
            expected[path.name] = "wrong" if side == "wrong" else right
    assert len(verdicts) >= 13
    assert verdicts == expected
