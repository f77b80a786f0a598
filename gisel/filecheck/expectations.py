"""Turns output into the check lines that match it, in the style of LLVM's update scripts."""

from __future__ import annotations

import bisect
import collections
import json
import re
from collections.abc import Collection, Mapping

Check = tuple[str, str]  # a suffix such as `-NEXT`, and a pattern

_LABEL = re.compile(r"name:\s+(.*\S)\s*")
_BODY = re.compile(r"\s*body:\s*[|>]")
_BARE_ENTRY = re.compile(r"\s*bb\.0(\.[-\w.$]*)?:\s*")
_DEFINITIONS = re.compile(r"([^=]*) = (?:[a-z][-\w]* )*([A-Z]\w*)")
_REGISTER = r"%[0-9]+\b"
_ABBREVIATIONS = {
    "CONSTANT": "C",
    "FCONSTANT": "C",
    "GLOBAL_VALUE": "GV",
    "IMPLICIT_DEF": "DEF",
    "INTRINSIC": "INT",
    "INTRINSIC_W_SIDE_EFFECTS": "INT",
    "MERGE_VALUES": "MV",
    "UNMERGE_VALUES": "UV",
}
_MOST_REUSED = 9  # FileCheck cannot refer to a later capture on its own line


class Expectations:
    """`reserved` are the prefixes, which no pattern may spell, and `paths` are left open."""

    def __init__(self, reserved: Collection[str], paths: Collection[str]) -> None:
        self._reserved = reserved
        spellings = {spelling for path in paths for spelling in (path, json.dumps(path)[1:-1])}
        self._special = re.compile(
            rf"(?P<path>{'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})"
            r"(?P<place>:[0-9]+)?|(?P<line>\bline [0-9]+)"
            rf"|(?P<register>{_REGISTER})|(?P<blanks>\s+$)|(?P<brace>\{{(?=\{{|\s*$))|\[(?=\[)"
            rf"|(?P<directive>(?<![-\w])(?:{'|'.join(map(re.escape, reserved))})(?:[-_][-\w]+)?):"
        )

    def by_function(self, output: str) -> dict[str, list[Check]]:
        """Check lines for each function, in order, by its label; empty if the output has none."""
        lines = output.split("\n")
        starts = [index for index, line in enumerate(lines) if _LABEL.fullmatch(line)]
        mentions = sorted(" ".join(text.split()) for text in re.findall("(?=(name:.*))", output))
        functions = {}
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
            label, section = " ".join(lines[start].split()), lines[start + 1 : end]
            body = next((at for at, line in enumerate(section) if _BODY.match(line)), None)
            following = bisect.bisect_left(mentions, label) + 1
            is_ambiguous = following < len(mentions) and mentions[following].startswith(label)
            functions[label.removeprefix("name: ")] = [
                ("-LABEL", self._pattern(label, {}, set()) + "{{$}}" * is_ambiguous),
                *(self._whole(section) if body is None else self._body(section[body + 1 :])),
            ]
        return functions

    def for_all(self, output: str) -> list[Check]:
        return _detached(self._whole(output.split("\n")))

    def _whole(self, lines: list[str]) -> list[Check]:
        """Anchored at the right, or `SignBits:1` would pass for `SignBits:17`."""
        checks = self._checks(lines, {})
        return [
            (kind, text + "{{$}}" * (bool(text) and text[-3:] != "$}}")) for kind, text in checks
        ]

    def _body(self, lines: list[str]) -> list[Check]:
        end = next((at for at, line in enumerate(lines) if line.startswith(("...", "---"))), None)
        lines = _trimmed(lines[:end])
        if sum(line.lstrip().startswith("bb.") for line in lines) == 1:
            lines = lines[bool(_BARE_ENTRY.fullmatch(lines[0])) :]
        return _detached(self._checks(lines, self._names(lines)))

    def _names(self, lines: list[str]) -> dict[str, str]:
        """A variable for each numbered register, named after the opcode that defines it."""
        names: dict[str, str] = {}
        counts: collections.Counter[str] = collections.Counter()
        for found in filter(None, map(_DEFINITIONS.match, lines)):
            base = found[2].removeprefix("G_")
            base = _ABBREVIATIONS.get(base, base)
            if base[-1].isdigit() or any(p.rstrip("0123456789") == base for p in self._reserved):
                base += "_"
            for register in re.findall(_REGISTER, found[1]):
                if register not in names:
                    names[register] = f"{base}{counts[base] or ''}"
                    counts[base] += 1
        return names

    def _checks(self, lines: list[str], names: Mapping[str, str]) -> list[Check]:
        captured: set[str] = set()
        return [
            ("-NEXT", self._pattern(line.lstrip() or line, names, captured))
            if line
            else ("-EMPTY", "")
            for line in _trimmed(lines)
        ]

    def _pattern(self, line: str, names: Mapping[str, str], captured: set[str]) -> str:
        new: list[str] = []

        def spell(found: re.Match[str]) -> str:
            if name := names.get(found["register"]):
                if name in captured:
                    return "{{%[0-9]+}}" if name in new[_MOST_REUSED:] else f"[[{name}]]"
                captured.add(name)
                new.append(name)
                return f"[[{name}:%[0-9]+]]"
            # Line numbers are left open, since check lines move the lines below them.
            spellings = {
                "path": "{{.*}}",
                "place": "{{.*}}:{{[0-9]+}}",
                "line": "line {{[0-9]+}}",
                "register": found[0],
                "blanks": "{{ +$}}",
                "brace": "{{[{]}}",
                "directive": found[0][:-1] + "{{:}}",
                None: r"{{\[}}",
            }
            return spellings[found.lastgroup]

        return self._special.sub(spell, line)


def _trimmed(lines: list[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _detached(checks: list[Check]) -> list[Check]:
    """The first line need not follow the match before it."""
    return [("", checks[0][1]), *checks[1:]] if checks else []
