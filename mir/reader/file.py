"""Reads a file one function at a time, so that a large one never has to fit in memory."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TextIO

import attrs

from mir.embedded_ir import EmbeddedIR
from mir.errors import Location, MirError, MirWarning
from mir.function import Function
from mir.modes import read_mode
from mir.reader import pasted
from mir.reader.body import read_body
from mir.reader.document import Document, mend_indentation, read_document
from mir.reader.source import not_mir_error, read_documents
from mir.spelling.keys import misspelt_keys
from mir.spelling.settings import misspelt_ir, misspelt_target
from mir.target import Target, TargetArguments, choose_target
from mir.verifier import check_loaded

_CONTENT = re.compile(r"(?m)^(?!---\s|\.\.\.\s|%YAML)[ \t]*[^\s#;]")
_DOCUMENT_END = re.compile(r"\n\.\.\.(?=\s).*")
_CONTENT_OR_END = re.compile(r"(?m)^(\.\.\.|[ \t]*[^\s#;])")
_IR_START = re.compile(r"---\s+(?>(#.*\n\s*)*)[|>]")
_RUN_LINE = re.compile(r"RUN:((?:.*\\[ \t]*\n)*.*)")
_PLAIN_IR = re.compile(r"(?m)^(define|declare|target (triple|datalayout)|source_filename) ")
_ASSEMBLY = re.compile(r"(?m)^[ \t]*\.(text|file|section|globl|version)\b")
_SIGN_OF_CODE = re.compile(r"[%$]\w|\bbb\.\d|[A-Z]_[A-Z]")
_FUNCTION_KEY = re.compile(r"""(?m)^[ \t]*["']?(?i:name|body)["']?[ \t]*:""")


@attrs.frozen
class FileContext:
    """What all of a file's functions share. With it, any process can parse any of them."""

    file: str
    target: Target
    ir: EmbeddedIR
    misspellings: tuple[MirWarning, ...] = ()  # in the target and the flags

    def parse(self, document: Document) -> Function:
        ir = self.ir.function(document.name)
        target = self.target.for_function(ir.attributes) if ir else self.target
        header = document.header
        if (body := header.sections.get("body")) and "G_FENCE" in body.text:
            header.set_text("body", self.ir.with_fence_scopes(document.name, body.text))
        function = Function(
            document.name, header, target, read_mode(target, header, ir), ir, self.ir
        )
        own = [*misspelt_ir(ir, self.ir, target.arch)] if ir else []
        function.misspellings = [*self.misspellings, *own, *misspelt_keys(header, target.arch)]
        try:
            read_body(function, document)
            check_loaded(function)
        except MirError as error:
            raise _with_likely_cause(error, function) from None
        return function


def _with_likely_cause(error: MirError, function: Function) -> MirError:
    """An error often follows from a misspelling, of which the user would otherwise never hear."""
    line = error.location.line if error.location else 0
    grave = [each for each in function.misspellings if each.changes_answer]
    if not grave:
        return error
    closest = min(grave, key=lambda each: each.location.line != line)
    return MirError(
        f"{error.cause} (line {closest.location.line}: {closest.cause})", error.location
    )


def _cut_at_ends(pieces: Iterator[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """After `...` a document may begin without `---`. Mere comments stay with the one before."""
    for text, line in pieces:
        start = 0
        for end in _DOCUMENT_END.finditer(text, text.find("\n...")):  # `find` is quicker
            following = _CONTENT_OR_END.search(text, end.end())
            if following and following[0] != "...":
                yield text[start : end.end() + 1], line
                line += text.count("\n", start, end.end() + 1)
                start = end.end() + 1
        yield text[start:], line


def _with_empty_ones_joined(pieces: Iterator[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """A document with nothing in it is printed with the one before."""
    text, line = next(pieces)
    for following, its_line in pieces:
        if _CONTENT.search(following) or _IR_START.match(following):
            yield text, line
            text, line = following, its_line
        else:
            text += following
    yield text, line


def _first_run_line(file: str, parts: list[tuple[str, int]]) -> tuple[str, Location]:
    """The command, and a place that holds all of its lines."""
    for text, line in parts:
        if run := _RUN_LINE.search(text):
            start = text.rfind("\n", 0, run.start()) + 1
            line += text.count("\n", 0, start)
            return run[1], Location(file, line, run.start() - start + 1, text[start : run.end()])
    return "", Location(file)


class FileReader:
    """Reads the top of the file at once, then yields a Document for each function."""

    def __init__(self, stream: TextIO, file: str, given: TargetArguments) -> None:
        pieces = _with_empty_ones_joined(_cut_at_ends(read_documents(stream, file)))
        self.prologue = ""
        ir, first = EmbeddedIR(), None
        for text, line in pieces:
            if not ir.text and _IR_START.match(text):
                ir = EmbeddedIR(mend_indentation(text), file, line)
            elif _CONTENT.search(text) or _IR_START.match(text):
                first = text, line
                break
            else:
                self.prologue += text
        if first is None and "\n..." not in ir.text:
            cause = (
                "the file ends inside its IR"
                if ir.text
                else "the file is empty: it holds no function"
            )
            raise MirError(cause, Location(file, ir.line + ir.text.count("\n", 0, -1)))
        parts = [(self.prologue, 1), (ir.text, ir.line), first or ("", 1)]
        run_line, place = _first_run_line(file, parts)
        try:
            target = choose_target(given, ir.triple, run_line)
        except MirError as error:
            raise MirError(error.cause, Location(file)) from None
        misspellings = tuple(misspelt_target(target, given, ir, run_line, place))
        self.context = FileContext(file, target, ir, misspellings)
        self._pieces = itertools.chain([first] if first else [], pieces)

    def __iter__(self) -> Iterator[Document]:
        names = set()
        for text, line in self._pieces:
            for document in self._documents(text, line):
                if document.name in names:
                    raise document.header.error(
                        "name", f"a function called '{document.name}' came before"
                    )
                names.add(document.name)
                yield document

    def _documents(self, text: str, line: int) -> Iterator[Document]:
        file = self.context.file
        if _IR_START.match(text):
            cause = "a file can hold one IR module, before its functions; were two files joined?"
            raise MirError(cause, Location(file, line, 1, text.partition("\n")[0]))
        # IR may have a label called `body`, and -print-after-all has IR among its dumps.
        is_yaml = text.startswith("---")
        if (is_yaml or not _PLAIN_IR.search(text)) and _FUNCTION_KEY.search(text):
            yield read_document(text, file, line)
        elif pasted.is_dump(text):
            yield from pasted.read_dumps(text, file, line)
        elif line == 1 and _PLAIN_IR.search(text):
            raise not_mir_error(file, "LLVM IR")
        elif is_yaml and _CONTENT.search(text):
            raise MirError(
                "a function needs a `name:` and a `body: |`", Location(file, line, 1, "---")
            )
        elif _CONTENT.search(text):
            _refuse_other_text(text, Location(file, line))
            yield pasted.read_bare_body(text, file, line)


def _refuse_other_text(text: str, location: Location) -> None:
    """Any word could be a target's opcode, so prose would pass for a body that does nothing."""
    if _ASSEMBLY.search(text):
        raise MirError("this is assembly, not MIR; give llc -stop-before=legalizer", location)
    if not _SIGN_OF_CODE.search(text):
        raise MirError("this is not MIR: it has no `name:`, block or register", location)
