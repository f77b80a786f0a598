"""Finds a file's check lines, as LLVM's FileCheck does.

FileCheck works on bytes, so patterns and output are held with one character for each byte.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import attrs

from gisel.filecheck.pattern import Pattern
from mir import Location, MirError

_SUFFIX = re.compile(
    r"(?:(?P<joint>[-_])(?:(?P<kind>NEXT|SAME|NOT|DAG|LABEL|EMPTY)|COUNT-0*(?P<count>[1-9][0-9]{0,8})))?"
    r"(?P<literal>\{\s*LITERAL\s*(?:,\s*LITERAL\s*)*\})?:"
    r"|(?P<bad>[-_](?:COUNT-|(?:DAG|NEXT|SAME|EMPTY)-NOT:|NOT-(?:DAG|NEXT|SAME|EMPTY):))"
)


@attrs.frozen
class CheckOptions:
    """FileCheck's flags."""

    prefixes: tuple[str, ...] = ("CHECK",)
    comment_prefixes: tuple[str, ...] = ("COM", "RUN")
    implicit_check_not: tuple[str, ...] = ()
    definitions: tuple[tuple[str, str], ...] = ()
    allow_empty: bool = False
    allow_unused_prefixes: bool = False
    enable_var_scope: bool = False
    match_full_lines: bool = False
    strict_whitespace: bool = False

    def canonical(self, text: str) -> str:
        """The text as it is matched."""
        text = as_bytes(text).replace("\r\n", "\n")
        return text if self.strict_whitespace else re.sub(r"[ \t]+", " ", text)


@attrs.frozen
class Directive:
    name: str  # as written, such as GFX9-NEXT
    kind: str  # NEXT, SAME, NOT, DAG, LABEL, EMPTY, or nothing
    text: str
    pattern: Pattern
    location: Location
    count: int = 1


def as_bytes(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


def as_text(data: str) -> str:
    return data.encode("latin-1").decode(errors="surrogateescape")


def prefix_finder(prefixes: Iterable[str]) -> re.Pattern[str]:
    """Finds any of the prefixes at the start of a word."""
    choices = "|".join(map(re.escape, sorted(prefixes, key=len, reverse=True)))
    return re.compile(rf"(?<![-\w])(?:{choices})", re.ASCII)


def find_directive(
    line: str, options: CheckOptions, finder: re.Pattern[str]
) -> tuple[re.Match[str], re.Match[str]] | None:
    """The prefix and suffix of the line's directive, unless a comment prefix comes first."""
    for found in finder.finditer(line):
        if found[0] in options.comment_prefixes:
            if line.startswith(":", found.end()):
                return None
        elif suffix := _SUFFIX.match(line, found.end()):
            return found, suffix
    return None


def read_directives(text: str, options: CheckOptions, run: Location) -> list[Directive]:
    """The check lines for the FileCheck command at `run`. Malformed or missing ones are errors."""
    directives: list[Directive] = []
    unused, has_match, variables = dict.fromkeys(options.prefixes), False, set[str]()
    for prefix, directive in _scan(text, options, run.file):
        unused.pop(prefix, None)
        if directive.kind in ("NEXT", "SAME", "EMPTY") and not has_match:
            cause = f"{directive.name} has no {prefix}: line before it"
            raise MirError(cause, directive.location)
        has_match |= directive.kind not in ("DAG", "NOT")
        for name in directive.pattern.captures:
            variables.add(name)
            if {name.lstrip("#"), "#" + name.lstrip("#")} <= variables:
                cause = f"{name.lstrip('#')} is both a string and a numeric variable"
                raise MirError(cause, directive.location)
        directives.append(directive)
    if unused and not (directives and options.allow_unused_prefixes):
        cause = (
            f"no check line has the prefix {', '.join(unused)}; `gisel check --update` writes them"
        )
        raise MirError(cause, run.at(next(iter(unused))))
    return directives


def implicit_directives(options: CheckOptions, run: Location) -> list[Directive]:
    return [
        _directive("--implicit-check-not", "NOT", as_bytes(text), False, options, run)
        for text in options.implicit_check_not
    ]


def _scan(text: str, options: CheckOptions, file: str) -> Iterator[tuple[str, Directive]]:
    finder = prefix_finder(options.prefixes + options.comment_prefixes)
    for number, line in enumerate(text.split("\n"), 1):
        if found := find_directive(line, options, finder):
            prefix, suffix = found
            name = prefix[0] + suffix[0].rstrip(":")
            place = Location(file, number, prefix.start() + 1, line)
            if suffix["bad"] or suffix["joint"] == "_":
                raise MirError(f"{name} is a misspelled or malformed directive", place)
            rest, is_literal = options.canonical(line[suffix.end() :]), bool(suffix["literal"])
            directive = _directive(name, suffix["kind"] or "", rest, is_literal, options, place)
            yield prefix[0], attrs.evolve(directive, count=int(suffix["count"] or 1))


def _directive(
    name: str, kind: str, text: str, is_literal: bool, options: CheckOptions, place: Location
) -> Directive:
    if not (options.strict_whitespace and options.match_full_lines):
        text = text.strip(" \t")
    if bool(text) == (kind == "EMPTY"):
        raise MirError(f"{name} {'takes no' if text else 'needs a'} pattern", place)
    try:
        pattern = Pattern([re.escape(text)]) if is_literal else Pattern.parse(text, place.line)
    except ValueError as error:
        raise MirError(f"{name}: {as_text(str(error))}", place) from None
    if kind == "LABEL" and pattern.has_variables:
        raise MirError(f"{name} cannot capture or use a variable", place)
    if kind == "EMPTY":
        pattern = Pattern([r"\n$"])
    elif options.match_full_lines and kind != "NOT" and not is_literal:
        margin = "" if options.strict_whitespace else " *"
        pattern.pieces, pattern.is_fixed = ["(?:^)" + margin, *pattern.pieces, margin + "$"], False
    return Directive(name, kind, as_text(text), pattern, place)
