"""The checks of ranges, guards, loops and relations can fail: each of these faults is caught."""

import contextlib

import pytest

import analysis
import mir
from analysis import Fact
from analysis.domains import range_rules
from analysis.domains.intervals import Interval
from analysis.domains.ranges import RANGES
from analysis.engine import cycles, orders, places, structured
from analysis.floats.rounding import NEAREST_EVEN, TOWARD_ZERO
from analysis.rulebook import floats
from analysis.rulebook.registry import current_book
from gisel import testing
from gisel.prove import exhaustive, pieces, sampling, tiny
from gisel.prove.findings import Effort, Status, UnsoundError
from gisel.prove.forms import trials
from gisel.prove.prover import check_rule, real_forms
from gisel.smt.solver import Deadline
from tests.gisel.test_planted_faults import planted
from tests.support import function_of, gisel

GFX900 = [mir.Target("amdgcn-amd-amdhsa", "gfx900")]
AARCH64 = [mir.Target("aarch64-linux-gnu")]


@contextlib.contextmanager
def patched(owner, name, make):
    """Puts `make(shipped)` in place of an attribute or an entry, with memos of its own."""
    # Any override makes a new rule book.
    with pytest.MonkeyPatch.context() as patch, analysis.override("G_VSCALE", None):
        if isinstance(owner, dict):
            patch.setitem(owner, name, make(owner[name]))
        else:
            patch.setattr(owner, name, make(getattr(owner, name)))
        yield


def a_sum_ends_one_short():
    def make(add):
        return lambda op, x, y: [
            Interval(least, greatest - (least < greatest)) for least, greatest in add(op, x, y)
        ]

    return patched(range_rules.PIECEWISE, "G_ADD", make)


def a_remainder_ends_one_short():
    return planted("G_UREM", lambda right, op, x, y: below(right, max(y.umax - 2, 0)))


def below(fact, greatest):
    return fact.meet(Fact.between(fact.width, 0, greatest))


def without_member(fact, bits):
    return fact.meet_part(RANGES, ((0, bits - 1), (bits + 1, fact.bits.mask)))


def a_product_ends_one_ulp_short():
    def claim(right, op, x, y):
        is_inner = right.fmax and op.format.fraction_mask + 1 < right.fmax < op.format.infinity - 1
        return without_member(right, right.fmax) if is_inner and right.value is None else right

    return planted("G_FMUL", claim)


def ends_are_rounded_inwards():
    inwards = NEAREST_EVEN._replace(positive=(NEAREST_EVEN.positive[0], TOWARD_ZERO.positive[1]))
    return patched(floats, "rounding_of", lambda _: lambda op: inwards)


def strict_operations_round_to_nearest():
    return patched(floats, "rounding_of", lambda _: lambda op: NEAREST_EVEN)


def four_bytes_add_up_to_765():
    """Both 765 and 1,020 need ten bits, so only the range is wrong."""

    def claim(right, op, x):
        type = op.operand_types[0]
        return below(right, 255 * (type.lanes - 1)) if type.width == 8 else right

    return planted("llvm.aarch64.neon.uaddlv", claim)


def an_inverse_forgets_that_sums_wrap():
    def make(_):
        return lambda op, result, x, y: (below(x, result.umax), below(y, result.umax))

    return wrong_inverse("G_ADD", make)


def a_false_float_compare_rules_out_nan():
    def make(shipped):
        return lambda op, result, x, y: [
            each.without(mir.FPClass.NAN) if result.value == 0 else each
            for each in shipped(op, result, x, y)
        ]

    return wrong_inverse("G_FCMP", make)


@contextlib.contextmanager
def wrong_inverse(operation, make):
    shipped = current_book().inverses[operation]
    analysis.inverse(operation)(make(shipped))
    try:
        yield
    finally:
        analysis.inverse(operation)(shipped)


def a_guard_is_on_the_wrong_edge():
    def make(shipped):
        return lambda block: (found := shipped(block)) and (found[0], found[2], found[1])

    return patched(places, "two_way_branch", make)


def a_guard_leaks_past_a_join():
    return patched(places.Places, "ways_in", lambda shipped: lambda *given: shipped(*given)[:1])


def an_else_has_the_condition_of_its_if():
    def make(alias):
        return lambda defs, uses, *ways: alias(defs, uses, *(ways[::-1] if ways[1] else ways))

    return patched(structured, "Alias", make)


