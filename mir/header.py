"""A function's YAML keys. They are kept as text, and only those asked for are loaded."""

from __future__ import annotations

import functools
import re
import textwrap
from typing import Any

import attrs

from mir import limits
from mir.errors import Location, MirError, locate_word

_TOO_DEEP = f"YAML nests past the limit of {limits.YAML_DEPTH}"
_PLAIN_ENTRY = re.compile(r"""\s*[\w-]+:[ \t]+(['"]?)([\w.$][\w.$-]*)\1(?>(?:\s+#.*)*)\s*""")
# The keys whose truth we ask for, and llc's ways to spell it.
SWITCH_KEYS = frozenset(
    {
        "legalized",
        "regBankSelected",
        "selected",
        "failedISel",
        "tracksRegLiveness",
        "noPhis",
        "isSSA",
    }
)
TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "y"), "true"),
    **dict.fromkeys(("false", "no", "off", "n"), "false"),
}


@attrs.frozen
class Section:
    """One top-level key with all its lines, the last newline included."""

    text: str
    line: int = 0


@attrs.define
class Header:
    file: str
    sections: dict[str, Section]  # in the file's order; "" holds what precedes the first key
    pasted: dict[int, str] = attrs.Factory(dict)  # by number, the input's lines if it had no YAML

    def get(self, key: str, *nested: str) -> Any:
        """The value at this path of keys, or None. Scalars are strings. Do not change it."""
        if key not in self.sections:
            return None
        text, line = self.sections[key].text, self.sections[key].line
        if not nested and (plain := _PLAIN_ENTRY.fullmatch(text)):
            return TRUTH.get(plain[2].lower(), plain[2]) if key in SWITCH_KEYS else plain[2]
        section = key
        if nested and _is_block_mapping(text):
            # Loading one entry of llc's long machineFunctionInfo is ten times faster.
            entry = _find_entry(text, nested[0])
            if entry is None:
                return None
            line += text.count("\n", 0, entry.start())
            key, nested, text = nested[0], nested[1:], entry[0]
        try:
            value = _load(text)
        except _YamlFault as fault:
            cause, row, column = fault.args
            lines = text.rstrip("\n").split("\n")
            row = min(row, len(lines) - 1)
            raise MirError(cause, Location(self.file, line + row, column + 1, lines[row])) from None
        for name in (key, *nested):
            if value not in (None, "", "~", "null") and not isinstance(value, dict):
                raise self.error(section, f"expected keys such as `{name}:` under `{section}`")
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def set(self, key: str, value: Any) -> None:
        """Gives a key a new value, which is written out afresh."""
        import yaml

        if key not in self.sections:
            items = list(self.sections.items())
            at = list(self.sections).index("body") if "body" in self.sections else 1
            self.sections = dict([*items[:at], (key, Section("")), *items[at:]])
        dumped = yaml.safe_dump({key: value}, sort_keys=False, width=limits.LINE_LENGTH)
        # Scalars were loaded as strings, and llc wants its numbers and booleans bare.
        dumped = re.sub(r"(?m)(: |- )'(true|false|-?\d+)'$", r"\1\2", dumped)
        name = self.sections["name"].text
        self.set_text(key, textwrap.indent(dumped, name[: len(name) - len(name.lstrip(" "))]))

    def set_text(self, key: str, text: str) -> None:
        """Replaces the lines of a key that is there."""
        self.sections[key] = attrs.evolve(self.sections[key], text=text)

    def error(self, key: str, cause: str, fragment: str = "") -> MirError:
        """An error at the key, or at the first mention of `fragment` under it."""
        section = self.sections[key]
        row = section.text.count("\n", 0, max(section.text.find(fragment), 0))
        location = self.locate(section.line + row, section.text.split("\n")[row])
        return MirError(cause, location.at(fragment))

    def locate_word(self, key: str, word: str) -> Location:
        """The first mention of a word under a key, or else the key's line."""
        section = self.sections[key]
        start = Location(self.file, section.line)
        return locate_word(word, section.text, start) or start

    def locate(self, line: int, text: str) -> Location:
        """The first word of a line, as the input has it: pasted code has been indented since."""
        text = self.pasted.get(line, text)
        return Location(self.file, line, len(text) - len(text.lstrip()) + 1, text)


@functools.lru_cache(maxsize=256)
def _is_block_mapping(text: str) -> bool:
    return bool(re.match(r"[^:\n]*:[ \t]*\n\s*\w+:", text)) and not re.search(r"[&*\"]|'\s*:", text)


@functools.lru_cache(maxsize=256)
def _find_entry(text: str, key: str) -> re.Match[str] | None:
    return re.search(
        rf"(?m)^( +){re.escape(key)} *:.*\n(?:(?:\1[ \t}}].*|[ \t]*(?:#.*)?)\n)*", text
    )


def _place(mark: Any) -> tuple[int, int]:
    return (mark.line, mark.column) if mark else (0, 0)


class _YamlFault(Exception):
    """A cause, a row and a column."""


@functools.lru_cache(maxsize=256)
def _load(text: str) -> Any:
    """Builds lists, dicts and strings only, with no recursion. An alias shares its anchor's."""
    import yaml

    stack: list[list[Any]] = [[]]
    opened: list[str | None] = []
    anchors: dict[str | None, Any] = {}
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            place = _place(event.start_mark)
            if isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > limits.YAML_DEPTH:
                    raise _YamlFault(_TOO_DEEP, *place)
                stack.append([])
                opened.append(event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                value: Any = stack.pop()
                if isinstance(event, yaml.MappingEndEvent):
                    if not all(isinstance(key, str) for key in value[::2]):
                        raise _YamlFault("a YAML key must be a word", *place)
                    value = dict(zip(value[::2], value[1::2], strict=True))
                anchors[opened.pop()] = value
                stack[-1].append(value)
            elif isinstance(event, yaml.AliasEvent):
                # Only scalars, so that nothing loaded is larger than its text.
                if not isinstance(anchors.get(event.anchor), str):
                    raise _YamlFault("a YAML alias must name a scalar under the same key", *place)
                stack[-1].append(anchors[event.anchor])
            elif isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event.value
                stack[-1].append(event.value)
    except yaml.MarkedYAMLError as error:
        place = _place(error.problem_mark)
        is_deep = "nesting" in str(error.problem)  # libyaml looks ahead, and may see it first
        raise _YamlFault(_TOO_DEEP if is_deep else f"bad YAML: {error.problem}", *place) from None
    except (yaml.YAMLError, UnicodeError):
        cleaned = "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)
        if cleaned != text:  # such as Latin-1 in a comment
            return _load(cleaned)
        raise _YamlFault("bad YAML: a character that it does not allow", 0, 0) from None
    return stack[0][0] if stack[0] else None
