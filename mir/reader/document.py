"""Cuts one function's YAML document at its top-level keys, without loading it."""

from __future__ import annotations

import functools
import re

import attrs

from mir import limits
from mir.errors import Location, MirError
from mir.header import Header, Section
from mir.spelling.keys import misspelling_of

_FIRST_KEY = re.compile(r"(?m)^( *)[\w'\"]")
_KEY = re.compile(r""" *["']?([\w-]+)["']?[ \t]*:(?=\s)|\.\.\.(?=\s)""")
_LEADING_BLANKS = re.compile(r"\|([ \t]*(?>(?:\n[ \t]*+(?=\n))+))")
_BODY_KEY = re.compile(r"[^:]*:\s*(?:[|>][-+\d]*|''|\"\"|(?=\n\Z))[ \t]*(?:#.*)?(?=\n)")


@attrs.frozen
class Document:
    """One function, not yet parsed."""

    name: str
    header: Header
    has_end: bool = True  # it closes with `...`, and so was not cut off


def read_document(text: str, file: str, line: int) -> Document:
    text = mend_indentation(text)
    first = _FIRST_KEY.search(text)
    indent = first[1] if first else ""
    # Most lines are indented further, and the first test is enough for them.
    boundary = rf"\n(?!{indent} )(?={indent}[^\s#\]}}-]|\.\.\.\s|(?<=[\s\S]\n)---\s)"
    lead, *pieces = re.split(boundary, "\n" + text)
    sections = {"": Section((lead + "\n")[1:], line)}
    line += lead.count("\n")
    for index, piece in enumerate(pieces, 1):
        piece += "\n" * (index < len(pieces))
        if "..." in sections or piece.startswith("---"):  # only empty documents can follow
            ending = sections.get("...", Section("", line))
            sections["..."] = Section(ending.text + piece, ending.line)
            continue
        match = _KEY.match(piece)
        key = match and (match[1] or "...")
        if not key or key in sections:
            cause = (
                f"`{key}` comes twice; is a `---` line missing?" if key else _stray_line(sections)
            )
            raise MirError(cause, Location(file, line, 1, piece.partition("\n")[0]))
        sections[key] = Section(piece, line)
        line += piece.count("\n")
    header = Header(file, sections)
    for needed in ["name"] if "..." in sections else ["name", "body"]:
        if needed not in sections and (misspelt := misspelling_of(needed, header)):
            raise misspelt.as_error()
    if "name" not in sections:
        raise header.error(
            next(reversed(sections)) if "body" not in sections else "body",
            "this function has no `name:`",
        )
    name = header.get("name")
    if not isinstance(name, str) or not name:
        raise header.error("name", "`name` must be the function's name")
    if "body" in sections and not _BODY_KEY.match(sections["body"].text):
        raise header.error("body", "expected `body: |`, with the blocks on the lines below")
    if "body" not in sections and "..." not in sections:
        raise header.error(next(reversed(sections)), f"'{name}' is cut off before its `body: |`")
    _check_unread_keys(header)
    return Document(name, header, "..." in sections)


def _stray_line(sections: dict[str, Section]) -> str:
    if next(reversed(sections)) == "body":
        return "this line of the body is not indented"
    return "expected a YAML key such as `name:` or `body: |`"


def _check_unread_keys(header: Header) -> None:
    """Loads a key that we would only copy, if its brackets suggest that it is broken or deep."""
    for key, section in header.sections.items():
        if key not in ("", "body", "...") and _is_suspect(section.text):
            header.get(key)


@functools.lru_cache(maxsize=256)
def _is_suspect(text: str) -> bool:
    opened, closed = text.count("[") + text.count("{"), text.count("]") + text.count("}")
    is_deep = opened > 2 * text.count("\n") + 8 or " " * limits.YAML_DEPTH in text or "- - " in text
    return opened != closed or is_deep


def mend_indentation(text: str) -> str:
    """YAML forbids tabs in indentation. A tab is one level, unless spaces show it to be more."""
    # YAML also refuses a blank line at the top of a block if it is longer than the indentation.
    text = _LEADING_BLANKS.sub(lambda blanks: "|" + re.sub(r"[ \t]{3,}|\t", "", blanks[1]), text)
    if "\t" not in text or not re.search(r"\n ?\t", text):
        return text
    text = re.sub(r"(?m)^ ?\t[ \t]*$", "", text)
    runs = [len(run) for run in re.findall(r"\n( +)[^\s;#]", text)]
    width = 2 if not runs else 4 if max(runs) < 4 else 8
    return re.sub(r"(?m)^ ?\t[ \t]*", lambda indent: indent[0].expandtabs(width), text)
