"""Code with no YAML around it: a bare body, or functions from llc's -print-after output.

Each is given the document that llc would need, with its lines still numbered as in the input.
"""

from __future__ import annotations

import collections
import json
import re
from collections.abc import Iterator

from mir.header import Header, Section
from mir.reader.document import Document

_BARE_NAME = "unnamed"
_DUMP_START = re.compile(r"(?m)^[ \t]*# Machine code for function (.*):(.*)")
_DUMP_END = re.compile(r"(?m)^[ \t]*# End machine code")
_LABEL = re.compile(r"(?m)^(?:\d+B)?[ \t]*bb\.\d")
_FRAME_OBJECT = re.compile(
    r"fi#(-?\d{1,9}): (?:id=\d+ )?(?:size=(\d+)|variable sized), align=(\d+)"
    r"(?:, fixed)?(?:, at location \[SP([-+]\d{1,18})?\])?"
)
# A dump gives a variable's name where llc would read a node of the absent IR.
_DEBUG_LINE = re.compile(r"(?m)^(?:\d+B)?[ \t]*DBG_\w+ .*")
_PROPERTIES = {
    "TracksLiveness": "tracksRegLiveness",
    "Legalized": "legalized",
    "RegBankSelected": "regBankSelected",
    "Selected": "selected",
}
# A dump mentions IR that does not come with it, and llc would look for each mention.
_IR_MENTIONS = re.compile(
    r"""(?mx) (?<=bb\.\d)(\d*)\.(?:"[^"\n]*"|[-\w.$]*)
    | (?<=stack\.\d)(\d*)\.[-\w.$]+
    | [ ]\(%ir-block\.[^)\n]*\)
    | [ ](?:from|into|on)[ ](?:%ir\.(?:"[^"\n]*"|[-\w.$]+)|`[^`\n]*`|@[-\w.$]+)(?:[ ][-+][ ]\d+)?
    | ,[ ]![\w.]+[ ](?:!\d+|<0x\w+>)
    | ,?[ ]debug-location[ ]!\d+
    | ^\d+B(?=\s)"""
)


def is_dump(text: str) -> bool:
    return bool(_DUMP_START.search(text))


def read_dumps(text: str, file: str, line: int) -> Iterator[Document]:
    """llc dumps a function once for each pass that is asked for. The second is called `f#2`."""
    starts = list(_DUMP_START.finditer(text))
    counts = collections.Counter[str]()
    position = 0
    for start, following in zip(starts, [*starts[1:], None], strict=True):
        line += text.count("\n", position, start.start())
        position = start.start()
        dump = text[position : following.start() if following else len(text)]
        label, end = _LABEL.search(dump), _DUMP_END.search(dump)
        preamble = dump[: label.start()] if label else dump
        body = _DEBUG_LINE.sub("", dump[len(preamble) : end.start() if end else len(dump)])
        counts[start[1]] += 1
        name = f"{start[1]}#{counts[start[1]]}" if counts[start[1]] > 1 else start[1]
        keys = _property_keys(re.findall(r"\w+", start[2])) | _frame_keys(preamble)
        sections = _sections(name, keys, body, line, line + preamble.count("\n"))
        yield Document(name, Header(file, sections, _numbered(dump, line)), bool(end))


def _property_keys(properties: list[str]) -> dict[str, str]:
    keys = {_PROPERTIES[word]: " true" for word in properties if word in _PROPERTIES}
    if "NoPHIs" in properties and "IsSSA" not in properties:
        keys["isSSA"] = " false"
    return keys


def _frame_keys(preamble: str) -> dict[str, str]:
    """Fixed objects have the indices below zero, and their ids count up from the lowest."""
    objects = _FRAME_OBJECT.findall(preamble)
    lowest = min((int(index) for index, *_ in objects), default=0)
    keys: dict[str, str] = {}
    for index, size, alignment, offset in objects:
        key, id = ("fixedStack", int(index) - lowest) if index[0] == "-" else ("stack", index)
        extent = f"size: {size}" if size else "type: variable-sized"
        entry = f"id: {id}, {extent}, alignment: {alignment}, offset: {int(offset or 0)}"
        keys[key] = keys.get(key, "") + f"\n  - {{ {entry} }}"
    return keys


def read_bare_body(text: str, file: str, line: int) -> Document:
    body = re.sub(r"(?m)^\.\.\.[ \t]*$", "", text)
    # llc accepts neither live-ins nor phis without this key.
    keys = {"tracksRegLiveness": " true"} if re.search(r"liveins:|= (G_)?PHI ", body) else {}
    sections = _sections(_BARE_NAME, keys, body, line, line)
    return Document(_BARE_NAME, Header(file, sections, _numbered(text, line)), has_end=False)


def _numbered(text: str, first: int) -> dict[int, str]:
    return dict(enumerate(text.split("\n"), first))


def _sections(
    name: str, keys: dict[str, str], body: str, line: int, body_line: int
) -> dict[str, Section]:
    body = _IR_MENTIONS.sub(lambda mention: mention[1] or mention[2] or "", body)
    lines = [_indented(each.strip()) for each in body.rstrip().split("\n")]
    if not _LABEL.search(body):
        lines.insert(0, "  bb.0:")
        body_line -= 1
    spelled = name if re.fullmatch(r"\w[\w.]*", name) else json.dumps(name)
    return {
        "": Section("---\n"),
        "name": Section(f"name: {spelled}\n", line),
        **{key: Section(f"{key}:{value}\n", line) for key, value in keys.items()},
        "body": Section("\n".join(["body: |", *lines, ""]), body_line - 1),
        "...": Section("...\n"),
    }


def _indented(line: str) -> str:
    if line.startswith("#"):  # inside a body, only `;` begins a comment
        return f"  ;{line[1:]}"
    return line and ("  " if _LABEL.match(line) or line[0] == ";" else "    ") + line
