"""Matches check lines against output, by the rules of LLVM's FileCheck.

Labels are found first and cut the output into regions, which are checked apart. In a region,
each ordinary directive matches after the one before. The DAG and NOT directives between two of
them apply to the text between their matches.
"""

from __future__ import annotations

import bisect
import itertools
import re

import attrs

from gisel.filecheck.directives import (
    CheckOptions,
    Directive,
    as_bytes,
    as_text,
    implicit_directives,
    read_directives,
)
from gisel.filecheck.pattern import Use
from mir import Location, MirError
from mir.internal import printable

_LINE_BREAK = re.compile(r"\r\n|\n\r|[\r\n]")
_LINES_BETWEEN = {"NEXT": 1, "EMPTY": 1, "SAME": 0}
_CANDIDATES = 200  # lines searched for the one that was probably meant
_SHOWN_WIDTH = 160


class Failure(MirError):
    """A fixture's expectation that is not met, with lines that show what happened instead."""

    def __init__(self, cause: str, location: Location, details: list[str]) -> None:
        super().__init__(cause, location)
        self.details = details

    def __str__(self) -> str:
        details = (f"  {printable(line[:_SHOWN_WIDTH])}".rstrip() for line in self.details)
        return "\n".join([super().__str__(), *details])


@attrs.frozen
class _Step:
    unordered: list[Directive]  # DAG and NOT
    directive: Directive | None  # None matches the end of the output


class Checks:
    """One FileCheck command's check lines. Malformed ones raise MirError."""

    def __init__(self, text: str, options: CheckOptions, run: Location) -> None:
        self._options, self._run = options, run
        self._steps: list[_Step] = []
        everywhere = implicit_directives(options, run)
        unordered = list(everywhere)
        for directive in read_directives(text, options, run):
            if directive.kind in ("DAG", "NOT"):
                unordered.append(directive)
            else:
                self._steps.append(_Step(unordered, directive))
                unordered = list(everywhere)
        if unordered:
            self._steps.append(_Step(unordered, None))

    def failures(self, output: str) -> list[Failure]:
        """The first failure in each label's region."""
        if not output and not self._options.allow_empty:
            return [Failure("FileCheck was given no output to check", self._run, [])]
        matcher = _Matcher(output, self._options)
        failures, start, region = list[Failure](), 0, list[_Step]()
        for step in self._steps:
            region.append(step)
            if step.directive and step.directive.kind == "LABEL":
                try:
                    end = matcher.find(step.directive, start, len(matcher.text)).stop
                except Failure as failure:
                    return [*failures, failure]
                failures += matcher.check_region(region, start, end)
                start, region = end, []
        return failures + matcher.check_region(region, start, len(matcher.text))


class _Matcher:
    def __init__(self, output: str, options: CheckOptions) -> None:
        self.text = options.canonical(output)
        self._options = options
        self._lines = self.text.split("\n")
        self._line_ends = list(itertools.accumulate(len(line) + 1 for line in self._lines))
        self._variables = {name: as_bytes(value) for name, value in options.definitions}

    def check_region(self, steps: list[_Step], start: int, end: int) -> list[Failure]:
        try:
            for step in steps:
                start = self._check(step, start, end)
        except Failure as failure:
            return [failure]
        finally:
            if self._options.enable_var_scope:
                self._variables = {
                    name: value for name, value in self._variables.items() if "$" in name
                }
        return []

    def _check(self, step: _Step, start: int, end: int) -> int:
        """Where the step's match ends."""
        excluded: list[Directive] = []
        for kind, group in itertools.groupby(step.unordered, lambda each: each.kind):
            if kind == "NOT":
                excluded = list(group)
            else:
                matches = self._find_apart(list(group), start, end)
                self._exclude(excluded, start, matches[0].start)
                start, excluded = matches[-1].stop, []
        directive = step.directive
        first = last = self.find(directive, start, end) if directive else range(end, end)
        if directive:
            for _ in range(directive.count - 1):
                previous, last = last, self.find(directive, last.stop, end)
                if not last and previous.stop == last.stop:
                    break  # an empty match would repeat for ever
            self._check_distance(directive, start, first.start, end)
        self._exclude(excluded, start, first.start)
        return last.stop

    def _find_apart(self, group: list[Directive], start: int, end: int) -> list[range]:
        """Matches in any order that do not overlap, sorted."""
        taken: list[range] = []
        for directive in group:
            match, index = self.find(directive, start, end), 0
            while True:
                index = bisect.bisect_right(taken, match.start, index, key=lambda each: each.stop)
                if index == len(taken) or match.stop <= taken[index].start:
                    break
                match, index = self.find(directive, taken[index].stop, end), index + 1
            taken.insert(index, match)
        return taken

    def _exclude(self, directives: list[Directive], start: int, end: int) -> None:
        for directive in directives:
            if (match := self._search(directive, start, end)) is not None:
                raise self._failure(directive, "matches what it excludes", match.start, "found")

    def _check_distance(self, directive: Directive, start: int, found: int, end: int) -> None:
        wanted = _LINES_BETWEEN.get(directive.kind)
        if wanted is not None and len(_LINE_BREAK.findall(self.text, start, found)) != wanted:
            cause = f"matches output line {self._line_of(found) + 1}, not the"
            cause += " next line" if wanted else " same line"
            raise self._failure(directive, cause, self._nearest(directive, start, end), "nearest")

    def find(self, directive: Directive, start: int, end: int) -> range:
        match = self._search(directive, start, end)
        if match is None:
            nearest = self._nearest(directive, start, end)
            raise self._failure(directive, "finds no match", nearest, "nearest")
        return match[1:] if directive.kind == "EMPTY" else match

    def _search(self, directive: Directive, start: int, end: int) -> range | None:
        try:
            return directive.pattern.search(self.text, start, end, self._variables)
        except LookupError as error:
            raise Failure(f"{directive.name}: {error}", directive.location, []) from None

    def _nearest(self, directive: Directive, start: int, end: int) -> int:
        """A place in the line of output that the directive probably meant."""
        import difflib

        if directive.kind in _LINES_BETWEEN:
            next_line = self.text.find("\n", start) + 1
            return next_line if next_line and directive.kind != "SAME" else start
        wanted = re.sub(r"\{\{.*?\}\}|\[\[\w+:.*?\]\]", "", self._expected(directive))[:200]
        lines = itertools.islice(re.compile(r".+").finditer(self.text, start, end), _CANDIDATES)
        best = max(
            lines,
            key=lambda line: difflib.SequenceMatcher(None, wanted, line[0][:200]).ratio(),
            default=None,
        )
        return best.start() if best else start

    def _expected(self, directive: Directive) -> str:
        """The pattern, with the values of the variables that it uses."""
        text = directive.text
        for piece in directive.pattern.pieces:
            if isinstance(piece, Use) and piece.name in self._variables:
                text = text.replace(f"[[{piece.name}]]", as_text(self._variables[piece.name]))
        return text

    def _line_of(self, position: int) -> int:
        return bisect.bisect_right(self._line_ends, position)

    def _failure(self, directive: Directive, cause: str, position: int, what: str) -> Failure:
        lines, at = self._lines, self._line_of(position)
        details = [] if directive.kind == "NOT" else [f"expected: {self._expected(directive)}"]
        details.append(f"{what} output:")
        for index in range(max(0, at - 2), min(len(lines), at + 2)):
            details.append(f"{'>' if index == at else ' '} {index + 1:4} | {as_text(lines[index])}")
        return Failure(f"{directive.name} {cause}", directive.location, details)
