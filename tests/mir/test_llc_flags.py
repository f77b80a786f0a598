"""Triples, flags and comments are read as llc reads them."""

import re
import subprocess

import pytest

import analysis
import mir
from mir import Flush, FPClass
from mir.llc_flags import FLAGS, IDLE_SWITCHES
from mir.triples import ARCHITECTURE_NAMES
from tests.support import gisel, llc

GFX900 = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"]


def file(code, flags="", attributes=None):
    ir = f"--- |\n  define void @f() #0 {{ ret void }}\n  attributes #0 = {{ {attributes} }}\n...\n"
    lines = ["%x:_(s32) = COPY $vgpr0", "%y:_(s32) = COPY $vgpr1", *code.split("\n")]
    body = "".join(f"    {line}\n" for line in lines)
    return (
        f"# RUN: llc {' '.join(GFX900)} {flags} %s | FileCheck %s\n{ir if attributes else ''}"
        "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $vgpr0, $vgpr1\n"
        f"{body}    $vgpr0 = COPY %r\n    SI_RETURN implicit $vgpr0\n...\n"
    )


def assembly(text, flags=""):
    start = "-start-before=amdgpu-prelegalizer-combiner"
    return re.findall(r"\tv_.*", llc(text, *GFX900, "-global-isel", start, *flags.split()))


NO_BACKEND = "csky dxil spir spir64 tce tcele"  # clang knows these
NO_PEER = "amdgpu amdil amdil64 arc hsail hsail64 kalimba renderscript32 renderscript64 shave x86"
OTHER_TRIPLES = """armv7eb armebv7 thumbv7em thumbv8m.maineb armv7l spirv1.6 spirv32v1.2 spirv64v1.3
    linux-aarch64_be mips64-linux-gnuabin32 mips64el-linux-muslabin32 mipsn32-linux-gnu
    x86_64-linux-gnux32 x86_64-linux-muslx32 aarch64_be-linux-gnu_ilp32 arm64_32-apple-watchos
    powerpc64-scei-lv2 s390x-ibm-zos"""
OTHER_FLAGS = [
    "-mtriple=mips64 -target-abi n32",
    "-mtriple=mips64-linux-gnuabin32 -target-abi=n64",
    "-mtriple=nvptx64 -nvptx-short-ptr",
    "-mtriple=nvptx64 -nvptx-short-ptr=false",
    "-mtriple=aarch64_be -march=aarch64",
    "-march=ppc32le",
    "-march=x86",
    "-march=x86-64",
]


@pytest.mark.needs("llc-22")
def test_every_architecture_has_llcs_byte_order_and_pointer_widths():
    names = sorted(ARCHITECTURE_NAMES.keys() - f"{NO_BACKEND} {NO_PEER}".split())
    for flags in [f"-mtriple={name}" for name in names + OTHER_TRIPLES.split()] + OTHER_FLAGS:
        command = ["llc-22", *flags.split(), "-stop-after=pre-isel-intrinsic-lowering", "-o", "-"]
        printed = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
        layout = re.search('datalayout = "(.*)"', printed.stdout)[1]
        widths = {int(space or 0): int(bits) for space, bits in re.findall(r"p(\d*):(\d+)", layout)}
        target = mir.parse(f"# RUN: llc {flags}\n---\nname: f\n...\n").target
        assert target.is_big_endian == layout.startswith("E"), flags
        for space in {*range(10), *widths}:
            assert target.pointer_width(space) == widths.get(space, widths.get(0, 64)), flags


@pytest.mark.needs("llc-22")
def test_every_architecture_that_llc_lists_is_known():
    version = subprocess.run(["llc-22", "--version"], capture_output=True, text=True).stdout
    names = {name.replace("-", "_") for name in re.findall(r"(?m)^    (\S+) +- ", version)}
    assert len(names) > 40
    assert names <= ARCHITECTURE_NAMES.keys()


