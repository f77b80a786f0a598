"""Opens a file as people really save it, and cuts it into YAML documents as it is read."""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, TextIO

from mir import limits
from mir.errors import Location, MirError

_CHUNK = 1 << 18
_SIGNATURE = 8  # bytes, enough to tell an encoding or bitcode
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_DOCUMENT_START = re.compile(r"\n(?=---\s)")
KEEP_BYTES = "surrogateescape"  # so that Latin-1 in a comment is carried through unchanged


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins so. As in JSON, the first character is a BOM or ASCII."""
    return json.detect_encoding(start + b"\n")  # two bytes alone would pass for UTF-16


@contextlib.contextmanager
def open_source(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """The file's text with `\\n` line ends; `-` is standard input."""
    file = os.fspath(path)
    with contextlib.ExitStack() as stack:
        if file == "-" and not hasattr(sys.stdin, "buffer"):  # replaced by text, as in a test
            yield sys.stdin
            return
        try:
            raw = sys.stdin.buffer if file == "-" else stack.enter_context(open(file, "rb"))
            start = raw.read(_SIGNATURE)  # a mere peek at a pipe may see half of a BOM
        except OSError as error:
            raise MirError(f"cannot read this: {error.strerror}", Location(file)) from None
        if start.startswith(_BITCODE):
            raise not_mir_error(file, "LLVM bitcode")
        rewound = io.BufferedReader(_Rewound(start, raw))
        try:
            yield io.TextIOWrapper(rewound, encoding_of(start), KEEP_BYTES)
        except UnicodeDecodeError as error:
            cause = f"this is a binary file, or damaged {error.encoding.upper()} text"
            raise MirError(cause, Location(file)) from None


class _Rewound(io.RawIOBase):
    """A stream, after the bytes that have been taken from its start."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._read = io.BytesIO(start), getattr(rest, "readinto1")  # noqa: B009

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or int(self._read(buffer))


def not_mir_error(file: str, what: str) -> MirError:
    command = f"llc -global-isel -stop-before=legalizer {shlex.quote(file)} -o out.mir"
    return MirError(f"this is {what}, not MIR; make MIR from it with: {command}", Location(file))


def read_documents(stream: TextIO, file: str) -> Iterator[tuple[str, int]]:
    """The text before the first `---` line and from each on, with the number of its first line."""
    pending: list[str] = []
    first_line = 1
    for lines in read_lines(stream, file, _CHUNK):
        # A cut at the very start of a chunk needs a newline before it to be found.
        first, *rest = _DOCUMENT_START.split("\n" + lines)
        pending.append((first + "\n" if rest else first)[1:])
        for position, piece in enumerate(rest, 1):
            text = "".join(pending)
            yield text, first_line
            first_line += text.count("\n")
            pending = [piece + "\n" if position < len(rest) else piece]
    yield "".join(pending), first_line


def read_lines(stream: TextIO, file: str, size: int = 1) -> Iterator[str]:
    """Whole lines, `size` characters or more at a time, with no BOM and within the limits."""
    line = 1
    while chunk := stream.read(size):
        last_line = chunk.rfind("\n") + 1
        if last_line < len(chunk):
            chunk += stream.readline(limits.LINE_LENGTH)
        if "\0" in chunk:
            line += chunk.count("\n", 0, chunk.index("\0"))
            raise MirError("this is a binary file, not text", Location(file, line))
        if len(chunk) - last_line > limits.LINE_LENGTH:
            cause = f"this line is longer than the limit of {limits.LINE_LENGTH:,} characters"
            raise MirError(cause, Location(file, line + chunk.count("\n", 0, last_line)))
        chunk = chunk.removeprefix("\ufeff") if line == 1 else chunk  # a string may still have one
        line += chunk.count("\n")
        yield chunk if chunk.endswith("\n") else chunk + "\n"
