"""Files of known findings, which are still reported but fail nobody's build.

Each line is a JSON object, so that the output of `validate --format json` is such a file too.
docs/checking-llc.md gives the format.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping

import attrs

from gisel.llc.judging import Finding
from gisel.verify import Method
from gisel.verify.record import NOT_CHECKED
from mir import Location, MirError
from mir.internal import open_source, read_lines, suggestion

VERSION = 1
_PLACE = ("file", "function", "pass", "llc")
_FAULT = {
    "verdict": (*(method.value for method in Method), NOT_CHECKED),
    "kind": ("value", "poison", "undefined", "effect", "accuracy"),
}
_IGNORED = ("reason", "detail", "witness", "choices", "ulp", "command", "waived")


@attrs.frozen(eq=False)
class Waiver:
    patterns: Mapping[str, re.Pattern[str]]
    location: Location

    def concerns(self, finding: Finding) -> bool:
        return self._matches(finding, _PLACE)

    def covers(self, finding: Finding) -> bool:
        return finding.is_fault and self._matches(finding, (*_PLACE, *_FAULT))

    def _matches(self, finding: Finding, keys: tuple[str, ...]) -> bool:
        fields = finding.as_json() | {"file": os.path.abspath(finding.record.file)}
        patterns = ((key, self.patterns[key]) for key in keys if key in self.patterns)
        return all(pattern.fullmatch(str(fields[key] or "")) for key, pattern in patterns)


@attrs.define
class Waivers:
    _all: list[Waiver]
    _concerned: dict[Waiver, bool] = attrs.Factory(dict)  # whether it has covered a finding

    @classmethod
    def load(cls, files: list[str]) -> Waivers:
        return cls([waiver for file in files for waiver in _read(file)])

    def apply(self, finding: Finding) -> Finding:
        is_waived = False
        for waiver in (each for each in self._all if each.concerns(finding)):
            covers = waiver.covers(finding)
            self._concerned[waiver] = self._concerned.get(waiver, False) or covers
            is_waived |= covers
        return attrs.evolve(finding, is_waived=is_waived)

    def idle(self) -> list[Location]:
        """Of those whose functions were checked, and had no such fault."""
        return [waiver.location for waiver, was_used in self._concerned.items() if not was_used]


def _read(file: str) -> Iterator[Waiver]:
    with open_source(file) as stream:
        lines = "".join(read_lines(stream, file, 1 << 16)).split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            place = Location(file, number, 1, line)
            fields = _fields(line, place)
            patterns = {k: _pattern(k, v) for k, v in fields.items() if k in (*_PLACE, *_FAULT)}
            if patterns and fields.get("verdict", NOT_CHECKED) in ("wrong", NOT_CHECKED):
                yield Waiver(patterns, place)


def _fields(line: str, place: Location) -> dict[str, str]:
    """Those that have a value. A misspelt key would waive too much, so it is an error."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError) as error:
        column, cause = getattr(error, "colno", 1), getattr(error, "msg", "it is too large")
        raise MirError(f"this is not JSON: {cause}", attrs.evolve(place, column=column)) from None
    if not isinstance(entry, dict):
        raise MirError('a waiver is an object, such as {"function": "f"}', place)
    if (version := entry.pop("version", VERSION)) != VERSION:
        raise MirError(f"this gisel reads waivers of version {VERSION}, not {version}", place)
    fields = {k: v for k, v in entry.items() if k not in _IGNORED and v is not None}
    for key, value in fields.items():
        if key not in (*_PLACE, *_FAULT):
            known = (*_PLACE, *_FAULT, "reason", "version")
            raise MirError(f"a waiver has no key '{key}'{suggestion(key, known)}", place.at(key))
        if not isinstance(value, str):
            raise MirError(f"'{key}' must be a string", place.at(key))
        if key in _FAULT and value not in _FAULT[key]:
            cause = f"no {key} is called '{value}'{suggestion(value, _FAULT[key])}"
            raise MirError(cause, place.at(value))
    if entry and not fields:
        raise MirError('this names nothing to waive; for all, write {"file": "*"}', place)
    return fields


def _pattern(key: str, value: str) -> re.Pattern[str]:
    """Only `*` is special. A file may be named by the end of its path."""
    start = ""
    if key == "file":
        start, value = "(.*/)?", re.sub(r"^(\.\./)+", "", os.path.normpath(value))
    *inner, last = map(re.escape, value.split("*"))
    # Taking each inner piece at its first place loses no match, and never backtracks.
    pieces = [*inner[:1], *(f"(?>.*?{piece})" for piece in inner[1:]), ".*" if inner else ""]
    return re.compile(start + "".join(pieces) + last, re.DOTALL)
