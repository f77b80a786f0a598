"""The engine and its queries: loops, odd input, cost, and the hooks for new rules."""

import gc

import pytest

import analysis
import mir
from analysis import Equivalent, Fact, KnownBits
from analysis.rulebook.bound import BoundRules
from benchmarks import shapes
from mir import FLOAT, S32, Builder, FPClass
from tests.support import GFX900, SHARED, function_of


def facts_of(body, **target):
    return analysis.analyze(function_of(body, **target))


def counter(width, step, test="G_ICMP intpred(ne), %next, %end"):
    return facts_of(f"""
        bb.0:
          %zero:_(s{width}) = G_CONSTANT i{width} 0
          %step:_(s{width}) = G_CONSTANT i{width} {step}
          %end:_(s{width}) = G_CONSTANT i{width} 100
        bb.1:
          %i:_(s{width}) = G_PHI %zero, %bb.0, %next, %bb.1
          %next:_(s{width}) = G_ADD %i, %step
          %again:_(s1) = {test}
          G_BRCOND %again, %bb.1
        bb.2:
    """)


@pytest.mark.parametrize("width", [32, 64, 60_000])
def test_a_counter_keeps_the_low_zeros_of_its_step(width):
    assert counter(width, 8).known_bits("%i") == KnownBits(width, zero=7)


def test_a_loops_exit_test_bounds_its_counter():
    facts = counter(16, 4, "G_ICMP intpred(slt), %next, %end")
    assert str(facts.known_bits("%i")) == "000000000?????00"


@pytest.mark.parametrize("shape", shapes.SHAPES.values(), ids=shapes.SHAPES)
def test_the_last_value_of_a_deep_function_needs_no_recursion(shape):
    function = mir.parse(shapes.function_text(shape, 2_000), **GFX900)["f"]
    last = function.blocks[-1].last.prev.uses[0]
    assert analysis.analyze(function).fact(last) is analysis.analyze(function).all()[last]


@pytest.mark.parametrize(
    "code",
    [
        "%1:_(s32) = G_FEXP %1",
        "%1:_(s32) = G_FNEG %0(s32)",
        "%1:_(s32) = G_CONSTANT i32 1\n%1:_(s32) = G_CONSTANT i32 1",
        "%0:sreg_32 = S_MOV_B32 1\n%1:_(s32) = COPY %0",
        "%0:sreg_64(s64) = G_CONSTANT i64 1\n%1:sreg_32(s32) = COPY %0.sub0",
        "%0:_(s32) = G_CONSTANT i32 1\n%1:_(s32) = COPY undef %0",
        "%0:_(s32) = G_CONSTANT i32 1\n%1:_(s32) = G_NO_SUCH_OPCODE %0",
        "%0:_(s64) = G_CONSTANT i64 1\nbb.1:\n%1:_(s32) = PHI %0, %bb.0",
    ],
)
def test_nothing_is_known_of_a_value_that_no_rule_describes(code):
    fact = facts_of(f"bb.0:\n{code}").fact("%1")
    assert fact.with_taints(False, False) is Fact.top(32, FLOAT)
    assert fact.may_be_poison


def test_a_compare_with_the_wrong_kind_of_predicate_still_gives_a_boolean():
    code = "%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_FCMP intpred(eq), %0, %0"
    assert facts_of(code).fact("%1").umax == 1
    assert facts_of(code + "\n%1:_(s32) = COPY %0").fact("%1").umax == 2**32 - 1


def test_a_cycle_without_a_phi_is_not_taken_for_unreached_code():
    function = function_of("%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_FNEG %0\n%2:_(s32) = G_FNEG %1")
    Builder(function).replace_uses("%0", "%2")
    assert not analysis.analyze(function).is_known_never_snan("%2")


def test_a_register_that_is_not_there_is_named():
    with pytest.raises(mir.MirError, match=r"no register %summ with a generic type.*%sum"):
        facts_of("%sum:_(s32) = COPY $vgpr0").known_bits("%summ")


