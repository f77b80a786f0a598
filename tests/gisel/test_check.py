"""`gisel check`: RUN lines, reports, and the pytest plugin."""

import subprocess
import sys

import pytest

from gisel.filecheck.fixture import open_fixture
from tests.support import ROOT, gisel

BODY = """\
---
name: f
body: |
  bb.0:
    %0:_(s32) = COPY $vgpr0
    %sum:_(s32) = G_FADD %0, %0
    $vgpr0 = COPY %sum
...
"""
ANALYZE = "gisel analyze --format=llvm-fpclass %s"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_check(*comments, flags=(), encoding="utf-8", newline="\n"):
        text = "".join(f"# {comment}\n" for comment in comments) + BODY
        (tmp_path / "a b.mir").write_text(text, encoding, newline=newline)
        return gisel("check", "a b.mir", *flags)

    return write_and_check


@pytest.mark.parametrize(
    "comments",
    [
        [f"RUN: {ANALYZE}"],
        [f"RUN: {ANALYZE} \\", "RUN: | FileCheck \\", "RUN: %s", "CHECK: %sum:_ FPClasses:(qnan"],
        [f"RUN: {ANALYZE}|FileCheck-22 -check-prefixes A,B %s", "B: name", "A-NEXT: %0"],
        [f"RUN: {ANALYZE} | FileCheck %s --implicit-check-not='a | b' -D\"N=@f\"", "CHECK: [[N]]"],
        [f"RUN: {ANALYZE} | not FileCheck %s", "CHECK: G_FSUB"],
        [f"RUN: not {ANALYZE} --function g 2>&1 | FileCheck %s", "CHECK: error: no function"],
        ["RUN: not gisel analyze --no-such-flag %s 2>/dev/null"],
        ["RUN: gisel analyze - < %s | FileCheck %s", "CHECK: G_FADD"],
        ["RUN: gisel explain %s %sum | FileCheck %s", "CHECK: %sum in f"],
        [
            "RUN: gisel graph %s -o %t.dot",
            "RUN: FileCheck %s --input-file=%t.dot",
            "CHECK: digraph",
        ],
        [f"RUN: {ANALYZE} > %t", "RUN: FileCheck %s < %t", "CHECK: name: @f"],
        ["RUN: gisel legalize -mcpu=gfx900 %s | gisel analyze - | FileCheck %s", "CHECK: G_FADD"],
    ],
)
def test_passes(check, comments):
    assert check(*comments) == (0, "1 passed\n", "")


@pytest.mark.parametrize(
    ("comments", "message"),
    [
        ([f"RUN: {ANALYZE} | FileCheck %s", "CHECK: G_FSUB"], "2:3: error: CHECK finds no match"),
        ([f"RUN: not {ANALYZE}"], "1:3: error: gisel analyze ended with status 0, under `not`"),
        ([f"RUN: {ANALYZE} --function g 2>&1 | FileCheck %s", "CHECK: error"], "no function is"),
        ([f"RUN: not {ANALYZE} --function g | FileCheck %s", "CHECK-NOT: x"], "no output"),
        ([f"RUN: {ANALYZE} | not FileCheck %s", "CHECK: name"], "FileCheck passed"),
        ([f"RUN: {ANALYZE}", f"RUN: {ANALYZE} | FileCheck %s", "CHECK-NOT: %0"], "excludes"),
        (["RUN: gisel legalize -mcpu=gfx900 %s | FileCheck %s", "CHECK: myself"], "no match"),
    ],
)
def test_fails(check, comments, message):
    status, out, err = check(*comments)
    assert (status, out) == (1, "1 failed\n")
    assert message in err


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("touch kept", "1:8: error: 'touch' is not a known program"),
        (f"{ANALYZE} | tee kept", "'tee' is not a known program"),
        (f"{ANALYZE} && touch kept", "'&&' is not understood"),
        (f"{ANALYZE}; touch kept", "';' is not understood"),
        (f"{ANALYZE} $(touch kept)", "not understood"),
        (f"{ANALYZE} >> kept", "not understood"),
        (f"{ANALYZE} 'open", "not understood"),
        (f"{ANALYZE} > kept", "can write only to %t"),
        (f"{ANALYZE} 2> %t/../../kept", "can write only to %t"),
        ("gisel graph %s -okept", "can write only to %t"),
        ("gisel graph %s --output=%S/kept", "can write only to %t"),
        ("gisel legalize -mcpu=gfx900 %s -o %s", "can write only to %t"),
        ("gisel combine %s --out-dir made", "can write only to %t"),
        ("gisel combine %s --out-dir=%t/../..", "can write only to %t"),
        ("gisel compile %s --llc=%S/kept", "cannot give --llc"),
        ("not gisel check %s", "cannot run gisel check"),
        (f"{ANALYZE} |", "a program is missing"),
        (f"{ANALYZE} >", "needs a file"),
        (f"{ANALYZE} \\", "no other continues it"),
        (f"{ANALYZE} | FileCheck %s --ignore-case", "unrecognized arguments: --ignore-case"),
        (f"{ANALYZE} | FileCheck kept", "must be %s"),
        (f"{ANALYZE} | not FileCheck %s", "no check line has the prefix CHECK"),
    ],
)
def test_refuses(check, tmp_path, run, message):
    (tmp_path / "kept").write_text("as it was")
    status, out, err = check(f"RUN: {run}")
    assert (status, out) == (2, "1 refused\n")
    assert err.startswith("a b.mir:1:")
    assert message in err
    assert (tmp_path / "kept").read_text() == "as it was"


