"""What tests of every package share."""

import contextlib
import io
import subprocess
from pathlib import Path
from typing import NamedTuple

import mir

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
GFX900 = {"triple": "amdgcn-amd-amdhsa", "cpu": "gfx900"}


def function_of(body, **target):
    """The function with this bare body, for gfx900 unless a triple or cpu is given."""
    (function,) = mir.parse(body, **(target or GFX900))
    return function


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def gisel(*arguments, merged=False):
    """Runs the command line in this process. `merged` is a shell's `2>&1`."""
    from gisel.cli import main

    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out if merged else err):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def llc(text, *flags):
    """What llc-22 prints for this MIR; fails with the start of its error."""
    command = ["llc-22", "-x", "mir", *flags, "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout
