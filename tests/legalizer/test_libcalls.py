"""Calls to OCML and libdevice: which are made, how they are declared, and what they return."""

import functools
import itertools
import re

import networkx as nx
import pytest

import analysis
import legalizer
import mir
from benchmarks import corpus
from gisel.testing import assert_refines, assert_sound, check_refines
from mir import FPClass
from mir.abi import calls
from mir.abi.mathlib import UNQUIETING
from mir.interpreter import Program
from tests import operation_walk
from tests.math_functions import (
    MODES,
    TARGETS,
    callees,
    finish,
    lowered,
    operations,
    text_of,
    translated,
)
from tests.support import GFX900, SHARED, gisel, llc

OCML, LIBDEVICE = mir.math_library("amdgcn"), mir.math_library("nvptx")
TAN = "%r:_(T) = G_FTAN %x"
BARE = """---
name: {name}
body: |
  bb.0.entry:
    liveins: $vgpr0
    %x:_(s64) = COPY $vgpr0_vgpr1
    %r:_(s64) = G_FSIN %x
    $vgpr0_vgpr1 = COPY %r
...
"""
needs_ocml = pytest.mark.needs("dpkg", "llvm-dis-22", "llc-22")


def body_of(operation):
    operands = "%x, %y" if len(mir.opcodes.SIGNATURES[operation].operands) == 2 else "%x"
    return f"%r:_(T) = {operation} {operands}"


def legalized(text, target=GFX900, **options):
    module = mir.parse(text, **target)
    for function in module:
        legalizer.legalize(function, **options)
    return module


def with_declaration(line):
    return text_of(TAN, "s32").replace("--- |\n", f"--- |\n  {line}\n")


@pytest.mark.parametrize(
    ("target", "operation", "type", "native", "library"),
    [
        ("amdgpu", "G_FSIN", "s32", "", "__ocml_sin_f32"),
        ("amdgpu", "G_FSIN", "s64", "__ocml_sin_f64", "__ocml_sin_f64"),
        ("amdgpu", "G_FTAN", "s16", "__ocml_tan_f16", "__ocml_tan_f16"),
        ("amdgpu", "G_FATAN2", "<2 x s16>", "__ocml_atan2_2f16", "__ocml_atan2_2f16"),
        ("amdgpu", "G_FPOW", "s32", "__ocml_pow_f32", "__ocml_pow_f32"),
        ("amdgpu", "G_FLOG", "<2 x s32>", "", "__ocml_log_f32 __ocml_log_f32"),
        ("amdgpu", "G_FREM", "s64", "", "__ocml_fmod_f64"),
        ("amdgpu", "G_FSQRT", "s32", "", "__ocml_sqrt_f32"),
        ("amdgpu", "G_FFLOOR", "s32", "", "__ocml_floor_f32"),
        ("amdgpu", "G_FMUL", "s32", "", ""),
        ("nvptx", "G_FSIN", "s32", "__nv_sinf", "__nv_sinf"),
        ("nvptx", "G_FEXP", "s16", "__nv_expf", "__nv_expf"),
        ("nvptx", "G_FREM", "s32", "", "__nv_fmodf"),
        ("nvptx", "G_FSQRT", "s64", "", "__nv_sqrt"),
    ],
)
def test_which_calls_each_math_mode_makes(target, operation, type, native, library):
    for math, expected in {"native": native, "library": library}.items():
        before, after, _ = lowered(body_of(operation), type, target, math=math)
        assert callees(after) == expected.split()
        assert assert_refines(before, after, runs=4).conclusive


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("nan_model", ["hardware", "langref"])
@pytest.mark.parametrize("target", ["amdgpu", "nvptx"])
def test_a_call_refines_in_each_mode(target, mode, nan_model):
    options = {"math": "library", "nan_model": nan_model}
    before, after, _ = lowered(body_of("G_FREM"), "s32", target, mode, **options)
    assert callees(after)
    assert assert_refines(before, after, nan_model=nan_model, runs=15).conclusive
    assert_sound(after, nan_model=nan_model, runs=5)


