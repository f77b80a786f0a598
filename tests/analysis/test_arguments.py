"""What is declared must reach the places in which llc really passes a value, and no others."""

import random
import subprocess

import pytest

import analysis
import mir
from mir import interpreter
from tests.support import function_of

SCALARS = ["half", "float", "double"]
VECTORS = ["<4 x float>", "<2 x double>", "<8 x half>"]
INTEGERS = ["i1", "i8", "i16", "i32", "i64", "i128", "ptr"]
AWKWARD = ["<3 x half>", "<3 x i16>", "<4 x i8>", "<8 x i1>", "{float, i32}", "float inreg"]
TARGETS = [
    ("amdgcn-amd-amdhsa -mcpu=gfx900", "", SCALARS + VECTORS, INTEGERS + AWKWARD),
    ("amdgcn-- -mcpu=gfx1100", "amdgpu_gfx", SCALARS + VECTORS, INTEGERS + AWKWARD),
    ("amdgcn-- -mcpu=gfx1030", "amdgpu_cs", SCALARS + VECTORS, ["i32", "ptr inreg", "i16"]),
    ("amdgcn-- -mcpu=gfx700", "fastcc", ["float", "double"], [*INTEGERS, *AWKWARD, "half"]),
    ("aarch64", "", SCALARS + VECTORS, INTEGERS + AWKWARD),
    ("riscv64 -mattr=+d,+zfh", "", SCALARS, INTEGERS),
    ("riscv32 -mattr=+f", "", ["float"], ["i32", "i64", "double"]),
    ("x86_64-linux-gnu", "", SCALARS + VECTORS, INTEGERS),
]


def compiled(ir, target, stop="irtranslator", level=0):
    """llc's verifier would refuse the `!range` that llc itself puts on a widened load."""
    flags = f"-O{level} -global-isel -disable-verify -stop-after={stop}"
    command = f"llc-22 {flags} -o - -mtriple={target}"
    done = subprocess.run(command.split(), input=ir, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:500]
    return mir.parse(done.stdout)


def stored(function):
    """The facts of what each volatile store writes, and the runs that must keep to all facts."""
    facts, draw = analysis.analyze(function), random.Random(0)

    def check(instruction, register, value):
        if register in function.types:
            lanes = value if isinstance(value, tuple) else [value]
            for lane, fact in zip(lanes, facts.lanes(register), strict=True):
                assert fact.may_be_poison if lane is None else lane in fact, instruction

    def supply(name, width):
        bits = draw.choice((0, 5, 99, 100, -1, draw.getrandbits(width)))
        return bits & -16 if name.startswith("mem64") else bits

    program = interpreter.Program(function)
    for _ in range(4):
        program.run(supply=supply, observer=check)
    stores = [each for each in function.instructions() if each.opcode == "G_STORE"]
    return [facts.fact(each.uses[0]) for each in stores if "volatile" in each.memory[0].flags]


def definition(name, convention, earlier, type):
    parameters = ", ".join([*earlier, f"{type} nofpclass(nan) %x", f"{type} %y"])
    return f"""define {convention} void @{name}({parameters}) {{
      %promised = fneg {type} %x
      %free = call {type} @llvm.fabs({type} %y)
      store volatile {type} %promised, ptr @sink
      store volatile {type} %free, ptr @sink
      ret void
    }}
    """


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(("target", "convention", "floats", "others"), TARGETS)
def test_nofpclass_reaches_just_its_parameter(target, convention, floats, others):
    draw, ir = random.Random(0), "@sink = external global i32\n"
    for number, type in enumerate(floats * 10):
        ir += definition(f"plain{number}", convention, ["i32", draw.choice(floats)], type)
        earlier = draw.choices(floats + others, k=draw.choice([1, 2, 3, 9]))
        ir += definition(f"mixed{number}", convention, earlier, type)
    for function in compiled(ir, target):
        facts = analysis.analyze(function)
        results = {each.opcode: each.defs for each in function.instructions()}
        assert not facts.is_known_never_nan(*results["G_FABS"]), function.ir
        if function.name.startswith("plain"):
            assert facts.is_known_never_nan(*results["G_FNEG"]), function.ir


RANGED = ["i8", "i16", "i32", "i64"]


