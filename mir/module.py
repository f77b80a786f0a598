"""A whole .mir file, held in memory."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterable, Iterator

import attrs

from mir.embedded_ir import EmbeddedIR
from mir.errors import Location, MirError, suggestion
from mir.function import Function
from mir.printer import drop_comments, print_function
from mir.reader.file import FileReader
from mir.reader.source import open_source
from mir.target import Target, TargetArguments


class _NoSuchFunction(MirError, KeyError):
    __str__ = MirError.__str__


@attrs.define(eq=False, repr=False)
class Module:
    """Iterates over its functions, and finds one by name. `str` gives the MIR text."""

    file: str
    target: Target
    prologue: str  # the comments before the first document
    ir: EmbeddedIR
    functions: dict[str, Function]

    def __iter__(self) -> Iterator[Function]:
        return iter(self.functions.values())

    def __len__(self) -> int:
        return len(self.functions)

    def __contains__(self, name: str) -> bool:
        return name in self.functions

    def __getitem__(self, name: str) -> Function:
        """A wrong name raises an error that is both a MirError and a KeyError."""
        if name not in self.functions:
            cause = f"no function is called '{name}'{suggestion(name, self.functions)}"
            raise _NoSuchFunction(cause, Location(self.file))
        return self.functions[name]

    def text(self, *, comments: bool = True, afresh: bool = False) -> str:
        """The MIR. `afresh` prints even unchanged instructions from their parsed form."""
        ir = self.ir.printed(self.functions, to_resume=any(each.is_edited for each in self))
        top = self.prologue + ir if comments else drop_comments(ir, is_code=True)
        return top + "".join(print_function(f, comments=comments, afresh=afresh) for f in self)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Module {self.file}: {len(self)} functions>"


def load(
    path: str | os.PathLike[str],
    triple: str | None = None,
    cpu: str | None = None,
    *,
    features: str | None = None,
    llc_flags: Iterable[str] = (),
) -> Module:
    """Reads a .mir file. The arguments are llc's -mtriple, -mcpu and -mattr, or else the file's.

    `llc_flags` are its others that change what the code means, such as `-fp-contract=fast`.
    """
    given = _arguments(triple, cpu, features, llc_flags)
    with open_source(path) as stream:
        return _read(FileReader(stream, os.fspath(path), given))


def parse(
    text: str,
    triple: str | None = None,
    cpu: str | None = None,
    *,
    features: str | None = None,
    llc_flags: Iterable[str] = (),
    file: str = "<text>",
) -> Module:
    """Reads MIR from a string: a whole file, a bare body, or a function from -print-after."""
    given = _arguments(triple, cpu, features, llc_flags)
    return _read(FileReader(io.StringIO(text, newline=None), file, given))


def _arguments(
    triple: str | None, cpu: str | None, features: str | None, llc_flags: Iterable[str]
) -> TargetArguments:
    flags = (llc_flags,) if isinstance(llc_flags, str) else tuple(llc_flags)
    return {"triple": triple, "cpu": cpu, "features": features, "llc_flags": flags}


def _read(reader: FileReader) -> Module:
    context = reader.context
    functions = {document.name: context.parse(document) for document in reader}
    found = [context.misspellings, *(function.misspellings for function in functions.values())]
    for warning in {each.args: each for group in found for each in group}.values():
        warnings.warn(warning, stacklevel=3)
    return Module(context.file, context.target, reader.prologue, context.ir, functions)