@pytest.mark.parametrize("operation", ["G_FLDEXP", "G_FPOWI"])
@pytest.mark.parametrize("power", ["s8 G_TRUNC", "s32 COPY", "s64 G_SEXT"])
def test_a_power_is_passed_as_an_int(operation, power):
    type, conversion = power.split()
    body = f"%n:_({type}) = {conversion} %y\n%r:_(T) = {operation} %x, %n"
    before, after, _ = lowered(body, "s32", math="library")
    assert callees(after)
    assert_refines(before, after, runs=5, inputs=[{"$vgpr0": 0x40000000, "$vgpr1": 0xFFFFFFFD}])


def test_a_power_too_wide_for_the_library_is_refused():
    with pytest.raises(mir.MirError, match=r"G_FPOWI.*at most 32 bits"):
        lowered("%r:_(T) = G_FPOWI %x, %y", "s64")


def test_halves_are_passed_as_floats_before_gfx8():
    assert callees(lowered(TAN, "s16", cpu="gfx700")[1]) == ["__ocml_tan_f32"]


def test_the_remainder_is_not_fmod():
    before, after, module = lowered(body_of("G_FREM"), "s32", math="library")
    wrong = mir.parse(str(module).replace("fmod", "remainder"), **GFX900)["f"]
    five_and_three = [{"$vgpr0": 0x40A00000, "$vgpr1": 0x40400000}]
    assert check_refines(before, wrong, runs=0, inputs=five_and_three).counterexample
    assert not check_refines(before, after, runs=0, inputs=five_and_three).counterexample


@pytest.mark.parametrize(
    ("name", "operation", "type", "expected"),
    [
        ("__ocml_fmod_f32", "G_FREM", "s32", []),
        ("__ocml_sqrt_f32", "G_FSQRT", "s32", []),
        ("__ocml_sin_f32", "G_FSIN", "s32", []),
        ("__ocmlpriv_trigred_f32", "G_FSIN", "s32", []),
        ("__ocml_sin_f16", "G_FSIN", "s16", ["__ocml_sin_f32"]),
        ("__ocml_tan_f32", "G_FSIN", "s32", ["__ocml_sin_f32"]),
        ("__ocml_sin_f32", "G_FFLOOR", "s32", []),
    ],
)
def test_a_library_function_never_calls_itself(name, operation, type, expected):
    assert callees(lowered(body_of(operation), type, name=name, math="library")[1]) == expected


def test_a_library_function_that_could_only_call_itself_is_refused():
    with pytest.raises(mir.MirError, match="could lead back"):
        lowered(TAN, "s64", name="__ocml_tan_f64")


def test_ir_is_created_and_each_function_declared_once():
    text = str(legalized(BARE.format(name="a") + BARE.format(name="b")))
    assert re.findall(r"(define|declare) \w+ @(\w+)", text) == [
        ("define", "a"),
        ("define", "b"),
        ("declare", "__ocml_sin_f64"),
    ]
    assert str(legalized(text)) == text


@pytest.mark.parametrize(
    "line",
    [
        "declare float @__ocml_tan_f32(float)",
        "declare hidden noundef float @__ocml_tan_f32(float noundef) nounwind",
        "define float @__ocml_tan_f32(float %x) { ret float %x }",
    ],
)
def test_a_declaration_that_is_there_is_reused(line):
    text = str(legalized(with_declaration(line)))
    assert line in text
    assert len(re.findall(r"@__ocml_tan_f32\(", text)) == 1


@pytest.mark.parametrize(
    "line",
    [
        "declare double @__ocml_tan_f32(double)",
        "declare float @__ocml_tan_f32(float, ...)",
        "declare float @__ocml_tan_f32(float inreg)",
        "declare amdgpu_gfx float @__ocml_tan_f32(float)",
        "@__ocml_tan_f32 = global i32 0",
    ],
)
def test_a_declaration_that_conflicts_is_a_located_error(line, tmp_path):
    (path := tmp_path / "f.mir").write_text(with_declaration(line))
    status, out, err = gisel("legalize", path, "-mcpu=gfx900")
    assert (status, out) == (2, "")
    assert re.match(r".*f\.mir:2:\d+: error: this conflicts with `float @__ocml_tan_f32", err)


