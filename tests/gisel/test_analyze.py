"""`gisel analyze` in its four formats."""

import json
import re
import subprocess

import pytest

from gisel.cli.views.wording import abbreviated, class_names
from mir import FPClass
from tests.support import SHARED, gisel, llc

BODY = """\
name: f
body: |
  bb.0:
    %0:_(s32) = COPY $w0
    %abs:fpr(s32) = G_FABS %0  ; a remark
    %2:_(s8) = G_CONSTANT i8 5
    %3:_(s32) = G_ZEXT %2
    %4:_(s32), %5:_(s1) = G_UADDO %0, %0
    %6:_(s32) = G_FADD %abs, %abs
    %7:gpr32 = COPY $w0
    %8:_(<2 x s8>) = G_BUILD_VECTOR %2, %2
    %9:_(s128) = G_SEXT %0
    %10:_(p0) = COPY $x0
    RET_ReallyLR
  bb.1:
    %11:_(s16) = G_TRUNC %0
"""


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "a.mir"
    path.write_text(BODY)
    return path


def test_json_is_as_documented(file):
    status, out, err = gisel("analyze", file, "--format", "json")
    line = json.loads(out)
    values = {value["reg"]: value for value in line["values"]}
    assert (status, err, line["file"], line["function"]) == (0, "", str(file), "f")
    assert values["%abs"] == {
        "reg": "%abs",
        "type": "s32",
        "opcode": "G_FABS",
        "bits": "0" + "?" * 31,
        "sign_bits": 1,
        "classes": ["snan", "qnan", "pzero", "psub", "pnorm", "pinf"],
        "never_nan": False,
        "never_snan": False,
        **dict.fromkeys(("umin", "smin", "fmin"), "0x00000000"),
        **dict.fromkeys(("umax", "smax"), "0x7fffffff"),
        "fmax": "0x7f800000",
    }
    assert "%7" not in values
    assert (values["%8"]["type"], values["%8"]["bits"]) == ("<2 x s8>", "00000101")
    for no_float in ("%2", "%5", "%10"):
        assert [values[no_float][key] for key in ("classes", "never_nan", "never_snan")] == [
            None
        ] * 3
    assert len(values["%9"]["classes"]) == 10
    assert (values["%11"]["classes"], values["%11"]["bits"]) == ([], "0" * 16)


def test_the_llvm_formats(file):
    bits = gisel("analyze", file, "--format=llvm").out.splitlines()
    classes = gisel("analyze", file, "--format=llvm-fpclass").out.splitlines()
    assert bits[0] == classes[0] == "name: @f"
    assert bits[3] == "  %2:_ KnownBits:00000101 SignBits:5"
    assert classes[1:3] == [
        "  %0:_ FPClasses:(all) SignBitKnown:?",
        "  %abs:fpr FPClasses:(nan pinf pzero psub pnorm) SignBitKnown:0",
    ]


def test_text_has_aligned_facts_and_shows_classes_only_of_floats(file):
    lines = gisel("analyze", file).out.splitlines()
    notes = {line.split(":")[0].strip(): line.partition("; ")[2] for line in lines}
    assert len({line.index(";") for line in lines if ";" in line}) == 1
    assert notes["%0"] == "may be sNaN"
    assert notes["%6"].startswith("never sNaN (qnan pinf")
    assert (notes["%3"], notes["%9"], notes["%11"]) == ("= 5", "97 sign bits", "never reached")


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(file, capsys, monkeypatch, no_color, is_coloured):
    from gisel.cli import main

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert main(["analyze", str(file)]) == 0
    assert ("\x1b[31mmay be sNaN\x1b[0m" in capsys.readouterr().out) == is_coloured


def test_long_bit_strings_are_abbreviated():
    assert abbreviated("0" * 24 + "1?" + "?" * 6) == "0{24}1?{7}"
    assert abbreviated("01" * 500) == "01" * 8 + "..." + "01" * 8


def test_a_bad_file_does_not_stop_the_others(file, tmp_path):
    status, out, err = gisel("analyze", tmp_path / "absent.mir", file, "--format=llvm")
    assert (status, out[:8]) == (2, "name: @f")
    assert "absent.mir:1:1: error: " in err


