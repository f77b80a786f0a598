"""A misspelt word is told from one that is merely unknown."""

import warnings

import pytest

import analysis
import legalizer
import mir
from benchmarks import corpus, llvm_names
from mir.interpreter import Program
from mir.opcodes import SIGNATURES
from tests.support import gisel, llc

CLEAN = """\
# RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -mattr=+wavefrontsize64,+xnack \\
# RUN:   -denormal-fp-math-f32=preserve-sign %s -o -
--- |
  define amdgpu_gfx float @f(float nofpclass(nan inf) %x) #0 !reqd_work_group_size !0 {
    ret float %x
  }
  attributes #0 = { "denormal-fp-math"="dynamic" "target-cpu"="gfx1031" "target-features"="+dpp" }
  !0 = !{i32 64, i32 1, i32 1}
...
---
name: f
exposesReturnsTwice: false
legalized: false
tracksRegLiveness: true
registers:
  - { id: 0, class: _, preferred-register: '' }
liveins:
  - { reg: '$vgpr2', virtual-reg: '' }
frameInfo:
  maxAlignment: 4
stack:
  - { id: 0, size: 4, alignment: 4 }
machineFunctionInfo:
  argumentInfo:
    workItemIDX: { reg: '$vgpr31', mask: 1023 }
  mode:
    ieee: false
    fp32-input-denormals: false
body: |
  bb.0:
    liveins: $vgpr0, $vgpr2, $sgpr4_sgpr5
    %0:_(s32) = COPY $vgpr0
    %slot:sgpr(p5) = G_FRAME_INDEX %stack.0
    G_STORE %0, %slot :: (volatile store (s32), addrspace 5)
    %id:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.dispatch.id)
    %inverse:_(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.rcp), %0
    %least:_(s32) = nnan nsz G_FMINNUM %0, %inverse
    %is:_(s1) = G_FCMP floatpred(oeq), %0, %least
    $vgpr1 = COPY %least
    SI_RETURN implicit $vgpr1
...
"""
# What is right, its misspelling, and the word that is offered.
GRAVE = [
    ("amdgcn-", "amdgnc-", "amdgcn"),
    ("amdhsa", "amdhas", "amdhsa"),
    ("-mcpu", "-mpcu", "mcpu"),
    ("gfx1030", "gxf1030", "gfx1030"),
    ("gfx1030", "gfx10300", "gfx1030"),
    ("wavefrontsize64", "wavefrontsize46", "wavefrontsize64"),
    ("math-f32=", "math-f23=", "denormal-fp-math-f32"),
    ("preserve-sign", "preserve_sign", "preserve-sign"),
    ("amdgpu_gfx", "amdgpu_gxf", "amdgpu_gfx"),
    ("nofpclass", "nofpclas", "nofpclass"),
    ("nan inf", "nan ifn", "inf"),
    ("reqd_work_group", "reqd_workgroup", "reqd_work_group_size"),
    ('"denormal-fp-math"', '"denormals-fp-math"', "denormal-fp-math"),
    ("dynamic", "dinamic", "dynamic"),
    ("target-cpu", "target_cpu", "target-cpu"),
    ("gfx1031", "GFX1031", "gfx1031"),
    ("+dpp", "+WavefrontSize32", "wavefrontsize32"),
    ("legalized", "legalised", "legalized"),
    ("legalized: false", "legalized: flase", "false"),
    ("tracksRegLiveness", "tracks_reg_liveness", "tracksRegLiveness"),
    ("class:", "clas:", "class"),
    ("virtual-reg", "virtualReg", "virtual-reg"),
    ("'$vgpr2'", "'$vpgr2'", "$vgpr2"),
    ("alignment: 4 }", "alignement: 4 }", "alignment"),
    ("machineFunctionInfo", "machineFuncionInfo", "machineFunctionInfo"),
    ("workItemIDX", "workitemIDX", "workItemIDX"),
    ("mask:", "maks:", "mask"),
    ("mode:", "Mode:", "mode"),
    ("ieee:", "IEEE:", "ieee"),
    ("ieee:", "'iee':", "ieee"),
    ("  mode:\n    ieee: false\n", "  ieee: false\n  mode:\n", "to indent it under `mode:`"),
    ("input-denormals", "inputs-denormal", "fp32-input-denormals"),
    ("body:", "Body:", "body"),
    ("$sgpr4_sgpr5", "$sgpr4_sgrp5", "$sgpr4_sgpr5"),
    ("COPY $vgpr0", "COYP $vgpr0", "COPY"),
    ("$vgpr1 =", "$vgrp1 =", "$vgpr1"),
    ("$vgpr1 =", "$VGPR1 =", "$vgpr1"),
    (":sgpr(", ":spgr(", "sgpr"),
    ("volatile", "volatle", "volatile"),
    ("addrspace", "adrspace", "addrspace"),
    ("amdgcn.rcp", "amdgcn.rpc", "llvm.amdgcn.rcp"),
    ("amdgcn.rcp", "amdgnc.rcp.f32", "llvm.amdgcn.rcp"),
    ("intrinsic(@llvm.amdgcn.rcp", "intrinsc(@llvm.amdgcn.rcp", "intrinsic"),
    ("nnan nsz", "nann nsz", "nnan"),
    ("nnan nsz", "nnan NSZ", "nsz"),
    ("G_FMINNUM", "G_FMINUM", "G_FMINNUM"),
    ("G_FMINNUM", "G_FATA2N", "G_FATAN2"),
    ("G_FMINNUM", "g_fminnum", "G_FMINNUM"),
    ("G_FMINNUM", "G_FMINUM_IEE", "G_FMINNUM_IEEE"),
    ("SI_RETURN", "SI_RETRUN", "SI_RETURN"),
    ("implicit", "implict", "implicit"),
]
HARMLESS = [
    ("+xnack", "+xnakc", "xnack"),
    ("exposesReturnsTwice", "exposesReturnTwice", "exposesReturnsTwice"),
    ("preferred-register", "prefered-register", "preferred-register"),
    ("maxAlignment", "maxAlignmnet", "maxAlignment"),
    ("dispatch.id", "dispacth.id", "llvm.amdgcn.dispatch.id"),
]
UNREADABLE = [
    ("name:", "Name:", "name"),
    ("    liveins:", "    livins:", "liveins"),
    ("store (", "stroe (", "store"),
    ("oeq", "oqe", "oeq"),
    ("G_FMINNUM %0", "G_FMINNUM kiled %0", "killed"),
]
LATER = [
    ("G_FMINNUM", "G_CLMUL"),
    ("G_FMINNUM", "G_FROBNICATE"),
    ("G_FMINNUM", "G_AMDGPU_CVT_F32_UBYTE4"),
    ("nnan nsz", "nnan nodenormal"),
    ("amdgcn.rcp", "amdgcn.rcp.f32"),
    ("amdgcn.rcp", "amdgcn.reciprocal.exact"),
    ("amdgcn.dispatch.id", "amdgcn.cvt.pk.f16.bf9"),
    ("amdgcn.dispatch.id", "x86.anything"),
    ("exposesReturnsTwice", "hasSomethingNew"),
    ("    ieee:", "    fp8-saturates: true # Ieee: no\n    ieee:"),
    ("gfx1031", "gfx1037"),
    ("+dpp", "+gfx14-insts,+teleport"),
    ('"target-cpu"', '"tune-cpu"'),
    ("$vgpr1 =", "$brand_new ="),
    ("amdgcn-amd-amdhsa -mcpu=gfx1030", "toy-none"),
]


