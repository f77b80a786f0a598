"""MIR on its way to llc or back: cut into functions, none of which has been parsed yet."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import attrs

from gisel.llc.passes import PassRun, without_run_lines
from gisel.verify.shape import is_observable
from mir import Function, MirError
from mir.internal import Document, FileContext, FileReader, indentation, is_terminator

_LIVE_IN_LINK = re.compile(r"(?<=virtual-reg:) *'(%[\w.]+)'")
_KEEPERS = {"aarch64": "HINT 0,", "amdgcn": "S_NOP 0,", "riscv": "C_NOP", "x86": "NOOP"}
_SHOWS_SOMETHING = re.compile(r"(?m)^ *(\$\w+ = |G_STORE )")
_UNTYPED_RESULT = re.compile(r"(\([^()]*\)), %\w+:\w+(?= = [\w ]*G_(FSINCOS|FMODF|.DIVREM) )")
_RANGE, _RANGES_NAME = re.compile(r"!range (!\d+)"), "!ranges.in.mir"
_NODE = re.compile(r"(?m)^( +)(?=!\d+ *=)")
# Passes crash on a function that only the IR has, and skip one that is marked so.
_SKIPPED = "---\nname: {}\nfailedISel: true\nbody: |\n  bb.0:\n...\n"


class Code(NamedTuple):
    """One function, in a form that can cross processes."""

    context: FileContext
    document: Document

    def parse(self) -> Function:
        return self.context.parse(self.document)

    def alone(self) -> str:
        """A file for llc in which this is the only function to work on."""
        return Listing.of([self]).text()


@attrs.frozen
class Listing:
    context: FileContext
    documents: dict[str, Document]
    prologue: str = ""

    @classmethod
    def read(cls, text: str, file: str, run: PassRun) -> Listing:
        stream = io.StringIO(without_run_lines(text), newline=None)
        reader = FileReader(stream, file, run.target_arguments)
        return cls(reader.context, {each.name: each for each in reader}, reader.prologue)

    @classmethod
    def of(cls, codes: Collection[Code]) -> Listing:
        """Of some functions that are all from one listing."""
        documents = {each.document.name: each.document for each in codes}
        return cls(next(iter(codes)).context, documents)

    def __getitem__(self, name: str) -> Code:
        return Code(self.context, self.documents[name])

    def is_marked(self, name: str, key: str) -> bool:
        return bool(self.documents[name].header.get(key) == "true")

    def with_values_kept(self) -> Listing:
        """Many tests compute a value and do nothing with it. Here a no-op then reads it."""
        return attrs.evolve(self, documents={n: _kept(self[n]) for n in self.documents})

    def is_as_in(self, text: str, names: Collection[str]) -> bool:
        """Whether llc is given these functions just as that file has them."""
        text = without_run_lines(text)
        return all("".join(_sections(self.documents[name])) in text for name in names)

    def text(self, names: Collection[str] | None = None) -> str:
        """What llc is given to work on these functions. The others leave blank lines."""
        wanted = set(self.documents if names is None else names)
        texts = {name: "".join(_sections(each)) for name, each in self.documents.items()}
        code = "".join(t if name in wanted else "\n" * t.count("\n") for name, t in texts.items())
        others = (name for name in self.context.ir.defined_functions if name not in wanted)
        skipped = "".join(_SKIPPED.format(json.dumps(name, ensure_ascii=False)) for name in others)
        return self.prologue + _with_ranges_kept(self.context.ir.text, code) + code + skipped


def _kept(code: Code) -> Document:
    document, keeper = code.document, _KEEPERS.get(code.context.target.arch)
    body = document.header.sections.get("body")
    if not (keeper and body) or _SHOWS_SOMETHING.search(body.text):
        return document
    try:
        function = code.parse()
    except MirError:  # it will be reported when its turn comes
        return document
    if is_observable(function):
        return document
    lines = body.text.split("\n")
    for each in function.instructions():
        unused = [r for r in each.defs if r in function.types and not function.users(r)]
        if unused and not each.is_phi and not is_terminator(each):
            row = each.line - body.line
            uses = ", ".join(f"implicit {register}" for register in unused)
            lines[row] += f"\n{indentation(lines[row])}{keeper} {uses}"
    sections = document.header.sections | {"body": attrs.evolve(body, text="\n".join(lines))}
    return attrs.evolve(document, header=attrs.evolve(document.header, sections=sections))


def _sections(document: Document) -> Iterator[str]:
    """Mends two things that llc prints and cannot read.

    They are a live-in that is linked to a register with no definition, and a second result that
    has no type because it is that of the first.
    """
    sections = document.header.sections
    body = sections["body"].text if "body" in sections else ""

    def if_defined(link: re.Match[str]) -> str:
        return link[0] if re.search(rf"{re.escape(link[1])}\b[^=\n]*= ", body) else " ''"

    for key, section in sections.items():
        if key == "body":
            yield _UNTYPED_RESULT.sub(r"\g<0>\1", body)
        else:
            yield _LIVE_IN_LINK.sub(if_defined, section.text) if key == "liveins" else section.text


def _with_ranges_kept(ir: str, code: str) -> str:
    """llc prints only the nodes that the IR refers to, so the ranges get a name there."""
    nodes = dict.fromkeys(_RANGE.findall(code))
    if not nodes or _RANGES_NAME in ir:
        return ir
    return _NODE.sub(rf"\1{_RANGES_NAME} = !{{{', '.join(nodes)}}}\n\1", ir, count=1)
