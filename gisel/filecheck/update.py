"""Rewrites a fixture's check lines from what its RUN lines print, and changes nothing else."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence

import attrs

import mir
from gisel.cli.output import open_output
from gisel.filecheck.directives import CheckOptions, find_directive, prefix_finder
from gisel.filecheck.expectations import Check, Expectations
from gisel.filecheck.fixture import open_fixture
from gisel.filecheck.matcher import Checks
from mir import Function, Location, MirError
from mir.internal import KEEP_BYTES, encoding_of, indentation, printable, quote_name

_COMMENT_MARK = re.compile(r"[ \t]*[#;]+[ \t]*$")


@attrs.frozen(eq=False)
class _Run:
    options: CheckOptions
    location: Location
    output: str


def update_fixture(file: str, flags: Sequence[str] = ()) -> bool:
    """Whether the file had to change. It is left alone unless the new check lines pass."""
    if file == "-" or (os.path.exists(file) and not os.path.isfile(file)):
        raise MirError("only a file can be updated", Location(file))
    with open_fixture(file, flags) as fixture:
        runs, negated = [], set[str]()
        for pipeline in fixture.pipelines:
            last, output = pipeline[-1], fixture.output_of(pipeline)
            if last.options and last.is_negated:
                negated.update(last.options.prefixes)
            elif last.options:
                runs.append(_Run(last.options, last.location, output))
    if not runs:
        return False
    prefixes = dict.fromkeys(prefix for run in runs for prefix in run.options.prefixes)
    if shared := negated & prefixes.keys():
        raise MirError(f"{min(shared)} is also checked under `not`", runs[0].location)
    comments = {prefix for run in runs for prefix in run.options.comment_prefixes}
    expectations = Expectations(
        sorted({*prefixes, *negated, *comments, "RUN"}), [os.path.abspath(file), fixture.scratch]
    )
    old = _exact_lines(file)
    lines = list(_without_checks(old, CheckOptions(tuple(prefixes), tuple(comments))))
    new = _with_checks(lines, runs, expectations)

    text = _normal_text(new)
    for run in runs:
        for failure in Checks(text, run.options, run.location).failures(run.output):
            cause = f"check lines written from this output would not pass: {failure.cause}"
            raise MirError(cause, run.location)
    if new != old:
        with open_output(file, keep_encoding=True) as stream:
            assert isinstance(stream, io.TextIOWrapper)
            stream.reconfigure(newline="")
            stream.write("".join(new))
    return new != old


def _exact_lines(file: str) -> list[str]:
    """The lines with the ends that they have, which may be mixed."""
    with open(file, "rb") as stream:
        data = stream.read()
    text = data.decode(encoding_of(data), KEEP_BYTES)
    return io.StringIO(text, newline="").readlines()


def _normal_text(lines: list[str]) -> str:
    return io.StringIO("".join(lines), newline=None).read()


def _without_checks(lines: list[str], options: CheckOptions) -> Iterator[str]:
    finder = prefix_finder(options.prefixes + options.comment_prefixes)
    for line in lines:
        found = find_directive(line, options, finder)
        mark = found and _COMMENT_MARK.search(line, 0, found[0].start())
        if not mark:
            yield line
        elif mark.start():
            yield line[: mark.start()] + _line_end(line)


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _with_checks(lines: list[str], runs: list[_Run], expectations: Expectations) -> list[str]:
    places = _places(lines)
    wanted: dict[int, dict[_Run, list[Check]]] = {}  # by the line that they go before
    leads = {index: indent + "; " for index, indent in places.values()} | {len(lines): "# "}
    for run in runs:
        functions = expectations.by_function(run.output)
        indices = [places.get(label, (-1, ""))[0] for label in functions]
        if functions and -1 not in indices and indices == sorted(indices):
            for index, checks in zip(indices, functions.values(), strict=True):
                wanted.setdefault(index, {})[run] = checks
        else:
            wanted.setdefault(len(lines), {})[run] = expectations.for_all(run.output)

    chosen = {index: _share_prefixes(runs, checks) for index, checks in wanted.items()}
    # FileCheck rejects a prefix without check lines, so one that is not needed matches anything.
    used = {prefix for sets in chosen.values() for prefix, checks in sets.items() if checks}
    for run in runs:
        for prefix in run.options.prefixes:
            if prefix not in used and not run.options.allow_unused_prefixes:
                chosen.setdefault(len(lines), {})[prefix] = [("", "{{.*}}")]

    newline = _line_end(lines[0]) or "\n"
    new: list[str] = []
    for index, line in enumerate([*lines, ""]):
        for prefix, checks in chosen.get(index, {}).items():
            for suffix, pattern in checks:
                if new and not _line_end(new[-1]):
                    new[-1] += newline
                new.append(f"{leads[index]}{prefix}{suffix}: {pattern}".rstrip(" ") + newline)
        new += [line] * bool(line)
    return new


def _places(lines: list[str]) -> dict[str, tuple[int, str]]:
    """By each spelling of a function's name, the line that its checks go before, and its indent."""
    try:
        module = mir.parse(_normal_text(lines))
    except MirError:
        return {}
    places = {}
    for function in module:
        if number := _first_line(function):
            name, quoted = function.name, function.name.replace("'", "''")
            for label in (
                name,
                printable(name),
                f"@{quote_name(name)}",
                f"'{quoted}'",
                f'"{name}"',
            ):
                places[label] = number - 1, indentation(lines[number - 1].rstrip("\r\n"))
    return places


def _first_line(function: Function) -> int | None:
    """As in LLVM's tests: below a lone block's heading, and above the first of several."""
    if not function.blocks:
        return None
    entry = function.blocks[0]
    return entry.first.line if entry.first and len(function.blocks) == 1 else entry.line


def _share_prefixes(runs: list[_Run], wanted: Mapping[_Run, list[Check]]) -> dict[str, list[Check]]:
    """Gives each run one prefix, shared with as many others as print the same."""
    users: dict[str, list[_Run]] = {}
    for run in runs:
        for prefix in run.options.prefixes:
            users.setdefault(prefix, []).append(run)
    chosen, waiting = {}, dict(wanted)
    for prefix in sorted(users, key=lambda prefix: -len(users[prefix])):
        checks = waiting.get(users[prefix][0])
        if checks is not None and all(waiting.get(run) == checks for run in users[prefix]):
            chosen[prefix] = checks
            for run in users[prefix]:
                del waiting[run]
    for run in waiting:
        cause = "this RUN line prints something else than one that shares its prefixes"
        raise MirError(f"{cause}; give it a prefix of its own", run.location)
    return chosen
