"""Patterns, the fixpoint, the report, and combining after llc's own passes."""

import re

import pytest

import legalizer
import mir
from benchmarks import corpus
from gisel.testing import assert_refines
from legalizer import Combine, passes
from mir import Constant, Op
from tests.support import GFX900, function_of, llc

needs_llc = pytest.mark.needs("llc-22")
FOR_GFX900 = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-global-isel", "-verify-machineinstrs")

SUMS = """
    %x:_(s32) = COPY $vgpr0
    %two:_(s32) = G_CONSTANT i32 2
    %less:_(s32) = G_CONSTANT i32 -1
    %a:_(s32) = G_ADD %two, %x
    %b:_(s32) = G_ADD %a, %less
    %c:_(s32) = G_SUB %two, %b
    $vgpr0 = COPY %c
"""


def bindings(pattern, register, body=SUMS):
    return list(pattern.matches(function_of(body).definition(register)))


def test_a_pattern_binds_registers_and_constants_in_either_order():
    pattern = Op("G_ADD", Op("G_ADD", "x", Constant("k")), Constant(-1))
    assert bindings(pattern, "%b") == [{"x": "%x", "k": 2}]
    assert not bindings(Op("G_SUB", "x", Constant("k")), "%c")
    assert not bindings(Op("G_ADD", "_", Constant(1)), "%b")


def test_a_name_stands_for_one_register():
    assert not bindings(Op("G_ADD", "x", "x"), "%a")
    assert bindings(Op("G_SUB", "k", Op("G_ADD", Op("G_ADD", "k", "_"), "_")), "%c") == [
        {"k": "%two"}
    ]


def test_one_use_overlooks_a_debugger():
    pattern = Op("G_SUB", "_", Op("G_ADD", one_use=True))
    assert bindings(pattern, "%c", SUMS + "    DBG_VALUE %b, $noreg\n")
    assert not bindings(pattern, "%c", SUMS + "    $vgpr1 = COPY %b\n")


def test_an_undef_operand_matches_nothing():
    assert not bindings(Op("G_ADD", "x", "y"), "%a", SUMS.replace("%two, %x", "%two, undef %x"))


def test_a_misspelled_opcode_is_refused():
    with pytest.raises(ValueError, match=r"G_FMINUM.*G_FMIN"):
        Op("G_FMINUM")


@Combine.on(Op("G_ADD", Op("G_ADD", "x", Constant("a")), Constant("b")))
def join_constants(site, x, a, b):
    return site.build("G_ADD", site.type, x, site.constant(a + b))


def test_combines_run_to_a_fixpoint_and_dead_code_goes():
    steps = [f"%{n + 1}:_(s32) = G_ADD %{n}, %one" for n in range(300)]
    lines = ["%0:_(s32) = COPY $vgpr0", "%one:_(s32) = G_CONSTANT i32 1", *steps]
    function = function_of("\n".join([*lines, "$vgpr0 = COPY %300"]))
    legalizer.combine(function, [join_constants])
    opcodes = [each.opcode for each in function.instructions()]
    assert opcodes == ["COPY", "G_CONSTANT", "G_ADD", "COPY"]
    assert "i32 300" in str(function)


@Combine.on(Op("G_SUB", "x", "y"))
def as_a_sum(site, x, y):
    return site.build("G_ADD", site.type, x, site.build("G_MUL", site.type, y, site.constant(-1)))


@Combine.on(Op("G_ADD", "x", Op("G_MUL", "y", Constant(-1))))
def as_a_difference(site, x, y):
    return site.build("G_SUB", site.type, x, y)


@Combine.on(Op("G_SUB", "x", "y"))
def twice_over(site, x, y):
    return site.build("G_OR", site.type, *(site.build("G_SUB", site.type, x, y) for _ in "12"))


@pytest.mark.parametrize(
    ("combines", "names"),
    [
        ([join_constants, as_a_sum, as_a_difference], "`as_a_difference` and `as_a_sum`"),
        ([twice_over], "`twice_over`"),
    ],
)
def test_a_loop_is_an_error_that_names_its_combines(combines, names):
    with pytest.raises(mir.MirError, match=f"(?s):7:.*loop here, through {names}$|{names}\n"):
        legalizer.combine(function_of(SUMS), combines)


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        (lambda site: site.constant(0, mir.S64), r"gave \(s64\) for \(s32\)"),
        (lambda site: site.instruction.defs, "own result"),
        (lambda site: site.builder.update(site.instruction, flags=["nuw"]), "edits"),
    ],
)
def test_a_faulty_combine_is_named(rewrite, cause):
    with pytest.raises(mir.MirError, match=f"the combine `faulty` .*{cause}"):
        legalizer.combine(function_of(SUMS), [Combine("faulty", (Op("G_SUB"),), rewrite)])


def test_what_a_declining_combine_has_built_is_erased():
    function = function_of(SUMS)
    hesitant = Combine("hesitant", (Op("G_SUB"),), lambda site: site.constant(9) and None)
    assert not legalizer.combine(function, [hesitant]).combined
    assert "i32 9" not in str(function)


