"""Integer legalization beside what is no plain integer: invokes, vectors, debug values, tables."""

import re

import pytest

import gisel
import legalizer
import mir
from benchmarks.integers.checking import illegal_types
from gisel import testing
from legalizer import RuleSet, Table, lower_integer
from mir import LLT, S1, S8, S16, S32, interpreter
from tests.support import function_of

WORDS = "".join(f"%a{number}:_(s32) = COPY $x1{number}\n" for number in range(4))


def legalized(body, table=None):
    before = function_of(f"bb.0:\n{WORDS}{body}", triple="riscv32", features="+m")
    after = before.copy()
    legalizer.legalize(after, table)
    mir.verify(after)
    assert table or not illegal_types(after)
    assert testing.assert_refines(before, after, runs=8).conclusive
    return after


INVOKE = """
bb.0:
  successors: %bb.1, %bb.2
  liveins: $x10, $x11, $x12, $x13
  {entry}
  G_INVOKE_REGION_START
  EH_LABEL <mcsymbol .Lbefore>
  PseudoCALL target-flags(riscv-call) &may_throw, csr_ilp32_lp64, implicit-def $x1{result}
  EH_LABEL <mcsymbol .Lafter>
  G_BR %bb.1
bb.1:
  {normal}
  PseudoRET implicit $x10
bb.2 (landing-pad):
  liveins: $x10, $x11
  {phi}
  EH_LABEL <mcsymbol .Lpad>
  %exception:_(s32) = COPY $x10
  {pad}
  PseudoRET implicit $x10
"""


def invoking(entry, pad, phi="", result="", normal="$x10 = COPY %a0", table=None):
    """The legalized function, in which the landing pad reads nothing that follows the call."""
    text = INVOKE.format(entry=WORDS + entry, pad=pad, phi=phi, result=result, normal=normal)
    (function,) = mir.parse(text, "riscv32", features="+m")
    legalizer.legalize(function, table)
    mir.verify(function)
    (start,) = (each for each in function.instructions() if "INVOKE" in each.opcode)
    rest = list(start.block)[list(start.block).index(start) :]
    skipped = {register for each in rest for register in each.defs if register[0] == "%"}
    assert not skipped & {register for each in function.block(2) for register in each.uses}
    return function


def test_a_landing_pad_gets_its_constants_and_its_phis_words_from_before_the_call():
    function = invoking(
        "%x:_(s8) = G_TRUNC %a1\n%long:_(s64) = G_SEXT %a2",
        "%y:_(s64) = G_ZEXT %p\n%z:_(s64) = G_MUL %y, %q\n%r:_(s32) = G_CTPOP %z\n$x10 = COPY %r",
        phi="%p:_(s8) = G_PHI %x, %bb.0\n%q:_(s64) = G_PHI %long, %bb.0",
    )
    assert not illegal_types(function)


def test_what_an_invoke_returns_is_extended_after_the_call():
    function = invoking(
        "",
        "",
        result=", implicit-def $x10\n%word:_(s32) = COPY $x10\n%byte:_(s8) = G_TRUNC %word",
        normal="%p:_(s8) = G_PHI %byte, %bb.0\n%r:_(s32) = G_ZEXT %p\n$x10 = COPY %r",
        table=Table("halves", {"G_PHI": RuleSet().widen_scalar(S16).legal()}),
    )
    lines = [str(each) for each in function.block(0)]
    call, half = (next(n for n, s in enumerate(lines) if op in s) for op in ("CALL", "(s16) ="))
    assert call < half


def test_a_landing_pad_keeps_its_registers_when_a_division_becomes_a_call():
    function = invoking(
        "%x:_(s64) = G_MERGE_VALUES %a0, %a1\n%y:_(s64) = G_MERGE_VALUES %a2, %a3\n"
        "%q:_(s64) = G_UDIV %x, %y\n%low:_(s32) = G_TRUNC %q",
        "%r:_(s32) = G_ADD %exception, %low\n$x10 = COPY %r",
    )
    assert "__udivdi3" in str(function)
    assert function.definition("%exception").block.number == 2
    assert "liveins: $x10, $x11" in "".join(function.block(2).heading)


def test_a_canonicalize_for_a_landing_pad_stands_before_the_call():
    def quiet(site):
        site.become("G_FMINNUM_IEEE")
        site.require_quiet()

    uses = "%r{0}:_(s32) = G_FMINNUM %a0, %one\n$x10 = COPY %r{0}"
    function = invoking(
        "%one:_(s32) = G_FCONSTANT float 1.0",
        uses.format(1),
        normal=uses.format(2),
        table=Table("quieting", {"G_FMINNUM": RuleSet().custom(quiet)}),
    )
    assert [each.opcode for each in function.block(0)].count("G_FCANONICALIZE") == 1