@pytest.mark.needs("clang-22")
@pytest.mark.parametrize("name", NO_BACKEND.split())
def test_an_architecture_with_no_backend_is_as_clang_has_it(name):
    command = ["clang-22", f"--target={name}", "-E", "-dM", "-x", "c", "-"]
    macros = subprocess.run(command, input="", capture_output=True, text=True).stdout
    target = mir.Target(name)
    assert f"__POINTER_WIDTH__ {target.pointer_width(0)}\n" in macros
    assert ("__BYTE_ORDER__ __ORDER_BIG_ENDIAN__" in macros) == target.is_big_endian


def test_a_run_lines_features_add_up_across_its_lines():
    flags = "-mcpu gfx1100 -mattr=+WavefrontSize64 \\\n# RUN: --mattr '-dpp' -mattr=xnack"
    target = mir.parse(file("%r:_(s32) = COPY %x", flags)).target
    assert target.features == ("+wavefrontsize64", "-dpp", "+xnack")
    assert (target.cpu, target.wave_size) == ("gfx1100", 64)


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    "attributes",
    [
        None,
        "nounwind",
        '"denormal-fp-math"="ieee"',
        '"denormal-fp-math-f32"="dynamic" "no-signed-zeros-fp-math"="false"',
        '/* "denormal-fp-math"="ieee" */ nounwind } ; { "denormal-fp-math-f32"="ieee"',
    ],
)
@pytest.mark.parametrize(
    "flags",
    [
        "-denormal-fp-math=preserve-sign",
        "--denormal-fp-math-f32 positive-zero -enable-no-signed-zeros-fp-math",
        "-denormal-fp-math=dynamic -denormal-fp-math=positive-zero -denormal-fp-math-f32=ieee",
    ],
)
def test_a_flag_means_what_the_attribute_that_llc_makes_of_it_means(flags, attributes):
    code = "%r:_(s32) = G_FADD %x, %y"
    bare = file(code, "", attributes)
    expected = mir.parse(llc(bare, *GFX900, *flags.split(), "-run-pass=none"))["f"]
    for module in (
        mir.parse(file(code, flags, attributes)),
        mir.parse(bare, llc_flags=flags.split()),
    ):
        assert module["f"].mode == expected.mode
        assert module["f"].definition("%r").flags == expected.definition("%r").flags


def test_a_run_lines_denormal_mode_reaches_the_facts():
    code = "%tiny:_(s32) = G_FCONSTANT float 0x3800000000000000\n%r:_(s32) = G_FLOG2 %tiny"
    for flags, may_be_infinite in (("", False), ("-denormal-fp-math-f32=preserve-sign", True)):
        classes = analysis.analyze(mir.parse(file(code, flags))["f"]).fp_classes("%r")
        assert bool(classes & FPClass.INF) == may_be_infinite


def test_our_flag_wins_over_the_run_lines(tmp_path):
    text = file("%r:_(s32) = COPY %x", "-denormal-fp-math=dynamic -fp-contract=fast")
    function = mir.parse(text, llc_flags=["-denormal-fp-math=ieee"])["f"]
    assert function.mode.other_denormals.inputs == (Flush.KEEP,)
    assert "-fp-contract=fast" in function.target.llc_flags


FUSABLE = "%p:_(s32) = G_FMUL %x, %y\n%r:_(s32) = {}G_FADD %p, %y"
NEGATED = "%s:_(s32) = {}G_FADD %x, %y\n%r:_(s32) = G_FNEG %s"


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize(
    ("code", "flags", "implied"),
    [
        (FUSABLE, "-fp-contract=fast", "contract"),
        (NEGATED, "-enable-no-signed-zeros-fp-math", "nsz"),
    ],
)
def test_a_flag_that_changes_llcs_code_is_on_the_instruction_but_not_printed(code, flags, implied):
    text = file(code.format(""), flags)
    assert assembly(text, flags) != assembly(text)
    module = mir.parse(text)
    (sum,) = (each for each in module["f"].instructions() if each.opcode == "G_FADD")
    assert sum.flags == (implied,)
    assert f"{implied} G_" not in module.text(afresh=True)
    assert not any(each.flags for each in mir.parse(file(code.format("")))["f"].instructions())