def test_workers_hand_their_declarations_back(tmp_path):
    names = [f"f{index}" for index in range(20)]
    text = "".join(BARE.format(name=name) for name in names)
    (path := tmp_path / "f.mir").write_text(text + BARE.format(name="g").replace("SIN", "TAN"))
    alone, pooled = (gisel("legalize", path, "-mcpu=gfx900", "-j", jobs) for jobs in (1, 2))
    assert pooled == alone
    assert re.findall(r"declare double @(\w+)", alone.out) == ["__ocml_sin_f64", "__ocml_tan_f64"]


@needs_ocml
def test_every_ocml_function_is_in_the_real_library_with_its_type():
    text = corpus.run("llvm-dis-22", corpus.ocml_bitcode(), "-o", "-").decode()
    real = mir.embedded_ir.EmbeddedIR(text)
    for listed in OCML:
        found = real.function(listed.name)
        assert found is not None, listed.name
        assert (found.result.type, tuple(p.type for p in found.parameters)) == listed.prototype
    stems = {listed.name.split("_")[-2] for listed in OCML}
    overloads = re.findall(rf"(?m)^define .*@(__ocml_(?:{'|'.join(stems)})_2?f\d\d)\(", text)
    assert set(overloads) == {listed.name for listed in OCML}


def test_fmod_remainder_and_remquo_are_apart():
    def spelled(library, operation):
        function = library.find(operation, mir.S32)
        return f"{function.name}({', '.join(function.prototype[1])})"

    assert spelled(OCML, "G_FREM") == "__ocml_fmod_f32(float, float)"
    assert spelled(OCML, "remainder") == "__ocml_remainder_f32(float, float)"
    assert spelled(OCML, "remquo") == "__ocml_remquo_f32(float, float, ptr addrspace(5))"
    assert spelled(LIBDEVICE, "remquo") == "__nv_remquof(float, float, ptr)"
    assert LIBDEVICE.find("remquo", mir.S64).name == "__nv_remquo"


def test_a_user_adds_a_function():
    OCML.add("my_tan", "G_FTAN", mir.S32)
    try:
        before, after, module = lowered("%a:_(T) = G_SITOFP %x\n%r:_(T) = G_FTAN %a", "s32")
        assert "declare float @my_tan(float)" in str(module)
        assert analysis.analyze(after).is_known_never_nan("%r")
        assert assert_refines(before, after, runs=3).conclusive
    finally:
        OCML.remove("my_tan")
    assert callees(lowered(TAN, "s32")[1]) == ["__ocml_tan_f32"]
    with pytest.raises(ValueError, match="no signature"):
        OCML.add("my_load", "G_LOAD", mir.S32)


@pytest.mark.parametrize("target", ["amdgpu", "nvptx"])
@pytest.mark.parametrize("type", ["s16", "s32", "s64", "<2 x s16>"])
def test_the_analysis_sees_through_our_calls(target, type):
    body = "%n:_(T) = G_UITOFP %x\n%one:_(T) = G_FTANH %n\n%r:_(T) = G_FMINNUM %one, %one"
    _, after, _ = lowered(body, type, target)
    classes = analysis.analyze(after).fp_classes("%one")
    assert not classes & (FPClass.NAN | FPClass.INF | FPClass.NNORM)
    assert "G_FCANONICALIZE" not in operations(after)
    assert_sound(after, runs=3)


@functools.cache
def clang_style_calls():
    """Calls as llc's translator writes them, of numbers converted from bytes."""
    functions = {
        "fmod": "call float @__ocml_fmod_f32(float %x, float %y)",
        "remainder": "call float @__ocml_remainder_f32(float %x, float %y)",
        "remquo": "call float @__ocml_remquo_f32(float %x, float %y, ptr addrspace(5) %p)",
        "other": "call float @elsewhere(float %x, float %y)",
    }
    text = ""
    for name, call in functions.items():
        text += f"""
            declare {re.sub(r" %.|^call ", "", call)}
            define {{float, i32}} @{name}(i8 %a, i8 %b) {{
              %p = alloca i32, addrspace(5)
              store i32 0, ptr addrspace(5) %p
              %odd = or i8 %b, 1
              %x = uitofp i8 %a to float
              %y = uitofp i8 %odd to float
              %r = {call}
              %q = load i32, ptr addrspace(5) %p
              %first = insertvalue {{float, i32}} poison, float %r, 0
              %both = insertvalue {{float, i32}} %first, i32 %q, 1
              ret {{float, i32}} %both
            }}"""
    return mir.parse(translated(text), **GFX900)


