"""Finds the known word of which another is a misspelling."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mir.errors import Location, MirWarning

_SEPARATORS = str.maketrans("", "", "-_. ")
_VARIANT = re.compile(r"(?<=\.)[a-z]{0,2}\d+|\d+")  # a number, or a type such as .bf16
_LONGEST_WORD = 200


class Slip(NamedTuple):
    """A misspelling that has no place yet."""

    kind: str  # such as "opcode"
    word: str
    meant: str
    changes_answer: bool = True

    @property
    def cause(self) -> str:
        return f"unknown {self.kind} '{self.word}'; did you mean {self.meant}?"

    def at(self, line: Location) -> MirWarning:
        is_there = line.text.startswith(self.word, line.column - 1)
        return MirWarning(self.cause, line if is_there else line.at(self.word), self.changes_answer)


def nearest(word: str, known: Iterable[str], slips: int = 1) -> str | None:
    """The known word that is most like an unknown one, if it is within so many slips.

    A slip adds, drops or changes a letter, or swaps two. Letter case and separators are free.
    """
    plain = _plain(word)
    if not plain or len(word) > _LONGEST_WORD:
        return None
    close = {
        other: name
        for name in known
        if abs(len(other := _plain(name)) - len(plain)) <= slips
        and (other[:1] == plain[0] or other[-1:] == plain[-1] or slips > 1)
        and _is_within(plain, other, slips)
    }
    if not close:
        return None
    import difflib

    # A swap leaves the same letters, and is likelier than difflib would have it.
    swapped = [other for other in close if sorted(other) == sorted(plain)]
    return close[difflib.get_close_matches(plain, swapped or list(close), n=1, cutoff=0)[0]]


def is_sibling(word: str, known: str) -> bool:
    """Whether two names differ only in their numbers, as a later LLVM's next one would."""
    is_shuffled = sorted(word) == sorted(known)
    return not is_shuffled and _VARIANT.sub("", word) == _VARIANT.sub("", known)


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


@functools.cache
def listed_names(file: str) -> dict[str, tuple[str, ...]]:
    """The groups of a file beside this one. Each is a heading in brackets and then its names."""
    groups = Path(__file__).with_name(file).read_text("ascii").split("\n[")[1:]
    return {heading: words(names) for heading, _, names in (g.partition("]") for g in groups)}


@functools.lru_cache(maxsize=1 << 14)
def _plain(word: str) -> str:
    return word.lower().translate(_SEPARATORS)


def _is_within(left: str, right: str, slips: int) -> bool:
    while left and left[:1] == right[:1]:
        left, right = left[1:], right[1:]
    if not (left and right and slips):
        return len(left) + len(right) <= slips
    rests = [(left[1:], right), (left, right[1:]), (left[1:], right[1:])]
    if left[:2] == right[1::-1]:
        rests.append((left[2:], right[2:]))
    return any(_is_within(*rest, slips - 1) for rest in rests)