def test_a_block_that_is_never_reached_has_no_values_and_gives_a_phi_none():
    facts = facts_of("""
        bb.0:
          %0:_(s32) = COPY $vgpr0
          %1:_(s32) = G_CONSTANT i32 7
          G_BR %bb.2
        bb.1:
          %2:_(s32) = G_FNEG %0
        bb.2:
          %3:_(s32) = G_PHI %1, %bb.0, %0, %bb.1
    """)
    assert facts.fact("%2").is_bottom
    assert facts.derivation("%2").premise == "never reached"
    assert facts.fact("%3").value == 7


@pytest.mark.parametrize(
    ("source", "difference", "frozen"),
    [
        ("%0:_(s32) = COPY $vgpr0", 0, 255),
        ("%0:_(s32) = G_IMPLICIT_DEF", None, 255),
        ("%p:_(p1) = COPY $vgpr0_vgpr1\n%0:_(s32) = G_LOAD %p :: (load (s32))", 0, 2**32 - 1),
        ("%u:_(s32) = G_IMPLICIT_DEF\n$vgpr0 = COPY %u\n%0:_(s32) = COPY $vgpr0", None, 2**32 - 1),
    ],
)
def test_undef_is_not_one_value_and_facts_of_poison_stop_at_a_freeze(source, difference, frozen):
    facts = facts_of(
        f"""{source}
        %difference:_(s32) = G_XOR %0, %0
        %mask:_(s32) = G_CONSTANT i32 255
        %byte:_(s32) = G_AND %0, %mask
        %frozen:_(s32) = G_FREEZE %byte""".replace("\n        ", "\n")
    )
    assert (facts.fact("%difference").value, facts.fact("%frozen").umax) == (difference, frozen)


@pytest.mark.parametrize(("triple", "first_lane"), [("aarch64", 2), ("aarch64_be", 1)])
def test_a_bitcast_orders_lanes_as_memory_does(triple, first_lane):
    facts = facts_of("%0:_(s16) = G_CONSTANT i16 258\n%1:_(<2 x s8>) = G_BITCAST %0", triple=triple)
    assert facts.lanes("%1")[0].value == first_lane


def test_a_condition_says_nothing_of_another_threads_value():
    facts = facts_of("""
        %0:_(s32) = COPY $vgpr0
        %1:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %0
        %2:_(s1) = G_FCMP floatpred(ord), %0, %0
        %3:_(s32) = G_FCONSTANT float 0.0
        %4:_(s32) = G_SELECT %2, %1, %3
    """)
    assert not facts.is_known_never_snan("%4")


SELECT = """
    %x:_(s32) = COPY $vgpr0
    %y:_(s32) = COPY $vgpr1
    %nan:_(s1) = G_FCMP floatpred(uno), %x, %x
    %chosen:_(s32) = G_SELECT %nan, %y, %x
"""


def test_a_derivation_names_the_rule_and_the_condition():
    facts = facts_of(SELECT)
    derivation = facts.derivation("%chosen")
    _, if_true, if_false = derivation.operands
    assert (derivation.rule, if_true.conditions) == ("select", ())
    assert [condition[:2] for condition in if_false.conditions] == [("%nan", False)]
    assert if_false.lanes.common.never_nan
    assert facts.derivation("%x").premise == "argument"


def test_a_hypothetical_transfer_is_narrowed_and_then_forgotten():
    facts = facts_of(SELECT)
    assumed = {"%y": Fact.of_classes(FLOAT, FPClass.FINITE)}
    (result,) = facts.transfer(facts.function.definition("%chosen"), assumed)
    assert result.common.never_nan
    assert not facts.is_known_never_nan("%chosen")


def chain_of(length):
    lines = [f"%{n + 1}:_(s32) = G_FNEG %{n}" for n in range(length)]
    return function_of("\n".join(["%0:_(s32) = COPY $vgpr0", *lines]))


@pytest.fixture
def steps(monkeypatch):
    """The registers that get evaluated, in order."""
    evaluated, original = [], BoundRules.transfer

    def transfer(rules, instruction, *arguments):
        evaluated.extend(instruction.defs)
        return original(rules, instruction, *arguments)

    monkeypatch.setattr(BoundRules, "transfer", transfer)
    return evaluated


