"""Patterns, the fixpoint, the report, and combining after llc's own passes."""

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


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda: Op("G_FMINUM"), "G_FMINUM.*G_FMIN"),
        (lambda: Op("add"), "'add'.*G_ADD"),
        (lambda: Op("G_ICMP", "predicate", "x", "y"), "number of operands"),
        (lambda: Op("G_ADD", "x", 1), r"Constant\(1\)"),
        (lambda: Constant(1.0), "give its bits"),
        (lambda: Combine.on("G_ADD")(lambda site: None), "must be an Op"),
        (lambda: Combine.on(Op("G_ADD", "x", Constant("k")))(lambda site, x: x), "take.* k, x"),
        (lambda: passes.combining(lambda site: None), "not a Combine"),
    ],
)
def test_what_could_never_fire_is_refused(write, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        write()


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
        (lambda site: 0, "gave 0, which is no register"),
        (lambda site: site.build("G_ADD", site.type, "%x", 1), "needs a register"),
        (lambda site: site.build("G_ADDD", site.type, *site.uses), "unknown opcode.*G_ADD"),
        (lambda site: site.build("G_ABS", site.type, "%c"), "%c, which is not computed before"),
    ],
)
def test_a_faulty_combine_is_named(rewrite, cause):
    with pytest.raises(mir.MirError, match=f"the combine `faulty` .*{cause}"):
        legalizer.combine(function_of(SUMS), [Combine("faulty", (Op("G_SUB"),), rewrite)])


def test_a_combine_cannot_rename_in_place():
    renaming = Combine("renaming", (Op("G_SUB"),), lambda site: site.become("G_XOR"))
    with pytest.raises(mir.MirError, match="build the G_XOR"):
        legalizer.combine(function_of(SUMS), [renaming])


def test_a_later_value_is_no_replacement():
    ahead = Combine("ahead", (Op("G_ADD"),), lambda site: "%c")
    with pytest.raises(mir.MirError, match="`ahead` uses %c, which is not computed before"):
        legalizer.combine(function_of(SUMS), [ahead])


def chain(step, length, first="%0:_(s32) = COPY $vgpr0", last="SI_RETURN implicit %{}"):
    steps = (step.format(n + 1, n) for n in range(length))
    return function_of("\n".join([first, *steps, last.format(length)]))


def test_a_loop_is_followed_in_one_place():
    calls = []

    @Combine.on(Op("G_ADD", "x", "y"))
    def swap(site, x, y):
        calls.append(x)
        return site.build("G_ADD", site.type, y, x)

    function = chain("%a{0}:_(s32) = G_ADD %{1}, %0\n%{0}:_(s32) = G_ABS %a{0}", 40)
    with pytest.raises(mir.MirError, match="loop here"):
        legalizer.combine(function, [swap])
    assert len(calls) < 2500  # all forty up to the limit would be 21,000


def test_a_long_walk_is_no_loop_and_looks_only_nearby():
    """Each product's operand gets two truncations, which must be joined before the next step."""
    looks = []
    watch = Combine("watch", (Op("G_MUL"),), lambda site: looks.append(site.instruction))
    first, last = "%0:_(s64) = COPY $vgpr0_vgpr1", "%t:_(s32) = G_TRUNC %{}\n$vgpr0 = COPY %t"
    function = chain("%{0}:_(s64) = G_MUL %{1}, %{1}", 220, first, last)
    stock = {each.name: each for each in legalizer.stock_combines(function.target)}
    legalizer.combine(function, [watch, stock["only_the_low_word_is_used"]])
    assert "(s64) = G_MUL" not in str(function)
    assert len(looks) < 220 * 12


def test_a_chain_of_copies_moves_each_user_once():
    function, edits = chain("%{0}:_(s32) = COPY %{1}\n$vgpr1 = COPY %{0}", 100), []
    function.observers.append(edits.append)
    legalizer.combine(function)
    assert str(function).count("$vgpr1 = COPY %0") == 100
    assert len(edits) < 100 * 8


def test_a_debug_value_keeps_no_code_alive():
    function = function_of(MASKED + "%dead:_(s32) = G_ABS %x\nDBG_VALUE %dead(s32), $noreg")
    legalizer.combine(function)
    assert "G_ABS" not in str(function)
    assert "DBG_VALUE $noreg, $noreg" in str(function)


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


def test_the_report_counts_what_no_fact_paid_for():
    body = "".join(f"%{n}:_(s32) = COPY %x\n$vgpr1 = COPY %{n}\n" for n in range(4))
    _, *lines = str(legalizer.combine(function_of(MASKED + body))).split("\n")
    assert [line.split()[0] for line in lines[:-1]] == ["line", "line"]
    assert lines[-1] == "  4 by plain_copy"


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


@needs_llc
@pytest.mark.parametrize(
    ("operation", "constant", "selected"),
    [
        ("G_FMUL %x, %k", "G_FCONSTANT float 1.0", "v_mul_f32"),
        ("G_FSUB %k, %x", "G_FCONSTANT float -0.0", "v_sub"),
        ("G_FLDEXP %x, %k", "G_CONSTANT i32 0", "v_ldexp_f32"),
    ],
)
@pytest.mark.parametrize("whole", [False, True])
def test_a_constant_that_a_combine_finds_costs_no_flush(operation, constant, selected, whole):
    body = f"""%x:_(s32) = COPY $vgpr0
%literal:_(s32) = {constant}
%true:_(s1) = G_CONSTANT i1 true
%k:_(s32) = G_SELECT %true, %literal, %x
%r:_(s32) = {operation}
$vgpr0 = COPY %r
SI_RETURN implicit $vgpr0"""
    function = function_of(body, **GFX900, llc_flags=["-denormal-fp-math-f32=preserve-sign"])
    if whole:
        legalizer.legalize(function, passes=passes.COMBINING)
    else:
        legalizer.combine(function)
    assert "G_SELECT" not in str(function)
    assert selected in llc(str(function), *FOR_GFX900[:-1], "-start-before=legalizer")