def changed(right, wrong):
    assert right in CLEAN
    return CLEAN.replace(right, wrong, 1)


def read(text, **target):
    with warnings.catch_warnings(record=True, action="always") as caught:
        module = mir.parse(text, **target)
    return module["f"], [each.message for each in caught]


@pytest.mark.needs("llc-22")
def test_the_clean_text_is_clean():
    assert read(CLEAN)[1] == []
    llc(CLEAN, "-mtriple=amdgcn-amd-amdhsa", "-run-pass=none", "-verify-machineinstrs=0")


@pytest.mark.parametrize(("right", "wrong", "meant"), GRAVE + HARMLESS)
def test_a_misspelling_is_warned_of_where_it_stands(right, wrong, meant):
    function, (warning,) = read(changed(right, wrong))
    assert f"did you mean {meant}" in warning.cause
    before = CLEAN[: CLEAN.index(right)]
    assert warning.location.line == before.count("\n") + 1
    if "unknown" in warning.cause:
        word = warning.cause.split("'")[1]
        assert warning.location.text[warning.location.column - 1 :].startswith(word)
    assert function.misspellings == function.copy().misspellings == [warning]
    analysis.analyze(function).all()
    if (right, wrong, meant) in HARMLESS:
        Program(function)
        return
    with pytest.raises(mir.MirError, match="is refused"):
        Program(function)
    with pytest.raises(mir.MirError, match="is refused"):
        legalizer.legalize(function, legalizer.Table("empty", {}))


@pytest.mark.parametrize(("right", "wrong", "meant"), UNREADABLE)
def test_an_error_names_the_misspelling_behind_it(right, wrong, meant):
    with pytest.raises(mir.MirError, match=f"did you mean {meant}") as caught:
        read(changed(right, wrong))
    assert caught.value.location.line == CLEAN.count("\n", 0, CLEAN.index(right)) + 1


@pytest.mark.parametrize(("right", "later"), LATER)
def test_what_is_merely_unknown_loads_in_silence(right, later):
    assert read(changed(right, later))[1] == []


