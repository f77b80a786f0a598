"""`gisel compile`: llc, gisel and llc in one command."""

import json
import subprocess

import pytest

from benchmarks import corpus
from tests.math_functions import finish, translated
from tests.support import ROOT, gisel, llc

needs_llc = pytest.mark.needs("llc-22")
GPU = "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"
IR = """define float @f(float %x, i8 %n) {
  %y = uitofp i8 %n to float
  %z = call float @llvm.minnum.f32(float %x, float %y)
  %w = call float @llvm.fabs.f32(float %y)
  %r = call float @llvm.maximum.f32(float %z, float %w)
  ret float %r
}
"""
GFX900_IN_ELF = 0x2C


@pytest.fixture
def source(tmp_path):
    (tmp_path / "f.ll").write_text(IR)
    return tmp_path / "f.ll"


def code(assembly):
    return [line for line in assembly.split("\n") if line.startswith(("\tv_", "\ts_"))]


@needs_llc
@pytest.mark.parametrize(("ours", "by_hand"), [((), ("--combine",)), (("--no-combine",), ())])
def test_it_is_the_three_commands(source, ours, by_hand):
    generic = source.with_suffix(".mir")
    generic.write_text(translated(IR))
    expected = code(finish(gisel("legalize", generic, *by_hand).out))
    assert expected != code(finish(generic.read_text()))
    for file in (source, generic):
        assert code(gisel("compile", file, *GPU, *ours).out) == expected


@needs_llc
@pytest.mark.needs("llvm-as-22")
def test_bitcode_becomes_an_object_for_the_processor_that_it_names(tmp_path):
    named = 'target triple = "amdgcn-amd-amdhsa"\n' + IR.replace(") {", ') "target-cpu"="gfx900" {')
    corpus.run("llvm-as-22", "-o", tmp_path / "f.bc", input=named.encode())
    assert gisel("compile", tmp_path / "f.bc", "-o", tmp_path / "f.o") == (0, "", "")
    elf = (tmp_path / "f.o").read_bytes()
    assert (elf[:4], elf[48]) == (b"\x7fELF", GFX900_IN_ELF)


@needs_llc
@pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64-static")
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_an_object_links_and_runs(source, level):
    main = "float f(float, unsigned char); int main(void) { return f(1.5f, 42); }"
    object, program = source.with_suffix(".o"), source.with_suffix("")
    flags = "-mtriple=aarch64-linux-gnu", "-relocation-model=pic", "-verify-machineinstrs", level
    assert gisel("compile", source, *flags, "-o", object).status == 0
    link = "aarch64-linux-gnu-gcc", "-static", object, "-xc", "-", "-o", program
    corpus.run(*link, input=main.encode())
    assert subprocess.run(["qemu-aarch64-static", program], timeout=60).returncode == 42


NOT_IN_MIR = """
#include <stdarg.h>
__attribute__((noinline)) void fill(int *p) { for (int i = 0; i < 100; i++) p[i] = i; }
__attribute__((noinline)) int slots(void) {
  int n; { int a[100]; fill(a); n = a[3]; } { int b[100]; fill(b); n += b[4]; } return n;
}
__attribute__((noinline)) int second(int n, ...) {
  va_list v; va_start(v, n); va_arg(v, int); n = va_arg(v, int); va_end(v); return n;
}
int main(void) { return second(0, 1, 35) + slots(); }
"""


CLEANING_UP = """
target triple = "aarch64-linux-gnu"
declare void @throws()
declare i32 @__gxx_personality_v0(...)
define void @f() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad {ptr, i32} cleanup
  call void @throws()
  resume {ptr, i32} %caught
}
"""


@needs_llc
def test_a_landing_pad_is_not_lost(tmp_path):
    (tmp_path / "f.ll").write_text(CLEANING_UP)
    compiled = gisel("compile", tmp_path / "f.ll", "-o", "-")
    assert compiled.status == 0
    assert "jumps to .Ltmp" in compiled.out


@needs_llc
@pytest.mark.needs("clang-22", "aarch64-linux-gnu-gcc", "qemu-aarch64-static")
def test_what_llc_does_not_write_into_mir(tmp_path):
    bitcode, object, generic, program = (tmp_path / f"a{x}" for x in (".bc", ".o", ".mir", ""))
    clang = "clang-22", "--target=aarch64-linux-gnu", "-O1", "-c", "-emit-llvm", "-xc", "-"
    corpus.run(*clang, "-o", bitcode, input=NOT_IN_MIR.encode())
    assert "fallback path for second" in gisel("compile", bitcode, "-o", object).err
    corpus.run("aarch64-linux-gnu-gcc", "-static", object, "-o", program)
    assert subprocess.run(["qemu-aarch64-static", program], timeout=60).returncode == 42
    merged = gisel("measure", bitcode, "--function=slots", "--no-verify", "--format=json")
    assert json.loads(merged.out)["gisel"] == json.loads(merged.out)["global_isel"]

    corpus.run("llc-22", "-global-isel", "-stop-before=legalizer", bitcode, "-o", generic)
    assert "cannot compile 'second' from MIR" in gisel("compile", generic).err
    legal = gisel("legalize", generic).out
    assert "slots:" in llc(legal, "-global-isel", "-start-before=legalizer")


@needs_llc
def test_the_level_reaches_llc(source):
    slow, fast = (gisel("compile", source, *GPU, level).out for level in ("-O0", "-O2"))
    assert len(code(slow)) > len(code(fast)) > 0


@needs_llc
def test_text_as_people_save_it_with_its_target_in_a_run_line(source):
    expected = gisel("compile", source, *GPU)
    saved = f"; RUN: llc {' '.join(GPU)} -load=evil.so %s\n{IR}".replace("\n", "\r\n")
    source.write_bytes(saved.encode("utf-8-sig"))
    assert gisel("compile", source) == expected


@needs_llc
@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (IR.replace("uitofp", "uitopf"), GPU, "f.ll:2:8: error: llc: expected instruction opcode"),
        (IR, (), "no target is named"),
        ("", GPU, "the file is empty"),
        ("name: f\nselected: true\nbody: |\n  bb.0:\n", GPU, "it is past the legalizer"),
    ],
)
def test_bad_input_leaves_the_output_as_it_was(source, text, flags, cause):
    source.write_text(text)
    output = source.with_suffix(".s")
    output.write_text("old")
    status, _, err = gisel("compile", source, *flags, "-o", output)
    assert (status, cause in err, output.read_text()) == (2, True, "old"), err


def test_it_does_not_overwrite_its_input(source):
    assert "would overwrite" in gisel("compile", source, *GPU, "-o", source).err
    assert source.read_text() == IR


@pytest.mark.parametrize("command", ["compile", "measure"])
def test_without_llc_it_says_how_to_get_it(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = gisel(command, ROOT / "examples" / "nested-min.mir")
    assert (status, "apt install llvm-22" in err) == (2, True)


@needs_llc
def test_functions_without_names_and_modules_without_functions(source):
    source.write_text("@0 = global i8 1\n" + IR.replace("@f", "@1") + "@p = global ptr @1\n")
    unnamed = gisel("compile", source, *GPU)
    source.write_text(IR)
    assert code(unnamed.out) == code(gisel("compile", source, *GPU).out) != []
    source.write_text("@g = global i32 77\n")
    assert ".long\t77" in gisel("compile", source, *GPU).out


@needs_llc
def test_an_object_is_not_written_where_only_text_can_go(source):
    status, out, err = gisel("compile", source, *GPU, "-filetype=obj")
    assert (status, out) == (2, "") and "give -o" in err
