"""Quotes, brackets and comments, as MIR and IR both spell them."""

from __future__ import annotations

import re

_STRUCTURE = re.compile(r'"[^"\n]*"|`[^`\n]*`|[(\[{<>}\]),]')
_UP_TO_COMMENT = re.compile(r'(?>(?:[^";/]++|"[^"]*+"|/\*.*?(?:\*/|$)|/)*)(?=;)')
# A `/* */` comment, perhaps never closed, or else text in which `/*` begins none.
C_COMMENT = re.compile(
    r'(?P<comment>/\*[\s\S]*?(?:(?P<end>\*/)|\Z))|"[^"\n]*"|`[^`\n]*`|;.*|^[ \t]*#.*', re.MULTILINE
)


def split_commas(text: str) -> list[str]:
    """The stripped pieces between the commas that are outside all brackets and quotes."""
    if "," not in text and not _STRUCTURE.search(text):
        return [text.strip()] if text.strip() else []
    pieces, start, depth = [], 0, 0
    for token in _STRUCTURE.finditer(text):
        depth += (token[0] in "([{<") - (token[0] in ">}])")
        if token[0] == "," and not depth:
            pieces.append(text[start : token.start()].strip())
            start = token.end()
    if depth:
        raise ValueError("a bracket is not closed" if depth > 0 else "a bracket closes nothing")
    return [*pieces, text[start:].strip()] if text.strip() else []


def closing_bracket(text: str, opening: int) -> int | None:
    """Where the bracket at `opening` is closed."""
    depth = 0
    for token in _STRUCTURE.finditer(text, opening):
        depth += (token[0] in "([{<") - (token[0] in ">}])")
        if not depth:
            return token.start()
    return None


def without_comment(line: str) -> str:
    """The line up to its `;` comment."""
    code = _UP_TO_COMMENT.match(line) if ";" in line else None
    return code[0].rstrip() if code else line


def blank_c_comments(text: str) -> str:
    """The text with blanks for its `/* */` comments, so that nothing else moves."""
    if "/*" not in text:
        return text
    return C_COMMENT.sub(lambda m: re.sub(".", " ", m[0]) if m["end"] else m[0], text)


def code_of(line: str) -> str:
    """The line without comments of either kind, or blanks at its ends."""
    return blank_c_comments(without_comment(line)).strip()


def unquote_name(name: str) -> str:
    """A global's name without IR's quotes and `\\XX` escapes."""
    if not name.startswith('"'):
        return name
    raw = name[1:-1].encode(errors="surrogateescape")
    raw = re.sub(rb"\\(\\|[0-9A-Fa-f]{2})", _unescape, raw)
    return raw.decode(errors="surrogateescape")


def _unescape(escape: re.Match[bytes]) -> bytes:
    return b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)])


def quote_name(name: str) -> str:
    """The reverse of `unquote_name`."""
    if re.fullmatch(r"[-A-Za-z_.$][-\w.$]*|\d+", name, re.ASCII):
        return name
    raw = name.encode(errors="surrogateescape")
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in raw
    )
    return f'"{"".join(escaped)}"'
