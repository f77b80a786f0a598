"""Square roots: correctly rounded whatever the approximate instruction gives."""

import math
import random

import pytest

import analysis
import mir
from gisel.testing import check_refines, check_sound
from mir import softfloat as sf
from mir.interpreter import Program, explore
from tests.math_functions import (
    MODES,
    count_instructions,
    finish,
    lowered,
    masked,
    operations,
    registers,
    text_of,
)

PLAIN = "%r:_(T) = G_FSQRT %x"
ROOT_OF_A = "%r:_(T) = G_FSQRT %a"


def bodies(format):
    """An operand with each kind of fact. All but the first two leave any other x as it is."""
    one = format.bias << format.fraction_bits

    def unless(classes):
        return (
            f"%is:_(s1) = G_IS_FPCLASS %x, {int(mir.FPClass.of(classes))}\n"
            f"%one:_(T) = G_CONSTANT iN {one}\n%a:_(T) = G_SELECT %is, %one, %x\n{ROOT_OF_A}"
        )

    return {
        "integer": f"%n:_(s8) = G_TRUNC %x\n%a:_(T) = G_UITOFP %n\n{ROOT_OF_A}",
        "not tiny": masked("a", "x", -1, format.sign_bit >> 1) + ROOT_OF_A,
        "moderate": masked(
            "a", "x", 4 * format.fraction_mask + 3, one & ~(3 << format.fraction_bits)
        )
        + ROOT_OF_A,
        "normal": unless("sub zero inf"),
        "finite": unless("zero inf"),
        "any": PLAIN,
    }


def hard_cases(format, count):
    """Numbers whose roots are as near to a tie as any can be, by Kahan's method, at many scales."""
    digits, draw = format.fraction_bits + 1, random.Random(0)
    for residue in range(1, 8 * count, 8):
        for target in (residue, -residue - 6):
            root = 1  # an odd square root of `target` modulo 2^(digits + 2)
            for bit in range(3, digits + 2):
                root += (root * root - target >> bit & 1) << bit - 1
            for midpoint in {root % 2 ** (digits + 1), -root % 2 ** (digits + 1)}:
                scale = draw.choice([0, 0, -format.bias + 3, format.bias - 3]) // 2 - digits
                yield sf.encode(format, midpoint * midpoint - target, 2 * scale)
    one = sf.one(format)
    yield from (one - 1, one + 1, one + 2 * format.fraction_mask + 1, format.infinity - 1)
    yield from (1, 2, format.fraction_mask, format.fraction_mask + 1, format.fraction_mask + 2)


def test_the_hard_cases_are_hard():
    def distance_from_tie(bits):
        digits, exponent = sf.decode(mir.DOUBLE, bits)
        root = math.isqrt(digits << 300 + exponent % 2)
        return abs((root << 53) % 2 ** root.bit_length() / 2 ** root.bit_length() - 0.5)

    assert sum(distance_from_tie(bits) < 2**-45 for bits in hard_cases(mir.DOUBLE, 4)) >= 6


@pytest.mark.parametrize(
    ("format", "facts"),
    [(mir.FLOAT, "any"), (mir.FLOAT, "normal"), (mir.DOUBLE, "finite"), (mir.DOUBLE, "moderate")],
    ids=str,
)
def test_correctly_rounded_for_any_allowed_approximation(format, facts):
    type = f"s{format.width}"
    _, after, _ = lowered(bodies(format)[facts], type)
    assert "G_FSQRT" not in operations(after)
    program, register = Program(after), registers("amdgpu", type, 0)[0]
    for bits in hard_cases(format, 8):
        runs = explore(
            lambda chooser, x=bits: program.run({register: x}, chooser=chooser), limit=12
        )
        for values in (execution.values for execution in runs):
            assert values["%r"] == sf.sqrt(format, values.get("%a", bits)), hex(bits)


