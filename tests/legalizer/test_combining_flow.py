"""Combines at phis and branches: where new code stands, and what llc then makes of the lanes."""

import re

import pytest

import legalizer
import mir
from gisel.testing import assert_refines
from legalizer import Combine, passes
from mir import Op
from tests.support import GFX900, function_of, llc

needs_llc = pytest.mark.needs("llc-22")
FOR_GFX900 = ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-global-isel", "-verify-machineinstrs")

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


def phi_banks(function):
    stages = ("-start-before=legalizer", "-stop-after=regbankselect")
    return set(re.findall(r":(\w+)\(.*\) = G_PHI", llc(str(function), *FOR_GFX900, *stages)))


def join_of(values, type, use="SI_RETURN implicit %both"):
    """`values` defines %first and %second, which meet behind a divergent branch."""
    text = re.sub(r"    %second.*\n", "", JOIN).partition("    %low")[0]
    text = re.sub(r"%first:.*", values.replace("\n", "\n    "), text)
    text = text.replace("%both:_(<2 x s32>)", f"%both:_({type})") + "    "
    return mir.parse(text + use.replace("\n", "\n    ") + "\n", **GFX900)["f"]


def constants(type):
    element = type.element
    lines = [f"%{k}:_({element}) = G_CONSTANT i{type.width} {k % 2}" for k in (8, 9)]
    for name, k in (("first", 8), ("second", 9)):
        lanes = ", ".join([f"%{k}"] * type.lanes)
        lines += [f"%{name}:_({type}) = {'G_BUILD_VECTOR' if type.is_vector else 'COPY'} {lanes}"]
    return "\n".join(lines)


def stored(type, value="%both"):
    return (
        f"%p:_(p3) = G_INTTOPTR %x\nG_STORE {value}, %p :: (store ({type}), addrspace 3)\nSI_RETURN"
    )


TWO_RESULTS = """%pair:_(s64) = G_SEXT %n
%first:_(s32), %second:_(s32) = G_UNMERGE_VALUES %pair"""
EXTENDED = "%wide:_(s64) = G_ZEXT %both\n" + stored("s64", "%wide")
ODD_TYPES = ("s8", "s16", "s48", "s96", "<4 x s8>", "<3 x s16>", "<8 x s16>")
JOINS = {
    "two results of one instruction": (TWO_RESULTS, "s32", stored("s32")),
    "extended": (constants(mir.S32), "s32", EXTENDED),
    **{each: (constants(mir.LLT.parse(each)), each, stored(each)) for each in ODD_TYPES},
}


@needs_llc
@pytest.mark.parametrize("case", JOINS)
def test_llc_cannot_take_a_phi_back_to_a_scalar_register(case):
    before = join_of(*JOINS[case])
    after = before.copy()
    legalizer.legalize(after)
    assert phi_banks(before) == {"sgpr"}
    assert phi_banks(after) == {"vgpr"}
    assert_refines(before, after, runs=5)


@needs_llc
def test_a_phi_is_also_held_after_llcs_legalizer():
    values = """%nine:_(s32) = G_CONSTANT i32 9
%more:_(s32) = G_UMAX %x, %nine
%first:_(s32) = G_UMIN %more, %one
%second:_(s32) = COPY %n"""
    text = str(join_of(values, "s32", stored("s32")))
    (function,) = mir.parse(llc(text, *FOR_GFX900, "-run-pass=legalizer"), **GFX900)
    assert legalizer.combine(function).combined
    assert "G_UMIN" not in str(function)
    assert ":vgpr(s32) = G_PHI" in llc(str(function), *FOR_GFX900, "-run-pass=regbankselect")


def test_no_code_comes_before_the_lanes_are_woken():
    """Behind a loop none is active until then."""
    function = join_of("%first:_(s64) = G_SEXT %x\n%second:_(s64) = G_SEXT %n", "s64")
    assert "phi_in_one_word" in {step.rule for step in legalizer.combine(function).combined}
    opening = [each.operation for each in function.block(2)][:3]
    assert opening == ["G_PHI", "llvm.amdgcn.end.cf", "G_SEXT"]


def test_no_code_comes_before_a_landing_pad():
    body = """
    bb.0:
      successors: %bb.1
      %seven:_(s32) = G_CONSTANT i32 7
    bb.1 (landing-pad):
      %same:_(s32) = G_PHI %seven, %bb.0
      EH_LABEL <mcsymbol pad>
      $w0 = COPY %same
    """
    function = function_of(body, triple="aarch64")
    legalizer.combine(function)
    assert [each.opcode for each in function.block(1)] == ["EH_LABEL", "G_CONSTANT", "COPY"]


def test_what_reads_a_replaced_phi_comes_after_its_replacement():
    body = """
    bb.0:
      %x:_(s32) = COPY $vgpr0
    bb.1:
      %a:_(s32) = G_PHI %x, %bb.0
      %b:_(s32) = G_PHI %x, %bb.0
      SI_RETURN implicit %b
    bb.2:
      SI_RETURN implicit %a
    """

    @Combine.on(Op("G_PHI"))
    def from_the_last(site):
        return site.build(
            "G_FREEZE", site.type, site.instruction.prev.defs[0] if site.instruction.prev else "%x"
        )

    function = function_of(body)
    assert_refines(function, lambda copy: legalizer.combine(copy, [from_the_last]))
    legalizer.combine(function, [from_the_last])
    assert [each.defs for each in function.block(1)] == [("%a",), ("%b",), ()]


# The block that only tests a flag stands before the one that always goes to it.
TEST_BEFORE_ITS_SOURCE = """
    bb.0:
      %x:_(s32) = COPY $vgpr0
      %yes:_(s1) = G_CONSTANT i1 true
      %no:_(s1) = G_CONSTANT i1 false
      %c:_(s1) = G_TRUNC %x
      G_BRCOND %c, %bb.4
    bb.1:
      %flag:_(s1) = G_PHI %yes, %bb.0, %no, %bb.4
      G_BRCOND %flag, %bb.3
    bb.2:
      $vgpr0 = COPY %x
      SI_RETURN implicit $vgpr0
    bb.3:
      SI_RETURN
    bb.4:
      G_BRCOND %yes, %bb.1
    bb.5:
      %late:_(s32) = G_ABS %x
      $vgpr1 = COPY %late
      SI_RETURN implicit $vgpr1
"""


def test_two_edits_of_one_branch_take_turns():
    function = function_of(TEST_BEFORE_ITS_SOURCE)
    assert_refines(function, legalizer.combine)
    rules = [step.rule for step in legalizer.combine(function).combined]
    assert rules == ["branch_decided_by_the_way_in", "decided_branch"]
    mir.verify(function)


def test_a_debug_value_outlives_its_block():
    function = function_of(
        TEST_BEFORE_ITS_SOURCE.replace("bb.3:", "bb.3:\n      DBG_VALUE %late, 0")
    )
    legalizer.combine(function)
    assert "DBG_VALUE $noreg" in str(function)
