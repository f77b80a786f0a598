"""Running llc within limits, and what a RUN line may ask of it. No real llc is needed."""

import os
import signal
import subprocess
import sys
import time

import pytest

from gisel.llc.lit import RunLine, run_lines
from gisel.llc.passes import PassRun
from gisel.llc.program import Llc, LlcError
from mir import MirError
from tests.fake_llc import script
from tests.support import ROOT


def error_of(llc):
    with pytest.raises(LlcError) as raised:
        llc.run([], b"")
    return raised.value


def ends_soon(pid):
    def is_running():
        try:
            with open(f"/proc/{pid}/stat") as status:
                return status.read().split()[2] != "Z"
        except OSError:
            return False

    return any(not is_running() or time.sleep(0.05) for _ in range(200))


def test_arguments_and_input_reach_llc_as_they_are(tmp_path):
    llc = Llc(script(tmp_path, 'printf "%s|" "$@" >&2; cat'))
    assert llc.run(["a b", "$(id);*"], b"\xff\r\n") == (b"\xff\r\n", b"a b|$(id);*|-o|-|")


def test_a_crash_is_one_line_and_names_its_function(tmp_path):
    dump = r"Stack dump:\n0.\targuments\n2.\tRunning pass 'Legalizer' on function '@f'\n"
    error = error_of(Llc(script(tmp_path, f'printf "{dump}" >&2; kill -SEGV $$')))
    assert (error.cause, error.function) == ("llc crashed with signal 11", "f")


def test_a_long_complaint_is_cut(tmp_path):
    error = error_of(Llc(script(tmp_path, 'printf "x\\nerror: %0900d\\ny\\n" 0 >&2; exit 1')))
    assert error.cause.startswith("llc failed: error: 000") and len(error.cause) < 400


def test_a_time_out_ends_all_that_llc_started(tmp_path):
    pid = tmp_path / "pid"
    llc = Llc(script(tmp_path, f"(trap '' ABRT; exec sleep 60) & echo $! > {pid}; wait"), 1)
    error = error_of(llc)
    assert (error.cause, error.is_over_limit) == ("llc did not finish within 1 s", True)

    assert ends_soon(int(pid.read_text()))


@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_llc_does_not_outlive_a_cancelled_job(tmp_path, name):
    pid = tmp_path / "pid"
    llc = script(tmp_path, f"echo $$ > {pid}; sleep 0.3; kill -{name} $PPID; exec sleep 60")
    code = f"import signal; signal.signal(signal.SIG{name}, signal.SIG_DFL)\n"
    code += f"from gisel.llc.program import Llc; Llc({llc!r}).run([], b'')"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT)
    assert done.returncode == -signal.Signals[f"SIG{name}"]
    assert ends_soon(int(pid.read_text()))


def test_the_end_of_a_huge_dump_still_names_the_function(tmp_path):
    last = r"2.\tRunning pass 'Legalizer' on function '@f'\n"
    dump = f'echo "$0: error: $0: <stdin>: error: why"; yes | head -c 9000000; printf "{last}"'
    error = error_of(Llc(script(tmp_path, f"{{ {dump}; }} >&2; exit 1")))
    assert (error.cause, error.function) == ("llc failed: why", "f")


def test_a_named_program_that_cannot_run_is_not_called_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script(tmp_path, "echo mine", "my-llc")
    assert Llc.find("my-llc").run([], b"").output == b"mine\n"
    os.chmod("my-llc", 0o644)
    for path, cause in (("my-llc", "is not executable"), (".", "is a directory")):
        with pytest.raises(MirError, match=cause):
            Llc.find(path)


@pytest.mark.parametrize("stream", ["", ">&2"])
def test_endless_output_is_stopped(tmp_path, stream):
    llc = Llc(script(tmp_path, f"while sleep 0.01; do printf %09999d 0 {stream}; done"), 60, 5000)
    assert error_of(llc).cause == "llc printed more than 5,000 bytes"


def test_the_newest_name_is_preferred_and_absence_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MirError, match="apt install llvm-22"):
        Llc.find()
    for name in ("llc", "llc-22"):
        script(tmp_path, "", name)
        assert os.path.basename(Llc.find().path) == name


def test_only_listed_flags_and_passes_are_taken_from_a_run_line():
    text = """
    # RUN: llc -mtriple amdgcn -mcpu=gfx900 -O0 --load=evil.so -load-pass-plugin evil.so @file \\
    # RUN:   -run-pass=dot-machine-cfg,legalizer,instruction-select,localizer %s -o /tmp/x \\
    # RUN:   -pass-remarks-output=y -mattr=+a -mattr=+b -fp-contract fast '-target-abi=a b' \\
    # RUN:   '-mattr=$(id)' | FileCheck %s -mcpu=other
    # RUN: rm -r %S; llc %s
    # RUN: llc other.mir -run-pass=legalizer
    # RUN: not --crash llc -march=x86-64 -run-pass=legalizer %s
    # RUN: llc -passes='print<gisel-value-tracking>' %s 2>&1
    # RUN: llc -stop-after legalizer < %s
    # RUN: %if asserts %{ llc -run-pass=localizer,machineverifier %s | FileCheck %s %}
    """
    flags = ("-O0", "-fp-contract=fast")
    assert run_lines(text, "a.mir") == [
        RunLine(
            PassRun(("legalizer",), "amdgcn", "gfx900", "+a,+b", flags), None, ("dot-machine-cfg",)
        ),
        RunLine(PassRun((), "x86_64")),
        RunLine(PassRun(("known-bits",))),
        RunLine(PassRun(()), (("stop-after", "legalizer"),)),
        RunLine(PassRun(("localizer",))),
    ]


@pytest.mark.parametrize(
    ("flags", "passes"),
    [
        ("", "abc"),
        ("-start-before=b -stop-after=instruction-select", "bc"),
        ("-start-after=a -stop-before=c", "b"),
        ("-stop-after=irtranslator", ""),
        ("-start-before=greedy", ""),
    ],
)
def test_a_run_line_bounds_the_pipeline(flags, passes):
    (line,) = run_lines(f"; RUN: llc {flags} %s", "a.ll")
    assert "".join(line.part_of("abc")) == passes
