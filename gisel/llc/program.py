"""The llc program: finding it, and running it within limits. No shell is involved."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import attrs

from mir import Location, MirError

NO_BACKTRACE = {"LLVM_DISABLE_SYMBOLIZATION": "1"}  # with one, a crash takes seconds
_NAMES = ("llc-22", "llc")
_HOW_TO_GET_IT = "install LLVM 22 (on Debian, `apt install llvm-22`), or name a build with --llc"
_LONGEST_ERROR = 300
_ENDS_OF_A_DUMP = 1 << 21  # bytes that are read from each end, in search of the cause
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_FOR_LAST_WORDS = 2
_AT_WORK = re.compile(r"(?m)^\d+\.\s+Running pass ['\"].* on function ['\"]@?(.*)['\"]$")
_IN_THE_INPUT = re.compile(r"<stdin>:(\d+):(\d+): (?:error: )?(.*)")
_COMPLAINT = re.compile(r"(?i:\berror\b)|Assertion|UNREACHABLE|Bad machine code")


class LlcError(MirError):
    """llc ran, and gave no result: it refused the input, crashed, or passed a limit."""

    function: str | None = None  # the one that it was working on, if it said
    is_over_limit: bool = False

    def located(self, file: str, data: bytes) -> LlcError:
        """llc knows the file, which holds `data`, only as its standard input."""
        found = _IN_THE_INPUT.search(self.cause)
        if found is None:
            located = LlcError(self.cause, Location(file))
            located.function = self.function
            return located
        line, column, cause = int(found[1]), int(found[2]), found[3]
        text = b"".join(data.split(b"\n")[line - 1 : line]).decode(errors="replace")
        return LlcError(f"llc: {cause}", Location(file, line, column, text))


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
        if path and os.access(path, os.X_OK) and os.path.isfile(path):  # a bare name, not in PATH
            return cls(os.path.join(os.curdir, path))
        if path and os.path.exists(path):
            cause = "is a directory" if os.path.isdir(path) else "is not executable"
            raise MirError(f"{path} {cause}: --llc names the program, such as build/bin/llc")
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
            if ending:
                raise self._error(ending, _ends_of(diagnostics).decode(errors="replace"))
            output.seek(0)
            diagnostics.seek(0)
            return Printed(output.read(self.output_limit), diagnostics.read(self.output_limit))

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
        with _owning(process):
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

    def _error(self, ending: int | str, diagnostics: str) -> LlcError:
        cause = ending if isinstance(ending, str) else _cause(ending, diagnostics, self.path)
        error = LlcError(f"{os.path.basename(self.path)} {cause}")
        error.function = next(reversed(_AT_WORK.findall(diagnostics)), None)
        error.is_over_limit = isinstance(ending, str)
        return error


@contextlib.contextmanager
def _owning(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Its group ends with the block or with us, whose own signals would not reach it."""

    def end_group() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def end_both(number: int, _: object) -> None:
        end_group()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    endings = (signal.SIGTERM, signal.SIGHUP) if may_handle else ()
    fatal = [number for number in endings if signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, end_both)
        yield
    finally:
        end_group()
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        process.wait()


def _ends_of(dump: IO[bytes]) -> bytes:
    size = dump.seek(0, os.SEEK_END)
    dump.seek(0)
    start = dump.read(_ENDS_OF_A_DUMP)
    dump.seek(max(size - _ENDS_OF_A_DUMP, len(start)))
    return start + dump.read(_ENDS_OF_A_DUMP)


def _status_within(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        return process.wait(seconds)
    return None


def _cause(status: int, diagnostics: str, program: str) -> str:
    """One line out of a dump that may have thousands."""
    lines = diagnostics.strip().splitlines()
    errors = [line for line in lines if _COMPLAINT.search(line)]
    if not errors and status < 0:
        return f"crashed with signal {-status}"
    line = (errors or lines or [f"status {status}"])[0]
    preamble = rf"^({re.escape(program)}: (error: )?)+(<stdin>: (error: )?)?"
    return f"failed: {re.sub(preamble, '', line)[:_LONGEST_ERROR]}"
