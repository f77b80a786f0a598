"""The LLVM IR at the top of a .mir file: kept as text, and read only for its declarations."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

import attrs

from mir.errors import Location, MirError, locate_word
from mir.floats import FPClass
from mir.resuming import in_compiled_order, scope_numbers, with_scopes_of, without_uncompiled
from mir.syntax import (
    blank_c_comments,
    closing_bracket,
    quote_name,
    split_commas,
    unquote_name,
    without_comment,
)

_NAME = r'"[^"\n]*"|[-\w.$]+'
_TOP_LEVEL = re.compile(
    rf"\n[ \t]*(?:(?P<kind>define|declare)\b(?P<prefix>[^@]{{0,2000}})@(?P<name>{_NAME})\s*\("
    r"|attributes\s+(?P<group>#\d+)\s*=\s*(?P<attributes>\{.*)"
    r"|(?P<node>!\d+)\s*=\s*(?P<metadata>.*)"
    r'|target\s+(?P<property>triple)\s*=\s*"(?P<value>[^"\n]*)"'
    rf"|@(?P<variable>{_NAME})\s*=)"
)
_STRING_ATTRIBUTE = re.compile(r'"([^"]*)"(?:\s*=\s*"([^"]*)")?|\b(denormal_fpenv)\(([^)]*)\)')
_CONVENTION = re.compile(r"\b(amdgpu_\w+|ptx_\w+|spir_\w+|\w+cc|\w+_pcs|cc ?\d+)\b")
_DEFAULT_CONVENTIONS = ("", "ccc", "fastcc", "coldcc", "ptx_device")  # all alike on a GPU
_TYPE = re.compile(
    r"(?<![\w(])(?:void|half|bfloat|float|double|x86_fp80|fp128|ppc_fp128|i\d+"
    r"|ptr(?: addrspace\(\d+\))?)(?!\w)|<[^>]*>|[\[{%].*"
)
_PROMISING_CALLEE = re.compile(
    rf"\b(?:define|declare|call|invoke)\b[^@\n]{{0,400}}\b(?:range|nofpclass)\([^@\n]{{0,400}}@({_NAME})"
)
_CALL = re.compile(rf"\b(?:call|invoke)\b(?P<result>[^@\n]{{0,2000}})@(?P<name>{_NAME})\s*\(")
_CODE_OBJECT_VERSION = re.compile(r'!"amd(?:hsa|gpu)_code_object_version", i32 (\d{1,9})\b')
_NOFPCLASS = re.compile(r"\bnofpclass\(([\w ]*)\)")


@attrs.frozen
class Parameter:
    """A parameter or a return value."""

    type: str
    text: str  # with its attributes and its name

    @classmethod
    def parse(cls, text: str) -> Parameter:
        found = _TYPE.search(re.sub(r"\b(?!addrspace)\w+\([^()]*\)", "", text))
        return cls(found[0].strip() if found else text.strip(), text.strip())

    @property
    def nofpclass(self) -> FPClass:
        """The classes that would make the value poison."""
        found = _NOFPCLASS.search(re.sub(r'"[^"]*"', "", self.text))
        words = found[1].strip() if found else ""
        try:
            return FPClass(int(words)) & FPClass.ALL if words.isdigit() else FPClass.of(words)
        except ValueError:
            return FPClass.NONE


@attrs.frozen
class IRFunction:
    """What a `define` or `declare` line says."""

    name: str
    calling_convention: str  # "" for the default
    result: Parameter
    parameters: tuple[Parameter, ...]
    attributes: dict[str, str]  # the quoted ones, such as "target-cpu"
    metadata: dict[str, str]  # each attachment's node as text, such as "!{i32 64, i32 1, i32 1}"

    def is_called_as(self, result: str, parameters: tuple[str, ...]) -> bool:
        """Whether it has these types, and passes them where the default convention would."""
        values = (self.result, *self.parameters)
        return (
            tuple(value.type for value in values) == (result, *parameters)
            and self.calling_convention in _DEFAULT_CONVENTIONS
            and not any(re.search(r"(?<!%)\b(inreg|byval)\b", value.text) for value in values)
        )


@attrs.define(eq=False, slots=False)
class EmbeddedIR:
    """`text` is the whole YAML document, or empty if the file has no IR."""

    text: str = ""
    file: str = ""
    line: int = 1
    added: dict[str, tuple[str, tuple[str, ...], str]] = attrs.Factory(dict)  # see `declare`

    @functools.cached_property
    def _code(self) -> str:
        return blank_c_comments(self.text)

    @functools.cached_property
    def _index(self) -> dict[str, re.Match[str]]:
        index = {}
        for match in _TOP_LEVEL.finditer(self._code):
            name = match["name"] or match["variable"]
            key = match["group"] or match["node"] or match["property"]
            index[f"@{unquote_name(name)}" if name else key] = match
        return index

    def __reduce__(self) -> tuple[type[EmbeddedIR], tuple[object, ...]]:
        return EmbeddedIR, (self.text, self.file, self.line, self.added)  # matches do not pickle

    def _field(self, key: str, group: str) -> str:
        return without_comment(self._index[key][group]) if key in self._index else ""

    @property
    def triple(self) -> str:
        return self._field("triple", "value")

    @property
    def defined_functions(self) -> list[str]:
        return [key[1:] for key, match in self._index.items() if match["kind"] == "define"]

    def metadata(self, reference: str) -> str:
        """The text of a node such as `!3`; a node written in place is its own text."""
        return self._field(reference, "metadata") if reference[1:].isdigit() else reference

    def variable(self, name: str) -> str:
        """What follows the `=` on a global variable's line; empty if there is none."""
        match = self._index.get(f"@{name}")
        if match is None or match["kind"]:
            return ""
        return self._code[match.end() : self._code.find("\n", match.end())]

    def function(self, name: str) -> IRFunction | None:
        match = self._index.get(f"@{name}")
        if match is None or not match["kind"]:
            return None
        close = closing_bracket(self._code, match.end() - 1)
        if close is None:
            raise self._error(match, f"the parameter list of @{name} is not closed")
        tail = re.compile(
            r'(?:"[^"\n]*"|[^"{;\n])*' if match["kind"] == "declare" else r'(?:"[^"\n]*"|[^"{;])*'
        ).match(self._code, close + 1)
        after = tail[0] if tail else ""
        groups = [self._field(group, "attributes") for group in re.findall(r"#\d+", after)]
        convention = _CONVENTION.search(match["prefix"])
        return IRFunction(
            name,
            convention[1] if convention else "",
            Parameter.parse(match["prefix"]),
            tuple(map(Parameter.parse, split_commas(self._code[match.end() : close]))),
            {
                key or word: value or argument
                for key, value, word, argument in _STRING_ATTRIBUTE.findall(
                    " ".join([after, *groups])
                )
            },
            {key: self.metadata(node) for key, node in re.findall(r"!([\w.]+) (!\d+)", after)},
        )

    @functools.cached_property
    def code_object_version(self) -> int | None:
        """AMDGPU's module flag, such as 500."""
        found = _CODE_OBJECT_VERSION.search(self._code)
        return int(found[1]) if found else None

    @functools.cached_property
    def callees_with_promises(self) -> frozenset[str]:
        """The functions whose result has `range` or `nofpclass`, where declared or at some call."""
        lines = [
            each for each in self._code.split("\n") if "range(" in each or "nofpclass(" in each
        ]
        names = map(unquote_name, _PROMISING_CALLEE.findall("\n".join(lines)))
        return frozenset(name for name in names if not name.startswith("llvm."))

    def results_of_calls(self, caller: str, callee: str) -> list[Parameter]:
        """The result of each direct call in a function's body, with the call's attributes."""
        if caller not in self._calls:
            found: dict[str, list[Parameter]] = {}
            for call in _CALL.finditer(self._definition(caller)):
                result = Parameter.parse(call["result"])
                found.setdefault(unquote_name(call["name"]), []).append(result)
            self._calls[caller] = found
        return self._calls[caller].get(callee, [])

    @functools.cached_property
    def _calls(self) -> dict[str, dict[str, list[Parameter]]]:
        return {}

    def _definition(self, name: str) -> str:
        """From a defined function's parameters to its end."""
        match = self._index.get(f"@{name}")
        if match is None or match["kind"] != "define":
            return ""
        following = _TOP_LEVEL.search(self._code, match.end())
        return self._code[match.end() : following.start() if following else None]

    def with_fence_scopes(self, name: str, body: str) -> str:
        """A function's MIR, with each fence's scope numbered as llc will read it."""
        return with_scopes_of(self._definition(name), self._scope_numbers, body)

    @functools.cached_property
    def _scope_numbers(self) -> dict[str, int]:
        return scope_numbers(self._code)

    def declare(self, name: str, result: str, parameters: Iterable[str], suffix: str = "") -> None:
        """Declares a function by its IR types, unless it is there. A conflict is a MirError."""
        wanted = result, tuple(parameters)
        match, existing = self._index.get(f"@{name}"), self.function(name)
        if match is None:
            if self.added.setdefault(name, (*wanted, suffix))[:2] != wanted:
                raise MirError(f"@{name} is needed with two different types")
            return
        if not existing or not existing.is_called_as(*wanted):
            raise self._error(
                match, f"this conflicts with `{_prototype(name, *wanted)}`, which a call needs"
            )

    def printed(self, function_names: Iterable[str], *, to_resume: bool = True) -> str:
        """The document with the added declarations. Created IR must define every MIR function."""
        names, text = list(function_names), self.text
        if to_resume and self.triple.startswith(("amdgcn", "amdgpu")):
            text = in_compiled_order(without_uncompiled(text, set(names)), names)
        if not self.added:
            return text
        stubs = dict.fromkeys(() if text else names, ("void", (), ""))
        lines = [
            f"define {_prototype(name, *types)} {{ entry: unreachable }}"  # as in llc's own stubs
            if name in stubs
            else f"declare {_prototype(name, *types)}"
            for name, types in {**stubs, **dict(sorted(self.added.items()))}.items()
        ]
        text = text or "--- |\n...\n"
        indent = re.search(r"\n( +)\S", text)
        after = re.compile(r"\n(?=[^ \n])").search(text, indent.start() if indent else 0)
        end = after.end() if after else len(text)
        added = "".join(f"{indent[1] if indent else '  '}{line}\n" for line in lines)
        return text[:end] + added + text[end:]

    def locate(self, key: str, word: str) -> Location:
        """A word in the `triple`, or in a function's `@name` line or its attribute groups."""
        start = self._index[key].start() + 1
        line = self.text[start : self.text.find("\n", self._index[key].end())]
        groups = [self._index[group] for group in re.findall(r"#\d+", line) if group in self._index]
        places = [(start, line), *((group.start() + 1, group[0][1:]) for group in groups)]
        for offset, text in places:
            top = Location(self.file, self.line + self.text.count("\n", 0, offset))
            if found := locate_word(word, text, top):
                return found
        return Location(self.file, self.line + self.text.count("\n", 0, start), 1, line)

    def _error(self, match: re.Match[str], cause: str) -> MirError:
        start = match.start() + 1
        shown = self.text[start : self.text.find("\n", start)]
        line = self.line + self.text.count("\n", 0, start)
        return MirError(cause, Location(self.file, line, shown.find("@") + 1 or 1, shown))


def _prototype(name: str, result: str, parameters: Iterable[str], suffix: str = "") -> str:
    return f"{result} @{quote_name(name)}({', '.join(parameters)}) {suffix}".rstrip()
