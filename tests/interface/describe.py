"""Describes the interface of whichever gisel is imported, in the form of released.yaml.

To record a release, run this file with that release on PYTHONPATH, and give it the release's docs:

    python tests/interface/describe.py docs > tests/interface/released.yaml
"""

import argparse
import contextlib
import enum
import importlib
import inspect
import io
import json
import re
import sys
import tempfile
from pathlib import Path
from unittest import mock

import attrs
import yaml

from gisel.cli import main

MODULES = ["mir", "mir.interpreter", "analysis", "legalizer", "gisel", "gisel.testing"]
COMMANDS = ["analyze", "legalize", "check", "run", "verify", "prove", "explain", "audit", "graph"]
# The manual says of these that calls return them, and that users do not construct them.
ONLY_RETURNED = {"MathLibrary", "MathFunction", "Facts", "Derivation", "Rule", "Choice"}
ONLY_RETURNED |= {"Counterexample"}
PROTOCOLS = {"__iter__", "__len__", "__getitem__", "__contains__", "__call__", "__add__"}
PROTOCOLS |= {"__or__", "__and__", "__invert__"}


def parameters(function, private=()):
    """As in a `def`, without annotations and `self`."""
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty, default=_default(each))
        for each in signature.parameters.values()
        if each.name not in ("self", *private)
    ]
    return str(inspect.Signature(plain))


class _Source(str):
    __repr__ = str.__str__


def _default(parameter):
    """A literal as it is. Any other default has a `repr` that may change, and is shown as `...`."""
    value = parameter.default
    is_literal = value is None or type(value) in (bool, int, float, str) or value == ()
    if value is parameter.empty or is_literal:
        return value
    return _Source(value.__name__ if value in (list, dict) else "...")


def members(cls):
    """Each public method with its parameters, and each attribute."""
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] in MODULES:
            names = [*vars(base), *inspect.get_annotations(base)]
            names += _assigned_in_constructor(base)
            found |= dict.fromkeys(n for n in names if n[0] != "_" or n in PROTOCOLS)
    if issubclass(cls, enum.Enum):
        found |= cls.__members__
    return {name: _member(getattr(cls, name, None)) for name in sorted(found)}


def _assigned_in_constructor(cls):
    if attrs.has(cls) or not inspect.isfunction(vars(cls).get("__init__")):
        return []
    return re.findall(r"\bself\.(\w+)\b(?!\()", inspect.getsource(cls.__init__))


def _member(value):
    if isinstance(value, enum.Enum):
        return "member"
    return parameters(value) if inspect.isroutine(value) and callable(value) else "attribute"


def _constructor(cls):
    fields = attrs.fields(cls) if attrs.has(cls) else ()
    return parameters(cls.__init__, [field.alias for field in fields if field.name[0] == "_"])


def python_names():
    names = {"gisel.cli.main": parameters(main)}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                names[path] = parameters(value) if inspect.isroutine(value) else "value"
                continue
            has_constructor = inspect.isfunction(value.__init__) and name not in ONLY_RETURNED
            is_enum = issubclass(value, enum.Enum)
            names[path] = _constructor(value) if has_constructor and not is_enum else "class"
            names |= {f"{path}.{member}": text for member, text in members(value).items()}
    return names


def command_line():
    """The flags of each command, read from the parser that would print its help."""
    flags = {}
    for command in ["", *COMMANDS]:
        with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as printer:
            main([*command.split(), "--help"])
        actions = printer.call_args.args[0]._actions
        for action in actions:
            for flag in action.option_strings:
                flags[" ".join(["gisel", *command.split(), flag])] = _flag(action)
        positionals = [action for action in actions if not action.option_strings]
        for number, action in enumerate(positionals if command else [], 1):
            flags[f"gisel {command} argument {number}"] = {"counts": _COUNTS[action.nargs]}
    return flags


_COUNTS = {0: [0], None: [1], "?": [0, 1], "+": [1, "many"], "*": [0, 1, "many"]}


def _flag(action):
    described = {"counts": _COUNTS[action.nargs]}
    if isinstance(action.choices, range):
        described["choices"] = [action.choices[0], action.choices[-1]]
    elif action.choices:
        described["choices"] = list(action.choices)
    if action.default and action.default != argparse.SUPPRESS:
        described["default"] = action.default
    return described


_INPUTS = """\
%a:_(s32) = COPY $vgpr0
%b:_(s32) = COPY $vgpr1
%p:_(p1) = COPY $vgpr2_vgpr3
%one:_(s32) = G_FCONSTANT float 1.0
"""
_AUDITED = """\
%needed:_(s32) = G_FCANONICALIZE %a
%repeats:_(s32) = G_FCANONICALIZE %a
%unquieted:_(s32) = G_FMINNUM_IEEE %needed, %b
%number:_(s32) = G_UITOFP %a
%needless:_(s32) = G_FCANONICALIZE %number
%folds:_(s32) = G_FMUL %a, %one
%kept:_(s32) = G_FCANONICALIZE %folds
%r:_(s32) = G_FMINNUM_IEEE %kept, %one
$vgpr0 = COPY %r"""
_FLUSHED = """\
%mask:_(s32) = G_CONSTANT i32 255
%tiny:_(s32) = G_AND %a, %mask
%flushes:_(s32) = G_FCANONICALIZE %tiny"""
_UNPROVEN = """\
%opaque:_(s32) = V_MYSTERY %a
%unproven:_(s32) = G_FMINNUM_IEEE %opaque, %one"""
_TRANSIENT = """\
%no:_(s1) = G_CONSTANT i1 false
%yes:_(s1) = G_CONSTANT i1 true
bb.1:
%x:_(s32) = G_PHI %a, %bb.0, %one, %bb.1
%again:_(s1) = G_PHI %yes, %bb.0, %no, %bb.1
%needed:_(s32) = G_FCANONICALIZE %x
%unquieted:_(s32) = G_FMINNUM_IEEE %x, %one
G_BRCOND %again, %bb.1
bb.2:"""
_RUN = """\
%undef:_(s32) = G_IMPLICIT_DEF
G_STORE %undef, %p :: (store (s32), addrspace 1)
%ends:_(s32) = G_UDIV %a, %b"""
_FLUSHING = "machineFunctionInfo:\n  mode:\n    fp32-input-denormals: false\n"
_ZEROS = ["--set=$vgpr0=0", "--set=$vgpr1=0", "--set=$vgpr2=0", "--set=$vgpr3=1"]
# Between them these bring out every field: a command, its options, the code and its header.
_JSON_CASES = [
    ("analyze", [], "", ""),
    ("audit", [], _AUDITED, ""),
    ("audit", [], _FLUSHED, _FLUSHING),
    ("audit", [], _UNPROVEN, ""),
    ("audit", [], _TRANSIENT, ""),
    ("run", [*_ZEROS, "--choices=1"], _RUN, ""),
    ("prove", ["G_FREEZE"], None, ""),
]


def json_fields():
    """The types that each field was seen with."""
    fields = {}
    with tempfile.TemporaryDirectory() as directory:
        for command, options, code, header in _JSON_CASES:
            if code is not None:
                file = Path(directory, "a.mir")
                body = "".join(f"    {line}\n" for line in (_INPUTS + code).splitlines())
                file.write_text(f"name: f\n{header}body: |\n  bb.0:\n{body}")
                options = [str(file), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", *options]
            with (
                contextlib.redirect_stdout(io.StringIO()) as out,
                contextlib.redirect_stderr(io.StringIO()),
            ):
                main([command, "--format=json", *options])
            for path, value in _fields(command, json.loads(out.getvalue())):
                fields.setdefault(path, set()).add(type(value).__name__)
    return {path: sorted(types) for path, types in fields.items()}


def _fields(path, value):
    if isinstance(value, list):
        for entry in value:
            yield from _fields(f"{path}[]", entry)
    elif isinstance(value, dict):
        for key in filter(str.isidentifier, value):  # other keys are registers and addresses
            yield f"{path}.{key}", value[key]
            yield from _fields(f"{path}.{key}", value[key])


def _record(docs):
    """An attribute is part of the interface only if the manual's code or code spans name it."""
    manual = "".join(page.read_text() for page in Path(docs).glob("*.md"))
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", manual))))
    python = {
        name: text
        for name, text in python_names().items()
        if text != "attribute" or name.rpartition(".")[2] in documented
    }
    print("# The released interface, as describe.py records it. Never remove or change a line.")
    print(yaml.dump({"python": python}, sort_keys=False, width=1000), end="")
    for part, entries in {"flags": command_line(), "json": json_fields()}.items():
        print(f"{part}:")
        for name, entry in entries.items():
            print(f"  {name}: {yaml.dump(entry, default_flow_style=True, sort_keys=False)}", end="")


if __name__ == "__main__":
    _record(sys.argv[1])