def result_of_call(function):
    (call,) = (each for each in function.instructions() if each.opcode == "G_SI_CALL")
    return call.next.defs[0]


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("name", "result", "quotient", "may_be_negative"),
    [
        ("fmod", 0x40000000, 0, False),
        ("remainder", 0xBF800000, 0, True),
        ("remquo", 0xBF800000, 2, True),
    ],
)
def test_calls_that_llc_wrote_are_run_and_analyzed(name, result, quotient, may_be_negative):
    function = clang_style_calls()[name]
    results = Program(function).run({"$vgpr0": 29, "$vgpr1": 3}).results
    assert (results["$vgpr0"], results["$vgpr1"] & 7) == (result, quotient)
    classes = analysis.analyze(function).fp_classes(result_of_call(function))
    assert not classes & (FPClass.NAN | FPClass.INF)
    assert bool(classes & FPClass.NNORM) == may_be_negative
    assert_sound(function, runs=10)


@pytest.mark.needs("llc-22")
def test_nothing_is_known_of_another_call():
    function = clang_style_calls()["other"]
    assert analysis.analyze(function).fp_classes(result_of_call(function)) == FPClass.ALL
    assert Program(function).run({"@elsewhere#0": 7}).values[result_of_call(function)] == 7


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("triple", "cpu", "conventions"),
    [
        ("amdgcn-amd-amdhsa", "gfx700", "amdgpu_kernel ccc"),
        ("amdgcn-amd-amdhsa", "gfx900", "amdgpu_kernel ccc fastcc"),
        ("amdgcn-amd-amdhsa", "gfx942", "amdgpu_kernel ccc"),
        ("amdgcn-amd-amdhsa", "gfx1200", "amdgpu_kernel ccc"),
        ("amdgcn-amd-amdpal", "gfx1030", "amdgpu_ps amdgpu_cs amdgpu_gs amdgpu_gfx"),
        ("amdgcn-mesa-mesa3d", "gfx1100", "amdgpu_ps amdgpu_vs amdgpu_cs"),
    ],
)
def test_llc_finishes_calls_from_any_kind_of_function(triple, cpu, conventions):
    text = "".join(
        f"""
        define {convention} void @{convention}(ptr addrspace(1) %p, double %u, half %h) {{
          %x = load volatile double, ptr addrspace(1) %p
          %is_less = fcmp olt double %x, %u
          br i1 %is_less, label %then, label %end
        then:
          %a = call double @llvm.atan2.f64(double %x, double %u)
          %t = call half @llvm.tan.f16(half %h)
          store volatile double %a, ptr addrspace(1) %p
          store volatile half %t, ptr addrspace(1) %p
          br label %end
        end:
          ret void
        }}"""
        for convention in conventions.split()
    )
    module = legalized(translated(text, cpu, triple), {"triple": triple, "cpu": cpu})
    assert finish(module, cpu, triple=triple).count("s_swappc_b64") == 2 * len(module)


@pytest.mark.needs("llc-22")
def test_new_calls_stand_between_old_ones_and_before_a_tail_call():
    text = translated("""
        declare float @__ocml_fmod_f32(float, float)
        define float @f(float %x, float %y) {
          %a = call float @__ocml_fmod_f32(float %x, float %y)
          %b = call float @llvm.tan.f32(float %a)
          %c = tail call float @__ocml_fmod_f32(float %y, float %b)
          ret float %c
        }""")
    module = legalized(text)
    assert assert_refines(mir.parse(text, **GFX900)["f"], module["f"], runs=3).conclusive
    assert re.findall(r"s_(swap|set)pc", finish(module)) == ["swap", "swap", "set"]


