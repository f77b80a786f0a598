"""`gisel check --update`."""

import re
import shutil
import subprocess

import pytest

from gisel.filecheck.fixture import open_fixture
from tests.support import gisel

LEGALIZE = "# RUN: gisel legalize -mtriple=amdgcn -mcpu={} %s | FileCheck %s {}\n"
PLAIN = LEGALIZE.format("gfx900", "")
FUNCTIONS = """\
---
name: half_min
body: |
  bb.0:
    liveins: $vgpr0

    ; A remark that stays.
    %0:_(s32) = COPY $vgpr0
    %1:_(s16) = G_TRUNC %0
    %2:_(s16) = G_FMINNUM %1, %1
    %out:_(s32) = G_ANYEXT %2
    $vgpr0 = COPY %out
...
---
name: half
body: |
  bb.0:
    %0:_(s32) = G_CONSTANT i32 1
    %1:_(s1) = G_IMPLICIT_DEF

  bb.1:
    %2:_(s32) = G_PHI %0, %bb.0, %3, %bb.1
    %3:_(s32) = G_ADD %2, %2 \n  \n    G_BRCOND %1, %bb.1
  bb.2:
    BUNDLE implicit %3 {
      S_NOP 0
    }
...
"""


@pytest.fixture
def update(tmp_path):
    """Updates a file, and sees that it then passes and that a second update changes nothing."""
    path = tmp_path / "a.mir"

    def updated(data, mode=0o640):
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        path.chmod(mode)
        assert gisel("check", "--update", path) == (0, f"updated {path}\n1 updated\n", "")
        assert gisel("check", path) == (0, "1 passed\n", "")
        assert gisel("check", "--update", path).out == "1 unchanged\n"
        assert path.stat().st_mode & 0o777 == mode
        if shutil.which("FileCheck-22") and b"\0" not in path.read_bytes():
            _assert_passes_llvms_filecheck(path)
        return path.read_bytes() if isinstance(data, bytes) else path.read_text()

    return updated


def _assert_passes_llvms_filecheck(path):
    with open_fixture(str(path)) as fixture:
        for pipeline in fixture.pipelines:
            output = fixture.output_of(pipeline).encode()
            subprocess.run(["FileCheck-22", *pipeline[-1].arguments], input=output, check=True)


def test_writes_captures_as_llvm_does(update):
    text = update(PLAIN + FUNCTIONS)
    assert (
        """\
    ; A remark that stays.
    ; CHECK-LABEL: name: half_min
    ; CHECK: liveins: $vgpr0
    ; CHECK-EMPTY:
    ; CHECK-NEXT: [[COPY:%[0-9]+]]:_(s32) = COPY $vgpr0
    ; CHECK-NEXT: [[TRUNC:%[0-9]+]]:_(s16) = G_TRUNC [[COPY]]
    ; CHECK-NEXT: [[FCANONICALIZE:%[0-9]+]]:_(s16) = G_FCANONICALIZE [[TRUNC]]
"""
        in text
    )
    assert "body: |\n  ; CHECK-LABEL: name: half{{$}}\n  ; CHECK: bb.0:\n" in text
    assert "G_PHI [[C]], %bb.0, [[ADD:%[0-9]+]], %bb.1" in text
    assert re.sub(r" *; CHECK.*\n", "", text) == PLAIN + FUNCTIONS


def test_the_lines_written_notice_a_change(update, tmp_path):
    text = update(PLAIN + FUNCTIONS)
    (tmp_path / "a.mir").write_text(text.replace("G_ADD %2, %2", "G_ADD %2, %0"))
    assert gisel("check", tmp_path / "a.mir").status == 1


def test_only_the_check_lines_of_prefixes_in_use_go(update):
    stale = FUNCTIONS.replace("G_TRUNC %0\n", "G_TRUNC %0 ; CHECK: old\n    ; OTHER: kept\n")
    text = update(PLAIN + "# CHECK-NOT: old\n# COM: CHECK: kept\n" + stale)
    assert ("old" in text, text.count("kept")) == (False, 2)
    assert "%1:_(s16) = G_TRUNC %0\n" in text


def test_runs_that_agree_share_a_prefix(update):
    runs = [("gfx600", "ALL,C"), ("gfx900", "ALL,NEW,GFX9"), ("gfx1100", "ALL,NEW")]
    top = "".join(LEGALIZE.format(cpu, f"--check-prefixes={names}") for cpu, names in runs)
    text = update(top + FUNCTIONS)
    labels = re.findall(r"(\w+)-LABEL: name: (\w+)", text)
    assert labels == [("NEW", "half_min"), ("C", "half_min"), ("ALL", "half")]
    assert text.endswith("...\n# GFX9: {{.*}}\n")
    assert "[[C_:" in text


@pytest.mark.parametrize(
    ("top", "status", "message"),
    [
        (PLAIN + LEGALIZE.format("gfx600", ""), 2, "give it a prefix of its own"),
        (LEGALIZE.format("gfx900", "--implicit-check-not=body"), 2, "would not pass"),
        (LEGALIZE.format("gfx9", ""), 1, "ended with status 2"),
    ],
)
def test_the_file_is_left_alone_on_an_error(tmp_path, top, status, message):
    (path := tmp_path / "a.mir").write_text(top + FUNCTIONS)
    outcome = gisel("check", "--update", path)
    assert (outcome.status, message in outcome.err) == (status, True)
    assert path.read_text() == top + FUNCTIONS


@pytest.mark.parametrize(
    "command",
    [
        *(f"gisel analyze --format={name} %s" for name in ("text", "json", "llvm", "llvm-fpclass")),
        "gisel explain %s %2 --function half_min",
        "gisel graph %s",
        "gisel legalize -mcpu=gfx900 --stats %s 2>&1",
        "not gisel analyze %s --function 'RUN\\:{{[[CHECK-NOT' 2>&1",
    ],
)
def test_any_commands_output(update, command):
    assert update(f"# RUN: {command} | FileCheck %s\n{FUNCTIONS}").count("CHECK") > 1


def test_an_error_whose_line_moves(update):
    run = "# RUN: not gisel analyze %s 2>&1 | FileCheck %s\n# CHECK: old\n"
    text = update(run + FUNCTIONS.replace("G_TRUNC %0", "G_TRUNC %0, %0"))
    assert "# CHECK: {{.*}}:{{[0-9]+}}:" in text


def test_a_bare_body(update):
    text = update(PLAIN + "%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_FMAXNUM %0, %0")
    assert text.endswith("\n%0:_(s32) = COPY $vgpr0\n%1:_(s32) = G_FMAXNUM %0, %0")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encoding_and_line_ends_are_kept(update, encoding):
    text = (PLAIN + "# caf\u00e9\n" + FUNCTIONS).replace("\n", "\r\n").replace("stays.\r", "stays.")
    old = text.rstrip().encode(encoding)
    new = update(old, mode=0o755).decode(encoding)
    assert re.sub(r" *; CHECK.*\r\n", "", new).encode(encoding) == old


def test_the_byte_order_is_kept(update):
    old = ("\ufeff" + PLAIN + FUNCTIONS).encode("utf-16-be")
    new = update(old).decode("utf-16-be")
    assert "CHECK" in new.removeprefix("\ufeff" + PLAIN)
    assert re.sub(r" *; CHECK.*\n", "", new).encode("utf-16-be") == old