@pytest.mark.parametrize(
    ("triple", "wrong", "meant"),
    [("aarch64", "$wrz", "$wzr"), ("x86_64", "$xnm0", "$xmm0"), (None, "$vgrp7", "$vgpr7")],
)
def test_each_target_has_its_registers(triple, wrong, meant):
    (warning,) = read(f"name: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY {wrong}", triple=triple)[1]
    assert f"did you mean {meant}?" in warning.cause


def test_a_triple_is_located_in_the_ir_or_else_in_no_line():
    text = changed("--- |\n", '--- |\n  target triple = "aarch46"\n').replace("RUN", "")
    (warning,) = read(text)[1]
    assert (warning.location.line, warning.location.column) == (4, 20)
    (warning,) = read(text, triple="AMDGCN")[1]
    assert (warning.location.text, "did you mean amdgcn?" in warning.cause) == ("", True)


@pytest.mark.parametrize(
    ("in_ir", "in_run_line", "difference"),
    [
        ("aarch64", "aarch64_be", "byte order"),
        ("riscv64", "riscv32", "pointer width"),
        ("x86_64-linux-gnu", "amdgcn-amd-amdhsa", "architecture"),
        ("amdgcn-amd-amdhsa", "amdgcn-mesa-mesa3d", "ABI"),
        ("arm64-apple-ios", "aarch64--", None),
    ],
)
def test_a_run_line_that_llc_would_follow_to_another_target(in_ir, in_run_line, difference):
    ir = f'--- |\n  target triple = "{in_ir}"\n...\n'
    text = f"# RUN: llc -mtriple={in_run_line}\n{ir}---\nname: f\n...\n"
    function, warnings = read(text)
    assert function.target.triple == in_ir
    assert len(warnings) == bool(difference)
    assert all(difference in each.cause and not each.changes_answer for each in warnings)
    function, warnings = read(text, triple=in_run_line)
    assert (function.target.triple, warnings) == (in_run_line, [])


def test_an_opcode_that_the_user_defines_is_no_misspelling(monkeypatch):
    text = changed("G_FMINNUM", "G_FMINNUMX")
    assert read(text)[1]
    monkeypatch.setitem(SIGNATURES, "G_FMINNUMX", None)  # so that it is taken out again
    mir.define_opcode("G_FMINNUMX", "F = F F")
    assert read(text)[1] == []


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["analyze"], 0),
        (["explain", "%0"], 0),
        (["graph"], 0),
        (["legalize"], 2),
        (["run"], 2),
        (["audit"], 2),
        (["verify", "clean.mir"], 2),
    ],
)
@pytest.mark.parametrize(
    "misspelling", [("ieee:", "IEEE:"), ("amdhsa", "amdhas"), ("body", "Body")]
)
def test_commands_say_it_once_and_those_that_act_refuse(
    command, status, misspelling, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.mir").write_text(CLEAN)
    (tmp_path / "a.mir").write_text(changed(*misspelling))
    done = gisel(command[0], "a.mir", *command[1:])
    assert done.err.count(": warning: ") == (status == 0), done.err
    assert done.err.count("did you mean") == 1
    if command[0] != "explain" or misspelling[0] != "body":  # there is no %0 to explain
        assert (done.status, "is refused" in done.err) == (status, status == 2), done.err


def test_verify_refuses_a_misspelt_after(tmp_path):
    (tmp_path / "a.mir").write_text(CLEAN)
    (tmp_path / "b.mir").write_text(changed("nnan", "nann"))
    done = gisel("verify", tmp_path / "a.mir", tmp_path / "b.mir")
    assert (done.status, "b.mir:37:21: error" in done.err) == (2, True), done.err


def test_warnings_cross_processes_and_spare_the_other_functions(tmp_path, monkeypatch):
    monkeypatch.setattr("gisel.cli.batch._BATCH_SIZE", 1)
    second = CLEAN[CLEAN.index("---\nname") :].replace("name: f", "name: g")
    (tmp_path / "a.mir").write_text(CLEAN + second.replace("nnan", "nann"))
    assert gisel("analyze", tmp_path / "a.mir", "-j2").err.count("did you mean nnan?") == 1
    assert gisel("legalize", tmp_path / "a.mir", "--function=f").status == 0


@pytest.mark.needs("llc-22")
def test_the_lists_of_names_are_llvms():
    for path, text in llvm_names.files():
        assert path.read_text() == text, "run python -m benchmarks.llvm_names"


@pytest.mark.needs("llc-22", "clang-22")
@pytest.mark.filterwarnings("error::mir.MirWarning")
def test_real_kernels_have_no_misspelling():
    for sample in corpus.kernels():
        assert not any(function.misspellings for function in mir.load(sample.mir))
