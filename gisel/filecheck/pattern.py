"""What follows a directive's colon: text, `{{regex}}`, `[[NAME:regex]]` and `[[NAME]]`."""

from __future__ import annotations

import re

import attrs

from gisel.filecheck import posix

Variables = dict[str, str]  # a numeric variable's name begins with `#`

_BLOCK_START = re.compile(r"\{\{|\[\[(?!\[)")
_BRACKET = re.compile(r"\\.|[\[\]]")
_NAME = r"\$?[A-Za-z_][A-Za-z0-9_]*"
_STRING_BLOCK = re.compile(rf"(?P<name>{_NAME})(?::(?P<regex>.*))?")
_NUMBER_CAPTURE = re.compile(rf"# ?(?:(?P<name>{_NAME}) ?: ?)?")
_OFFSET = r"(?:0|[1-9][0-9]{0,17})"
_NUMBER_USE = re.compile(rf"# ?(?P<name>@LINE|{_NAME}) ?(?:(?P<sign>[-+]) ?(?P<by>{_OFFSET}) ?)?")
_LINE_USE = re.compile(rf"(?P<name>@LINE)(?:(?P<sign>[-+])(?P<by>{_OFFSET}))?")
_MOST_BACK_REFERENCES = 9


@attrs.frozen
class Use:
    """A variable that an earlier line has captured."""

    name: str
    offset: int = 0

    def value(self, variables: Variables) -> str:
        if self.name not in variables:
            raise LookupError(f"the variable {self.name} is not defined")
        if not self.name.startswith("#"):
            return variables[self.name]
        number = int(variables[self.name]) + self.offset
        if number < 0:
            raise LookupError(f"{self.name}{self.offset} is negative")
        return str(number)


@attrs.define
class Pattern:
    """Pieces of a Python regex, among uses of variables."""

    pieces: list[str | Use] = attrs.Factory(list)
    captures: dict[str, str] = attrs.Factory(dict)  # from a variable to its group
    is_fixed: bool = True  # whatever matches it at one place has the same length
    has_variables: bool = False
    _groups: int = 0  # as LLVM counts them, or more

    @classmethod
    def parse(cls, text: str, line: int) -> Pattern:
        """Raises ValueError on what LLVM rejects, and on what we could not match as it does."""
        pattern, position = cls(), 0
        while block := _BLOCK_START.search(text, position):
            pattern.pieces.append(re.escape(text[position : block.start()]))
            is_regex = block[0] == "{{"
            end = text.find("}}", block.end()) if is_regex else _variable_end(text, block.end())
            if end < 0:
                raise ValueError(f"'{block[0]}' is not closed")
            if is_regex:
                pattern._add_regex(text[block.end() : end])
            else:
                pattern._add_variable(text[block.end() : end], line)
            position = end + 2
        pattern.pieces.append(re.escape(text[position:]))
        return pattern

    def _add_regex(self, regex: str, variable: str | None = None) -> None:
        source = posix.translate(regex) if regex or not variable else ""
        self._groups += bool(variable or "|" in regex)
        if variable:
            self.captures[variable] = f"g{self._groups}"
            source = f"(?P<g{self._groups}>{source})"
        self._groups += regex.count("(")
        self.pieces.append(source)
        self.is_fixed = False

    def _add_variable(self, block: str, line: int) -> None:
        if number := _NUMBER_CAPTURE.fullmatch(block):
            self._add_regex("[0-9]+", number["name"] and "#" + number["name"])
            self.has_variables |= bool(number["name"])
            return
        self.has_variables = True
        if number := _NUMBER_USE.fullmatch(block) or _LINE_USE.fullmatch(block):
            name, offset = "#" + number["name"], int(f"{number['sign'] or ''}{number['by'] or 0}")
            if name in self.captures or (name == "#@LINE" and line + offset < 0):
                raise ValueError(f"[[{block}]] has no value on this line")
            self.pieces.append(str(line + offset) if name == "#@LINE" else Use(name, offset))
        elif not (string := _STRING_BLOCK.fullmatch(block)):
            raise ValueError(f"[[{block}]] is no capture or use of a kind that gisel supports")
        elif string["regex"] is not None:
            self._add_regex(string["regex"], string["name"])
        elif group := self.captures.get(string["name"]):
            if int(group[1:]) > _MOST_BACK_REFERENCES:
                raise ValueError(f"a line can reuse only its first {_MOST_BACK_REFERENCES} groups")
            self.pieces.append(f"(?P={group})")
        else:
            self.pieces.append(Use(string["name"]))

    def search(self, text: str, start: int, end: int, variables: Variables) -> range | None:
        """The first match, whose captures go into `variables`. A missing one is a LookupError."""
        source = "".join(
            piece if isinstance(piece, str) else re.escape(piece.value(variables))
            for piece in self.pieces
        )
        if self.is_fixed:
            match = re.compile(source, re.MULTILINE).search(text, start, end)
            return range(*match.span()) if match else None
        found = posix.search_longest(source, text, start, end)
        if found is None:
            return None
        variables.update({name: found[1][group] for name, group in self.captures.items()})
        return found[0]


def _variable_end(text: str, start: int) -> int:
    """Where the `]]` is that closes a block, whose regex may have brackets of its own."""
    depth = 0
    for token in _BRACKET.finditer(text, start):
        if token[0] == "]" and not depth:
            return token.start() if text.startswith("]]", token.start()) else -1
        depth += (token[0] == "[") - (token[0] == "]")
    return -1
