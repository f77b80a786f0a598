"""Code with no YAML around it: a bare body, or functions from llc's -print-after output.

Each is given the document that llc would need, with its lines still numbered as in the input.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from mir.header import Header, Section
from mir.reader.document import Document

_BARE_NAME = "unnamed"
_DUMP_START = re.compile(r"(?m)^[ \t]*# Machine code for function (.*?):(.*)")
_DUMP_END = re.compile(r"(?m)^[ \t]*# End machine code")
_LABEL = re.compile(r"(?m)^(?:\d+B)?[ \t]*bb\.\d")
_FRAME_OBJECT = re.compile(r"fi#(\d+): size=(\d+), align=(\d+)")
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
    starts = list(_DUMP_START.finditer(text))
    position = 0
    for start, following in zip(starts, [*starts[1:], None], strict=True):
        line += text.count("\n", position, start.start())
        position = start.start()
        dump = text[position : following.start() if following else len(text)]
        label, end = _LABEL.search(dump), _DUMP_END.search(dump)
        preamble = dump[: label.start()] if label else dump
        body = dump[len(preamble) : end.start() if end else len(dump)]
        keys = {
            _PROPERTIES[word]: " true"
            for word in re.findall(r"\w+", start[2])
            if word in _PROPERTIES
        }
        if objects := _FRAME_OBJECT.findall(preamble):
            entry = "\n  - {{ id: {}, size: {}, alignment: {} }}"
            keys["stack"] = "".join(entry.format(*fields) for fields in objects)
        yield _wrap(start[1], keys, body, file, line + preamble.count("\n"), has_end=bool(end))


def read_bare_body(text: str, file: str, line: int) -> Document:
    body = re.sub(r"(?m)^\.\.\.[ \t]*$", "", text)
    # llc accepts neither live-ins nor phis without this key.
    keys = {"tracksRegLiveness": " true"} if re.search(r"liveins:|= (G_)?PHI ", body) else {}
    return _wrap(_BARE_NAME, keys, body, file, line, has_end=False)


def _wrap(
    name: str, keys: dict[str, str], body: str, file: str, line: int, *, has_end: bool
) -> Document:
    body = _IR_MENTIONS.sub(lambda mention: mention[1] or mention[2] or "", body)
    lines = [_indented(each.strip()) for each in body.rstrip().split("\n")]
    if not _LABEL.search(body):
        lines.insert(0, "  bb.0:")
        line -= 1
    spelled = name if re.fullmatch(r"\w[\w.]*", name) else json.dumps(name)
    sections = {
        "": Section("---\n"),
        "name": Section(f"name: {spelled}\n", max(line, 1)),
        **{key: Section(f"{key}:{value}\n", line) for key, value in keys.items()},
        "body": Section("\n".join(["body: |", *lines, ""]), line - 1),
        "...": Section("...\n"),
    }
    return Document(name, Header(file, sections), has_end)


def _indented(line: str) -> str:
    if line.startswith("#"):  # inside a body, only `;` begins a comment
        return f"  ;{line[1:]}"
    return line and ("  " if _LABEL.match(line) or line[0] == ";" else "    ") + line