def test_a_debug_value_whose_definition_is_gone_names_no_register():
    body = "DBG_VALUE %gone:_(s64), $noreg\nDBG_VALUE %a0, $noreg\n$x11 = COPY %a0"
    function = function_of(WORDS + body, triple="riscv32")
    legalizer.legalize(function)
    values = [each.uses[0] for each in function.instructions() if each.opcode == "DBG_VALUE"]
    assert values == ["$noreg", "%a0"]


@pytest.mark.parametrize(
    ("type", "flag"), [("<8 x s1>", ""), ("<3 x s4>", ""), ("<3 x s8>", "volatile ")]
)
def test_a_vector_that_cannot_be_split_in_memory_moves_as_a_number(type, flag):
    after = legalized(f"""
        %p:_(p0) = G_INTTOPTR %a0
        %q:_(p0) = G_INTTOPTR %a1
        %x:_({type}) = G_LOAD %p :: ({flag}load ({type}), align 1)
        %y:_({type}) = G_SHUFFLE_VECTOR %x, %x, shufflemask({", ".join("2" * int(type[1]))})
        %z:_({type}) = G_XOR %x, %y
        G_STORE %z, %q :: ({flag}store ({type}), align 1)""")
    accesses = [each.memory[0] for each in after.instructions() if each.memory]
    assert {"volatile" in each.flags for each in accesses} == {bool(flag)}


@pytest.mark.parametrize(
    "line",
    [
        "%u:_(<2 x s8>), %r:_(<2 x s8>) = G_UNMERGE_VALUES %v",
        "%r:_(<2 x s8>) = G_EXTRACT_SUBVECTOR %v, 2",
        "%r:_(<2 x s8>) = G_EXTRACT %v, 8",
        "%r:_(<2 x s8>) = G_BUILD_VECTOR_TRUNC %a0, %a1",
        "%u:_(<4 x s8>) = G_INSERT_SUBVECTOR %v, %w, 2\n%r:_(s32) = G_BITCAST %u",
        "%u:_(<4 x s8>) = G_INSERT %v, %w, 8\n%r:_(s32) = G_BITCAST %u",
    ],
)
def test_lanes_are_regrouped(line):
    ending = "%n:_(s16) = G_BITCAST %r\n%z:_(s32) = G_ZEXT %n\n$x10 = COPY %z"
    legalized(f"""
        %v:_(<4 x s8>) = G_BITCAST %a0
        %half:_(s16) = G_TRUNC %a1
        %w:_(<2 x s8>) = G_BITCAST %half
        {line}
        {"$x10 = COPY %r" if "INSERT" in line else ending}""")


def test_a_bitcast_does_not_spread_poison():
    body = """
        %x:_(s16) = G_TRUNC %a0
        %far:_(s16) = G_TRUNC %a1
        %poison:_(s16) = G_SHL %x, %far
        %v:_(<3 x s16>) = G_BUILD_VECTOR %poison, %x, %x
        %w:_(<2 x s24>) = G_BITCAST %v
        %low:_(s24), %high:_(s24) = G_UNMERGE_VALUES %w
        %r:_(s32) = G_ZEXT %high
        $x10 = COPY %r"""
    inputs = {"$x10": 0x1234, "$x11": 99, "$x12": 0, "$x13": 0}
    assert interpreter.run(legalized(body), inputs).results["$x10"] == 0x123412


def test_a_condition_may_be_wider_than_a_register():
    legalized("""
        %c:_(s64) = G_ICMP intpred(slt), %a0, %a1
        %r:_(s32) = G_SELECT %c, %a2, %a3
        %low:_(s32), %high:_(s32) = G_UNMERGE_VALUES %c
        G_BRCOND %c, %bb.2
      bb.1:
        G_BR %bb.2
      bb.2:
        %s:_(s32) = G_PHI %r, %bb.0, %high, %bb.1
        $x10 = COPY %s""")


def test_an_atomic_load_may_be_extended_to_several_registers():
    legalized("""
        %p:_(p0) = G_INTTOPTR %a0
        %x:_(s64) = G_SEXTLOAD %p :: (load monotonic (s16))
        %low:_(s32), %high:_(s32) = G_UNMERGE_VALUES %x
        $x10 = COPY %low
        $x11 = COPY %high""")