MASKED = """
    %x:_(s32) = COPY $vgpr0
    %n:_(s32) = G_CONSTANT i32 24
    %mask:_(s32) = G_CONSTANT i32 255
    %byte:_(s32) = G_LSHR %x, %n
    %same:_(s32) = G_AND %byte, %mask
    $vgpr0 = COPY %same
"""


def test_the_report_says_which_fact_paid():
    report = legalizer.combine(function_of(MASKED))
    assert [(step.line, step.rule) for step in report.combined] == [(6, "needless_operation")]
    assert [each.because for each in report.savings] == ["%byte is from 0 to 255"]


def test_a_flag_says_nothing_of_an_integer_operand():
    seen = []
    probe = Combine("probe", (Op("G_FLDEXP", "x", "n"),), lambda s, x, n: seen.append(s.fact(n)))
    body = "%x:_(s32) = COPY $vgpr0\n%r:_(s32) = nnan G_FLDEXP %x, %n\n$vgpr0 = COPY %r"
    legalizer.combine(function_of("%n:_(s32) = COPY $vgpr1\n" + body), [probe])
    assert 0xFFFFFFFF in seen[0]


def test_a_pass_of_combines_runs_among_the_others():
    function = function_of(SUMS)
    legalizer.legalize(function, passes=[passes.combining(join_constants), *passes.STANDARD])
    assert str(function).count("G_ADD") == 1


def test_no_target_is_needed():
    (function,) = mir.parse(MASKED)
    assert legalizer.combine(function).combined


@pytest.mark.parametrize(("other", "fires"), [("", False), ("G_MUL %x, %less", True)])
def test_legalized_code_gains_no_new_kind_of_instruction(other, fires):
    extra = f"    %m:_(s32) = {other}\n    %d:_(s32) = G_ADD %x, %m\n    $vgpr1 = COPY %d\n"
    body = SUMS.replace("G_SUB %two", "G_SUB %x") + (extra if other else "")
    text = "---\nname: f\nlegalized: true\nbody: |\n  bb.0:" + body
    assert bool(legalizer.combine(mir.parse(text, **GFX900)["f"], [as_a_sum]).combined) == fires


def test_a_value_is_not_forwarded_from_another_bank():
    def combined(bank):
        body = MASKED.replace(":_", ":sgpr").replace("%same:sgpr", f"%same:{bank}")
        text = "---\nname: f\nlegalized: true\nregBankSelected: true\nbody: |\n  bb.0:" + body
        return legalizer.combine(mir.parse(text.replace("$v", "$s"), **GFX900)["f"]).combined

    assert combined("sgpr")
    assert not combined("vgpr")


@pytest.mark.needs("llc-22", "clang-22", "llvm-extract-22")
@pytest.mark.parametrize("stage", ["legalizer", "regbankselect"])
def test_llc_goes_on_from_what_is_combined_after_its_own_passes(stage):
    text = corpus.llc("-global-isel", f"-stop-after={stage}", corpus.kernel("softmax").bitcode)
    module = mir.parse(text, **GFX900)
    before = [each.copy() for each in module]
    assert sum(len(legalizer.combine(each).combined) for each in module)
    assert "s_endpgm" in llc(str(module), *FOR_GFX900, f"-start-after={stage}")
    for original, function in zip(before, module, strict=True):
        assert_refines(original, function, runs=3)


JOIN = """---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $sgpr16
    %x:_(s32) = COPY $vgpr0
    %n:_(s32) = COPY $sgpr16
    %one:_(s32) = G_CONSTANT i32 1
    %first:_(<2 x s32>) = G_BUILD_VECTOR %x, %one
    %c:_(s1) = G_ICMP intpred(ult), %x, %n
    %t:_(s1), %m:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %c
    G_BRCOND %t, %bb.1
    G_BR %bb.2
  bb.1:
    %second:_(<2 x s32>) = G_BUILD_VECTOR %x, %n
    G_BR %bb.2
  bb.2:
    %both:_(<2 x s32>) = G_PHI %first, %bb.0, %second, %bb.1
    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m
    %low:_(s32), %high:_(s32) = G_UNMERGE_VALUES %both
    $vgpr0 = COPY %high
    SI_RETURN implicit $vgpr0
"""


@needs_llc
@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_phi_at_which_lanes_meet_stays_in_a_vector_register(is_guarded):
    """llc would give all lanes the value of the way that ran last."""
    (function,) = mir.parse(JOIN, **GFX900)
    legalizer.legalize(function, passes=[passes.combine, *[passes.avoid_llc_faults][:is_guarded]])
    stages = ("-start-before=legalizer", "-stop-after=regbankselect")
    banks = re.findall(r":(\w+)\(s32\) = G_PHI", llc(str(function), *FOR_GFX900, *stages))
    assert set(banks) == {"vgpr" if is_guarded else "sgpr"}
