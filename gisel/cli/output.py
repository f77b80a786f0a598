"""Diagnostics on standard error, and files that are replaced whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from typing import TextIO

from mir import Location, MirError
from mir.internal import KEEP_BYTES, encoding_of

_reported: list[list[MirError]] = []  # for each open `noting_errors`


def say(text: str, end: str = "\n") -> None:
    """Prints on standard error. The work goes on if that is no longer read, as after `| head`."""
    sys.stdout.flush()  # so that `2>&1` keeps the order
    try:
        print(text, end=end, file=sys.stderr, flush=True)
    except BrokenPipeError:
        sys.stderr = open(os.devnull, "w", errors="ignore")  # noqa: SIM115


def report(error: MirError, severity: str = "error") -> None:
    place = error.location
    say(place.describe(severity, error.cause) if place else f"gisel: {error}")
    if _reported and severity == "error":
        _reported[-1].append(error)


@contextlib.contextmanager
def noting_errors() -> Iterator[list[MirError]]:
    """Those that have been reported in the block."""
    _reported.append([])
    try:
        yield _reported[-1]
    finally:
        _reported.pop()


@contextlib.contextmanager
def open_output(path: str | None, *, keep_encoding: bool = False) -> Iterator[TextIO]:
    """Text for `path`, or for standard output if that is None or `-`.

    A file is replaced only when the block ends without an error, and keeps its line ends and
    permissions. With `keep_encoding` it also keeps its encoding and BOM, which llc may not read.
    """
    if path is None or path == "-":
        yield sys.stdout
        return
    try:
        if not _is_replaceable(path):
            with open(path, "a", encoding="utf-8", errors="surrogateescape") as stream:
                yield stream
        else:
            with _replace(os.path.realpath(path), keep_encoding) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MirError(f"cannot write this: {error.strerror}", Location(path)) from None


def _is_replaceable(path: str) -> bool:
    """A device or a pipe is not, nor is the file that a shell has put behind /dev/stdout."""
    if not os.path.basename(path) or path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return False
    return os.path.isfile(path) or not os.path.exists(path)


@contextlib.contextmanager
def _replace(path: str, keep_encoding: bool) -> Iterator[TextIO]:
    start, status = b"", None
    if os.path.exists(path):
        with open(path, "r+b") as old:  # renaming would get round a read-only file
            start, status = old.read(1 << 16), os.fstat(old.fileno())
    # A codec with a BOM writes in this machine's byte order, so the file's is found behind it.
    bom = "".encode(encoding_of(start))
    encoding = encoding_of(start[len(bom) :])
    text = start.decode(encoding, "replace")
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    if not keep_encoding:
        encoding = "utf-8"

    temporary = os.path.join(os.path.dirname(path), f".gisel-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "x", encoding=encoding, errors=KEEP_BYTES, newline=newline) as stream:
            if status is not None:
                _copy_permissions(status, temporary)
            if keep_encoding and bom:
                stream.write("\ufeff")
            yield stream
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)


def _copy_permissions(status: os.stat_result, path: str) -> None:
    if sys.platform != "win32":
        # Only root can give a file away, but any member can give it to a group.
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(status.st_mode))