@pytest.mark.parametrize("format", [mir.FLOAT, mir.DOUBLE], ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_refines_in_each_mode_with_and_without_facts(format, mode):
    type = f"s{format.width}"
    edges = [0, format.sign_bit, 1, format.sign_bit | 1, format.fraction_mask + 2, format.infinity]
    given = [{registers("amdgpu", type, 0)[0]: bits} for bits in edges]
    for name, body in bodies(format).items():
        before, after, _ = lowered(body, type, mode=mode)
        edge_cases = given if name in ("any", "finite") else ()
        outcome = check_refines(before, after, runs=10, inputs=edge_cases)
        assert outcome.counterexample is None, (name, outcome.counterexample)
        assert outcome.conclusive


@pytest.mark.parametrize("type", ["s32", "s64", "<2 x s32>"])
def test_a_root_needs_no_quieting(type):
    body = f"%n:_(T) = G_SITOFP %y\n%a:_(T) = G_FADD %n, {'%n' if type == 's64' else '%x'}\n"
    body += "%s:_(T) = G_FSQRT %a\n%r:_(T) = G_FMINNUM %s, %n"
    _, after, _ = lowered(body, type)
    assert {"G_FCANONICALIZE", "G_FSQRT"}.isdisjoint(operations(after))
    assert analysis.analyze(after).is_known_never_snan("%s")
    assert check_sound(after, runs=10).counterexample is None


@pytest.mark.parametrize("type", ["s32", "s64"])
def test_afn_is_the_bare_instruction(type):
    _, after, _ = lowered("%r:_(T) = afn G_FSQRT %x", type)
    assert after.definition("%r").operation == "llvm.amdgcn.sqrt"
    assert after.definition("%r").uses == ("%x",)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("format", [mir.FLOAT, mir.DOUBLE], ids=str)
@pytest.mark.parametrize("mode", ["ieee", "flush"])
def test_never_longer_than_llc_and_shorter_with_facts(format, mode):
    type = f"s{format.width}"
    for name, body in bodies(format).items():
        ours = count_instructions(finish(lowered(body, type, mode=mode)[2]))
        body = body.replace(" iN ", f" i{format.width} ")
        theirs = count_instructions(finish(text_of(body, type, mode=mode)))
        is_left_to_llc = format == mir.DOUBLE and (
            name == "any" or (name, mode) == ("finite", "flush")
        )
        assert ours == theirs if is_left_to_llc else ours < theirs, name


@pytest.mark.parametrize(
    ("body", "type", "mode", "operation"),
    [
        (PLAIN, "s32", "ieee", "G_FSQRT"),
        ("%r:_(T) = nnan ninf nsz arcp contract reassoc G_FSQRT %x", "s32", "ieee", "G_FSQRT"),
        ("%r:_(T) = afn G_FSQRT %x", "s32", "ieee", "llvm.nvvm.sqrt.approx.f"),
        ("%r:_(T) = afn G_FSQRT %x", "s32", "flush", "llvm.nvvm.sqrt.approx.ftz.f"),
        ("%r:_(T) = afn G_FSQRT %x", "s64", "ieee", "G_FSQRT"),
        ("%r:_(T) = G_INTRINSIC intrinsic(@llvm.nvvm.sqrt.f), %x", "s32", "ieee", "G_FSQRT"),
        (PLAIN, "s16", "ieee", "G_FPTRUNC"),
    ],
)
def test_nvptx_approximates_only_under_afn(body, type, mode, operation):
    before, after, _ = lowered(body, type, "nvptx", mode)
    assert after.definition("%r").operation == operation
    assert check_refines(before, after, runs=15).counterexample is None


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("root", "division", "type", "operation"),
    [
        ("afn", "afn", "s32", "llvm.nvvm.rsqrt.approx.f"),
        ("afn", "afn", "s64", "llvm.nvvm.rsqrt.approx.d"),
        ("afn", "", "s32", "G_FDIV"),
        ("", "afn", "s32", "G_FDIV"),
    ],
)
def test_nvptx_rsqrt_needs_afn_on_both(root, division, type, operation, order):
    one = f"G_FCONSTANT {mir.LLT.parse(type).float_format.name} 1.0"
    body = f"%one:_(T) = {one}\n%s:_(T) = {root} G_FSQRT %x\n%r:_(T) = {division} G_FDIV %one, %s"
    before, after, _ = lowered(body, type, "nvptx", order=order)
    assert after.definition("%r").operation == operation
    assert check_refines(before, after, runs=10).counterexample is None
