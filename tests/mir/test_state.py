"""What the reader shares between functions never shows in any of them."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import analysis
import mir
from mir.opcodes import SIGNATURES
from tests.support import function_of


@pytest.fixture
def define_opcode(monkeypatch):
    def define(name, signature):
        monkeypatch.setitem(SIGNATURES, name, None)  # so that it is taken out again
        mir.define_opcode(name, signature)

    return define


def test_a_signature_holds_for_lines_that_were_seen_before_it(define_opcode):
    body = "%0:_(s32) = COPY $vgpr0\n%1:_(s64) = TOY_TWICE %0"
    earlier = function_of(body)
    mir.verify(earlier)
    define_opcode("TOY_TWICE", "I = I")
    for check in (lambda: mir.verify(earlier), function_of(body).require_ssa):
        with pytest.raises(mir.MirError, match="mismatched types"):
            check()
    define_opcode("TOY_TWICE", "I = J")
    mir.verify(earlier)
    function_of(body).require_ssa()


def test_an_intrinsic_loses_its_suffix_once_it_is_defined(define_opcode):
    body = "%0:_(s32) = G_INTRINSIC intrinsic(@llvm.toy.clock.i32)"
    assert function_of(body).definition("%0").operation == "llvm.toy.clock.i32"
    define_opcode("llvm.toy.clock", "I =")
    assert function_of(body).definition("%0").operation == "llvm.toy.clock"


def test_an_architecture_holds_for_lines_that_were_seen_before_it(monkeypatch):
    monkeypatch.setattr(mir.target, "_ARCHITECTURES", list(mir.target._ARCHITECTURES))
    body = "%0:_(p3) = G_IMPLICIT_DEF"
    assert function_of(body, triple="tiny").types["%0"].width == 64
    mir.define_architecture("tiny", pointer_widths={3: 16})
    assert function_of(body, triple="tiny").types["%0"].width == 16


def test_a_shared_form_names_no_virtual_register():
    function = function_of(
        """%first:_(s32) = COPY $vgpr0
        %second:_(s32) = G_FNEG %first
        %third:_(s32) = G_FNEG %second"""
    )
    _, second, third = function.instructions()
    assert second.form is third.form
    assert [each.name for each in third.form.virtuals] == ["%", "%"]
    assert [each.name for each in third.results + third.operands] == ["%third", "%second"]
    mir.Builder(function).update(third, operation="G_FABS")
    assert (third.virtuals, str(third)) == (("%third", "%second"), "%third:_(s32) = G_FABS %second")
    assert "second" not in repr(third.form)


def long_module(blocks):
    lines = ["bb.0:", "%0:_(s32) = G_CONSTANT i32 1"]
    for n in range(1, 3000):
        lines += [f"bb.{n}:"] if blocks else []
        lines.append(f"%{n}:_(s32) = G_ADD %{n - 1}, %0")
    return mir.parse("\n".join(lines), "aarch64")


@pytest.mark.parametrize("blocks", [False, True])
def test_a_deep_copy_of_a_long_function_is_equal_and_independent(blocks):
    module = long_module(blocks)
    (function,) = module
    text, facts = str(module), analysis.analyze(function)
    last, twin_module = copy.deepcopy((function.definition("%2999"), module))
    (twin,) = twin_module
    assert str(twin_module) == text
    assert last is twin.definition("%2999")
    assert twin.module_ir is twin_module.ir is not module.ir
    mir.Builder(twin).update(last, operation="G_SUB")
    assert str(module) == text != str(twin_module)
    assert (twin.observers, facts.known_bits("%2999").one) == ([], 3000)
    assert analysis.analyze(twin).known_bits("%2999").one == 2998


def test_threads_that_parse_at_once_get_what_one_would(monkeypatch):
    """With new types, under triples whose pointers differ, in a memo that keeps spilling."""
    monkeypatch.setattr("mir.reader.line._MOST_CACHED", 20)

    def parse(job):
        width, triple = 70_000 + job // 4 * 20, ("riscv32", "riscv64")[job % 2]
        lines = [f"%p{job}:_(p0) = G_IMPLICIT_DEF"]
        lines += [f"%v{job}_{n}:_(s{width + n}) = G_PTRTOINT %p{job}" for n in range(20)]
        return width, function_of("\n".join(lines), triple=triple)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(parse, range(200)))
    finally:
        sys.setswitchinterval(interval)
    for job, (width, function) in enumerate(results):
        assert function.types[f"%p{job}"].width == (32, 64)[job % 2]
        for n in range(20):
            assert function.types[f"%v{job}_{n}"] is mir.LLT(width + n)
            assert function.definition(f"%v{job}_{n}").uses == (f"%p{job}",)
