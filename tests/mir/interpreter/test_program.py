"""Whole functions: inputs, control flow, memory, undef and choices."""

import pytest

import mir
from mir import interpreter
from mir.interpreter import Ending, Program, RandomChooser, Replay, explore, registry, run
from tests.support import GFX900, function_of

AARCH64 = {"triple": "aarch64"}
SUM_TO_N = """
bb.0:
  %n:_(s32) = COPY $vgpr0
  %zero:_(s32) = G_CONSTANT i32 0
  %one:_(s32) = G_CONSTANT i32 1
bb.1:
  %i:_(s32) = G_PHI %n, %bb.0, %next, %bb.1
  %sum:_(s32) = G_PHI %zero, %bb.0, %more, %bb.1
  %more:_(s32) = G_ADD %sum, %i
  %next:_(s32) = G_SUB %i, %one
  %again:_(s1) = G_ICMP intpred(ne), %next, %zero
  G_BRCOND %again, %bb.1
bb.2:
  $vgpr0 = COPY %more
"""


def all_results(body, inputs=None):
    program = Program(function_of(body))
    return {e.results["$vgpr0"] for e in explore(lambda c: program.run(inputs or {}, chooser=c))}


def test_a_loop_runs_and_the_observer_sees_every_value():
    seen = []
    execution = run(
        function_of(SUM_TO_N), {"$vgpr0": 3}, observer=lambda *event: seen.append(event)
    )
    assert (execution.ending, execution.results) == (Ending.RETURNED, {"$vgpr0": 6})
    assert [value for _, register, value in seen if register == "%i"] == [3, 2, 1]


def test_the_step_limit_ends_a_long_loop():
    assert run(function_of(SUM_TO_N), step_limit=100).ending is Ending.STEP_LIMIT


def test_phis_read_before_any_writes():
    function = function_of("""
    bb.0:
      %0:_(s1) = G_CONSTANT i1 false
      %1:_(s1) = G_CONSTANT i1 true
    bb.1:
      %a:_(s1) = G_PHI %1, %bb.0, %b, %bb.1
      %b:_(s1) = G_PHI %0, %bb.0, %a, %bb.1
      G_BRCOND %a, %bb.1
    bb.2:
    """)
    values = run(function).values
    assert (values["%a"], values["%b"]) == (0, 1)


def test_a_branch_on_poison_is_undefined():
    function = function_of("""
    bb.0:
      %0:_(s1) = G_CONSTANT i1 true
      %1:_(s1) = G_SHL %0, %0
      G_BRCOND %1, %bb.1
    bb.1:
    """)
    execution = run(function)
    assert (execution.ending, execution.instruction.opcode) == (Ending.UNDEFINED, "G_BRCOND")


@pytest.mark.parametrize(
    ("triple", "given", "read", "expected"),
    [
        ("amdgcn", {"$vgpr0": 1, "$vgpr1": 2}, "%0:_(s64) = COPY $vgpr0_vgpr1", 0x200000001),
        ("amdgcn", {"$vgpr0_vgpr1": 0x200000001}, "%0:_(s32) = COPY $vgpr1", 2),
        ("amdgcn", {"$vgpr0": 0x20001}, "%0:_(<2 x s16>) = COPY $vgpr0", (1, 2)),
        ("aarch64", {"$x0": 0x200000001}, "%0:_(s32) = COPY $w0", 1),
        ("aarch64", {"$q1": 0x12345678}, "%0:_(s16) = COPY $h1", 0x5678),
        ("arm", {"$d1": 0x200000001}, "%0:_(s32) = COPY $s3", 2),
        ("x86_64", {"$rax": 0x1234}, "%0:_(s8) = COPY $ah", 0x12),
        ("riscv64", {"$f10_d": 0x200000001}, "%0:_(s32) = COPY $f10_f", 1),
    ],
)
def test_registers_alias(triple, given, read, expected):
    execution = run(function_of(read, triple=triple), given)
    assert (execution.values["%0"], execution.unset) == (expected, [])


