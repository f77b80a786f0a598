"""The target rules whose values come from other lanes, the launch or memory."""

import random

import pytest

import analysis
from mir import interpreter
from tests.support import function_of

LANE_OPERATIONS = """
    %x:_(s32) = COPY $vgpr0
    %y:_(s32) = COPY $vgpr1
    %mask:_(s32) = G_CONSTANT i32 {mask}
    %base:_(s32) = G_CONSTANT i32 {base}
    %lane:_(s32) = G_CONSTANT i32 9
    %some:_(s32) = G_AND %x, %mask
    %low:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.mbcnt.lo), %some(s32), %base(s32)
    %high:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.mbcnt.hi), %some(s32), %base(s32)
    %both:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.mbcnt.hi), %y(s32), %low(s32)
    %first:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readfirstlane), %some(s32)
    %ninth:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.readlane), %low(s32), %lane(s32)
    %moved:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.ds.bpermute), %y(s32), %low(s32)
    %put:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.writelane), %base, %lane, %some
    %size:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.wavefrontsize)
    %any:_(s32) = G_AMDGPU_READANYLANE %some
    %all:_(s32) = G_INTRINSIC_CONVERGENT intrinsic(@llvm.amdgcn.set.inactive), %some, %base
"""
KERNEL = """--- |
  define {convention} void @f() {attributes} {{ ret void }}
  !0 = !{{i32 256, i32 4, i32 1}}
...
---
name: f
body: |
  bb.0:
    %0:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem.id.y)
...
"""


def assert_facts_hold(function, executions):
    facts = analysis.analyze(function)
    for execution in executions:
        assert execution.ending is interpreter.Ending.RETURNED
        for register, value in execution.values.items():
            if isinstance(value, int) and register in function.types:
                assert value in facts.fact(register), (register, hex(value), execution.inputs)


def random_runs(function, count=200):
    rng, program = random.Random(0), interpreter.Program(function)

    def supply(name, width):
        return rng.choice((0, (1 << width) - 1, rng.getrandbits(width)))

    return [program.run({}, supply=supply) for _ in range(count)]


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
@pytest.mark.parametrize(("mask", "base"), [(-1, 0), (-1, -3), (0x80000F01 - 2**32, 256)])
def test_facts_hold_in_every_lane_of_a_wave(cpu, mask, base):
    function = function_of(LANE_OPERATIONS.format(mask=mask, base=base), triple="amdgcn", cpu=cpu)
    rng, lanes = random.Random(0), range(function.target.wave_size)
    for draw in (lambda: 0xFFFFFFFF, lambda: rng.getrandbits(32)):
        inputs = [{"$vgpr0": draw(), "$vgpr1": draw()} for _ in lanes]
        assert_facts_hold(function, interpreter.Program(function).run_lockstep(inputs))


@pytest.mark.parametrize(
    ("convention", "attributes", "bits"),
    [
        ("amdgpu_kernel", "", 10),
        ("amdgpu_ps", "", 6),
        ("amdgpu_kernel", '"amdgpu-flat-work-group-size"="1,128"', 7),
        ("amdgpu_kernel", '"amdgpu-flat-work-group-size"="128,64"', 10),
        ("amdgpu_kernel", "!reqd_work_group_size !0", 2),
    ],
)
def test_a_work_item_id_is_below_the_group_size(convention, attributes, bits):
    function = function_of(KERNEL.format(convention=convention, attributes=attributes))
    assert analysis.analyze(function).fact("%0").umax == (1 << bits) - 1
    assert_facts_hold(function, random_runs(function))


@pytest.mark.parametrize("name", [name for name in analysis.RULES if ".sreg." in name])
def test_nvptx_special_registers(name):
    function = function_of(f"%0:_(s32) = G_INTRINSIC intrinsic(@{name})", triple="nvptx64")
    assert analysis.analyze(function).known_bits("%0").leading_zeros
    assert_facts_hold(function, random_runs(function, 50))


@pytest.mark.parametrize(
    ("suffix", "sign_bits"), [("UBYTE", 24), ("SBYTE", 25), ("USHORT", 16), ("SSHORT", 17)]
)
def test_narrow_buffer_loads_extend(suffix, sign_bits):
    function = function_of(f"""
        %0:_(<4 x s32>) = COPY $sgpr0_sgpr1_sgpr2_sgpr3
        %1:_(s32) = G_CONSTANT i32 0
        %2:_(s32) = G_AMDGPU_BUFFER_LOAD_{suffix} %0(<4 x s32>), %1(s32), %1, %1, 0, 0, 0
    """)
    assert analysis.analyze(function).num_sign_bits("%2") == sign_bits
    assert_facts_hold(function, random_runs(function, 50))


@pytest.mark.parametrize(
    ("triple", "cpu", "line", "leading_zeros"),
    [
        ("amdgcn", "tahiti", "G_INTRINSIC intrinsic(@llvm.amdgcn.groupstaticsize)", 16),
        ("amdgcn", "gfx900", "G_INTRINSIC intrinsic(@llvm.amdgcn.groupstaticsize)", 15),
        ("amdgcn", "gfx950", "G_INTRINSIC intrinsic(@llvm.amdgcn.groupstaticsize)", 14),
        ("riscv32", None, "G_READ_VLENB", 18),
    ],
)
def test_sizes_of_the_machine_are_bounded(triple, cpu, line, leading_zeros):
    function = function_of(f"%0:_(s32) = {line}", triple=triple, cpu=cpu)
    assert analysis.analyze(function).known_bits("%0").leading_zeros == leading_zeros
    assert_facts_hold(function, random_runs(function, 20))


@pytest.mark.parametrize(
    ("convention", "attribute", "bounds"),
    [
        ("ptx_kernel", '"nvvm.maxntid"="10,20"', [(0, 199), (1, 200), (0, 63)]),
        ("ptx_kernel", '"nvvm.reqntid"="10,20"', [(0, 9), (20, 20), (0, 0)]),
        ("ptx_kernel", '"nvvm.maxntid"="0"', [(0, 1023), (1, 1024), (0, 63)]),
        ("", '"nvvm.reqntid"="10,20"', [(0, 1023), (1, 1024), (0, 63)]),
    ],
)
def test_nvptx_launch_bounds(convention, attribute, bounds):
    text = KERNEL.format(convention=convention, attributes=attribute).rpartition("    %0")[0]
    for index, name in enumerate(("tid.x", "ntid.y", "tid.z")):
        text += f"    %{index}:_(s32) = G_INTRINSIC intrinsic(@llvm.nvvm.read.ptx.sreg.{name})\n"
    function = function_of(text, triple="nvptx64")
    facts = analysis.analyze(function).all().values()
    assert [(fact.umin, fact.umax) for fact in facts] == bounds
    assert_facts_hold(function, random_runs(function, 20))