@pytest.mark.parametrize("sum", ["G_VECREDUCE_FADD %v", "G_VECREDUCE_SEQ_FADD %x, %v"])
def test_a_sum_of_lanes_takes_the_flags_of_the_sums_that_it_becomes(sum):
    code = f"%v:_(<2 x s32>) = G_BUILD_VECTOR %x, %y\n%r:_(s32) = {sum}"
    function = mir.parse(file(code, "-fp-contract=fast -enable-no-signed-zeros-fp-math"))["f"]
    assert set(function.definition("%r").flags) == {"contract", "nsz"}


@pytest.mark.needs("llc-22")
def test_the_flags_that_we_drop_change_nothing_in_llc():
    code = """%m:_(s32) = G_FMINNUM %x, %y\n%l:_(s32) = G_FLOG %m\n%e:_(s32) = G_FEXP %l
%q:_(s32) = G_FSQRT %e\n%c:_(s1) = G_FCMP floatpred(uno), %q, %y\n%s:_(s32) = G_SELECT %c, %q, %x
%r:_(s32) = G_FMINIMUM %s, %y"""
    idle = " ".join(f"-{name}" for name in IDLE_SWITCHES)
    assert assembly(file(code), idle) == assembly(file(code))
    assert mir.parse(file(code, idle), llc_flags=idle.split()).target.llc_flags == ()


def test_the_command_line_takes_llcs_flags(tmp_path):
    path = tmp_path / "a.mir"
    zero = "%z:_(s32) = G_FCONSTANT float 0.0\n%r:_(s32) = G_FADD %z, %z"
    path.write_text(file(zero))
    assert "(zero)" not in gisel("analyze", path).out
    assert "(zero)" in gisel("analyze", "-enable-no-signed-zeros-fp-math", path).out
    assert "(zero)" not in gisel("analyze", "--enable-no-signed-zeros-fp-math=0", path).out
    every = [f"-{name}={(values or ['n32'])[0]}" for name, values in FLAGS.items()]
    assert gisel("analyze", path, *every, *(f"-{name}" for name in IDLE_SWITCHES)).status == 0
    status, _, err = gisel("analyze", path, "-denormal-fp-math=preserve_sign")
    assert (status, "did you mean preserve-sign" in err) == (2, True)


COMMENTED = [
    "%r:_(s32) = G_CONSTANT i32 7 /* seven */",
    '/* %x = " */ %r:_(s32) /* ; */ = G_CONSTANT /* *, ( */ i32/**/7 /* :: %y */',
    "%r:_(s32) = G_CONSTANT /* over\n  three ; \n  lines */ i32 7",
    "/* %r:_(s32) = G_CONSTANT i32 8\n*/\n%r:_(s32) = G_CONSTANT i32 7 ; /* never closed",
]


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("code", COMMENTED)
def test_c_comments(code):
    text = file(code).replace("bb.0:", "bb.0: /* entry */")
    module = mir.parse(text)
    assert analysis.analyze(module["f"]).known_bits("%r").one == 7
    assert module["f"].blocks[0].last.line == text.count("\n") - 1
    for printed in (text, str(module), module.text(comments=False)):
        assert "%r:_(s32) = G_CONSTANT i32 7\n" in llc(printed, *GFX900, "-run-pass=none")


def test_a_comment_that_is_never_closed_is_an_error():
    with pytest.raises(mir.MirError, match=r":10:34: error: this comment is never closed"):
        mir.parse(file("%r:_(s32) = G_CONSTANT i32 7 /* seven"))


@pytest.mark.parametrize("spelled", ["True", "'true'", "yes", "ON # since llc"])
def test_truth_has_many_spellings(spelled):
    assert mir.parse(f"name: f\nselected: {spelled}\n...\n")["f"].header.get("selected") == "true"