def test_unset_inputs_are_zero_or_supplied_and_are_recorded():
    function = function_of("""
      %0:_(p1) = COPY $vgpr0_vgpr1
      %1:_(s32) = G_LOAD %0 :: (load (s32), addrspace 1)
      $vgpr0 = COPY %1
    """)
    assert run(function).unset == ["$vgpr0_vgpr1"]
    supplied = run(function, {"$vgpr9": 1}, supply=lambda name, width: 4 * width)
    assert supplied.inputs == {"$vgpr0_vgpr1": 256, "mem32[0x100]": 128}
    assert run(function, supplied.inputs).results == supplied.results == {"$vgpr0": 128}


@pytest.mark.parametrize(
    "inputs",
    [{"vgpr0": 0}, {"$vgpr0": 1 << 32}, {"mem8[0]": 256}, {"mem7[0]": 0}, {"mem8[kernel+4]": 0}],
)
def test_bad_inputs_are_refused(inputs):
    with pytest.raises(mir.MirError):
        run(function_of("%0:_(s32) = COPY $vgpr0"), inputs)


KERNEL = """
  %args:_(p4) = G_INTRINSIC intrinsic(@llvm.amdgcn.kernarg.segment.ptr)
  %base:_(p1) = G_LOAD %args :: (load (p1), addrspace 4)
  %id:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.workitem.id.x)
  %offset:_(s64) = G_ZEXT %id
  %at:_(p1) = G_PTR_ADD %base, %offset
  %x:_(s32) = G_SEXTLOAD %at :: (load (s16), addrspace 1)
  %local:_(p3) = G_CONSTANT i32 8
  G_STORE %x, %local :: (store (s32), addrspace 3)
  %y:_(s32) = G_LOAD %at :: (load (s32), addrspace 1)
"""


def test_a_kernel_reads_its_arguments_its_id_and_memory():
    inputs = {"mem64[kernarg]": 4, "workitem.id.x": 4, "mem32[*]": 0x11112222, "mem8[0x9]": 0x80}
    execution = run(function_of(KERNEL), inputs)
    assert execution.results == {"mem32[p3+0x8]": 0xFFFF8022}
    assert execution.values["%y"] == 0x11118022  # local memory is apart from global


def test_an_id_outside_the_work_group_is_refused():
    with pytest.raises(mir.MirError, match="from 0 to 1023"):
        run(function_of(KERNEL), {"workitem.id.x": 1024})


MODULE = """
--- |
  @table = constant [2 x float] [float 1.0, float 2.0], align 4
  define float @f(float nofpclass(nan) %x) { unreachable }
  !0 = !{i32 1, i32 3}
...
---
name: f
stack:
  - { id: 0, size: 8, alignment: 8 }
body: |
  bb.0:
    %x:_(s32) = COPY $vgpr0
    %table:_(p1) = G_GLOBAL_VALUE @table + 4
    %two:_(s32) = G_LOAD %table :: (load (s32))
    %slot:_(p5) = G_FRAME_INDEX %stack.0
    G_STORE %x, %slot :: (store (s32))
    %ranged:_(s32) = G_LOAD %slot :: (load (s32), !range !0)
    %both:_(<2 x s32>) = G_LOAD %slot :: (load (<2 x s32>))
...
"""


def test_constants_the_stack_ranges_and_nofpclass():
    program = Program(mir.parse(MODULE, **GFX900)["f"])
    execution = program.run({"$vgpr0": 2})
    assert (execution.values["%two"], execution.values["%ranged"]) == (0x40000000, 2)
    assert execution.values["%slot"] % 16 == 8
    assert execution.results == {}
    assert program.run({"$vgpr0": 3}).values["%ranged"] is None
    assert program.run({"$vgpr0": 0x7FC00000, "mem32[%stack.0+4]": 7}).values["%both"] == (None, 7)


