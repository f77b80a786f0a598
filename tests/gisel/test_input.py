"""Every command meets odd and bad input in the same way."""

import io
import re
import sys

import pytest

from mir import limits
from tests.support import gisel

CLEAN = """\
# RUN: gisel legalize -mcpu=gfx900 %s | FileCheck %s
# CHECK: G_FMAXNUM_IEEE
---
name: pick
registers:
  - { id: 0, class: _ }
body: |
  bb.0:
    %0(s32) = COPY $vgpr0 ; cafe
    %1:_(s32) = G_FMAXNUM %0, %0
    $vgpr0 = COPY %1
...
"""
COMMANDS = {
    "analyze": ["--format=json"],
    "legalize": [],
    "combine": [],
    "check": [],
    "run": ["--set", "$vgpr0=1.5"],
    "verify": ["--timeout=0", "--runs=3", "a.mir"],
    "explain": ["%1"],
    "audit": [],
    "graph": [],
}
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
    "latin-1": CLEAN.replace("cafe", "café").encode("latin-1"),
    "tabs": CLEAN.replace("  ", "\t").encode(),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(name, content, *flags, file="a.mir"):
        (tmp_path / "a.mir").write_bytes(content.encode() if isinstance(content, str) else content)
        return gisel(name, file, *COMMANDS[name], *flags)

    return command


@pytest.mark.parametrize("command", COMMANDS)
def test_the_way_a_file_was_saved_changes_nothing(run, command):
    clean = run(command, CLEAN)
    assert clean.status == 0, clean.err
    for content in SAVED.values():
        assert run(command, content) == clean


class Trickle(io.RawIOBase):
    """A pipe that has one byte ready at a time."""

    def __init__(self, content):
        self.content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[:1])


@pytest.mark.parametrize("command", COMMANDS)
def test_a_slow_pipe_is_read_like_the_file(run, command, monkeypatch):
    clean = run(command, CLEAN)
    pipe = io.TextIOWrapper(io.BufferedReader(Trickle(SAVED["windows"])))
    monkeypatch.setattr(sys, "stdin", pipe)
    assert run(command, CLEAN, file="-") == (0, clean.out.replace("a.mir", "-"), "")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("\n\0", [], "a.mir:2:1: error: this is a binary file"),
        ("\n#" + "x" * 300_000, [], "a.mir:2:1: error: this line is longer than the limit"),
        (CLEAN, ["-mcpu=gfx9000"], "did you mean gfx900"),
        (CLEAN, ["--function=pik"], "did you mean pick"),
    ],
    ids=["binary", "long line", "processor", "function"],
)
def test_bad_input_gets_status_2(run, command, content, flags, message, monkeypatch):
    monkeypatch.setattr(limits, "LINE_LENGTH", 1000)
    status, _, err = run(command, content, *flags)
    assert (status, message in err) == (2, True), err


@pytest.mark.parametrize("command", ["analyze", "legalize", "explain", "audit", "graph"])
def test_selected_code_gets_one_note_and_no_warnings(run, command):
    selected = """\
name: f
selected: true
isSSA: false
body: |
  bb.0:
    %1:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
    %1:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
"""
    err = run(command, selected, "-mcpu=gfx900").err
    assert re.findall("note|warning", err) == ["note"]
    assert "past instruction selection" in err


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"check"}))
def test_a_processor_that_the_ir_overrides_is_warned_of_once(run, command):
    ir = '--- |\n  define void @pick() "target-cpu"="gfx1030" { ret void }\n...\n---\n'
    assert run(command, CLEAN.replace("---\n", ir), "-mcpu=gfx900").err.count("wins over") == 1


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"check"}))
def test_a_run_lines_unknown_processor_is_named_once(run, command):
    err = run(command, CLEAN.replace("-mcpu=gfx900", "-mtriple=amdgcn -mcpu=gfx9000")).err
    assert err.count("RUN line: unknown processor 'gfx9000'; did you mean gfx900") == 1


def test_a_later_processor_can_be_named_by_its_triple(run):
    status, _, err = run("verify", CLEAN.replace("-mcpu=gfx900", "-mtriple=amdgpu13.10"))
    assert (status, err) == (0, "")


def test_colour_codes_are_named_as_a_cause(run):
    status, _, err = run("analyze", CLEAN.replace("name:", "\x1b[1mname:"))
    assert (status, "colour codes" in err) == (2, True)


def test_inputs_from_a_windows_redirect(run, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"$vgpr0": "0x7"}\n', "utf-16", newline="\r\n")
    assert "%0 = 0x00000007" in run("run", CLEAN, "--inputs=in.jsonl").out


def test_standard_input_cannot_be_updated(run):
    status, _, err = run("check", CLEAN, "--update", file="-")
    assert (status, "only a file can be updated" in err) == (2, True)
