"""Reads RUN lines. They are data: what a shell would do beyond pipes and quoting is refused."""

from __future__ import annotations

import argparse
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import NoReturn

import attrs

from gisel.filecheck.directives import CheckOptions
from mir import Location, MirError

_RUN = re.compile(r"\bRUN:")
_WORD = r"""(?:[^\s|&;<>()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
_TOKEN = re.compile(rf"(?P<operator>2>&1|2?>(?![>&])|<|\|(?![|&]))|(?P<word>{_WORD})|\S+")
_SUBSTITUTION = re.compile(r"%%|%[sSpt](?![A-Za-z_])")
_FILECHECK = re.compile(r"FileCheck(-\d+)?|filecheck")
_PREFIX = re.compile(r"[A-Za-z0-9_-]+")
_DEFINITION = re.compile(r"-D(\$?[A-Za-z_][A-Za-z0-9_]*)=(.*)")
_SWITCHES = (
    "allow-empty",
    "allow-unused-prefixes",
    "enable-var-scope",
    "match-full-lines",
    "strict-whitespace",
)


@attrs.define
class Stage:
    """One program of a pipeline: gisel, or FileCheck if it has `options`."""

    location: Location
    arguments: list[str] = attrs.Factory(list)  # without the program's name
    options: CheckOptions | None = None
    is_negated: bool = False
    merges_errors: bool = False
    redirections: dict[str, str] = attrs.Factory(dict)  # from `<`, `>` or `2>` to a file


def read_pipelines(text: str, file: str, scratch: str, path: str = "") -> list[list[Stage]]:
    """A pipeline for each RUN line. `%s` is `path` or else `file`; `%t` is a file in `scratch`."""
    path, folder = os.path.abspath(path or file), os.path.dirname(os.path.abspath(file))
    meanings = {"%s": path, "%S": folder, "%p": folder, "%t": os.path.join(scratch, "t"), "%%": "%"}
    pipelines = [_pipeline(command, place, meanings) for command, place in run_commands(text, file)]
    if not pipelines:
        raise MirError("this is no fixture: it has no RUN line", Location(file))
    return pipelines


def run_commands(text: str, file: str) -> Iterator[tuple[str, Location]]:
    """The text of each RUN line, with those that continue it."""
    command, start = "", None
    for number, line in enumerate(text.split("\n"), 1):
        if found := _RUN.search(line):
            start = start or Location(file, number, found.start() + 1, line)
            command += line[found.end() :].strip()
            if command.endswith("\\"):
                command = command[:-1] + " "
            else:
                yield command, start
                command, start = "", None
    if start:
        raise MirError("this RUN line ends with `\\`, but no other continues it", start)


def _pipeline(command: str, place: Location, meanings: Mapping[str, str]) -> list[Stage]:
    stages, redirection = [Stage(place)], None
    for token in _TOKEN.finditer(command):
        text, stage = token[0], stages[-1]
        if token["word"]:
            word = _SUBSTITUTION.sub(lambda found: meanings[found[0]], shlex.split(text)[0])
            if redirection:
                stage.redirections[redirection], redirection = word, None
            else:
                stage.arguments.append(word)
        elif redirection or not token["operator"]:
            cause = f"'{text}' is not understood: no shell runs RUN lines, and quotes must close"
            raise MirError(cause, place.at(text))
        elif text == "|":
            stages.append(Stage(place))
        elif text == "2>&1":
            stage.merges_errors = True
        else:
            redirection = text
        if stage.merges_errors and text == ">":
            raise MirError("write `> FILE 2>&1`, in that order", place.at(text))
    if redirection:
        raise MirError(f"'{redirection}' needs a file", place.at(redirection))
    for stage in stages:
        _identify(stage, meanings["%s"], is_last=stage is stages[-1])
    return stages


def _identify(stage: Stage, fixture: str, *, is_last: bool) -> None:
    words, place = stage.arguments, stage.location
    while words[:1] == ["not"]:
        stage.is_negated = not stage.is_negated
        del words[0]
    if not words:
        raise MirError("a program is missing in this RUN line", place)
    program = words.pop(0)
    if _FILECHECK.fullmatch(program):
        if not is_last:
            raise MirError("FileCheck must come last in a pipeline", place.at(program))
        stage.options = _filecheck_options(stage, fixture)
    elif program != "gisel":
        cause = f"'{program}' is not a known program: a RUN line runs gisel, FileCheck and not"
        raise MirError(cause, place.at(program))


def _filecheck_options(stage: Stage, fixture: str) -> CheckOptions:
    def refuse(cause: str) -> NoReturn:
        raise MirError(f"FileCheck: {cause}", stage.location)

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            refuse(message)

    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("file")
    parser.add_argument("--check-prefix", "--check-prefixes", action="append", dest="prefixes")
    parser.add_argument("--comment-prefixes", action="append")
    parser.add_argument("--implicit-check-not", action="append", default=[])
    parser.add_argument("--input-file")
    parser.add_argument("--dump-input")
    for switch in _SWITCHES:
        parser.add_argument("--" + switch, action="store_true")
    definitions = [found for word in stage.arguments if (found := _DEFINITION.fullmatch(word))]
    # LLVM takes a long option with one dash or two.
    words = [re.sub(r"^-(?=[a-z])", "--", w) for w in stage.arguments if not _DEFINITION.match(w)]
    flags = vars(parser.parse_args(words))

    if os.path.abspath(flags["file"]) != fixture:
        refuse("the check file must be %s")
    if flags["input_file"]:
        stage.redirections["<"] = flags["input_file"]
    prefixes = ",".join(flags["prefixes"] or ["CHECK"]).split(",")
    comments = ",".join(flags["comment_prefixes"] or ["COM,RUN"]).split(",")
    for prefix in prefixes + comments:
        if not _PREFIX.fullmatch(prefix) or (prefixes + comments).count(prefix) > 1:
            refuse(f"the prefix '{prefix}' is not a word, or is not unique")
    switches = (switch.replace("-", "_") for switch in _SWITCHES)
    return CheckOptions(
        tuple(prefixes),
        tuple(comments),
        tuple(flags["implicit_check_not"]),
        tuple((found[1], found[2]) for found in definitions),
        **{name: flags[name] for name in switches},
    )
