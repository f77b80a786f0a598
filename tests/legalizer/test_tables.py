"""The legalizer as a library: tables, rules, lowerings and the report."""

import pytest

import analysis
import legalizer
import mir
from gisel.testing import assert_refines
from legalizer import Action, RuleSet, Table, all_of, has_flag, is_vector, type_is, width_is
from mir import S16, S32, S64
from tests.math_functions import operations, text_of
from tests.support import GFX900, function_of

AMDGPU = legalizer.table_for(mir.Target(**GFX900))
MIN = "%r:_(T) = G_FMINNUM %x, %y"
SUB = "%r:_(T) = G_FSUB %x, %y"


def function_with(body, type="s32"):
    return mir.parse(text_of(body, type), file="a.mir", **GFX900)["f"]


def generic(body, table, type="s32"):
    """The generic operations that are left, once the lowering has been found right."""
    before = function_with(body, type)
    after = before.copy()
    legalizer.legalize(after, table)
    mir.verify(after)
    assert_refines(before, after, runs=10)
    return " ".join(name[2:] for name in operations(after) if name.startswith("G_"))


def add_negated(site):
    x, y = site.uses
    return site.build("G_FADD", site.type, x, site.build("G_FNEG", site.type, y), flags=site.flags)


def test_override_tries_the_new_rule_first_and_leaves_the_original():
    rule = RuleSet().lower(legalizer.compare_and_select, width_is(64))
    table = AMDGPU.override({"G_FMINNUM G_FMAXNUM": rule})
    assert generic(MIN, table, "s64") == "FCMP SELECT FCMP SELECT"
    assert generic(MIN, table) == "FCANONICALIZE FCANONICALIZE FMINNUM_IEEE"
    assert generic(MIN, AMDGPU, "s64") == "FCANONICALIZE FCANONICALIZE FMINNUM_IEEE"


def test_replace_drops_the_old_rules():
    table = AMDGPU.replace({"G_FMINNUM": RuleSet().legal_for(S64)})
    assert generic(MIN, table, "s64") == "FMINNUM"
    with pytest.raises(mir.MirError, match="G_FMINNUM of s32: no rule of the AMDGPU table applies"):
        generic(MIN, table)


def test_what_a_lowering_builds_is_legalized_in_its_turn():
    rules = {"G_FSUB": RuleSet().lower(add_negated), "G_FADD": RuleSet().scalarize().legal()}
    assert generic(SUB, Table("toy", rules), "<2 x s32>") == (
        "FNEG UNMERGE_VALUES UNMERGE_VALUES FADD FADD BUILD_VECTOR"
    )


@pytest.mark.parametrize(
    ("rules", "type", "expected"),
    [
        (RuleSet().widen(S32), "s16", "TRUNC TRUNC FPEXT FPEXT FMINIMUM FPTRUNC ZEXT"),
        (RuleSet().widen(S32), "s64", "FMINIMUM"),
        (
            RuleSet().split(2),
            "<4 x s16>",
            "UNMERGE_VALUES " * 2 + "FMINIMUM " * 2 + "CONCAT_VECTORS",
        ),
        (RuleSet().split(2), "<2 x s16>", "FMINIMUM"),
    ],
)
def test_widening_and_splitting_apply_only_where_they_change_something(rules, type, expected):
    table = Table("toy", {"G_FMINIMUM": rules.legal()})
    assert generic("%r:_(T) = G_FMINIMUM %x, %y", table, type) == expected


@pytest.mark.parametrize(
    ("when", "applies"),
    [
        (type_is(S16, S32), True),
        (type_is(S64), False),
        (is_vector, False),
        (all_of(width_is(32), has_flag("nsz")), True),
        (all_of(width_is(32), has_flag("nnan")), False),
        (lambda site: site.fact(site.uses[0]).never_nan, True),
        (lambda site: site.fact(site.uses[1]).never_nan, False),
    ],
)
def test_predicates(when, applies):
    table = Table("toy", {"G_FSUB": RuleSet().lower(add_negated, when).legal()})
    body = "%a:_(T) = G_SITOFP %x\n%r:_(T) = nsz G_FSUB %a, %y"
    assert ("FSUB" not in generic(body, table)) == applies


def test_a_lowering_that_declines_gives_way_to_the_next_rule():
    table = Table("toy", {"G_FSUB": RuleSet().custom(lambda site: None).lower(add_negated)})
    assert generic(SUB, table) == "FNEG FADD"


def test_a_lowering_can_ask_for_quiet_operands():
    def swapped(site):
        result = site.build("G_FMINNUM_IEEE", site.type, *reversed(site.uses))
        site.require_quiet(result)
        return result

    table = Table("toy", {"G_FMINNUM": RuleSet().custom(swapped)})
    body = "%a:_(T) = G_FMINNUM %x, %y\n%r:_(T) = G_FMINNUM %a, %x"
    assert generic(body, table) == "FCANONICALIZE FCANONICALIZE FMINNUM_IEEE FMINNUM_IEEE"


