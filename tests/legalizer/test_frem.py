"""The expansions of G_FREM, against C's fmod and against the instruction that they replace."""

import json
import re

import pytest

import legalizer
import mir
from analysis.engine.places import Places
from benchmarks import frem
from benchmarks.shapes import function_text, remainders
from gisel.testing import check_refines, check_sound
from mir.interpreter import Ending, Program, RandomChooser
from tests.math_functions import (
    MODES,
    count_instructions,
    finish,
    lowered,
    masked,
    operations,
    registers,
    text_of,
    translated,
)
from tests.qemu import PROGRAMS
from tests.support import SHARED, gisel

FORMATS = [mir.HALF, mir.FLOAT, mir.DOUBLE]
PLAIN = "%r:_(T) = G_FREM %x, %y"
SETTINGS = [("amdgpu", mode) for mode in MODES] + [
    ("aarch64", mode) for mode in ("ieee", "flush", "dynamic", "positive-zero")
]
each_format = pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)


def assert_refines(before, after, runs=25, **options):
    outcome = check_refines(before, after, runs=runs, **options)
    assert outcome.counterexample is None, outcome.counterexample
    assert outcome.conclusive >= 0.8 * outcome.runs
    assert "G_FREM" not in operations(after)


def inputs(target, format, pairs):
    x, y = (registers(target, f"s{format.width}", index)[0] for index in range(2))
    return [{x: a, y: b} for a, b in pairs]


@each_format
def test_amdgpu_matches_fmod(format):
    assert frem.mismatches(format, frem.interpreted(format), 400) == []


@each_format
@pytest.mark.needs(*PROGRAMS)
def test_aarch64_matches_fmod_under_qemu(format, tmp_path):
    assert frem.mismatches(format, frem.emulated(format, tmp_path), 5000) == []


def test_the_comparison_with_fmod_can_fail():
    assert frem.mismatches(mir.FLOAT, lambda batch: [x for x, _ in batch], 0)


@pytest.mark.parametrize("format", FORMATS[1:], ids=lambda format: format.name)
def test_any_allowed_reciprocal_gives_the_same_result(format):
    _, after, _ = lowered(PLAIN, f"s{format.width}")
    program, pairs = Program(after), list(frem.pairs(format, 150))[-150:]
    for seed, (pair, given) in enumerate(zip(pairs, inputs("amdgpu", format, pairs), strict=True)):
        result = program.run(given, chooser=RandomChooser(seed)).values["%r"]
        assert frem.agrees_with_fmod(format, pair, result)


@each_format
@pytest.mark.parametrize(("target", "mode"), SETTINGS)
def test_refines_in_each_mode(format, target, mode):
    before, after, _ = lowered(PLAIN, f"s{format.width}", target, mode)
    tiny = [1, 3 | format.sign_bit, 5, format.fraction_mask + 2]
    pairs = inputs(target, format, [(x, y) for x in tiny for y in tiny[:3]])
    assert_refines(before, after, inputs=pairs[:: 1 if format == mir.FLOAT else 3])


@pytest.mark.parametrize(("target", "mode"), SETTINGS)
def test_a_subnormal_is_its_own_remainder_only_if_the_mode_keeps_it(target, mode):
    body = masked("a", "x", 0x800000FF, 0) + "%b:_(T) = G_CONSTANT iN 1077936128\n"
    before, after, _ = lowered(f"{body}%r:_(T) = G_FREM %a, %b", "s32", target, mode)
    assert_refines(before, after, runs=10)


