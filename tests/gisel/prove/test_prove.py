import json

import attrs
import pytest

import analysis
import gisel.prove
import mir
from analysis import Fact, KnownBits
from gisel.prove.findings import Effort, Status, UnsoundError
from gisel.prove.prover import check_rule, real_forms
from gisel.prove.sampling import sample
from mir import FPClass, interpreter
from mir.opcodes import SIGNATURES
from tests.support import gisel as command

# With no random samples, a fault has to be found by a proof or by exhaustion.
PROOFS_ONLY = Effort(class_sets=200, facts=1000, samples=0)


def changed(operation, change):
    """The shipped rule, with `change(result, op, *operands)` applied to what it returns."""
    shipped = analysis.RULES[operation].transfer

    def faulty(op, *operands):
        result = shipped(op, *operands)
        if not isinstance(result, Fact):
            result = (
                op.result(result) if isinstance(result, KnownBits) else op.result(classes=result)
            )
        return change(result, op, *operands)

    return operation, faulty


def under(operation, change):
    """The shipped rule, shown the wrong environment."""
    shipped = analysis.RULES[operation].transfer
    return operation, lambda op, *operands: shipped(attrs.evolve(op, env=change(op.env)), *operands)


def without(classes, when=lambda *_: True):
    return lambda result, op, *operands: result.without(classes) if when(op, *operands) else result


def clear_sign(result, op, *_):
    return result.meet(KnownBits(op.width, zero=1 << op.width - 1))


def below_the_top_binade(result, op, *_):
    return result.meet(
        Fact.of(KnownBits(op.width), op.format, exponents=(-200, op.format.bias - 1))
    )


def only_at_64_bits(result, op, _):
    return result.meet(KnownBits(64, zero=1 << 40)) if op.width == 64 else result


FAULTS = {
    "one never-sNaN operand is enough": changed(
        "G_FMINNUM", without(FPClass.SNAN, lambda _, a, b: a.never_snan or b.never_snan)
    ),
    "fneg quiets": changed("G_FNEG", without(FPClass.SNAN)),
    "sqrt has a clear sign bit": changed("G_FSQRT", clear_sign),
    "the NaN of a sqrt is positive": changed(
        "G_FSQRT", lambda result, op, x: result if result.never_nan else clear_sign(result, op)
    ),
    "ceil never gives -0": changed(
        "G_FCEIL", without(FPClass.NZERO, lambda _, x: not x.may_be(FPClass.NZERO))
    ),
    "a 32-bit integer is a finite half": changed("G_SITOFP", without(FPClass.INF)),
    "narrowing a normal gives no subnormal": changed(
        "G_FPTRUNC", without(FPClass.SUB, lambda _, x: not x.may_be(FPClass.SUB))
    ),
    "denormals are never flushed": under(
        "G_FCANONICALIZE", lambda env: mir.Environment(mir.FPMode(env.mode.ieee))
    ),
    "arithmetic always quiets": under("G_FFLOOR", lambda env: mir.Environment(env.mode)),
    "wrong only on a set of classes": changed(
        "G_FABS", without(FPClass.PZERO, lambda _, x: x.classes == FPClass.ZERO)
    ),
    "narrowing never reaches the top binade": changed("G_FPTRUNC", below_the_top_binade),
    "a sum has no carries": ("G_ADD", lambda op, a, b: a.bits ^ b.bits),
    "a shift keeps the sign": changed(
        "G_SHL", lambda result, op, a, _: result if a.smin < 0 else clear_sign(result, op)
    ),
    "wrong only at 64 bits": changed("G_SEXT_INREG", only_at_64_bits),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(name):
    operation, faulty = FAULTS[name]
    with analysis.override(operation, faulty):
        verdict = check_rule(operation, PROOFS_ONLY)
    assert verdict.status is Status.UNSOUND
    assert verdict.counterexample.result not in verdict.counterexample.claim


def test_a_rule_that_forgets_poison_is_caught():
    with analysis.override("G_LSHR", analysis.RULES["G_LSHR"].transfer, poison=False):
        assert "may be poison" in str(check_rule("G_LSHR", PROOFS_ONLY).counterexample)


def test_a_fault_in_an_approximate_operation_is_caught_by_testing():
    assert check_rule("G_FEXP", Effort()).status is Status.TESTED
    with analysis.override(*changed("G_FEXP", without(FPClass.PZERO))):
        assert check_rule("G_FEXP", Effort()).status is Status.UNSOUND


def test_a_fault_that_needs_a_range_of_exponents_is_caught_by_testing():
    def no_carry(result, op, x, y):
        greatest = max(x.exponents[1], y.exponents[1])
        if not -10 < greatest < 10:
            return result
        return result.meet(Fact.of(KnownBits(op.width), op.format, exponents=(-2000, greatest)))

    with analysis.override(*changed("G_FADD", no_carry)), pytest.raises(UnsoundError):
        sample(real_forms("G_FADD"), Effort().samples)


def test_a_weak_rule_is_sound_but_lists_what_it_misses():
    with analysis.override("G_FABS", lambda op, x: FPClass.POSITIVE | FPClass.NAN):
        verdict = check_rule("G_FABS", PROOFS_ONLY)
    assert (verdict.status, verdict.optimal) == (Status.PROVED, False)
    assert "s32 = G_FABS s32: (ninf) never gives pzero" in verdict.misses
    with analysis.override("G_XOR", lambda op, a, b: None):
        verdict = check_rule("G_XOR", PROOFS_ONLY)
    assert verdict.misses[0].startswith("i1 = G_XOR i1, i1: (0, 0) gives ?, not 0")


def test_a_timeout_is_not_a_proof():
    (verdict,) = gisel.prove_rules("G_FNEG", timeout=0)
    assert verdict.status is Status.TIMED_OUT


def test_a_users_own_opcode_is_checked(monkeypatch):
    monkeypatch.setitem(SIGNATURES, "G_AND_NOT", SIGNATURES["G_AND"])
    monkeypatch.setitem(interpreter.registry.SEMANTICS, "G_AND_NOT", None)
    interpreter.semantics("G_AND_NOT")(lambda op, a, b: a & ~b)
    with analysis.override("G_AND_NOT", lambda op, a, b: a.bits & ~b.bits):
        assert check_rule("G_AND_NOT", PROOFS_ONLY).status is Status.EXHAUSTIVE
    with analysis.override("G_AND_NOT", lambda op, a, b: a.bits & b.bits):
        assert check_rule("G_AND_NOT", PROOFS_ONLY).status is Status.UNSOUND


def test_the_command_exits_1_with_the_counterexample():
    with analysis.override(*FAULTS["fneg quiets"]):
        status, out, _ = command("prove", "fneg")
    assert (status, out.splitlines()[0]) == (1, "G_FNEG  unsound")
    assert "(snan) is not in Fact.of(" in out


def test_json_has_a_line_for_each_rule():
    status, out, _ = command("prove", "G_FABS", "G_FSIN", "--format=json", "-j2")
    statuses = [json.loads(line)["status"] for line in out.splitlines()]
    assert (status, statuses) == (0, ["proved", "tested only"])


def test_an_unknown_opcode_gets_the_nearest():
    status, _, err = command("prove", "G_FMINNUN")
    assert (status, "did you mean G_FMINNUM" in err) == (2, True)


def test_without_the_extra_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(gisel.prove, "solver_available", lambda: False)
    status, _, err = command("prove", "G_FNEG")
    assert (status, "pip install '.[prove]'" in err) == (2, True)
