"""Library functions that are not what their names promise."""

import functools

import attrs
import pytest

import analysis
import mir
from benchmarks import ocml
from gisel.testing import assert_refines
from mir import FPClass
from mir.abi import calls
from mir.abi.mathlib_flaws import FLAWLESS
from mir.interpreter import Program, explore
from tests.math_functions import TARGETS, callees, lowered, operations, text_of

OCML = mir.math_library("amdgcn")
needs_ocml = pytest.mark.needs(
    "dpkg", "llc-22", "llvm-dis-22", "llvm-link-22", "opt-22", "llvm-extract-22"
)
real_ocml = functools.cache(ocml.load_ocml)


def calling(name, type, operand, target="amdgpu"):
    """A function with a call that the legalizer would not make, and its result's register."""
    constant = f"%k:_(T) = G_CONSTANT i{type[1:]} {operand}\n%r:_(T) = COPY %k"
    (function,) = mir.parse(text_of(constant, type, target), **TARGETS[target])
    callee = mir.math_library(function.target).named(name)
    builder = mir.Builder(function).before(function.definition("%r"))
    return function, calls.build_call(builder, callee, ["%k"] * len(callee.operands))


@pytest.mark.parametrize(
    ("target", "operation", "type", "expected"),
    [
        ("amdgpu", "G_FSIN", "s16", "__ocml_sin_f32"),
        ("amdgpu", "G_FSIN", "<2 x s16>", "__ocml_sin_f32 __ocml_sin_f32"),
        ("amdgpu", "G_FSINH", "s16", "__ocml_sinh_f32"),
        ("amdgpu", "G_FTANH", "<2 x s16>", "__ocml_tanh_f32 __ocml_tanh_f32"),
        ("amdgpu", "G_FCOS", "s16", "__ocml_cos_f16"),
        ("nvptx", "G_FSQRT", "s32", ""),
        ("nvptx", "G_FSQRT", "s16", ""),
    ],
)
def test_a_wrong_function_is_never_called(target, operation, type, expected):
    before, after, _ = lowered(f"%r:_(T) = {operation} %x", type, target, math="library")
    assert callees(after) == expected.split()
    assert assert_refines(before, after, runs=4).conclusive


@pytest.mark.parametrize(
    ("name", "type", "operand", "value"),
    [
        ("__ocml_sin_f16", "s16", 0x3C00, 0x7E00),
        ("__ocml_sinh_f16", "s16", 0x8000, 0),
        ("__ocml_tanh_f16", "s16", 0x8000, 0),
        ("__ocml_pow_f16", "s16", 0x7C01, 0x7C01),
        ("__nv_sqrtf", "s32", 0x40000000, 0x3FB504F4),
    ],
)
def test_a_call_that_is_there_may_give_what_the_real_function_does(name, type, operand, value):
    function, result = calling(name, type, operand, "nvptx" if "nv" in name else "amdgpu")
    assert value in analysis.analyze(function).fact(result)
    runs = explore(lambda chooser: Program(function).run(chooser=chooser), hints=[value])
    assert any(run.values[result] == value for run in runs)


def test_a_call_keeps_the_facts_that_the_real_function_does():
    function, result = calling("__ocml_sin_f32", "s32", 0x80000000)
    assert analysis.analyze(function).fact(result).value == 0x80000000
    function, result = calling("__ocml_tanh_f16", "s16", 0x3C00)
    assert analysis.analyze(function).fp_classes(result) == FPClass.PNORM


@pytest.mark.parametrize("type", ["s16", "<2 x s16>"])
@pytest.mark.parametrize(("operand", "count"), [("COPY", 1), ("G_UITOFP", 0)])
def test_a_result_that_may_signal_is_quieted(type, operand, count):
    before, after, _ = lowered(f"%a:_(T) = {operand} %x\n%r:_(T) = G_FPOW %a, %a", type)
    assert operations(after).count("G_FCANONICALIZE") == count
    assert assert_refines(before, after, runs=3, inputs=[{"$vgpr0": 0x7C017C01}]).conclusive


@pytest.mark.parametrize("type", ["s32", "<2 x s16>"])
@pytest.mark.parametrize(("mode", "count"), [("ieee", 0), ("flush", 2), ("dynamic", 2)])
def test_operands_are_flushed_for_a_function_that_would_not(type, mode, count):
    before, after, _ = lowered("%r:_(T) = G_FREM %x, %y", type, mode=mode, math="library")
    assert operations(after).count("G_FCANONICALIZE") == count
    inputs = [{"$vgpr0": 1, "$vgpr1": 0x3C003C00}]
    assert assert_refines(before, after, runs=3, inputs=inputs).conclusive


def test_a_function_that_a_user_lists_again_is_trusted():
    listed = OCML.named("__ocml_sin_f16")
    try:
        OCML.add(listed.name, listed.operation, listed.type)
        assert callees(lowered("%r:_(T) = G_FSIN %x", "s16", math="library")[1]) == [listed.name]
    finally:
        OCML.add(listed.name, listed.operation, listed.type, flaw=listed.flaw)


@needs_ocml
def test_what_we_say_of_a_call_holds_of_ocml_s_own_code():
    checks = list(ocml.check_all(real_ocml(), "", stride=2053, count=5, most=25))
    assert len(checks) == 2 * len(list(OCML))
    assert {callee.name: found.faults for callee, _, found in checks if found.faults} == {}


@needs_ocml
def test_each_flaw_that_is_listed_is_there():
    flawed = [callee for callee in OCML if callee.flaw != FLAWLESS]
    assert flawed
    for callee in flawed:
        mode = "ieee" if callee.flaw.flushes else "flush"
        check = ocml.Check(real_ocml(), attrs.evolve(callee, flaw=FLAWLESS), mode)
        cases = ocml.special_operands(callee)
        for start in range(0, len(cases), 10):
            if check.run(cases[start : start + 10], {}).faults:
                break
        assert "interpreter" in check.findings.faults, callee.name