def test_facts_follow_the_edits():
    function, seen = function_with(MIN), []

    def lowering(site):
        positive = site.build("G_FABS", site.type, site.uses[0])
        seen.append(site.facts.known_bits(positive).zero)
        site.become("G_FMINNUM_IEEE")

    facts = analysis.analyze(function)
    assert not facts.is_known_never_snan("%r")
    legalizer.legalize(function, Table("toy", {"G_FMINNUM": RuleSet().custom(lowering)}))
    assert seen == [0x80000000]
    assert facts.is_known_never_snan("%r")


def test_a_registered_target_is_found_by_its_triple():
    legalizer.register_target("abacus")(
        lambda target: Table(target.cpu, {"G_FSUB": RuleSet().lower(add_negated)})
    )
    function = function_of("%x:_(s32) = COPY $r0\n%r:_(s32) = G_FSUB %x, %x", triple="abacus")
    legalizer.legalize(function)
    assert operations(function) == ["COPY", "G_FNEG", "G_FADD"]


def again(site):
    return site.build(site.operation, site.type, *site.uses)


def twice(site):
    return site.build(site.operation, site.type, again(site), again(site))


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (RuleSet().unsupported("no subtractor"), "no subtractor"),
        (RuleSet(), "no rule of the toy table applies"),
        (RuleSet().lower(again), "the rules loop, at `lower again` of G_FSUB"),
        (RuleSet().lower(twice), "the rules loop, at `lower twice` of G_FSUB"),
        (RuleSet().lower(lambda site: site.builder.constant(S64, 0)), "gave (s64) for (s32)"),
        (RuleSet().lower(lambda site: "%r"), "the instruction's own result"),
    ],
)
def test_a_refusal_names_the_instruction(rules, cause):
    function = function_with(SUB)
    line = function.definition("%r").line
    with pytest.raises(mir.MirError) as caught:
        legalizer.legalize(function, Table("toy", {"G_FSUB": rules}))
    assert str(caught.value).startswith(f"a.mir:{line}:")
    assert "cannot legalize G_FSUB of s32: " in caught.value.cause and cause in caught.value.cause


def test_a_refusal_leaves_a_function_that_computes_the_same():
    function = function_with("%a:_(T) = G_FMINIMUM %x, %y\n%r:_(T) = G_FSUB %a, %y")
    before = function.copy()
    with pytest.raises(mir.MirError):
        legalizer.legalize(function, AMDGPU.replace({"G_FSUB": RuleSet()}))
    mir.verify(function)
    assert_refines(before, function, runs=10)


def test_the_report_says_what_was_done_and_which_fact_saved_what():
    function = function_with("%a:_(T) = G_FADD %x, %y\n%r:_(T) = G_FMINNUM %a, %y")
    line = function.definition("%r").line
    report = legalizer.legalize(function)
    assert [(step.line, step.action) for step in report.changes] == [(line, Action.CUSTOM)]
    assert str(report).split("\n") == [
        "f: 1 lowered, 1 canonicalizes inserted for 2 operands, 0 removed",
        f"  line {line}: %r:_(s32) = G_FMINNUM %a, %y: custom (ieee_form)",
        f"  line {line}: saved a canonicalize: %a (G_FADD) is never a signaling NaN",
    ]


def test_the_report_lists_what_was_legal():
    (step,) = legalizer.legalize(function_with(MIN.replace("NUM", "NUM_IEEE"))).steps
    assert step.action is Action.LEGAL and "G_FMINNUM_IEEE" in step.instruction


@pytest.mark.parametrize("key", ["regBankSelected", "selected", "failedISel"])
def test_a_function_from_a_later_stage_is_skipped(key):
    text = text_of(MIN, "s32").replace("body:", f"{key}: true\nbody:")
    module = mir.parse(text, **GFX900)
    assert legalizer.legalize(module["f"]).skipped
    assert str(module) == text


def test_a_test_that_bounds_decide_names_them_as_its_reason():
    function = function_of("""%x:_(s32) = COPY $vgpr0
        %byte:_(s8) = G_TRUNC %x
        %f:_(s32) = G_UITOFP %byte
        %k:_(s32) = G_FCONSTANT float 300.0
        %c:_(s1) = G_FCMP floatpred(ogt), %k, %f""")
    (saving,) = legalizer.legalize(function).savings
    assert saving.because == (
        "it is always true: %f can only be pzero pnorm, from 0.000000e+00 to 2.550000e+02"
    )
