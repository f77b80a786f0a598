"""What all commands share: statuses, output files, pipes, signals and -j."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from gisel.cli import COMMANDS, batch
from tests.support import ROOT, gisel

FUNCTION = """\
---
name: NAME
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = COPY $vgpr1
    %2:_(s32) = G_FMINNUM %0, %1
    $vgpr0 = COPY %2
    SI_RETURN implicit $vgpr0
...
"""
CPU = "-mcpu=gfx900"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def functions(count):
    return "".join(FUNCTION.replace("NAME", f"f{index}") for index in range(count))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.mir").write_text(functions(2))
    return tmp_path / "a.mir"


def start(*arguments, **streams):
    command = [sys.executable, "-m", "gisel", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen(command, cwd=ROOT, **pipes)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_examples(command):
    status, out, _ = gisel(command, "--help")
    assert status == 0
    assert f"gisel {command}" in out.partition("examples:")[2]


def test_version_and_usage():
    assert gisel("--version").out.startswith("gisel 0.")
    assert [gisel().status, gisel("legalise").status, gisel("analyze", "-j0", "a").status] == [
        2
    ] * 3


def test_flags_are_spelled_either_way(file):
    spelled = gisel("legalize", "--mtriple", "amdgcn", file, "--mcpu", "gfx900")
    assert spelled == gisel("legalize", file, CPU)


def test_a_bad_file_does_not_stop_the_others(file):
    status, out, err = gisel("analyze", file.parent, file, "--format", "json")
    assert (status, out.count("\n")) == (2, 2)
    assert err.startswith(f"{file.parent}:1:1: error: cannot read")


def test_a_wrong_function_gets_the_nearest(file):
    status, _, err = gisel("analyze", file, "--function", "f11")
    assert (status, "did you mean f1" in err) == (2, True)


def test_an_ssa_fault_warns_in_analyze_and_is_refused_by_legalize(file):
    file.write_text(functions(1).replace("%0, %1", "%2, %1"))
    status, _, err = gisel("analyze", file)
    assert (status, f"{file}:9:27: warning: %2 uses itself" in err) == (0, True)
    status, out, err = gisel("legalize", file, CPU)
    assert (status, out, f"{file}:9:27: error:" in err) == (2, "", True)


def test_a_broken_file_leaves_the_output_as_it_was(file, tmp_path):
    file.write_text(functions(3) + FUNCTION.replace("%0, %1", "%0"))
    output = tmp_path / "out.mir"
    output.write_text("precious")
    assert gisel("legalize", file, CPU, "-o", output).status == 2
    assert output.read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["a.mir", "out.mir"]


@posix_only
def test_the_input_can_be_its_own_output(file, tmp_path):
    expected = gisel("legalize", file, CPU).out
    file.write_bytes(functions(2).replace("\n", "\r\n").encode())
    file.chmod(0o640)
    link = tmp_path / "link.mir"
    link.symlink_to(file)
    assert gisel("legalize", link, CPU, "-o", link).status == 0
    assert file.read_bytes() == expected.replace("\n", "\r\n").encode()
    assert (stat.S_IMODE(file.stat().st_mode), link.is_symlink()) == (0o640, True)


def test_an_output_that_cannot_be_written(file, tmp_path):
    status, _, err = gisel("legalize", file, CPU, "-o", tmp_path / "absent" / "out.mir")
    assert (status, "cannot write" in err) == (2, True)


@pytest.mark.parametrize("command", ["analyze", "legalize"])
@pytest.mark.parametrize("ending", ["", "---\nbody: |\n"], ids=["whole", "broken"])
def test_jobs_give_the_same_bytes(command, ending, file, monkeypatch):
    monkeypatch.setattr(batch, "_BATCH_SIZE", 500)
    file.write_text(functions(40) + ending)
    alone = gisel(command, file, CPU)
    assert alone.status == 2 * bool(ending)
    assert gisel(command, file, CPU, "-j", 3) == alone


def test_standard_input(file):
    out, err = start("legalize", "-", CPU, stdin=subprocess.PIPE).communicate(
        functions(2).encode("utf-16")
    )
    assert (out.decode(), err) == (gisel("legalize", file, CPU).out, b"")


@posix_only
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_closed_pipe_and_an_interrupt_end_quietly(jobs, file):
    file.write_text(functions(4000))
    for stop in (lambda p: p.stdout.close(), lambda p: p.send_signal(signal.SIGINT)):
        with start("analyze", file, "--format", "json", "-j", jobs) as process:
            process.stdout.readline()
            stop(process)
            if not process.stdout.closed:
                process.stdout.read()
            assert process.stderr.read() == b""
        assert process.returncode in (130, 141)


def test_progress_shows_on_a_terminal_only(file, monkeypatch, capsys):
    from gisel.cli import main, progress

    monkeypatch.setattr(progress, "_PATIENCE", -1)
    assert gisel("analyze", file).err == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")  # the line begins with the file's long path
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["analyze", str(file), "--format", "json"]) == 0
    out, err = capsys.readouterr()
    assert (out.count("\n"), "functions" in err) == (2, True)


def test_a_file_whose_name_looks_like_an_option(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    expected = gisel("analyze", file)
    file.rename("-a.mir")
    assert gisel("analyze", "--", "-a.mir") == expected


def test_an_option_before_the_command(file):
    assert "the command must come first" in gisel(CPU, "analyze", file).err


def test_running_out_of_memory_is_said(file, monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr(batch, "open_source", exhaust)
    assert gisel("analyze", file) == (2, "", "gisel: error: out of memory\n")


@posix_only
@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_stream_that_the_caller_closed(closed, file):
    process = start(
        "analyze", file, "-", stdin=subprocess.DEVNULL, preexec_fn=lambda: os.close(closed)
    )
    out, err = process.communicate()
    assert process.returncode == 2
    assert (b"name: f1" in out, b"is empty" in err) == (closed != 1, closed != 2)


@posix_only
def test_the_file_behind_standard_output_is_not_replaced(file, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        start("legalize", file, CPU, "-o", "/dev/stdout", stdout=stream).communicate()
    assert log.read_text() == "earlier\n" + gisel("legalize", file, CPU).out


def test_an_absent_directory_does_not_become_a_file(file, tmp_path):
    assert gisel("legalize", file, CPU, "-o", f"{tmp_path}/absent/").status == 2
    assert os.listdir(tmp_path) == ["a.mir"]


@posix_only
def test_a_replaced_file_keeps_its_group(file):
    groups = set(os.getgroups() if os.geteuid() else [4321]) - {os.getegid()}
    group = max(groups, default=os.getegid())
    os.chown(file, -1, group)
    assert gisel("legalize", file, CPU, "-o", file).status == 0
    assert file.stat().st_gid == group
