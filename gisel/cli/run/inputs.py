"""Reads `--set` and `--inputs`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

import attrs

from mir import Function, Location, MirError
from mir.internal import FORMATS, open_source, read_float, read_lines
from mir.interpreter.internal import (
    MEMORY_NAME,
    Role,
    call_label,
    is_call,
    is_result,
    role_of,
    type_of,
    unknown_results,
    width_of,
)

_INTEGER = re.compile(r"[-+]?(0x[\da-f_]+|0b[01_]+|\d{1,4000})", re.IGNORECASE)
_BARE_REGISTER = re.compile(r"[a-z]+\d\w*")
_FLOAT_BY_WIDTH = {16: "half", 32: "float", 64: "double"}
_NAN_NAMES = {"nan": "qnan", "snan": "snan(0x1)"}


@attrs.frozen
class Inputs:
    values: dict[str, int]
    location: Location | None = None


class InputReader:
    def __init__(self, function: Function, settings: Sequence[str]) -> None:
        self._function = function
        self._settings = dict(map(self._setting, settings))

    def settings(self) -> Inputs:
        return Inputs(self._settings)

    def lines(self, path: str) -> Iterator[Inputs]:
        """The inputs on each line of a file, with the settings for what a line leaves out."""
        with open_source(path) as stream:
            for number, line in enumerate(read_lines(stream, path), 1):
                if line.strip():
                    location = Location(path, number, 1, line.rstrip())
                    yield Inputs(self._settings | self._object(location), location)

    def _object(self, location: Location) -> dict[str, int]:
        try:
            entries = json.loads(location.text, parse_float=str, parse_int=str, parse_constant=str)
        except (json.JSONDecodeError, RecursionError) as error:
            place = attrs.evolve(location, column=getattr(error, "colno", 1))
            raise MirError(f"bad JSON: {getattr(error, 'msg', 'too deep')}", place) from None
        if not isinstance(entries, dict):
            raise MirError('expected an object such as {"$vgpr0": "0x3f800000"}', location)
        values = {}
        for key, text in entries.items():
            try:
                name, bits = self._entry(key, text if isinstance(text, str) else json.dumps(text))
            except MirError as error:
                raise MirError(error.cause, location.at(key)) from None
            values[name] = bits
        return values

    def _setting(self, setting: str) -> tuple[str, int]:
        name, equals, text = setting.partition("=")
        if not (name and equals):
            hint = "; quote it, or the shell expands the $" if equals else ""
            raise MirError(f"--set takes REG=VALUE, as in '$vgpr0=0x1', not '{setting}'{hint}")
        return self._entry(name.strip(), text)

    def _entry(self, name: str, text: str) -> tuple[str, int]:
        if name.startswith("%") and not self._is_unknown(name):
            raise MirError(f"{name} is computed, not an input: set a physical register or memory")
        name, text = f"${name}" if _BARE_REGISTER.fullmatch(name) else name, text.strip()
        try:
            if not _INTEGER.fullmatch(text):
                return name, _float(text, self._width(name))
            value = int(text, 10 if text.lstrip("+-").isdecimal() else 0)
        except ValueError:
            forms = "0x3f800000, -1, 1.5, inf, snan or half:1.5"
            raise MirError(f"'{text}' is not a value for {name}; write {forms}") from None
        if value < 0 and -value > 1 << self._width(name) - 1:
            raise MirError(f"{value} does not fit in {name}")
        return name, value if value >= 0 else value + (1 << self._width(name))

    def _is_unknown(self, register: str) -> bool:
        """Whether an instruction without semantics gives it."""
        source = self._function.definition(register)
        return source is not None and role_of(self._function, source) not in (
            Role.KNOWN,
            Role.ACCESS,
        )

    def _width(self, name: str) -> int:
        if memory := MEMORY_NAME.fullmatch(name):
            return int(memory["width"]) or 8
        function = self._function
        if is_result(name):
            return self._result_width(name)
        readers = (each for each in function.instructions() if name in each.uses)
        widths = (type_of(function, reader, name).size for reader in readers)
        return width_of(function.target.arch, name) or max(widths, default=0) or 64

    def _result_width(self, name: str) -> int:
        """That of `%5`, or of the first result of what `@g#0` or `llvm.foo#0` names."""
        function, stem = self._function, name.rpartition("#")[0]
        if name in function.types:
            return function.types[name].size
        for each in function.instructions():
            label = call_label(each) if is_call(function, each) else each.operation
            for result in unknown_results(function, each) if label == stem else ():
                return (
                    self._width(result)
                    if result[0] == "$"
                    else type_of(function, each, result).size
                )
        return 64


def _float(text: str, width: int) -> int:
    """A float as wide as its register, unless it names a type."""
    type_name, _, literal = text.lower().rpartition(":")
    type_name = type_name or _FLOAT_BY_WIDTH.get(width, "")
    if type_name not in FORMATS:
        raise ValueError(text)
    sign, size = "-" if literal.startswith("-") else "+", literal.lstrip("+-")
    return read_float(type_name, sign + _NAN_NAMES.get(size, size.replace("infinity", "inf")))