def with_facts(format):
    """Bodies whose operands have facts, with a phrase of what each should save."""
    unit, one = format.fraction_mask + 1, format.bias << format.fraction_bits
    fraction = format.fraction_mask | format.sign_bit
    near_one, large = masked("b", "y", fraction, one), masked("a", "x", fraction, one + 5 * unit)
    constant = "%b:_(T) = G_CONSTANT iN {}\n%r:_(T) = G_FREM %x, %b".format
    return {
        "copying the sign": "%a:_(T) = G_FABS %x\n%r:_(T) = G_FREM %a, %y",
        "the loop": f"{large}{near_one}%r:_(T) = G_FREM %a, %b",
        "the select for a small dividend": f"{large}{near_one}%r:_(T) = G_FREM %a, %b",
        "the division": f"{large}{near_one}%r:_(T) = G_FREM %b, %a",
        "is a power of two": constant(one + 2 * unit),
        "": constant(one + unit + unit // 2 + 1),
    }


@each_format
@pytest.mark.parametrize(("target", "mode"), SETTINGS)
def test_facts_shorten_it(format, target, mode):
    type = f"s{format.width}"
    for saving, body in with_facts(format).items():
        before, after, _ = lowered(body, type, target, mode)
        assert_refines(before, after, runs=10)
        may_lose_a_sign = mode in ("dynamic", "positive-zero") and saving == "is a power of two"
        assert (saving in str(legalizer.legalize(before.copy()))) != may_lose_a_sign


@pytest.mark.parametrize("target", ["amdgpu", "aarch64"])
@pytest.mark.parametrize("type", ["s16", "s32"])
@pytest.mark.parametrize(
    "body",
    [
        "%r:_(T) = nnan ninf nsz G_FREM %x, %y",
        "%a:_(T) = nnan G_FADD %x, %y\n%b:_(T) = ninf G_FSUB %x, %y\n%r:_(T) = G_FREM %a, %b",
        "%u:_(T) = G_IMPLICIT_DEF\n%r:_(T) = G_FREM %u, %y",
        "%b:_(T) = G_CONSTANT iN 3\n%r:_(T) = G_FREM %x, %b",
        "%b:_(T) = G_CONSTANT iN 0\n%r:_(T) = G_FREM %x, %b",
        "%r:_(T) = G_FREM %x, %x",
    ],
    ids=["flags", "poison", "undef", "subnormal-divisor", "zero-divisor", "same-operand"],
)
def test_awkward_operands_end_without_undefined_behaviour(body, type, target):
    before, after, _ = lowered(body, type, target)
    assert check_refines(before, after, runs=12).counterexample is None
    format, program = mir.LLT.parse(type).float_format, Program(after)
    specials = [0, 1, format.infinity - 1, format.infinity, format.quiet_nan]
    pairs = [(x, y) for x in specials for y in specials]
    for seed, given in enumerate(inputs(target, format, pairs)):
        execution = program.run(given, chooser=RandomChooser(seed), step_limit=1000)
        assert execution.ending is Ending.RETURNED


@pytest.mark.parametrize(
    ("target", "type"),
    [("amdgpu", "<2 x s16>"), ("amdgpu", "<3 x s32>"), ("aarch64", "<2 x s64>"), ("nvptx", "s32")],
)
def test_vectors_and_nvptx(target, type):
    before, after, module = lowered(PLAIN, type, target, nan_model="langref")
    assert_refines(before, after, runs=10, nan_model="langref")
    assert check_sound(after, runs=5).counterexample is None
    text = str(module)
    legalizer.legalize(after)
    assert str(module) == text


@pytest.mark.parametrize("target", ["amdgpu", "aarch64", "nvptx"])
def test_afn_is_short_and_right_for_an_infinite_divisor(target):
    _, after, _ = lowered("%r:_(T) = afn G_FREM %x, %y", "s32", target)
    assert len(after.blocks) == 1
    assert "G_FDIV" in operations(after)
    pairs = [(0xC0200000, 0x7F800000), (0x80000000, 0xFF800000), (0x40200000, 0x3F800000)]
    pairs += [(0x7F800000, 0x7F800000), (0x40200000, 0)]
    for pair, given in zip(pairs, inputs(target, mir.FLOAT, pairs), strict=True):
        assert frem.agrees_with_fmod(mir.FLOAT, pair, Program(after).run(given).values["%r"])
    _, after, _ = lowered("%r:_(T) = afn ninf G_FREM %x, %y", "s32", target)
    assert "G_SELECT" not in operations(after)


@pytest.mark.parametrize("format", FORMATS[1:], ids=lambda format: format.name)
def test_lanes_that_finish_early_are_unharmed(format):
    _, after, _ = lowered(PLAIN, f"s{format.width}")
    pairs = [*list(frem.pairs(format, 40))[13::31], (format.infinity - 1, 3)][:64]
    wave = Program(after).run_lockstep(inputs("amdgpu", format, pairs))
    for pair, lane in zip(pairs, wave, strict=True):
        assert frem.agrees_with_fmod(format, pair, lane.values["%r"])


@pytest.mark.needs("llc-22")
def test_the_loop_goes_on_while_any_lane_has_bits_left():
    assembly = finish(lowered(PLAIN, "s32")[2])
    loop = re.search(r"(?s)(\.LBB0_\d):(.*?)\ts_cbranch_vccnz \1", assembly)
    assert re.search(r"v_cmp_lt_i32_e32 vcc, 0, v\d+\n$", loop[2])
    assert "exec" not in assembly.partition("s_setpc")[0]
    assert count_instructions(assembly) <= 24


# The frem stands in both arms of a divergent branch, in a loop that lanes leave one by one, and
# after it. It is written as a pow, since llc expands frem before it makes MIR.
DIVERGENT = """
define amdgpu_kernel void @kernel(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr [4 x i64], ptr addrspace(1) %all, i32 %id
  %py = getelementptr i64, ptr addrspace(1) %p, i32 1
  %x = load T, ptr addrspace(1) %p
  %y = load T, ptr addrspace(1) %py
  %is_odd = trunc i32 %id to i1
  br i1 %is_odd, label %odd, label %even
odd:
  %a = call T @llvm.pow(T %x, T %y)
  br label %loop
even:
  %b = call T @llvm.pow(T %y, T %x)
  br label %loop
loop:
  %sum = phi T [%a, %odd], [%b, %even], [%next, %loop]
  %left = phi i32 [%id, %odd], [%id, %even], [%less, %loop]
  %next = call T @llvm.pow(T %x, T %sum)
  %less = lshr i32 %left, 1
  %is_done = icmp eq i32 %less, 0
  br i1 %is_done, label %end, label %loop
end:
  %r = call T @llvm.pow(T %y, T %next)
  store T %next, ptr addrspace(1) %p
  store T %r, ptr addrspace(1) %py
  ret void
}
"""
WAVES = [("gfx600", ""), ("gfx803", ""), ("gfx900", ""), ("gfx1030", "+wavefrontsize64")]
WAVES += [("gfx1030", ""), ("gfx1100", ""), ("gfx1200", "")]


def divergent_kernel(format, cpu, features):
    """The function before and after legalizing, and the module of the second."""
    triple = "amdgcn-mesa-mesa3d"  # HSA has no gfx6
    ir = re.sub(r"\bT\b", format.name, DIVERGENT).replace(".pow", f".pow.f{format.width}")
    text = translated(ir, cpu, triple, features).replace("G_FPOW", "G_FREM")
    module = mir.parse(text, triple, cpu, features=features)
    before = module["kernel"].copy()
    legalizer.legalize(module["kernel"])
    return before, module["kernel"], module


@pytest.mark.needs("llc-22")
@each_format
@pytest.mark.parametrize(("cpu", "features"), [WAVES[0], WAVES[-1]])
def test_a_wave_agrees_with_lone_threads_in_divergent_code(format, cpu, features):
    before, after, _ = divergent_kernel(format, cpu, features)
    pairs = [*list(frem.pairs(format, 10))[-10:], (format.infinity - 1, 3), (1, format.infinity)]
    places = [[f"mem{format.width}[{32 * lane + at:#x}]" for at in (0, 8)] for lane in range(12)]
    lanes = [
        {"workitem.id.x": lane, **dict(zip(places[lane], pair, strict=True))}
        for lane, pair in enumerate(pairs)
    ]
    alone = Program(before)
    for given, execution in zip(lanes, Program(after).run_lockstep(lanes), strict=True):
        assert execution.ending is Ending.RETURNED
        expected = alone.run(given).values
        stored = [each.uses[0] for each in before.instructions() if each.opcode == "G_STORE"]
        for want, got in ((expected[name], execution.values[name]) for name in stored):
            assert got == want or all(format.classify(v) in mir.FPClass.NAN for v in (got, want))


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("format", FORMATS[1:], ids=lambda format: format.name)
@pytest.mark.parametrize(("cpu", "features"), WAVES)
def test_in_divergent_code_each_loop_leaves_the_lane_mask_alone(format, cpu, features):
    _, after, module = divergent_kernel(format, cpu, features)
    assembly = finish(module, cpu, f"-mattr={features}", triple=after.target.triple)
    blocks = re.findall(r"(?s)(\.LBB0_\d+):(.*?)(?=\.LBB0_\d+:|s_endpgm)", assembly)
    loops = [
        code.partition(f"s_cbranch_vccnz {label}\n")[0]
        for label, code in blocks
        if f"s_cbranch_vccnz {label}\n" in code
    ]
    assert len(loops) == operations(after).count("G_SMIN") // 2 == 4
    for code in loops:
        assert "exec" not in code
        # A compare gives 0 in an inactive lane, so only active lanes can ask for another round.
        assert re.search(r"v_cmp_lt_i32\w* vcc(_lo)?, 0, v\d+", code)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("cpu", ["gfx900", "gfx1200"])
def test_llc_finishes_a_loop_on_uniform_and_constant_operands(cpu):
    ir = """
        define amdgpu_kernel void @kernel(ptr addrspace(1) %p, float %x, float %y) {
          %a = call float @llvm.pow.f32(float %x, float %y)
          %b = call float @llvm.pow.f32(float 1.0e10, float %a)
          store float %b, ptr addrspace(1) %p
          ret void
        }"""
    module = mir.parse(translated(ir, cpu).replace("G_FPOW", "G_FREM"), cpu=cpu)
    legalizer.legalize(module["kernel"])
    assert finish(module, cpu).count("s_cbranch_vccnz") == 2


@pytest.mark.needs("llc-22")
def test_it_is_unrolled_before_the_end_of_a_divergent_region():
    ir = """
        define float @f(float %x, float %y, i1 %c, ptr %p) {
          br i1 %c, label %then, label %end
        then:
          store volatile float %x, ptr %p
          br label %end
        end:
          %r = call float @llvm.pow.f32(float %x, float %y)
          ret float %r
        }"""
    text = translated(ir).replace("G_FPOW", "G_FREM")
    text, moved = re.subn(r"(.*amdgcn\.end\.cf\).*\n)(.*G_FREM.*\n)", r"\2\1", text)
    assert moved == 1
    module = mir.parse(text, cpu="gfx900")
    before, after = module["f"].copy(), module["f"]
    legalizer.legalize(after)
    assert len(after.blocks) == len(before.blocks)
    assert_refines(before, after, runs=5, inputs=[{"$vgpr0": 0x7F7FFFFF, "$vgpr1": 3}])
    assert "s_cbranch_vccnz" not in finish(module)


@pytest.mark.needs("llc-22")
@each_format
def test_verify_refutes_llc_and_passes_us(format, tmp_path):
    source, theirs, ours = (tmp_path / f"{name}.mir" for name in ("source", "theirs", "ours"))
    source.write_text(text_of(PLAIN, f"s{format.width}"))
    theirs.write_text(finish(source.read_text(), "gfx900", "-stop-after=legalizer"))
    status, out, _ = gisel("verify", source, theirs, "-mcpu=gfx900")
    assert (status, out.split()[:2]) == (1, ["f:", "wrong"])
    gisel("legalize", source, "-mcpu=gfx900", "-o", ours)
    status, out, _ = gisel("verify", source, ours, "-mcpu=gfx900", "--timeout=0", "--runs=20")
    assert (status, out.split()[:2]) == (0, ["f:", "tested"])


@pytest.mark.shared
@pytest.mark.parametrize("math", ["native", "library"])
def test_the_shared_calls_hold_before_and_after(math, tmp_path):
    checked, legal = 0, tmp_path / "legal.mir"
    for path in sorted((SHARED / "cases").glob("*.mir")):
        flags = re.search(r"# TARGET: (.*)", text := path.read_text())[1].split()
        assert gisel("legalize", path, *flags, "--math", math, "-o", legal).status == 0
        for name, given, register, expected in re.findall(
            r"# CALL: (\S+) (.*) gives (\S+)=(\S+)", text
        ):
            options = [*flags, "--function", name, *(f"--set={each}" for each in given.split())]
            for file in (path, legal):
                out = gisel("run", file, *options, "--format=json").out
                bits = int(json.loads(out)["values"][register], 16)
                is_nan = mir.FLOAT.classify(bits) in mir.FPClass.NAN
                assert is_nan if expected == "nan" else bits == int(expected, 16)
            checked += 1
    assert checked >= 20


def test_many_loops_restart_the_analysis_only_once(monkeypatch):
    starts, start = [], Places.__init__
    monkeypatch.setattr(Places, "__init__", lambda *both: starts.append(start(*both)))
    (function,) = mir.parse(function_text(remainders, 500), cpu="gfx900")
    legalizer.legalize(function)
    mir.verify(function)
    assert len(function.blocks) == 21 and len(starts) == 2