@pytest.mark.needs("llc-22")
def test_llc_finishes_a_bare_function_that_leaves_an_argument_unlisted():
    assert "__ocml_sin_f64@" in finish(legalized(BARE.format(name="f")))


@pytest.mark.shared
@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("name", ["fsin", "fpow", "fsqrt"])
def test_real_mir_finishes_llvm_tests_with_calls(name, tmp_path):
    source, output = SHARED / f"llvm-tests/AMDGPU/legalize-{name}.mir", tmp_path / "out.mir"
    assert gisel("legalize", source, *corpus.TARGET, "--math=library", "-o", output).status == 0
    assembly = corpus.run("bash", SHARED / "real-mir", "finish", output).decode()
    assert assembly.count("s_swappc_b64") == len(callees(output.read_text())) > 0


@pytest.mark.needs("llc-22")
def test_llc_loads_nvptx_calls_and_we_read_them_back():
    source = operation_walk.text_of("G_FATAN2", "s64", "nvptx")
    module = legalized(source, TARGETS["nvptx"])
    text = llc(str(module), "-mtriple=nvptx64", "-mcpu=sm_80", "-run-pass=none")
    assert callees(text) == ["__nv_atan2"]
    (before,), (after,) = (mir.parse(each, **TARGETS["nvptx"]) for each in (source, text))
    assert assert_refines(before, after, runs=3).conclusive


@needs_ocml
@pytest.mark.needs("llvm-link-22", "opt-22", "llvm-extract-22")
def test_ocml_built_on_itself_has_no_cycle_of_calls():
    module, graph = mir.load(corpus.ocml().mir, **GFX900), nx.DiGraph()
    for function in module:
        legalizer.legalize(function, math="library")
        named = map(calls.callee_name, function.instructions())
        graph.add_edges_from((function.name, callee) for callee in named if callee)
    assert sum(OCML.named(callee) is not None for _, callee in graph.edges) > 20
    assert nx.is_directed_acyclic_graph(graph)


def returns_a_signaling_nan(program, listed):
    format, width = listed.type.float_format, listed.type.width
    values = [format.infinity + 1, format.bias << format.fraction_bits, 0, 1]
    for operands in itertools.product(values, repeat=len(listed.operands)):
        if values[0] not in operands:
            continue
        inputs = {
            name: value >> 32 * word & 0xFFFFFFFF
            for value, names in zip(operands, calls.vgprs(listed.parameters), strict=False)
            for word, name in enumerate(names)
        }
        results = program.run(inputs).results
        words = [results[name] for name in calls.vgprs([listed.type])[0]]
        if isinstance(words[0], tuple):
            words = words[0][:1]
        bits = sum((word or 0) << 32 * index for index, word in enumerate(words))
        if format.classify(bits & (1 << width) - 1) == FPClass.SNAN:
            return True
    return False


@needs_ocml
@pytest.mark.needs("llvm-link-22", "opt-22", "llvm-extract-22")
def test_which_ocml_functions_hand_a_signaling_nan_on():
    module = mir.load(corpus.ocml().mir, **GFX900)
    found = {
        listed.name
        for listed in OCML
        if listed.returns
        and listed.operation not in ("G_FABS", "G_FCOPYSIGN", "G_FMINNUM", "G_FMAXNUM")
        and returns_a_signaling_nan(Program(module[listed.name], module=module), listed)
    }
    assert found == UNQUIETING


@pytest.mark.parametrize(("type", "count"), [("s16", 1), ("<2 x s16>", 1), ("s32", 0)])
def test_the_result_of_such_a_function_is_quieted(type, count):
    body = "%p:_(T) = G_FPOW %x, %y\n%s:_(T) = G_FADD %x, %y\n%r:_(T) = G_FMINNUM %p, %s"
    _, after, _ = lowered(body, type)
    assert not legalizer.legalize(after).removed
    assert operations(after).count("G_FCANONICALIZE") == count
    assert analysis.analyze(after).is_known_never_snan("%p")
