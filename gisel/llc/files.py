"""Reads a file that llc takes, and tells IR and bitcode from MIR by what it holds."""

from __future__ import annotations

import codecs
import io
import re
import sys
import textwrap
from pathlib import Path

import attrs

from mir import Location, MirError
from mir.internal import KEEP_BYTES, encoding_of

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_IR = re.compile(
    r"(?m)^[ \t]*((define|declare|target (triple|datalayout)|source_filename)\b|@\S+ = )"
)
_MIR = re.compile(r"(?m)^(---\s|# Machine code for function)")
_TRIPLE = re.compile(rb'(?m)^\s*target\s+triple\s*=\s*"([^"\n]*)"')
_UNNAMED_FUNCTION = re.compile(r"(?m)^define [^@\n]*(@\d+)\(")
_STRING_OR_GLOBAL = re.compile(r'"[^"]*"|@\d+\b')

NAMELESS = re.compile(r"(?m)^name: +''$")  # in MIR, which then cannot be tied to its IR
BEFORE_ANY_PASS = "-stop-before=pre-isel-intrinsic-lowering"


@attrs.frozen
class Code:
    file: str
    mir: str = ""
    ir: bytes = b""  # as text or bitcode, if it is not MIR
    is_verbatim: bool = False  # whether llc would read the same from the file itself

    @classmethod
    def read(cls, file: str) -> Code:
        """`-` is standard input. Text becomes UTF-8 with no BOM, as llc needs."""
        try:
            data = _standard_input() if file == "-" else Path(file).read_bytes()
        except OSError as error:
            raise MirError(f"cannot read this: {error.strerror}", Location(file)) from None
        if data.startswith(_BITCODE):
            return cls(file, ir=data, is_verbatim=True)
        try:
            text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data[:8]), KEEP_BYTES).read()
        except UnicodeDecodeError:
            raise MirError("this is a binary file, and not bitcode", Location(file)) from None
        plain, as_saved = text.encode(errors=KEEP_BYTES), data.replace(b"\r\n", b"\n")
        if _IR.search(text) and not _MIR.search(text):
            return cls(file, ir=plain, is_verbatim=plain == as_saved)
        return cls(file, text, is_verbatim=plain == as_saved.removeprefix(codecs.BOM_UTF8))

    @property
    def is_bitcode(self) -> bool:
        return self.ir.startswith(_BITCODE)

    @property
    def triple(self) -> str:
        """That of IR in text, if it names one."""
        found = _TRIPLE.search(self.ir)
        return found[1].decode(errors="replace") if found else ""


def _standard_input() -> bytes:
    if hasattr(sys.stdin, "buffer"):
        return sys.stdin.buffer.read()
    return sys.stdin.read().encode(errors=KEEP_BYTES)  # a fixture's pipes carry text


def ir_in(printed: bytes) -> str:
    """The module at the top of llc's MIR. With BEFORE_ANY_PASS, that is its input as text."""
    document = printed.decode(errors=KEEP_BYTES).partition("\n...\n")[0]
    return textwrap.dedent(document.partition("\n")[2])


def with_named_functions(ir: str) -> str:
    """For those like `@0`. The name is none that llc would make up for a variable."""
    names = {each: f"@__unnamed_function_{each[1:]}" for each in _UNNAMED_FUNCTION.findall(ir)}
    return _STRING_OR_GLOBAL.sub(lambda word: names.get(word[0], word[0]), ir)
