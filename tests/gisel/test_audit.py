import json
import shlex

import pytest

import analysis
import gisel.audit.witness
import mir
from benchmarks import audit as benchmark
from benchmarks import corpus
from gisel.audit.solving import is_made_quiet
from mir import FPClass
from tests.support import gisel as command

TARGET = "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"
INPUTS = "bb.0:\n%a:_(s32) = COPY $vgpr0\n%b:_(s32) = COPY $vgpr1\n%p:_(p1) = COPY $vgpr2_vgpr3\n"
QUIET = "\n%q:_(s32) = G_FCANONICALIZE %x\n"
GUARDED = "\nG_BRCOND %t, %bb.2\nG_BR %bb.3\nbb.2:\n%x:_(s32) = COPY %a" + QUIET + "bb.3:"
LOAD = "G_LOAD %p :: (load (s32), addrspace 1)"

NEEDED = {
    "an argument": f"%x:_(s32) = G_FNEG %a{QUIET}",
    "a load": f"%x:_(s32) = {LOAD}{QUIET}",
    "a kernel argument": f"""%k:_(p4) = G_INTRINSIC intrinsic(@llvm.amdgcn.kernarg.segment.ptr)
        %x:_(s32) = G_LOAD %k :: (load (s32), addrspace 4){QUIET}""",
    "scrambled bits": f"""%k:_(s32) = G_CONSTANT i32 1540483477
        %y:_(s32) = G_XOR %a, %k
        %x:_(s32) = G_ADD %y, %k{QUIET}""",
    "a bfloat shifted into a float": f"""%k:_(s32) = G_CONSTANT i32 16
        %x:_(s32) = G_SHL %a, %k{QUIET}""",
    "behind two exact tests": f"""%k:_(s32) = G_CONSTANT i32 77777
        %s:_(s32) = G_ADD %b, %k
        %w:_(s32) = {LOAD}
        %m:_(s32) = G_CONSTANT i32 123456
        %u:_(s1) = G_ICMP intpred(eq), %s, %m
        %d:_(s32) = G_SUB %w, %s
        %v:_(s1) = G_ICMP intpred(eq), %d, %k
        %t:_(s1) = G_AND %u, %v{GUARDED}""",
    "in one thread's arm": f"""%i:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem.id.x)
        %k:_(s32) = G_CONSTANT i32 613
        %u:_(s1) = G_ICMP intpred(eq), %i, %k
        %t:_(s1), %m:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %u{GUARDED}""",
}
SUM = f"%x:_(s32) = G_FADD %a, %b{QUIET}"
# The masks leave no bit of the exponent known, but never all of them set.
BEYOND_THE_FACTS = f"""%k:_(s32) = G_CONSTANT i32 1
    %s:_(s32) = G_LSHR %a, %k
    %both:_(s32) = G_AND %a, %s
    %x:_(s32) = G_XOR %a, %both{QUIET}"""


@pytest.fixture
def write(tmp_path):
    def file_with(code, header=""):
        body = "".join(f"  {line.strip()}\n" for line in (INPUTS + code).splitlines())
        (tmp_path / "a.mir").write_text(f"name: f\n{header}body: |\n{body}")
        return tmp_path / "a.mir"

    return file_with


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setattr(gisel.audit.witness, "solver_available", lambda: False)


def audit(path, *options):
    status, out, _ = command("audit", path, *TARGET, "--format=json", *options)
    return status, json.loads(out)


def class_under(path, witness, register):
    inputs = path.with_suffix(".jsonl")
    inputs.write_text(json.dumps(witness))
    status, out, _ = command("run", path, *TARGET, "--inputs", inputs, "--format=json")
    assert status == 0
    return mir.FLOAT.classify(int(json.loads(out)["values"][register], 16))


@pytest.mark.parametrize("name", NEEDED)
def test_a_needed_one_has_a_witness_that_run_confirms(write, no_solver, name):
    path = write(NEEDED[name])
    status, record = audit(path)
    (entry,) = record["canonicalizes"]
    assert (status, entry["reg"], entry["verdict"]) == (0, "%q", "needed")
    assert class_under(path, entry["witness"], "%x") == FPClass.SNAN


