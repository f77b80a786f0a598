"""The driver's list of passes."""

import itertools

import pytest

import legalizer
import mir
from gisel.testing import assert_refines
from legalizer import passes
from mir.rewriting import remove_dead_code
from tests.math_functions import operations, text_of
from tests.support import GFX900, function_of

NESTED = """%q:_(T) = G_FCANONICALIZE %x
    %again:_(T) = G_FCANONICALIZE %q
    %max:_(T) = G_FMAXNUM %again, %y
    %is_nan:_(s1) = G_FCMP floatpred(uno), %max, %max
    %min:_(T) = G_FMINNUM %max, %y
    %r:_(T) = G_SELECT %is_nan, %x, %min"""


def function_with(body):
    return mir.parse(text_of(body, "s32"), file="a.mir", **GFX900)["f"]


def test_the_stock_passes_give_the_same_in_any_order():
    before, results = function_with(NESTED), set()
    for order in itertools.permutations(passes.STANDARD):
        after = before.copy()
        legalizer.legalize(after, passes=order)
        assert_refines(before, after, runs=10)
        results.add(tuple(operations(after)))
    (result,) = results
    assert result.count("G_FCANONICALIZE") == 2


def test_a_pass_can_be_left_out():
    function = function_with(NESTED)
    assert not legalizer.legalize(function, passes=[passes.lower, passes.quiet]).removed
    assert operations(function).count("G_FCANONICALIZE") == 3


def test_but_not_the_quieting_that_a_lowering_asked_for():
    with pytest.raises(mir.MirError, match=r"G_FMAXNUM_IEEE of s32: .* add `passes.quiet`"):
        legalizer.legalize(function_with(NESTED), passes=[passes.lower])


def test_what_a_users_pass_builds_is_lowered():
    def add_to_min(job):
        for each in list(job.function.instructions()):
            if each.opcode == "G_FADD":
                job.builder.update(each, operation="G_FMINNUM")

    function = function_with("%r:_(T) = G_FADD %x, %y")
    report = legalizer.legalize(function, passes=[*passes.STANDARD, add_to_min])
    assert "G_FMINNUM_IEEE" in operations(function) and len(report.inserted) == 2


def test_passes_that_never_settle_are_named():
    def swap(job):
        add = job.function.definition("%r")
        job.builder.update(add, operands=add.uses[::-1])

    function = function_with("%r:_(T) = G_FADD %x, %y")
    with pytest.raises(mir.MirError, match=r"do not settle: .* edits by `swap`\n") as caught:
        legalizer.legalize(function, passes=[swap, *passes.STANDARD])
    assert caught.value.location.line == function.definition("%r").line


def test_dead_code_goes_and_effects_stay():
    function = function_of("""bb.0:
        %p:_(p1) = COPY $vgpr0_vgpr1
        %x:_(s32) = COPY $vgpr2
        %dead_copy:_(s32) = COPY $vgpr3
        %c:_(s1) = G_TRUNC %x
        %dead_load:_(s32) = G_LOAD %p :: (load (s32), addrspace 1)
        %volatile:_(s32) = G_LOAD %p :: (volatile load (s32), addrspace 1)
        %atomic:_(s32) = G_ATOMICRMW_ADD %p, %x
        %strict:_(s32) = G_STRICT_FADD %x, %x
        %unknown:_(s32) = MY_OP %x
        %time:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.s.memtime)
        %dead_rcp:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %dead_load
        bb.1:
        %dead_phi:_(s32) = G_PHI %x, %bb.0, %dead_sum, %bb.1
        %dead_sum:_(s32) = G_ADD %dead_phi, %x
        G_BRCOND %c, %bb.1
        bb.2:
        %stored:_(s32) = G_ADD %x, %x
        G_STORE %stored, %p :: (store (s32), addrspace 1)""")
    dead = [name for name in function.definitions if name.startswith("%dead")]
    assert [each.defs[0] for each in remove_dead_code(mir.Builder(function))] == dead
    mir.verify(function)