def test_a_query_computes_only_what_it_depends_on(steps):
    analysis.analyze(chain_of(500)).fact("%2")
    assert steps == ["%1", "%2"]


def test_an_edit_costs_what_it_affects(steps):
    function = chain_of(500)
    facts, builder = analysis.analyze(function), Builder(function)
    facts.fact("%500")
    for register in ("%5", "%300", "%4", "%5", "%5"):
        steps.clear()
        users = function.users(register)
        once = builder.after(function.definition(register)).build("G_FNEG", S32, register)
        builder.replace_uses(register, builder.build("G_FNEG", S32, once), users)
        assert not facts.is_known_never_snan("%500")
        assert len(steps) < 6
    builder.update(function.definition("%3"), operation="G_FCANONICALIZE")
    assert facts.is_known_never_snan("%500")


def test_dropped_facts_stop_observing_their_function():
    function = chain_of(1)
    kept, dropped = analysis.analyze(function), analysis.analyze(function)
    del dropped
    gc.collect()
    assert len(function.observers) == 1
    kept.fact("%1")
    Builder(function).update(function.definition("%1"), operation="G_FCANONICALIZE")
    assert kept.is_known_never_snan("%1")


def test_an_override_lasts_for_its_block_whatever_was_remembered():
    function = chain_of(1)
    assert not analysis.analyze(function).all()["%1"].never_snan
    with analysis.override("G_FNEG", lambda op, x: x.without(FPClass.SNAN)):
        assert analysis.analyze(function).all()["%1"].never_snan
    assert not analysis.analyze(function).all()["%1"].never_snan


def test_a_second_rule_for_an_operation_is_refused():
    with pytest.raises(ValueError, match="G_ADD has a rule already"):
        analysis.rule("G_ADD")(lambda op, lhs, rhs: None)


def test_a_recognizer_follows_edits_to_the_registers_that_it_names():
    analysis.recognizer("G_CALLED")(lambda function, instruction: Equivalent("G_FABS", ("%0",)))
    function = function_of("%0:_(s32) = G_FCONSTANT float -2.0\n%1:_(s32) = G_CALLED")
    facts = analysis.analyze(function)
    assert facts.fact("%1").value == 0x40000000
    Builder(function).update(function.definition("%0"), operands=[mir.FloatLiteral("float", 1)])
    assert facts.fact("%1").value == 1


@pytest.mark.shared
def test_a_sample_of_llvms_own_tests_is_analyzed():
    analyzed = 0
    for path in sorted((SHARED / "llvm-tests").rglob("*.mir"))[::25]:
        for function in mir.load(path):
            facts = analysis.analyze(function).all()
            assert all(fact.width == function.types[name].width for name, fact in facts.items())
            analyzed += len(facts)
    assert analyzed > 1000


def test_a_fact_at_a_place_knows_the_branch_that_leads_there():
    facts = facts_of("""
        bb.0:
          %x:_(s32) = COPY $vgpr0
          %nan:_(s1) = G_FCMP floatpred(uno), %x, %x
          G_BRCOND %nan, %bb.2
        bb.1:
          %guarded:_(s32) = G_FNEG %x
        bb.2:
          %joined:_(s32) = G_FNEG %x
    """)
    assert facts.at(facts.function.definition("%guarded"), "%x").never_nan
    assert facts.at(facts.function.definition("%joined"), "%x") is facts.fact("%x")


@pytest.mark.parametrize("jump", ["G_BRCOND %other, %bb.1", 'INLINEASM_BR &"", 1, 13, %bb.1'])
def test_a_branch_guards_nothing_if_an_earlier_jump_shares_its_target(jump):
    facts = facts_of(f"""
        bb.0:
          %x:_(s32) = COPY $vgpr0
          %other:_(s1) = G_TRUNC %x
          %number:_(s1) = G_FCMP floatpred(ord), %x, %x
          {jump}
          DBG_VALUE $noreg
          G_BRCOND %number, %bb.1
          G_BR %bb.2
        bb.1:
          %negated:_(s32) = G_FNEG %x
        bb.2:
    """)
    assert not facts.is_known_never_nan("%negated")