def test_verify_has_the_patience_for_a_long_division():
    body = """
        %x:_(s256) = G_MERGE_VALUES %a0, %a1, %a2, %a3, %a0, %a1, %a2, %a3
        %y:_(s256) = G_CONSTANT i256 1000
        %q:_(s256) = G_UDIV %x, %y
        %r:_(s32) = G_TRUNC %q
        $x10 = COPY %r"""
    before = function_of(WORDS + body, triple="riscv32", features="+m")
    after = before.copy()
    legalizer.legalize(after)
    assert gisel.verify_function(before, after, runs=2, timeout=0).method.value == "tested"


def test_a_pointer_is_not_shifted_as_if_it_were_a_number():
    body = "%p:_(p0) = G_INTTOPTR %a0\n%x:_(s16) = G_EXTRACT %p, 16\n%r:_(s32) = G_ZEXT %x\n"
    table = Table("mine", {"G_EXTRACT": RuleSet().lower(lower_integer).legal()})
    assert "G_EXTRACT" in str(legalized(f"{body}$x10 = COPY %r", table))


@pytest.mark.parametrize("extension", ["G_ZEXT", "G_SEXT", "G_ANYEXT"])
def test_a_table_needs_no_rule_for_an_extension_that_is_taken_apart(extension):
    words = RuleSet().legal_for(S32).clamp_scalar(S32, S32)
    body = f"""
        %x:_(s8) = G_TRUNC %a0
        %y:_(s128) = G_MERGE_VALUES %a0, %a1, %a2, %a3
        %long:_(s96) = {extension} %x
        %cut:_(s96) = G_TRUNC %y
        %r:_(s96) = G_AND %long, %cut
        %r0:_(s32), %r1:_(s32), %r2:_(s32) = G_UNMERGE_VALUES %r
        %l0:_(s32), %l1:_(s32), %l2:_(s32) = G_UNMERGE_VALUES %long
        $x10 = COPY %r0
        $x11 = COPY %r2
        $x12 = COPY %l1"""
    assert not illegal_types(legalized(body, Table("words", {"G_AND": words})))


@pytest.mark.parametrize(
    "rules",
    [
        RuleSet().narrow_scalar(S8),
        RuleSet().narrow_scalar(LLT(12)),
        RuleSet().widen_scalar(LLT(40)),
    ],
)
def test_a_byte_swap_is_built_only_for_pairs_of_bytes(rules):
    table = Table("mine", {"G_BSWAP": rules.legal()})
    assert "G_BSWAP" not in str(legalized("%r:_(s32) = G_BSWAP %a0\n$x10 = COPY %r", table))


def test_a_rotation_of_lanes_is_expanded():
    body = """
        %x:_(<4 x s8>) = G_BITCAST %a0
        %y:_(<4 x s8>) = G_BITCAST %a1
        %z:_(<4 x s8>) = G_ROTL %x, %y
        %r:_(s32) = G_BITCAST %z
        $x10 = COPY %r"""
    table = Table("mine", {"G_ROTL": RuleSet().widen_scalar(S16, lanes=True)})
    assert "G_ROTL" not in str(legalized(body, table))


def test_a_three_way_compare_needs_two_bits():
    body = "%x:_(s1) = G_TRUNC %a0\n%y:_(s1) = G_TRUNC %a1\n%r:_(s32) = G_SCMP %x, %y"
    with pytest.raises(mir.MirError, match="s1 cannot hold"):
        legalized(body, Table("bits", {"G_SCMP": RuleSet().narrow_scalar(S1).legal()}))


def test_a_known_overflow_is_the_targets_true():
    body = """
        %top:_(s8) = G_CONSTANT i8 200
        %x:_(<2 x s8>) = G_BUILD_VECTOR %top, %top
        %r:_(<2 x s8>), %c:_(<2 x s16>) = G_UADDO %x, %x
        $s0 = COPY %c"""
    before = function_of(body, triple="aarch64")
    after = before.copy()
    rules = RuleSet().widen_scalar(S16, lanes=True).legal()
    legalizer.legalize(after, Table("mine", {"G_UADDO": rules}))
    assert interpreter.run(after, {}).results == interpreter.run(before, {}).results


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RuleSet().clamp_scalar(0, S8, S32), "a type index goes by `index=`"),
        (lambda: RuleSet().widen_scalar(32), "32 is not a type"),
        (lambda: RuleSet().widen_scalar(S32, 1), "1 is not a predicate"),
        (lambda: RuleSet().fewer_elements(S32), "a number of lanes"),
        (lambda: RuleSet().legal_for([S32, S32]), "or a tuple of types"),
    ],
)
def test_arguments_in_llvms_order_are_refused_with_the_remedy(make, cause):
    with pytest.raises(TypeError, match=re.escape(cause)):
        make()
