import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings

import analysis
import legalizer
import mir
from analysis.idioms.calls import LIBRARY_CALL
from analysis.idioms.declared import DECLARED_LOAD
from benchmarks import soundness
from gisel import testing
from gisel.testing.generator import drawable_operations
from mir import FPClass, interpreter
from tests.support import function_of, gisel

quick = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

MINNUM = """
%0:_(s32) = COPY $vgpr0
%1:_(s32) = COPY $vgpr1
%2:_(s32) = G_FMINNUM %0, %1
$vgpr0 = COPY %2
"""


def fneg_quiets():
    return analysis.override("G_FNEG", lambda op, x: ~FPClass.SNAN)


# The rule of a library call applies the rule of whatever operation the callee computes,
# and that of a declared load the rule of a load.
OPERATIONS = analysis.RULES.keys() - {LIBRARY_CALL, DECLARED_LOAD}


def test_every_rule_is_for_an_operation_that_the_interpreter_can_run():
    assert [operation for operation in OPERATIONS if not interpreter.can_run(operation)] == []


def test_every_rule_is_drawn():
    # Phis come with the control flow, and IMPLICIT_DEF shares the rule of G_IMPLICIT_DEF.
    assert OPERATIONS - set(drawable_operations()) == {"G_PHI", "PHI", "IMPLICIT_DEF"}


def test_each_operation_is_sound_in_a_function_of_its_own():
    for seed, operation in enumerate(drawable_operations()):
        function = testing.seeded_function(seed, [operation], size=1, control_flow=False)
        assert operation in {each.operation for each in function.instructions()}
        testing.assert_sound(function, runs=4, seed=seed)


def test_a_slice_of_the_long_run():
    tally = soundness.check_seeds(range(200))
    assert not tally.failures, next(iter(tally.failures.values()))
    assert tally.counts["fact conclusive"] > 0.85 * tally.counts["fact runs"]
    assert tally.counts["lowering conclusive"] > 0.8 * tally.counts["lowering runs"] > 100
    assert tally.counts["guarded"] > 200 and tally.counts["related"] and tally.counts["unreached"]
    assert tally.drawn["G_PHI"] and tally.drawn["G_LOAD"] and tally.drawn["G_BUILD_VECTOR"]


def test_the_long_run_reports_a_failure_with_its_seed(capsys):
    with fneg_quiets():
        assert soundness.main(["--count", "6", "--size", "2", "--operations", "G_FNEG"]) == 1
    assert "=== seed" in capsys.readouterr().out


def test_a_users_own_opcode_is_drawn_without_being_listed(monkeypatch):
    monkeypatch.setitem(mir.opcodes.SIGNATURES, "G_HALVE", mir.opcodes.Signature.parse("I = I"))
    monkeypatch.setitem(interpreter.registry.SEMANTICS, "G_HALVE", None)
    interpreter.semantics("G_HALVE")(lambda op, x: x >> 1)
    with analysis.override("G_HALVE", lambda op, x: x):
        assert "G_HALVE" in drawable_operations()
        with pytest.raises(testing.Refuted, match="G_HALVE"):
            testing.assert_sound(testing.seeded_function(0, ["G_HALVE"]))


def test_an_operation_that_cannot_be_drawn_is_named():
    with pytest.raises(ValueError, match="G_NOTHING needs a rule"):
        testing.seeded_function(0, ["G_NOTHING"])
    with pytest.raises(ValueError, match="none of the targets"):
        testing.seeded_function(0, ["G_SLLW"], [mir.Target("aarch64")])


def test_a_seed_decides_the_function():
    assert str(testing.seeded_function(7)) == str(testing.seeded_function(7))
    assert str(testing.seeded_function(7)) != str(testing.seeded_function(8))


@quick
@given(testing.functions())
def test_functions_are_sound(function):
    assert testing.assert_sound(function, runs=4).runs


@quick
@given(testing.functions(["G_FMINNUM", "G_FMAXIMUM"], [mir.Target("amdgcn", "gfx900")], size=3))
def test_legalize_refines(function):
    assert testing.assert_refines(function, legalizer.legalize, runs=4).runs


@pytest.mark.parametrize("type", [1, 5, 64, mir.HALF, mir.BFLOAT, mir.DOUBLE])
def test_a_fact_has_its_member(type):
    @quick
    @given(testing.facts(type))
    def check(pair):
        fact, member = pair
        assert member in fact

    check()