def ranged(type):
    return f"range({type.strip('<>').split()[-1]} 5, 100)"


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(("target", "convention", "floats", "others"), TARGETS)
def test_range_reaches_just_its_parameter(target, convention, floats, others):
    draw, ir = random.Random(0), "@sink = external global i32\n"
    types = RANGED[1:] if convention.startswith("amdgpu") else RANGED
    for number, type in enumerate(types * 8):
        earlier = draw.choices(floats + others, k=draw.choice([1, 2, 3, 9])) if number > 3 else []
        mark = draw.choice(["", "zeroext", "signext"]) if not convention else ""
        mark = draw.choice(["", "inreg"]) if convention == "amdgpu_cs" else mark
        parameters = ", ".join([*earlier, f"{type} {mark} {ranged(type)} %x", f"{type} %y"])
        ir += f"""define {convention} void @f{number}({parameters}) {{
          store volatile {type} %x, ptr @sink
          store volatile {type} %y, ptr @sink
          ret void
        }}
        """
    for number, function in enumerate(compiled(ir, target)):
        x, y = stored(function)
        assert (y.umin, y.umax) == (0, y.bits.mask), function.ir
        assert (x.umin, x.umax) in [(5, 99), *([(0, x.bits.mask)] if number > 3 else [])]


CALLS = """
@sink = external global i32
declare range({type} 5, 100) {type} @declared()
declare {type} @plain()
declare {type} @mixed()
declare {type} @both()
declare nofpclass(nan) float @number()
define void @f() {{
  %a = call {type} @declared()
  store volatile {type} %a, ptr @sink
  %b = call range({type} 5, 100) {type} @plain()
  store volatile {type} %b, ptr @sink
  %c = call range({type} 5, 100) {type} @mixed()
  %d = call {type} @mixed()
  store volatile {type} %d, ptr @sink
  %e = call range({type} 5, 7) {type} @both()
  %f = call range({type} 7, 100) {type} @both()
  store volatile {type} %f, ptr @sink
  %g = call float @number()
  store volatile float %g, ptr @sink
  ret void
}}
"""


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("type", ["i16", "i32", "i64"])
@pytest.mark.parametrize("target", [TARGETS[index][0] for index in (0, 4, 5, 6, 7)])
def test_a_result_keeps_its_declaration_or_all_its_calls(target, type):
    (function,) = compiled(CALLS.format(type=type), target)
    declared, plain, mixed, both, number = stored(function)
    assert [(each.umin, each.umax) for each in (declared, plain, both)] == [(5, 99)] * 3
    assert mixed.umax == mixed.bits.mask
    assert number.never_nan


def test_a_library_call_may_be_the_legalizers_and_promises_nothing():
    text = """--- |
  declare nofpclass(nan) float @{callee}(float)
  define void @f() {{ ret void }}
...
---
name: f
body: |
  bb.0:
    %p:_(p0) = G_GLOBAL_VALUE @{callee}
    $sgpr30_sgpr31 = G_SI_CALL %p, @{callee}, csr_amdgpu, implicit $vgpr0, implicit-def $vgpr0
    %r:_(s32) = COPY $vgpr0
...
"""
    own, library = (function_of(text.format(callee=name)) for name in ("g", "__ocml_log_f32"))
    assert analysis.analyze(own).is_known_never_nan("%r")
    assert not analysis.analyze(library).is_known_never_nan("%r")


KERNEL_TYPES = [*RANGED, "half", "float", "double", "<2 x float>", "<3 x i32>", "<2 x i16>"]


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("stop", ["irtranslator", "legalizer"])
@pytest.mark.parametrize("system", ["amd-amdhsa", "mesa-mesa3d", "amd-amdpal", "-"])
def test_kernel_arguments_keep_their_bounds_in_merged_and_widened_loads(system, stop):
    draw, ir, wanted = random.Random(0), f'target triple = "amdgcn-{system}"\n', []
    for number in range(12):
        parameters, stores = ["ptr addrspace(1) %out"], ""
        wanted.append([])
        for index, type in enumerate(draw.choices(KERNEL_TYPES, k=6)):
            parameters += draw.choice([[], [], ["i1"], ["ptr addrspace(3)"], ["<3 x i8>"]])
            is_integer = type.strip("<>").split()[-1] in RANGED
            mark = draw.choice([ranged(type) if is_integer else "nofpclass(nan)", ""])
            parameters.append(f"{type} {mark} %x{index}")
            stores += f"store volatile {type} %x{index}, ptr addrspace(1) %out\n"
            wanted[-1].append((type, mark))
        ir += f"define amdgpu_kernel void @f{number}({', '.join(parameters)}) "
        ir += f"{{\n{stores}ret void\n}}\n"
    module = compiled(ir, f"amdgcn-{system} -mcpu=gfx900", stop, level=2)
    for function, arguments in zip(module, wanted, strict=True):
        for fact, (type, mark) in zip(stored(function), arguments, strict=True):
            if not mark:
                assert fact.umax & 0x80 and not (type == "float" and fact.never_nan), function.ir
            elif "range" in mark:
                # Only known bits say anything of the low part of a widened value.
                assert fact.bits.zero & 0x80, (function.ir, type)
                assert type not in ("i32", "i64") or fact.umax <= 127
            elif type == "float":
                assert fact.never_nan, function.ir


