"""Errors and warnings that name a place in the input."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import attrs

_SHOWN_WIDTH = 160


@attrs.frozen
class Location:
    """A place in a file, counted from 1, with the text of its line."""

    file: str
    line: int = 1
    column: int = 1
    text: str = ""

    def at(self, fragment: str) -> Location:
        """The same line, pointing at the last whole-word mention of `fragment` if there is one."""
        end = len(self.text)
        while fragment and (start := self.text.rfind(fragment, 0, end)) >= 0:
            if not self.text[start + len(fragment) :][:1].isalnum():
                return attrs.evolve(self, column=start + 1)
            end = start
        return self

    def describe(self, severity: str, cause: str) -> str:
        """`file:line:column: severity: cause`, then the line with a caret under the column."""
        if len(cause) > 4 * _SHOWN_WIDTH:
            cause = f"{cause[: 2 * _SHOWN_WIDTH]} ... {cause[-_SHOWN_WIDTH:]}"
        if "\x1b[" in self.text:
            cause += " (this line has a terminal's colour codes in it)"
        lines = [f"{self.file}:{self.line}:{self.column}: {severity}: {cause}"]
        if self.text.strip():
            start = max(0, self.column - _SHOWN_WIDTH + 40)
            lines += [
                self.text[start : start + _SHOWN_WIDTH],
                " " * (self.column - 1 - start) + "^",
            ]
        return "\n".join(map(printable, lines))


def locate_word(word: str, text: str, first_line: Location) -> Location | None:
    """The first line of `text` that has the word outside a comment, with the column of the word."""
    mention = re.compile(rf"(?<!\w){re.escape(word)}(?![\w-])")
    for row, line in enumerate(text.split("\n")):
        if (found := mention.search(line)) and not line.lstrip().startswith(("#", ";")):
            return Location(first_line.file, first_line.line + row, found.start() + 1, line)
    return None


class MirError(Exception):
    """Bad input, or something that cannot be done with it."""

    def __init__(self, cause: str, location: Location | None = None) -> None:
        super().__init__(cause, location)
        self.cause = cause
        self.location = location

    def __str__(self) -> str:
        if self.location is None:
            return f"error: {printable(self.cause)}"
        return self.location.describe("error", self.cause)


class MirWarning(UserWarning):
    """Input that loads, but probably not as it was meant: a misspelling, most often."""

    def __init__(self, cause: str, location: Location, changes_answer: bool = True) -> None:
        super().__init__(cause, location, changes_answer)
        self.cause = cause
        self.location = location
        self.changes_answer = changes_answer  # it could, so the function is not rewritten or run

    def __str__(self) -> str:
        return self.location.describe("warning", self.cause)

    def as_error(self) -> MirError:
        return MirError(self.cause, self.location)


def printable(text: str) -> str:
    """The text with nothing left that a terminal would obey, and with its columns unmoved."""
    return "".join(c if c.isprintable() else " " if c == "\t" else "?" for c in text)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A clause that offers the known names nearest to a wrong one."""
    import difflib

    names = sorted(known)
    nearest = difflib.get_close_matches(name[:200], names, n=3, cutoff=0.5)
    if nearest:
        return f"; did you mean {' or '.join(nearest)}?"
    return f"; known: {listed(names)}" if names else ""


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