def a_jump_table_starts_at_one():
    def make(shipped):
        def table_branch(block):
            found = shipped(block)
            return found and (found[0], {to: [n + 1 for n in own] for to, own in found[1].items()})

        return table_branch

    return patched(places, "table_branch", make)


def a_guard_speaks_for_other_lanes():
    def make(shipped):
        return lambda each, rules: "readfirstlane" in each.operation or shipped(each, rules)

    return patched(places, "is_local", make)


def widening_stops_short():
    def make(shipped):
        return lambda solver, place, old, result, changes: (
            old if changes > 1 else shipped(solver, place, old, result, changes)
        )

    return patched(cycles._CycleSolver, "ascend", make)


def an_order_is_always_strict():
    strict = {"le": "lt", "ge": "gt"}

    # Outside the memo of `_gap`, which would keep the fault.
    def make(shipped):
        def gap(high, low, *predicates):
            return shipped(
                high, low, *(own[0] + strict.get(own[1:], own[1:]) for own in predicates)
            )

        return gap

    return patched(orders, "_gap", make)


def a_fraction_is_below_one():
    def claim(right, op, *operands):
        one = op.format.bias << op.format.fraction_bits
        return without_member(right, one) if len(operands) == 3 else right

    return planted("G_FSUB", claim)


def the_last_block_is_unreached():
    def make(_):
        return lambda facts, block: block is not facts.function.blocks[-1]

    return patched(analysis.Facts, "is_reached", make)


# The fault, and what the random functions are drawn from.
IN_FUNCTIONS = {
    a_sum_ends_one_short: ("G_ADD", AARCH64),
    a_remainder_ends_one_short: ("G_UREM", AARCH64),
    a_product_ends_one_ulp_short: ("G_FMUL", AARCH64),
    ends_are_rounded_inwards: ("G_FMUL", AARCH64),
    strict_operations_round_to_nearest: ("G_STRICT_FADD", AARCH64),
    four_bytes_add_up_to_765: ("llvm.aarch64.neon.uaddlv", AARCH64),
    an_inverse_forgets_that_sums_wrap: ("G_XOR", AARCH64),
    a_false_float_compare_rules_out_nan: ("G_FNEG", AARCH64),
    a_guard_is_on_the_wrong_edge: ("G_XOR", AARCH64),
    a_guard_leaks_past_a_join: ("G_XOR", AARCH64),
    an_else_has_the_condition_of_its_if: ("G_XOR", GFX900),
    a_jump_table_starts_at_one: ("G_XOR", AARCH64),
    a_guard_speaks_for_other_lanes: ("G_FNEG", GFX900),
    widening_stops_short: ("G_XOR", AARCH64),
    an_order_is_always_strict: ("G_XOR", AARCH64),
    a_fraction_is_below_one: ("G_FNEG", AARCH64),
    the_last_block_is_unreached: ("G_XOR", AARCH64),
}


def first_failure(fault):
    operation, targets = IN_FUNCTIONS[fault]
    for seed in range(400):
        function = testing.seeded_function(seed, [operation], targets, size=2)
        if len(function.blocks) > 2 or operation not in ("G_XOR", "G_FNEG"):
            found = testing.check_sound(function, runs=12, seed=seed).counterexample
            if found:
                return function, seed, found
    pytest.fail("the fault was not caught")


@pytest.mark.parametrize("fault", IN_FUNCTIONS, ids=lambda fault: fault.__name__)
def test_random_functions_catch(fault):
    with fault():
        function, seed, _ = first_failure(fault)
    assert not testing.check_sound(function, runs=12, seed=seed).counterexample


@pytest.mark.parametrize(
    ("fault", "operation"),
    [
        (a_sum_ends_one_short, "G_ADD"),
        (a_remainder_ends_one_short, "G_UREM"),
        (a_product_ends_one_ulp_short, "G_FMUL"),
        (ends_are_rounded_inwards, "G_FMUL"),
        (four_bytes_add_up_to_765, "llvm.aarch64.neon.uaddlv"),
        (an_inverse_forgets_that_sums_wrap, "G_ADD"),
        (a_false_float_compare_rules_out_nan, "G_FCMP"),
    ],
)
def test_sampling_catches(fault, operation):
    with fault(), pytest.raises(UnsoundError):
        sampling.sample(real_forms(operation), Effort().samples)


