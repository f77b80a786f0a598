"""Reads a file that llc takes, and tells IR and bitcode from MIR by what it holds."""

from __future__ import annotations

import io
import re
import sys
from pathlib import Path

import attrs

from mir import Location, MirError
from mir.internal import KEEP_BYTES, encoding_of

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_IR = re.compile(r"(?m)^[ \t]*(define|declare|target (triple|datalayout)|source_filename)\b")
_MIR = re.compile(r"(?m)^(---\s|# Machine code for function)")


@attrs.frozen
class Code:
    file: str
    mir: str = ""
    ir: bytes = b""  # as text or bitcode, if it is not MIR

    @classmethod
    def read(cls, file: str) -> Code:
        """`-` is standard input. Text loses any BOM and carriage returns, as llc needs."""
        try:
            data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        except OSError as error:
            raise MirError(f"cannot read this: {error.strerror}", Location(file)) from None
        if data.startswith(_BITCODE):
            return cls(file, ir=data)
        try:
            text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data[:8]), KEEP_BYTES).read()
        except UnicodeDecodeError:
            raise MirError("this is a binary file, and not bitcode", Location(file)) from None
        if _IR.search(text) and not _MIR.search(text):
            return cls(file, ir=text.encode(errors=KEEP_BYTES))
        return cls(file, text)

    @property
    def is_bitcode(self) -> bool:
        return self.ir.startswith(_BITCODE)