def test_floats_have_every_class():
    seen = set()

    @settings(quick, max_examples=300)
    @given(testing.floats(mir.FLOAT))
    def note(bits):
        seen.add(mir.FLOAT.classify(bits))

    note()
    assert len(seen) == 10


def test_a_failure_shrinks_to_a_fixture_that_passes_once_the_rule_is_mended(tmp_path):
    function = testing.seeded_function(0, ["G_FNEG", "G_FMINNUM", "G_SELECT"], size=20)
    path = tmp_path / "fneg.mir"
    with fneg_quiets():
        with pytest.raises(testing.Refuted, match=r"\(snan\), but the analysis says") as caught:
            testing.assert_sound(function, runs=200)
        path.write_text(caught.value.fixture)
        assert gisel("check", path).status == 1
    assert gisel("check", path).status == 0
    shrunk = caught.value.counterexample.function
    assert len(list(shrunk.instructions())) <= 2 < 30 < len(list(function.instructions()))


def test_a_miscompile_shrinks(tmp_path):
    def forget_to_quiet(function):
        for each in [i for i in function.instructions() if i.opcode == "G_FMINNUM"]:
            mir.Builder(function).update(each, operation="G_FMINNUM_IEEE")

    operations, targets = ["G_FMINNUM", "G_FABS"], [mir.Target("amdgcn")]
    with pytest.raises(testing.Refuted, match="The original") as caught:
        for seed in range(20):
            function = testing.seeded_function(seed, operations, targets, size=12)
            testing.assert_refines(function, forget_to_quiet)
    assert len(list(caught.value.counterexample.function.instructions())) <= 5
    (tmp_path / "min.mir").write_text(caught.value.fixture)
    assert gisel("check", tmp_path / "min.mir").status == 0


def test_every_round_of_a_loop_is_checked():
    function = function_of("""
    bb.0:
      %0:_(s32) = G_CONSTANT i32 2139095041
      %1:_(s32) = G_CONSTANT i32 0
    bb.1:
      %2:_(s32) = G_PHI %0, %bb.0, %1, %bb.1
      %3:_(s32) = G_FNEG %2
      %4:_(s1) = G_ICMP intpred(ne), %2, %1
      G_BRCOND %4, %bb.1
    bb.2:
    """)
    with fneg_quiets():
        assert testing.check_sound(function).counterexample.value == "0xff800001"


def test_inputs_come_near_the_functions_constants():
    text = """
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = G_CONSTANT i32 123456789
    %2:_(s1) = G_ICMP intpred(ult), %0, %1
    %3:_(s32) = G_ZEXT %2
    $vgpr0 = COPY %3
    """
    before, after = function_of(text), function_of(text.replace("ult", "ule"))
    assert testing.check_refines(before, after).counterexample.inputs == {"$vgpr0": 123456789}


def test_a_given_input_is_tried_under_other_choices():
    before = function_of(MINNUM.replace("G_FMINNUM", "G_FMINIMUM"))
    zeros = {"$vgpr0": 0, "$vgpr1": 0x80000000}
    found = testing.check_refines(before, function_of(MINNUM), runs=0, inputs=[zeros])
    assert found.counterexample.choices
    assert found.counterexample.command("a b.mir").startswith("gisel run 'a b.mir' ")


def test_new_undefined_behaviour_is_a_miscompile():
    after = function_of(MINNUM + "%3:_(s32) = G_UDIV %0, %1")
    assert "undefined" in testing.check_refines(function_of(MINNUM), after).counterexample.cause
    assert not testing.check_refines(after, function_of(MINNUM)).counterexample


def test_a_rewrite_under_afn_is_not_reported():
    text = """
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = G_FCONSTANT float 3.0
    %2:_(s32) = afn G_FSQRT %0
    %3:_(s32) = G_FMUL %2, %1
    $vgpr0 = COPY %3
    """
    fused = text.replace("afn G_FSQRT %0", "G_FSQRT %0").replace("G_FMUL %2, %1", "G_FADD %2, %2")
    outcome = testing.check_refines(function_of(text), function_of(fused), runs=12)
    assert not outcome.counterexample
    assert outcome.conclusive < outcome.runs


def test_the_checks_need_neither_hypothesis_nor_a_solver():
    code = "import sys, gisel.testing; sys.exit('hypothesis' in sys.modules or 'z3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
