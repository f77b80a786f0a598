"""What `legalize` and `combine` share: many files, --out-dir, -j and --stats."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, gisel

TEXT = """\
---
name: f
body: |
  bb.0:
    %x:_(s32) = COPY $vgpr0
    %y:_(s32) = COPY $vgpr1
    %pair:_(s64) = G_MERGE_VALUES %x, %y
    %low:_(s32), %high:_(s32) = G_UNMERGE_VALUES %pair
    %min:_(s32) = G_FMINNUM %low, %high
    $vgpr0 = COPY %min
...
"""
CPU = "-mcpu=gfx900"
each_command = pytest.mark.parametrize("command", ["legalize", "combine"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()
    for name in ("a.mir", "b.mir", "sub/a.mir"):
        Path(name).write_text(TEXT.replace("name: f", f"name: {name}"))


def tree():
    return {str(path): path.is_file() and path.read_text() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("command", "is_combined", "is_lowered"),
    [("combine", True, False), ("legalize", False, True), ("legalize --combine", True, True)],
)
def test_each_does_its_own_work_and_counts_it(command, is_combined, is_lowered):
    status, out, err = gisel(*command.split(), "a.mir", CPU, "--stats")
    assert (status, "MERGE" not in out, "_IEEE" in out) == (0, is_combined, is_lowered)
    assert ("1 combines applied" in err, "lowered" in err) == (is_combined, is_lowered)
    assert ("line 8: " in err) == is_combined


def test_combining_needs_no_target():
    assert "G_FMINNUM %x" in gisel("combine", "a.mir").out


@each_command
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_gets_no_output_and_does_not_stop_the_others(command, jobs):
    Path("bad.mir").write_text(
        TEXT + TEXT.replace("name: f", "name: g").replace("%high\n", "%no\n")
    )
    Path("out/new").mkdir(parents=True)
    Path("out/new/bad.mir").write_text("precious")
    files = ["a.mir", "bad.mir", "absent.mir", "./a.mir", "b.mir"]
    status, out, err = gisel(command, *files, CPU, "--out-dir=out/new", "-j", jobs)
    assert (status, out, err.count("error")) == (2, "", 2)
    assert err.index("bad.mir:20:") < err.index("absent.mir:1:")
    assert {path.name: path.read_text() for path in Path("out/new").iterdir()} == {
        "bad.mir": "precious",
        **{name: gisel(command, name, CPU).out for name in ("a.mir", "b.mir")},
    }


def test_jobs_change_nothing_that_is_said():
    Path("c.mir").write_text(TEXT.replace("G_FMINNUM", "G_FMINUM"))
    command = ["legalize", "a.mir", "c.mir", "b.mir", CPU, "--stats", "--out-dir", "x/y"]
    alone = gisel(*command)
    assert alone == gisel(*command, "-j", 2)
    assert alone.err.startswith("# a.mir\n") and alone.err.count("did you mean") == 1
    assert "2 files\n" in alone.err and "4 canonicalizes inserted\n" in alone.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            "b.mir a.mir sub/a.mir --out-dir out",
            "this and a.mir would both be written to out/a.mir",
        ),
        ("b.mir sub/a.mir --out-dir sub", "would overwrite the input sub/a.mir"),
        ("a.mir --out-dir new/..", "would overwrite the input a.mir"),
        ("a.mir b.mir --out-dir links", "would overwrite the input b.mir"),
        ("a.mir - --out-dir out", "standard input has no name"),
        ("a.mir b.mir", "give --out-dir"),
        ("a.mir b.mir -o out.mir", "give --out-dir"),
        ("a.mir -o out.mir --out-dir out", "not allowed with"),
        ("a.mir --out-dir b.mir", "cannot make this directory"),
    ],
)
def test_nothing_is_written_if_something_would_be_lost(arguments, cause):
    Path("links").mkdir()
    Path("links/a.mir").symlink_to("../b.mir")
    before = tree()
    status, out, err = gisel("legalize", CPU, *arguments.split())
    assert (status, out, tree()) == (2, "", before)
    assert cause in err


def test_a_fixture_can_write_many_files():
    runs = "# RUN: gisel combine %s %S/a.mir --out-dir %t\n"
    runs += "# RUN: FileCheck %s --input-file %t/a.mir\n# CHECK: G_FMINNUM %x\n"
    Path("fixture.mir").write_text(runs + TEXT)
    assert gisel("check", "fixture.mir") == (0, "1 passed\n", "")


@pytest.mark.parametrize("where", ["-o sub/a.mir", "b.mir --out-dir sub -j 2"])
def test_the_output_is_written_though_nobody_reads_the_statistics(where):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "gisel", "legalize", CPU, "--stats", "a.mir", *where.split()]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    status = subprocess.call(command, stdout=writing, stderr=writing, env=environment, timeout=60)
    os.close(writing)
    assert (status, Path("sub/a.mir").read_text()) == (0, gisel("legalize", "a.mir", CPU).out)