@pytest.mark.parametrize(
    ("fault", "operation"),
    [
        (a_product_ends_one_ulp_short, "G_FMUL"),
        (ends_are_rounded_inwards, "G_FMUL"),
        (strict_operations_round_to_nearest, "G_STRICT_FADD"),
    ],
)
def test_a_tiny_format_catches(fault, operation):
    with fault(), pytest.raises(UnsoundError, match="e2m1"):
        for trial in tiny.largest_forms(operation, Effort().facts, lambda trial: trial.operands):
            exhaustive.check_every_fact(trial, tiny.FAMILY)


def test_exhaustion_catches_a_wrong_range_and_a_wrong_inverse():
    (add,) = trials("G_ADD", 2)
    with a_sum_ends_one_short(), pytest.raises(UnsoundError):
        exhaustive.check_every_fact(add, tiny.FAMILY)
    with an_inverse_forgets_that_sums_wrap(), pytest.raises(UnsoundError, match="inverse rule"):
        exhaustive.check_inverse(add, tiny.FAMILY)


def test_prove_reports_a_wrong_inverse():
    with wrong_inverse("G_FNEG", lambda _: lambda op, result, x: [result]):
        verdict = check_rule("G_FNEG", Effort(class_sets=10, samples=0))
    assert verdict.status is Status.UNSOUND
    assert "but the inverse rule narrows" in str(verdict.counterexample)


def test_the_solver_catches_a_range_that_is_wrong_for_one_long_run():
    def make(extend):
        def faulty(op, x):
            is_rare = x.unsigned.least == 123_456 and x.unsigned.greatest == 7_654_321
            return [Interval(123_456, 7_654_320)] if is_rare else extend(op, x)

        return faulty

    (extension,) = trials("G_ZEXT", 32)
    assert pieces.prove_range_rule(extension, Deadline(30))
    with patched(range_rules.PIECEWISE, "G_ZEXT", make), pytest.raises(UnsoundError) as caught:
        pieces.prove_range_rule(extension, Deadline(30))
    assert caught.value.counterexample.operands == (7_654_321,)


def test_an_override_is_not_credited_with_the_proof_of_a_range_rule():
    quick = Effort(facts=100, samples=0)
    assert "range rule proved at 8, 32 and 64 bits" in check_rule("G_SEXT", quick).scope
    with analysis.override("G_SEXT", analysis.RULES["G_SEXT"].transfer):
        assert "range rule" not in check_rule("G_SEXT", quick).scope


SUM_OF_BYTES = """
%0:_(s32) = COPY $vgpr0
%1:_(<4 x s8>) = G_BITCAST %0
%2:_(s32) = G_INTRINSIC intrinsic(@llvm.aarch64.neon.uaddlv), %1
"""


def test_a_wrong_bound_shrinks_to_a_fixture_that_passes_once_it_is_mended(tmp_path):
    path = tmp_path / "sum.mir"
    with four_bytes_add_up_to_765():
        with pytest.raises(testing.Refuted, match="0x2fd") as caught:
            testing.assert_sound(function_of(SUM_OF_BYTES))
        path.write_text(caught.value.fixture)
        assert gisel("check", path).status == 1
    assert gisel("check", path).status == 0


def test_inputs_climb_to_a_bound_that_no_extreme_reaches():
    function = function_of("""
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = G_CONSTANT i32 1515870810
    %2:_(s32) = G_XOR %0, %1
    %3:_(s32) = G_CONSTANT i32 1000003
    %4:_(s32) = G_ADD %2, %3
    %5:_(s32) = G_CTPOP %4
    """)
    with planted("G_CTPOP", lambda right, op, x: below(right, 26)):
        assert testing.check_sound(function, runs=600).counterexample


def test_a_fact_that_is_wrong_only_at_a_use_names_the_place():
    function = function_of("""
    bb.0:
      %x:_(s32) = COPY $vgpr0
      %limit:_(s32) = G_CONSTANT i32 1000
      %small:_(s1) = G_ICMP intpred(ult), %x, %limit
      G_BRCOND %small, %bb.2
    bb.1:
      $vgpr0 = COPY %x
    bb.2:
    """)
    with a_guard_is_on_the_wrong_edge():
        found = testing.check_sound(function).counterexample
    assert "where `$vgpr0 = COPY %x(s32)` reads it in bb.1, but" in found.cause


def test_a_failure_in_a_wave_gives_the_command_that_runs_it():
    with a_guard_speaks_for_other_lanes():
        _, _, found = first_failure(a_guard_speaks_for_other_lanes)
    assert found.command("f.mir").endswith("--lockstep --inputs -")
