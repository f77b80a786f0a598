"""The llc program: finding it, and running it within limits. No shell is involved."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable
from typing import IO, NamedTuple

import attrs

from mir import MirError

NO_BACKTRACE = {"LLVM_DISABLE_SYMBOLIZATION": "1"}  # with one, a crash takes seconds
_NAMES = ("llc-22", "llc")
_HOW_TO_GET_IT = "install LLVM 22 (on Debian, `apt install llvm-22`), or name a build with --llc"
_LONGEST_ERROR = 300
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_FOR_LAST_WORDS = 2
_AT_WORK = re.compile(r"(?m)^\d+\.\s+Running pass ['\"].* on function ['\"]@?(.*)['\"]$")
_COMPLAINT = re.compile(r"(?i:\berror\b)|Assertion|UNREACHABLE|Bad machine code")


class LlcError(MirError):
    """llc ran, and gave no result: it refused the input, crashed, or passed a limit."""

    function: str | None = None  # the one that it was working on, if it said
    is_over_limit: bool = False


class Printed(NamedTuple):
    output: bytes
    diagnostics: bytes


@attrs.frozen
class Llc:
    path: str
    timeout: float = 300  # seconds for one run
    output_limit: int = 1 << 29  # bytes on both streams together

    @classmethod
    def find(cls, path: str | None = None) -> Llc:
        """The program that is named, or else `llc-22` or `llc` from PATH."""
        for name in [path] if path else _NAMES:
            if found := shutil.which(name):
                return cls(found)
        raise MirError(f"{path or ' or '.join(_NAMES)} was not found: {_HOW_TO_GET_IT}")

    def run(self, arguments: Iterable[str], input: bytes) -> Printed:
        """Runs llc on `input`, which it reads from standard input."""
        # Files and not pipes, so that a runaway llc can neither block nor fill our memory.
        with (
            tempfile.TemporaryFile() as source,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as diagnostics,
        ):
            source.write(input)
            source.seek(0)
            ending = self._wait([self.path, *arguments, "-o", "-"], source, output, diagnostics)
            diagnostics.seek(0)
            said = diagnostics.read(self.output_limit)
            if ending:
                raise self._error(ending, said.decode(errors="replace"))
            output.seek(0)
            return Printed(output.read(self.output_limit), said)

    def _wait(
        self, command: list[str], source: IO[bytes], output: IO[bytes], diagnostics: IO[bytes]
    ) -> int | str:
        """llc's exit status, or else the limit that it passed."""
        try:
            # In a group of its own, so that if it is a script, all that it starts ends with it.
            process = subprocess.Popen(
                command,
                stdin=source,
                stdout=output,
                stderr=diagnostics,
                env=os.environ | NO_BACKTRACE,
                process_group=0,
            )
        except OSError as error:
            raise MirError(f"cannot run {self.path}: {error.strerror}") from None
        deadline = time.monotonic() + self.timeout
        try:
            while True:
                status = _status_within(process, min(_SECONDS_BETWEEN_LOOKS, self.timeout))
                size = sum(os.fstat(each.fileno()).st_size for each in (output, diagnostics))
                if size > self.output_limit:
                    return f"printed more than {self.output_limit:,} bytes"
                if status is not None:
                    return status
                if time.monotonic() > deadline:
                    os.killpg(process.pid, signal.SIGABRT)  # on which llc says where it was
                    _status_within(process, _SECONDS_FOR_LAST_WORDS)
                    return f"did not finish within {self.timeout:g} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _error(self, ending: int | str, diagnostics: str) -> LlcError:
        cause = ending if isinstance(ending, str) else _cause(ending, diagnostics)
        error = LlcError(f"{os.path.basename(self.path)} {cause}")
        error.function = next(reversed(_AT_WORK.findall(diagnostics)), None)
        error.is_over_limit = isinstance(ending, str)
        return error


def _status_within(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        return process.wait(seconds)
    return None


def _cause(status: int, diagnostics: str) -> str:
    """One line out of a dump that may have thousands."""
    lines = diagnostics.strip().splitlines()
    errors = [line for line in lines if _COMPLAINT.search(line)]
    if not errors and status < 0:
        return f"crashed with signal {-status}"
    return f"failed: {(errors or lines or [f'status {status}'])[0][:_LONGEST_ERROR]}"