def test_a_crash_is_a_failure_even_under_not(check, monkeypatch):
    monkeypatch.setattr("analysis.analyze", None)
    status, _, err = check(f"RUN: not {ANALYZE}")
    assert (status, "TypeError" in err) == (1, True)


def test_a_file_without_a_run_line_does_not_pass(check):
    assert check("CHECK: name")[:2] == (2, "1 refused\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "status"), [("f", 0), ("g", 1)])
def test_windows_files(check, encoding, name, status):
    lines = f"RUN: {ANALYZE} | FileCheck %s", f"CHECK: @{name}{{{{$}}}}"
    assert check(*lines, encoding=encoding, newline="\r\n").status == status


def test_a_failure_shows_the_expected_line_and_the_nearest_output(check):
    run = "RUN: gisel analyze %s | FileCheck %s"
    err = check(run, "CHECK: [[X:%[0-9]+]]:", "CHECK: G_FSUB [[X]], [[X]] ; never").err
    assert "expected: G_FSUB %0, %0 ; never" in err
    assert ">    4 |  %sum:_(s32) = G_FADD %0, %0" in err


def test_options_serve_run_lines_that_lack_their_own(check):
    lines = "RUN: gisel analyze %s {} | FileCheck %s", "CHECK: never sNaN"
    flags = ["--nan-model=langref"]
    assert check(lines[0].format(""), lines[1], flags=flags).status == 1
    assert check(lines[0].format("--nan-model=hardware"), lines[1], flags=flags).status == 0


def test_directories_are_searched_and_one_bad_file_stops_nothing(tmp_path):
    runs = {"a/bad": "ls", "a/b/good": ANALYZE, "c": f"not {ANALYZE}", "Inputs/x": "ls"}
    for name, run in runs.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.mir").write_text(f"# RUN: {run}\n{BODY}")
    (tmp_path / "empty").mkdir()
    assert gisel("check", tmp_path)[:2] == (2, "1 passed, 1 failed, 1 refused\n")
    assert gisel("check", tmp_path / "empty").status == 2
    assert gisel("check", tmp_path / "a/b", "--function=f").status == 0
    assert gisel("check", tmp_path / "a/b", "--function=g").status == 2


def test_pytest_collects_fixtures_in_any_project(tmp_path):
    runs = {"good": ANALYZE, "bad": f"not {ANALYZE}", "other": "llc -global-isel %s # gisel "}
    for name, run in runs.items():
        (tmp_path / f"{name}.mir").write_text(f"# RUN: {run}\n{BODY}")
    (tmp_path / "data.mir").write_text(BODY)
    command = [sys.executable, "-m", "pytest", "-q"]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in out
    assert "bad.mir:1:3: error: gisel analyze ended with status 0" in out


_FIXTURES = [path for path in ROOT.glob("fixtures/**/*.mir") if "Inputs" not in path.parts]


@pytest.mark.needs("FileCheck-22")
@pytest.mark.parametrize("path", sorted(_FIXTURES), ids=lambda path: str(path.relative_to(ROOT)))
def test_fixture_passes_llvms_filecheck(path):
    with open_fixture(str(path)) as fixture:
        for pipeline in fixture.pipelines:
            output, last = fixture.output_of(pipeline), pipeline[-1]
            if last.options:
                command = ["FileCheck-22", *last.arguments]
                done = subprocess.run(command, input=output, capture_output=True, text=True)
                assert done.returncode == last.is_negated, done.stderr[:2000]