def test_the_json_has_the_documented_fields(write):
    path = write(f"%x:_(s32) = COPY %a{QUIET}%r:_(s32) = G_FMINNUM_IEEE %q, %b")
    assert audit(path) == (
        1,
        {
            "file": str(path),
            "function": "f",
            "canonicalizes": [
                {"reg": "%q", "verdict": "needed", "witness": {"$vgpr0": "0x7f800001"}}
            ],
            "unquieted": [{"reg": "%r", "operand": "%b", "witness": {"$vgpr1": "0x7f800001"}}],
        },
    )


def test_a_needless_one_is_a_finding_with_its_reason(write):
    status, out, _ = command("audit", write(SUM), *TARGET)
    line, summary = out.splitlines()
    assert status == 1
    assert line.endswith(":8: f: %q needless: %x comes from G_FADD and is never an sNaN")
    assert summary.startswith("1 canonicalize: 0 needed, 1 needless, 0 unknown")


def test_the_nan_model_decides(write):
    status, record = audit(write(SUM), "--nan-model=langref")
    assert (status, record["canonicalizes"][0]["verdict"]) == (0, "needed")


def test_the_text_gives_options_for_run(write):
    path = write(NEEDED["a load"])
    options = command("audit", path, *TARGET).out.splitlines()[0].partition(" with ")[2]
    assert "%x = 0x7f800001  (snan)" in command("run", path, *TARGET, *shlex.split(options)).out


def test_one_that_may_flush_is_not_called_needless(write):
    header = "machineFunctionInfo:\n  mode:\n    fp32-input-denormals: false\n"
    path = write(f"%k:_(s32) = G_CONSTANT i32 255\n%x:_(s32) = G_AND %a, %k{QUIET}", header)
    status, record = audit(path)
    (entry,) = record["canonicalizes"]
    assert (status, entry["verdict"]) == (0, "unknown")
    assert class_under(path, entry["flushes"], "%x") == FPClass.PSUB


def test_one_that_llc_needs_is_labelled_and_is_no_finding(write):
    path = write(f"""%one:_(s32) = G_FCONSTANT float 1.0
        %x:_(s32) = G_FMUL %a, %one{QUIET}%r:_(s32) = G_FMINNUM_IEEE %q, %one
        $vgpr0 = COPY %r""")
    status, record = audit(path)
    (entry,) = record["canonicalizes"]
    assert (status, entry["verdict"], "kept_for_llc" in entry) == (0, "needless", True)


def test_a_second_one_of_a_value_names_the_first(write):
    _, record = audit(write(f"%x:_(s32) = COPY %a{QUIET}%again:_(s32) = G_FCANONICALIZE %x"))
    assert [entry.get("repeats") for entry in record["canonicalizes"]] == [None, "%q"]


def test_the_solver_proves_what_the_facts_cannot(write):
    status, record = audit(write(BEYOND_THE_FACTS))
    assert (status, "the solver proved" in record["canonicalizes"][0]["reason"]) == (1, True)


THROUGH_BITS = """%k:_(s32) = G_FCONSTANT float {}
    %product:_(s32) = G_FMUL %a, %k
    %mixed:_(s32) = G_XOR %product, %b
    %x:_(s32) = G_XOR %mixed, %b"""


@pytest.mark.parametrize(("factor", "is_kept"), [(1.0, True), (2.0, False)])
def test_what_the_solver_proves_is_held_to_llc_s_folds(write, factor, is_kept):
    status, record = audit(write(THROUGH_BITS.format(factor) + QUIET))
    (entry,) = record["canonicalizes"]
    assert (entry["verdict"], "the solver proved" in entry["reason"]) == ("needless", True)
    reason = "llc may fold away the G_FMUL that gives %product" if is_kept else None
    assert (status, entry.get("kept_for_llc")) == (int(not is_kept), reason)


@pytest.mark.parametrize(
    ("factor", "unproven"), [(1.0, [{"reg": "%r", "operand": "%x"}]), (2.0, None)]
)
def test_an_operand_that_only_a_folded_product_quiets_is_unproven(write, factor, unproven):
    _, record = audit(write(THROUGH_BITS.format(factor) + "\n%r:_(s32) = G_FMINNUM_IEEE %x, %k"))
    assert record.get("unproven") == unproven


def test_a_fold_that_the_proof_does_not_need_keeps_nothing(write):
    code = "%one:_(s32) = G_FCONSTANT float 1.0\n%c:_(s32) = G_FMUL %b, %one\n"
    status, record = audit(write(code + BEYOND_THE_FACTS.replace("%a", "%c")))
    assert (status, "kept_for_llc" in record["canonicalizes"][0]) == (1, False)