LAUNCH = """
define amdgpu_kernel void @f(ptr addrspace(1) %out) {attributes} {{
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %at.x = getelementptr i8, ptr addrspace(4) %hidden, i64 12
  %at.y = getelementptr i8, ptr addrspace(4) %hidden, i64 14
  %at.z = getelementptr i8, ptr addrspace(4) %packet, i64 8
  %x = load i16, ptr addrspace(4) %at.x, align 4
  %y = load i16, ptr addrspace(4) %at.y, align 2
  %z = load i16, ptr addrspace(4) %at.z, align 4
  %count = load i32, ptr addrspace(4) %hidden, align 4
  %id = call i32 @llvm.amdgcn.workgroup.id.y()
  store volatile i16 %x, ptr addrspace(1) %out
  store volatile i16 %y, ptr addrspace(1) %out
  store volatile i16 %z, ptr addrspace(1) %out
  store volatile i32 %count, ptr addrspace(1) %out
  store volatile i32 %id, ptr addrspace(1) %out
  ret void
}}
!llvm.module.flags = !{{!0}}
!0 = !{{i32 1, !"amdhsa_code_object_version", i32 500}}
!1 = !{{i32 16, i32 8, i32 2}}
"""
ANY_WORD = 0, 2**32 - 1


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("attributes", "bounds"),
    [
        ("", [(1, 1024)] * 3 + [ANY_WORD] * 2),
        ('"amdgpu-flat-work-group-size"="1,200"', [(1, 200)] * 3 + [ANY_WORD] * 2),
        ('"amdgpu-max-num-workgroups"="50,7,1"', [(1, 1024)] * 3 + [(0, 50), (0, 6)]),
        ("!reqd_work_group_size !1", [(16, 16), (8, 8), (2, 2), ANY_WORD, ANY_WORD]),
    ],
)
def test_launch_bounds_are_exact(attributes, bounds):
    (function,) = compiled(LAUNCH.format(attributes=attributes), TARGETS[0][0], level=2)
    assert [(fact.umin, fact.umax) for fact in stored(function)] == bounds


ARGUMENT = """--- |
  define amdgpu_kernel void @f(i32 range(i32 1, 9) %n, i32 %m) { ret void }
...
---
name: f
body: |
  bb.0:
    %segment:_(p4) = G_INTRINSIC intrinsic(@llvm.amdgcn.kernarg.segment.ptr)
    %zero:_(s64) = G_CONSTANT i64 0
    %four:_(s64) = G_CONSTANT i64 4
    %first:_(p4) = G_PTR_ADD %segment, %zero
    %copy:_(p4) = COPY %first
    %n:_(s32) = G_LOAD %copy :: (load (s32), addrspace 4)
...
"""


def test_an_argument_that_is_given_out_of_bounds_is_poison():
    function = function_of(ARGUMENT)
    given = [{"mem32[kernarg]": 8}, {"mem32[kernarg]": 9}, {}]
    assert [interpreter.run(function, each).values["%n"] for each in given] == [8, None, 1]


def test_the_bounds_of_a_load_follow_edits_to_its_address():
    function = function_of(ARGUMENT)
    facts = analysis.analyze(function)
    for old, new, greatest in (("%zero", "%four", 2**32 - 1), ("%four", "%zero", 8)):
        facts.fact("%n")
        mir.Builder(function).replace_uses(old, new)
        assert facts.fact("%n").umax == greatest
