"""Through gisel, llc's code is no longer than it is in one go."""

import re

import pytest

import legalizer
import mir
from benchmarks import corpus
from gisel.testing import assert_refines
from tests.math_functions import finish, translated
from tests.support import GFX900

needs_llc = pytest.mark.needs("llc-22")

KERNELS = """
define amdgpu_kernel void @reads_the_pointer_twice(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %size = load i32, ptr addrspace(4) %hidden
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %again = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = add i32 %size, %x
  store volatile i32 %sum, ptr addrspace(1) %out
  store volatile i32 %again, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @uses_the_stack(ptr addrspace(1) %out, i32 %i) {
  %slots = alloca [64 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %slots, i32 %i
  %value = load volatile i32, ptr addrspace(5) %slot
  store i32 %value, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @reads_nothing() {
  ret void
}
"""


CALLS = """
define amdgpu_kernel void @caller(ptr addrspace(1) %p) {
  %x = load volatile float, ptr addrspace(1) %p
  %y = call float @callee(float %x)
  %z = call float @llvm.maxnum.f32(float %y, float %x)
  store float %z, ptr addrspace(1) %p
  ret void
}
define internal float @callee(float %x) noinline norecurse {
  %y = fadd float %x, %x
  ret float %y
}
"""
# llc does not compile the first function.
FENCES = """
define internal void @unused() {
  ret void
}
; llc removes the block that is the first to name a scope.
define void @first(i1 inreg %c) {
entry:
  br label %now
never:
  fence syncscope("agent") seq_cst
  ret void
now:
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  fence syncscope("wavefront") release
  store volatile i32 2, ptr addrspace(1) %p
  fence syncscope("workgroup") acquire
  store volatile i32 3, ptr addrspace(1) %p
  fence syncscope("agent") acq_rel
  %x = load volatile float, ptr addrspace(1) %p
  %y = call float @llvm.maxnum.f32(float %x, float 2.0)
  store float %y, ptr addrspace(1) %p
  ret void
}
"""
CLAMP_WITH_A_HOLE = """
define <2 x half> @f(<2 x half> %x) {
  %t = fadd <2 x half> %x, %x
  %a = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %t, <2 x half> <half 0.0, half poison>)
  %b = call <2 x half> @llvm.minnum.v2f16(<2 x half> %a, <2 x half> <half poison, half 1.0>)
  ret <2 x half> %b
}
"""
UNDEF_PHI = """
define <4 x float> @f(ptr addrspace(1) %p, i1 inreg %skip) {
entry:
  br i1 %skip, label %join, label %load
load:
  %x = load volatile float, ptr addrspace(1) %p
  %lane = insertelement <4 x float> poison, float %x, i32 0
  %splat = shufflevector <4 x float> %lane, <4 x float> poison, <4 x i32> zeroinitializer
  br label %join
join:
  %v = phi <4 x float> [ %splat, %load ], [ poison, %entry ]
  %max = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %v, <4 x float> zeroinitializer)
  ret <4 x float> %max
}
"""
BOOLEAN_PHI = """
define void @f(ptr addrspace(1) inreg %p, i32 inreg %k, float inreg %x, i32 %lane) {{
entry:
  %skip = icmp eq i32 {branch}, 0
  br i1 %skip, label %join, label %test
test:
  store volatile i32 1, ptr addrspace(1) %p
  {test}
  br label %join
join:
  %go = phi i1 [ %holds, %test ], [ true, %entry ]
  br i1 %go, label %more, label %end
more:
  store volatile i32 2, ptr addrspace(1) %p
  br label %end
end:
  ret void
}}
"""
FLOAT_TEST = "%holds = fcmp olt float %x, 2.0"
SELECTABLE = {
    "divergent branch": ("%lane", FLOAT_TEST),
    "divergent value": ("%k", "%holds = icmp ult i32 %lane, 7"),
    "scalar": ("%k", "%holds = icmp ult i32 %k, 7"),
    "vector register": ("%k", "%n = fptoui float %x to i32\n  %holds = trunc i32 %n to i1"),
}


def code(assembly):
    return re.findall(r"(?m)^\t\w.*", assembly)


def in_one_go(ir, cpu="gfx900"):
    return code(corpus.llc(f"-mcpu={cpu}", "-global-isel", input=ir))


def through_gisel(ir, cpu="gfx900"):
    module = mir.parse(translated(ir, cpu), cpu=cpu)
    for function in module:
        legalizer.legalize(function)
    return code(finish(module, cpu))


@needs_llc
@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
@pytest.mark.parametrize(
    "ir",
    [KERNELS, CALLS, FENCES, CLAMP_WITH_A_HOLE, UNDEF_PHI],
    ids=["kernels", "calls", "fences", "clamp", "phi"],
)
def test_the_code_is_the_same(ir, cpu):
    assert through_gisel(ir, cpu) == in_one_go(ir, cpu) != []


@needs_llc
def test_a_file_that_is_only_printed_keeps_its_order():
    text = translated(CALLS)
    assert mir.parse(text).ir.text in str(mir.parse(text))


@needs_llc
def test_fences_that_differ_from_the_irs_are_left_alone():
    text = translated(FENCES).replace("G_FENCE 6, 2", "G_FENCE 6, 1")
    fences = re.compile("G_FENCE.*")
    assert "G_FENCE 6, 1" in fences.findall(str(mir.parse(text))) == fences.findall(text)


def test_a_dangling_link_is_blanked_in_any_other_spelling():
    entries = (
        "liveins:\n- reg: '$vgpr0'\n  virtual-reg: '%0'\n- reg: '$vgpr1'\n  virtual-reg: '%1'\n"
    )
    module = mir.parse(
        f"name: f\n{entries}body: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n", **GFX900
    )
    assert entries.replace("%1", "") in str(module)


@needs_llc
def test_a_uniform_phi_of_lane_masks_is_widened(monkeypatch):
    monkeypatch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")
    ir = BOOLEAN_PHI.format(branch="%k", test=FLOAT_TEST)
    with pytest.raises(AssertionError, match=r"cannot select.*G_PHI"):
        finish(translated(ir))
    assert through_gisel(ir)
    assert_refines(mir.parse(translated(ir), **GFX900)["f"], legalizer.legalize)


@needs_llc
@pytest.mark.parametrize(("branch", "test"), SELECTABLE.values(), ids=SELECTABLE)
def test_a_phi_that_llc_can_select_is_not(branch, test):
    (function,) = mir.parse(translated(BOOLEAN_PHI.format(branch=branch, test=test)), **GFX900)
    legalizer.legalize(function)
    assert "(s1) = G_PHI" in str(function)
    assert not function.is_edited