@pytest.mark.parametrize(("cpu", "is_kept"), [("gfx900", False), ("gfx1200", True)])
@pytest.mark.parametrize("by_solver", [False, True])
def test_a_verdict_is_held_to_the_selected_instruction(write, cpu, is_kept, by_solver):
    """The minimum of an sNaN is a NaN by its opcode, but the number by gfx12's instruction."""
    code = """%one:_(s32) = G_FCONSTANT float 1.0
        %snan:_(s32) = G_CONSTANT i32 2139095041
        %m:_(s32) = G_FMINNUM_IEEE %snan, %one
        %t:_(s1) = G_FCMP floatpred(uno), %m, %m
        %v:_(s32) = G_SELECT %t, %one, %a
        """
    code += (
        "%w:_(s32) = G_XOR %v, %b\n%x:_(s32) = G_XOR %w, %b" if by_solver else "%x:_(s32) = COPY %v"
    )
    (entry,) = audit(write(code + QUIET), f"-mcpu={cpu}")[1]["canonicalizes"]
    assert (entry["verdict"], "kept_for_llc" in entry) == ("needless", is_kept)


def test_a_failed_search_proves_nothing(write, no_solver):
    status, record = audit(write(BEYOND_THE_FACTS))
    assert (status, record["canonicalizes"][0]["verdict"]) == (0, "unknown")


def test_another_thread_may_have_stored_an_snan(write):
    code = f"""%s:_(s32) = G_FADD %a, %b
        G_STORE %s, %p :: (store (s32), addrspace 1)
        %x:_(s32) = {LOAD}"""
    (entry,) = audit(write(code + QUIET))[1]["canonicalizes"]
    assert (entry["verdict"], "other thread" in entry["reason"]) == ("unknown", True)


def test_an_operation_that_cannot_be_run_is_named(write):
    _, record = audit(write(f"%x:_(s32) = V_MYSTERY %a, %a, %b{QUIET}"))
    (entry,) = record["canonicalizes"]
    assert (entry["verdict"], entry["assumes"]) == ("needed", ["V_MYSTERY"])


def test_a_bad_file_does_not_stop_the_others(write, tmp_path):
    status, out, err = command("audit", tmp_path / "absent.mir", write(SUM), *TARGET)
    assert (status, "1 needless" in out, "absent.mir" in err) == (2, True, True)


@pytest.mark.needs("llc-22", "clang-22")
def test_a_kernel_from_both_legalizers(tmp_path, no_solver):
    sample = corpus.kernel("softmax")
    theirs = benchmark.measure(benchmark.lowered_by_llc(sample), tmp_path)
    ours = benchmark.measure(benchmark.lowered_by_gisel(sample), tmp_path)
    assert theirs["needed"] + theirs["needless"] == theirs["total"] > theirs["confirmed"] > 0
    assert ours["confirmed"] == ours["total"] > ours["unquieted"] == 0


@pytest.mark.parametrize(
    ("test", "arms", "unquieted"),
    [
        ("floatpred(ord), %a, %b", "%m, %nan", []),
        ("floatpred(uno), %a, %a", "%nan, %m", ["%b"]),
        ("floatpred(ord), %a, %b", "%nan, %m", ["%a", "%b"]),
    ],
)
def test_an_operand_need_not_be_quiet_if_a_nan_there_drops_the_result(
    tmp_path, test, arms, unquieted
):
    path = tmp_path / "minimum.mir"
    path.write_text(f"""{INPUTS}%m:_(s32) = G_FMINNUM_IEEE %a, %b
        %nan:_(s32) = G_FCONSTANT float 0x7FF8000000000000
        %t:_(s1) = G_FCMP {test}
        %r:_(s32) = G_SELECT %t, {arms}""")
    found = json.loads(command("audit", path, *TARGET, "--format=json").out)
    assert [entry["operand"] for entry in found["unquieted"]] == unquieted


IMAGE = """%d:_(<8 x s32>) = G_LOAD %p :: (invariant load (<8 x s32>), addrspace 1)
    %{}:_(<4 x s32>) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.image.load.2d), 15, \
%a, %b, %d, 0, 0 :: (dereferenceable load (<4 x s32>), addrspace 8)"""
CALL = """%f:_(p0) = G_GLOBAL_VALUE @g
    $sgpr30_sgpr31 = G_SI_CALL %f, @g, csr_amdgpu, implicit-def $vgpr0
    %x:_(s32) = COPY $vgpr0"""
