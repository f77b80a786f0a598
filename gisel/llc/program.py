"""The llc program: finding it, and running it within limits. No shell is involved."""

from __future__ import annotations

import os
import shutil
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


class LlcError(MirError):
    """llc ran, and gave no result: it refused the input, crashed, or passed a limit."""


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
            status = self._wait([self.path, *arguments, "-o", "-"], source, output, diagnostics)
            output.seek(0)
            diagnostics.seek(0)
            printed = Printed(output.read(), diagnostics.read())
        if status:
            raise self._error(_cause(status, printed.diagnostics))
        return printed

    def _wait(
        self, command: list[str], source: IO[bytes], output: IO[bytes], diagnostics: IO[bytes]
    ) -> int:
        environment = os.environ | NO_BACKTRACE
        try:
            process = subprocess.Popen(
                command, stdin=source, stdout=output, stderr=diagnostics, env=environment
            )
        except OSError as error:
            raise MirError(f"cannot run {self.path}: {error.strerror}") from None
        deadline = time.monotonic() + self.timeout
        try:
            while True:
                try:
                    status = process.wait(min(_SECONDS_BETWEEN_LOOKS, self.timeout))
                except subprocess.TimeoutExpired:
                    status = None
                size = sum(os.fstat(each.fileno()).st_size for each in (output, diagnostics))
                if size > self.output_limit:
                    raise self._error(f"printed more than {self.output_limit:,} bytes")
                if status is not None:
                    return status
                if time.monotonic() > deadline:
                    raise self._error(f"did not finish within {self.timeout:g} s")
        finally:
            process.kill()
            process.wait()

    def _error(self, cause: str) -> LlcError:
        return LlcError(f"{os.path.basename(self.path)} {cause}")


def _cause(status: int, diagnostics: bytes) -> str:
    """One line out of a dump that may have thousands."""
    lines = diagnostics.decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if "error" in line.lower() or "Assertion" in line]
    if not errors and status < 0:
        return f"crashed with signal {-status}"
    return f"failed: {(errors or lines or [f'status {status}'])[0][:_LONGEST_ERROR]}"