def test_atomics_and_block_moves():
    function = function_of(
        """
      %p:_(p0) = COPY $x0
      %q:_(p0) = COPY $x1
      %four:_(s32) = G_CONSTANT i32 4
      %old:_(s32) = G_ATOMICRMW_MAX %p, %four :: (load store monotonic (s32))
      %seen:_(s32), %ok:_(s1) = G_ATOMIC_CMPXCHG_WITH_SUCCESS %p, %four, %old :: (load (s32))
      G_MEMCPY %q, %p, %four, 0 :: (store (s8)), (load (s8))
    """,
        **AARCH64,
    )
    execution = run(function, {"$x0": 16, "$x1": 32, "mem32[16]": 0xFFFFFFFE})
    assert (execution.values["%seen"], execution.values["%ok"]) == (4, 1)
    assert execution.results == {"mem32[0x10]": 0xFFFFFFFE, "mem32[0x20]": 0xFFFFFFFE}


def test_big_endian_targets_put_lane_zero_on_top():
    body = "%0:_(s32) = G_CONSTANT i32 1\n%1:_(<2 x s16>) = G_BITCAST %0"
    assert run(function_of(body, triple="aarch64_be")).values["%1"] == (0, 1)


def test_scalable_vectors_follow_vscale():
    function = function_of("%0:_(<vscale x 2 x s8>) = G_STEP_VECTOR i8 3", **AARCH64)
    assert Program(function, vscale=2).run().values["%0"] == (0, 3, 6, 9)


@pytest.mark.parametrize(
    ("definition", "expected"),
    [("COPY %u", {0, 1, 2, 3}), ("G_AND %u, %one", {0, 1}), ("G_FREEZE %u", {0})],
)
def test_undef_may_differ_at_each_use_until_it_is_frozen(definition, expected):
    body = f"""
      %u:_(s2) = G_IMPLICIT_DEF
      %one:_(s2) = G_CONSTANT i2 1
      %x:_(s2) = {definition}
      %same:_(s2) = G_XOR %x, %x
      %wide:_(s32) = G_ZEXT %same
      $vgpr0 = COPY %wide
    """
    program = Program(function_of(body))
    runs = (program.run(chooser=RandomChooser(seed)) for seed in range(100))
    assert {execution.results["$vgpr0"] for execution in runs} == expected


def test_an_undefined_lane_does_not_unsettle_its_neighbour():
    body = """
      %x:_(s2) = G_CONSTANT i2 1
      %v:_(<2 x s2>) = G_SHUFFLE_VECTOR %x, %x, shufflemask(0, undef)
      %wide:_(<2 x s3>) = G_ANYEXT %v
      %a:_(s3), %b:_(s3) = G_UNMERGE_VALUES %wide
      %same:_(s3) = G_XOR %a, %a
      $vgpr0 = COPY %same
    """
    assert all_results(body) == {0}


def test_choices_replay():
    program = Program(function_of("%0:_(s32) = G_IMPLICIT_DEF\n%1:_(s32) = G_FEXP %0"))
    first = program.run(chooser=RandomChooser(3))
    assert first.values != program.run().values
    assert program.run(chooser=Replay(first.choices)).values == first.values


def test_an_unknown_opcode_is_named_where_it_stands():
    function = function_of("%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_MYSTERY %0")
    with pytest.raises(mir.MirError, match=r":2:\d+: error: cannot run G_MYSTERY"):
        run(function)


def test_a_misshapen_target_operation_is_an_error_and_not_a_traceback():
    function = function_of("%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_AMDGPU_ATOMIC_CMPXCHG %0")
    with pytest.raises(mir.MirError, match="cannot run G_AMDGPU_ATOMIC_CMPXCHG: its operands"):
        run(function)


def test_a_user_can_give_an_opcode_its_meaning(monkeypatch):
    monkeypatch.setitem(registry.SEMANTICS, "G_FTWICE", None)
    interpreter.float_semantics("G_FTWICE")(lambda op, a: mir.softfloat.add(op.format, a, a))
    body = "%0:_(<2 x s16>) = COPY $vgpr0\n%1:_(<2 x s16>) = nnan G_FTWICE %0"
    assert run(function_of(body), {"$vgpr0": 0x7E003C00}).values["%1"] == (0x4000, None)