GUESSED = "%{}:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.mystery), %a"


@pytest.mark.parametrize(
    ("code", "witness"),
    [
        (
            IMAGE.format("v")
            + "\n%r:_(s32), %x:_(s32), %z:_(s32), %w:_(s32) = G_UNMERGE_VALUES %v",
            {"%v": "0x7f80000100000000"},
        ),
        (CALL, {"@g#0": "0x7f800001"}),
    ],
)
def test_a_witness_sets_what_an_image_load_or_a_call_gives(write, no_solver, code, witness):
    path = write(code + QUIET)
    (entry,) = audit(path)[1]["canonicalizes"]
    assert entry == {"reg": "%q", "verdict": "needed", "witness": witness}
    assert class_under(path, witness, "%x") == FPClass.SNAN


def test_a_guess_at_an_intrinsic_is_stated_and_is_no_finding(write, no_solver):
    path = write(GUESSED.format("x") + QUIET + "%r:_(s32) = G_FMINNUM_IEEE %x, %q")
    status, record = audit(path)
    guess = {"witness": {"%x": "0x7f800001"}, "assumes": ["llvm.amdgcn.mystery"]}
    assert record["canonicalizes"] == [{"reg": "%q", "verdict": "needed", **guess}]
    assert (status, record["unproven"]) == (0, [{"reg": "%r", "operand": "%x", **guess}])
    assert "if llvm.amdgcn.mystery can give any value, with" in command("audit", path, *TARGET).out


def test_an_unknown_function_gives_equal_results_for_equal_operands(write, no_solver):
    code = f"{GUESSED.format('y')}\n{GUESSED.format('z')}\n%x:_(s32) = G_XOR %y, %z{QUIET}"
    assert audit(write(code))[1]["canonicalizes"][0]["verdict"] == "unknown"


def test_what_no_goal_rests_on_can_still_spoil_a_witness(write, no_solver):
    code = f"%x:_(s32) = COPY %a{QUIET}%n:_(s32) = G_UDIV %a, %b"
    (entry,) = audit(path := write(code))[1]["canonicalizes"]
    assert class_under(path, entry["witness"], "%x") == FPClass.SNAN


@pytest.mark.parametrize(("predicate", "verdict"), [("ord", "needless"), ("uno", "needed")])
def test_one_is_judged_under_the_branches_that_guard_it(write, no_solver, predicate, verdict):
    code = f"""%t:_(s1) = G_FCMP floatpred({predicate}), %a, %a
        G_BRCOND %t, %bb.2
        G_BR %bb.3
        bb.2:
        %q:_(s32) = G_FCANONICALIZE %a
        %r:_(s32) = G_FMINNUM_IEEE %q, %a
        bb.3:"""
    _, record = audit(write(code))
    (entry,) = record["canonicalizes"]
    assert (entry["verdict"], len(record["unquieted"])) == (verdict, int(verdict == "needed"))
    assert "unproven" not in record
    assert verdict == "needed" or entry["reason"].startswith("under the branches that lead here")


@pytest.mark.parametrize(("start", "is_proved"), [("COPY %a", True), ("G_IMPLICIT_DEF", False)])
def test_the_solver_proves_it_in_a_loop_unless_each_use_may_differ(write, start, is_proved):
    code = f"""%start:_(s32) = {start}
        %t:_(s1) = G_TRUNC %b
        bb.1:
        %v:_(s32) = G_PHI %start, %bb.0, %next, %bb.1
        %next:_(s32) = G_ADD %v, %b
        {BEYOND_THE_FACTS.replace("%a", "%v")}G_BRCOND %t, %bb.1
        bb.2:"""
    (function,) = mir.load(write(code), cpu="gfx900")
    assert is_made_quiet(analysis.analyze(function), "%x") == is_proved


def test_one_short_witness_serves_many_loads(write, no_solver):
    code = "".join(
        f"""%o{n}:_(s64) = G_CONSTANT i64 {4 * n}
        %p{n}:_(p1) = G_PTR_ADD %p, %o{n}
        %x{n}:_(s32) = {LOAD.replace("%p", f"%p{n}")}
        %q{n}:_(s32) = G_FCANONICALIZE %x{n}\n"""
        for n in range(50)
    )
    witnesses = [entry["witness"] for entry in audit(write(code))[1]["canonicalizes"]]
    assert witnesses == [{"mem32[*]": "0x7f800001"}] * 50