def test_jobs_give_the_same_bytes(file, monkeypatch):
    monkeypatch.setattr("gisel.cli.batch._BATCH_SIZE", 100)
    file.write_text("".join("---\n" + BODY.replace("name: f", f"name: f{n}") for n in range(5)))
    assert gisel("analyze", file, "-j2") == gisel("analyze", file)


@pytest.mark.parametrize(
    ("body", "note", "registers"),
    [
        ("%0:gpr32 = MOVi32imm 1", "past instruction selection", []),
        (
            "%1:_(s32) = G_FEXP %1\n%2:_(s32) = G_FABS %3(s32)",
            "not in SSA form",
            ["%1", "%2", "%3"],
        ),
    ],
)
def test_says_when_little_can_be_known(file, body, note, registers):
    file.write_text(body + "\n")
    status, out, err = gisel("analyze", file, "--format=json")
    assert status == 0
    assert re.search(f"a.mir:1:.*note: .*{note}", err)
    assert [value["reg"] for value in json.loads(out)["values"]] == registers


@pytest.mark.needs("opt-22")
def test_classes_are_spelled_as_llvm_spells_them():
    ir = "".join(f"declare void @f{n}(float nofpclass({n}))\n" for n in range(1, 1024))
    printed = subprocess.run(["opt-22", "-S"], input=ir, capture_output=True, text=True).stdout
    ours = [class_names(FPClass(n)) for n in range(1, 1024)]
    assert re.findall(r"nofpclass\((.*?)\)", printed) == ours


def _assert_lines_are_llcs(text, tmp_path, *target):
    path = tmp_path / "printed.mir"
    path.write_text(llc(text, *target, "-run-pass=none"))  # llc renumbers registers
    command = ["llc-22", *target, "-passes=print<gisel-value-tracking>", "-filetype=null", path]
    theirs = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    ours = gisel("analyze", path, "--format=llvm", *target).out
    assert ours.count("KnownBits") > 5

    def without_facts(listing):
        return re.sub(r"(?<=:)([01?]+) SignBits:\d+", lambda found: str(len(found[1])), listing)

    assert without_facts(ours) == without_facts(theirs)


@pytest.mark.needs("llc-22")
def test_the_llvm_format_has_llcs_lines(tmp_path):
    text = f"---\n{BODY}...\n---\nname: 'a \"b'\nbody: |\n  bb.0:\n...\n"
    _assert_lines_are_llcs(text.replace("%abs", "%1"), tmp_path, "-mtriple=aarch64")


@pytest.mark.shared
@pytest.mark.needs("llc-22")
def test_the_llvm_format_has_llcs_lines_with_register_banks(tmp_path):
    file = min((SHARED / "llvm-tests/AMDGPU").rglob("*select-fminnum-ieee.mir"))
    _assert_lines_are_llcs(file.read_text(), tmp_path, "-mtriple=amdgcn", "-mcpu=gfx900")


def test_a_float_lane_does_not_make_the_next_lane_a_float(tmp_path):
    body = """
        %pair:_(<2 x s32>) = COPY $vgpr0_vgpr1
        %x:_(s32), %n:_(s32) = G_UNMERGE_VALUES %pair
        %size:_(s32) = G_FABS %x
        %count:_(s32) = COPY %n
    """
    (tmp_path / "a.mir").write_text(body)
    lines = gisel("analyze", tmp_path / "a.mir", "-mcpu=gfx900").out.splitlines()
    assert ["sNaN" in line for line in lines[-2:]] == [True, False]


@pytest.mark.parametrize("format", ["text", "json", "llvm", "llvm-fpclass"])
@pytest.mark.parametrize(
    ("flag", "kept"),
    [("--no-constants", "0 abs 3 4 6 9 10 11"), ("--only-snan", "0 abs")],
)
def test_some_values_can_be_left_out(tmp_path, format, flag, kept):
    (tmp_path / "a.mir").write_text(BODY.replace("    %7:gpr32 = COPY $w0\n", ""))
    out = gisel("analyze", tmp_path / "a.mir", flag, "--format", format).out
    names = re.findall(r'(?m)(?:^ +|"reg": ")%(\w+)', out)
    assert [name for name in names if name != "5"] == kept.split()
    if format == "text":
        assert ("RET_ReallyLR" in out, "bb.1" in out) == (flag == "--no-constants",) * 2
