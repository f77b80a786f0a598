"""LLVM's dialect of POSIX regular expressions, on Python's `re`.

The two differ in syntax (`\\d` is a `d`, `.*?` is an error, `[^x]` stops at a newline) and in
which match they choose: POSIX takes the longest, Python the first that works.
"""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"(?P<edge>\[\[:[<>]:\]\])"
    r"|(?P<bracket>\[(?P<negated>\^?+)(?P<members>\]?+(?>(?:\[:\w*:\]|[^\]])*))\])"
    r"|(?P<repeat>[*+?]|\{(?P<least>[0-9]{1,9})(?:,(?P<most>[0-9]{0,9}))?\})"
    r"|(?P<broken>\[|\{[0-9]|\\(?:[1-9]|g\{|$))"
    r"|\\(?P<escaped>.)|."
)
_MEMBER = re.compile(r"\[:(?P<name>\w*):\]|(?P<broken>\[[.=:])|(?P<low>.)(?:-(?P<high>.))?")
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x01-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_ANCHORS = {"^": "(?:^)", "$": "(?:$)", "[[:<:]]": r"(?:\b(?=\w))", "[[:>:]]": r"(?:\b(?!\w))"}
_MOST_REPEATS = 255
_DEEPEST = 32


def translate(expression: str) -> str:
    """The same expression for `re`, as one item without groups. Raises ValueError."""
    groups: list[list[list[str]]] = [[[]]]  # each open group's branches, each a list of items
    can_repeat = False
    for token in _TOKEN.finditer(expression):
        text, branch = token[0], groups[-1][-1]
        if token["repeat"]:
            least, most = int(token["least"] or 0), int(token["most"] or token["least"] or 0)
            if not can_repeat or not least <= most <= _MOST_REPEATS:
                raise ValueError(f"'{text}' cannot repeat what stands before it")
            branch[-1] += text
        elif text == "(":
            groups.append([[]])
        elif text == "|":
            groups[-1].append([])
        elif text == ")" and len(groups) > 1:
            branches = groups.pop()
            groups[-1][-1].append(_either(branches) if branches != [[]] else "(?:)")
        else:
            branch.append(_item(token))
        if len(groups) > _DEEPEST:
            raise ValueError(f"groups are nested deeper than the limit of {_DEEPEST}")
        can_repeat = not token["repeat"] and text not in ("(", "|", "^")
    if len(groups) > 1:
        raise ValueError("a '(' is not closed")
    return _either(groups[0])


def _either(branches: list[list[str]]) -> str:
    if not all(branches):
        raise ValueError("an expression or one of its alternatives is empty")
    # With the longest first, a capture takes the longest alternative, as it does in POSIX.
    return f"(?:{'|'.join(map(''.join, sorted(branches, key=len, reverse=True)))})"


def _item(token: re.Match[str]) -> str:
    text = token[0]
    if token["broken"] or text == ")":
        raise ValueError(f"'{text}' is unbalanced, or a back-reference, which is not supported")
    if token["bracket"]:
        members = "".join(map(_member, _MEMBER.finditer(token["members"])))
        return f"[^\\n{members}]" if token["negated"] else f"[{members}]"
    return _ANCHORS.get(text) or (text if text == "." else re.escape(text[-1]))


def _member(member: re.Match[str]) -> str:
    if member["name"] in _CLASSES:
        return _CLASSES[member["name"]]
    low, high = member["low"], member["high"] or member["low"]
    is_stray_dash = low == "-" and member.start() > 0 and member.start() + 1 < len(member.string)
    if not low or low > high or is_stray_dash:
        raise ValueError(f"'{member[0]}' is not supported in a bracket expression")
    return f"\\x{ord(low):02x}-\\x{ord(high):02x}"


def search_longest(
    source: str, text: str, start: int, end: int
) -> tuple[range, dict[str, str]] | None:
    """The leftmost match in `text[start:end]`, the longest of those, and its named groups."""
    offset = 0
    if "(?:^)" in source or r"(?:\b" in source:  # they must not see what comes before `start`
        text, offset, start, end = text[start:end], start, 0, end - start
    pattern = re.compile(source, re.MULTILINE | re.ASCII)
    match = pattern.search(text, start, end)
    if match is None:
        return None
    begin, stop = match.span()
    line_end = text.find("\n", stop, end)
    reach = end if line_end < 0 or _can_cross_lines(source) else line_end
    if reach > stop:
        # To end at `after`, the match is followed by one more character, which `$` must see.
        followed = re.compile(f"{source}(?s:.)", pattern.flags)
        for after in range(reach, stop, -1):
            longer = (followed if after < end else pattern).fullmatch(
                text, begin, min(after + 1, end)
            )
            if longer:
                match, stop = longer, after
                break
    return range(offset + begin, offset + stop), match.groupdict()


def _can_cross_lines(source: str) -> bool:
    return _CLASSES["space"] in source or _CLASSES["cntrl"] in source
