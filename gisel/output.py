"""Diagnostics on standard error, and files that are replaced whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from typing import TextIO

from mir import Location, MirError
from mir.reader.source import detect_encoding


def report(error: MirError, severity: str = "error") -> None:
    sys.stdout.flush()  # so that `2>&1` keeps the order
    place = error.location
    print(place.describe(severity, error.cause) if place else f"gisel: {error}", file=sys.stderr)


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
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
            with open(path, "w", encoding="utf-8", errors="surrogateescape") as stream:
                yield stream
        else:
            with _replace(os.path.realpath(path), keep_encoding) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MirError(f"cannot write this: {error.strerror}", Location(path)) from None


@contextlib.contextmanager
def _replace(path: str, keep_encoding: bool) -> Iterator[TextIO]:
    start, old_mode = b"", None
    if os.path.exists(path):
        with open(path, "r+b") as old:  # renaming would get round a read-only file
            start, old_mode = old.read(1 << 16), stat.S_IMODE(os.fstat(old.fileno()).st_mode)
    encoding, errors = detect_encoding(start)
    text = start.decode(encoding, "replace")
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    if not keep_encoding:
        encoding, errors = detect_encoding(b"")

    temporary = os.path.join(os.path.dirname(path), f".gisel-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "x", encoding=encoding, errors=errors, newline=newline) as stream:
            if old_mode is not None:
                os.chmod(temporary, old_mode)
            if keep_encoding and text.startswith("\ufeff"):
                stream.write("\ufeff")
            yield stream
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)
