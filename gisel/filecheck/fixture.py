"""Runs a fixture's RUN lines in this process."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from gisel import cli, plugins
from gisel.cli.output import open_output
from gisel.filecheck.matcher import Checks, Failure
from gisel.filecheck.runlines import Stage, read_pipelines
from mir import MirError
from mir.internal import open_source, read_lines

_SHOWN_LINES = 12
_RUNS_CODE = {"plugins": "--plugin", "llc": "--llc"}  # by the names that they have when parsed


@attrs.frozen
class Fixture:
    file: str
    text: str
    scratch: str  # the one directory that RUN lines may write in
    pipelines: list[list[Stage]]
    flags: Sequence[str]  # given to each gisel command, before its own

    def output_of(self, pipeline: list[Stage]) -> str:
        """Runs a pipeline up to its FileCheck. Raises Failure if any stage has the wrong status."""
        text = ""
        for stage in pipeline:
            if "<" in stage.redirections:
                text = _read(stage.redirections["<"])
            if stage.options is None:
                text = self._run_gisel(stage, text)
        return text

    def _run_gisel(self, stage: Stage, piped: str) -> str:
        # The last mention of a flag counts, but for -mattr, whose mentions would add up.
        has_features = any(word.lstrip("-").startswith("mattr") for word in stage.arguments)
        flags = [flag for flag in self.flags if not (has_features and flag.startswith("-mattr"))]
        command = stage.arguments[:1] + flags + stage.arguments[1:]
        try:
            with _streams(piped, stage.merges_errors) as (out, errors):
                status = cli.main_in_fixture(command)
        except Exception as error:  # a bug, which `not` must not turn into a pass
            lines = str(plugins.blame(error) or traceback.format_exc()).splitlines()
            raise Failure("gisel crashed", stage.location, lines[-_SHOWN_LINES:]) from None
        if status == cli.INTERRUPTED:
            raise KeyboardInterrupt
        if bool(status) != stage.is_negated:
            cause = f"gisel {''.join(command[:1])} ended with status {status}"
            cause += ", under `not`" * stage.is_negated
            lines = (errors.getvalue() or out.getvalue()).splitlines()
            raise Failure(cause, stage.location, lines[-_SHOWN_LINES:])
        for operator, stream in (("2>", errors), (">", out)):
            if operator in stage.redirections:
                with open_output(stage.redirections[operator]) as file:
                    file.write(stream.getvalue())
        return "" if ">" in stage.redirections else out.getvalue()


@contextlib.contextmanager
def open_fixture(file: str, flags: Sequence[str] = ()) -> Iterator[Fixture]:
    """Raises MirError, before anything has run, if a RUN line is refused."""
    text = _read(file)
    with tempfile.TemporaryDirectory(prefix="gisel-") as scratch:
        path = os.path.join(scratch, "stdin.mir") if file == "-" else file
        if file == "-":
            with open_output(path) as copy:
                copy.write(text)
        pipelines = read_pipelines(text, file, scratch, path)
        for pipeline in pipelines:
            for stage in pipeline:
                _refuse_harm(stage, scratch)
        yield Fixture(file, text, scratch, pipelines, flags)


def check_fixture(file: str, flags: Sequence[str] = ()) -> list[Failure]:
    """What fails in a fixture. One that cannot be run as written raises MirError."""
    with open_fixture(file, flags) as fixture:
        all_checks = [
            Checks(fixture.text, last.options, last.location) if last.options else None
            for *_, last in fixture.pipelines
        ]
        failures: list[Failure] = []
        for pipeline, checks in zip(fixture.pipelines, all_checks, strict=True):
            try:
                output = fixture.output_of(pipeline)
            except Failure as fatal:
                return [*failures, fatal]  # later lines may need this one's files
            found, last = checks.failures(output) if checks else [], pipeline[-1]
            if checks and last.is_negated:
                found = (
                    [] if found else [Failure("FileCheck passed, under `not`", last.location, [])]
                )
            for failure in found:
                failure.details.append(f"from the RUN line at line {last.location.line}")
            failures += found
        return failures


def _refuse_harm(stage: Stage, scratch: str) -> None:
    if stage.redirections.get("<") == "-":
        raise MirError("a RUN line cannot read the standard input of gisel check", stage.location)
    written = [file for operator, file in stage.redirections.items() if operator != "<"]
    if stage.options is None:
        if stage.arguments[:1] == ["check"]:
            raise MirError("a RUN line cannot run gisel check", stage.location.at("check"))
        options = _options_of(stage)
        written += [options["output"]] if options.get("output") not in (None, "-") else []
        written += [options["out_dir"]] if options.get("out_dir") is not None else []
        for name, flag in _RUNS_CODE.items():
            if options.get(name):
                cause = f"a RUN line cannot give {flag}: a fixture is data, and runs no code"
                raise MirError(cause, stage.location.at(flag))
    for file in written:
        if file != os.devnull and os.path.dirname(os.path.realpath(file)) != os.path.realpath(
            scratch
        ):
            cause = f"a RUN line can write only to %t and {os.devnull}, not to {file}"
            raise MirError(cause, stage.location.at(file))


def _options_of(stage: Stage) -> dict[str, Any]:
    """As the command will read them, in whatever spelling. One that cannot parse does nothing."""
    with contextlib.suppress(SystemExit), _streams("", False):
        return vars(cli.parse_arguments(stage.arguments))
    return {}


@contextlib.contextmanager
def _streams(piped: str, merges_errors: bool) -> Iterator[tuple[io.StringIO, io.StringIO]]:
    out = io.StringIO()
    errors = out if merges_errors else io.StringIO()
    before = sys.stdin, sys.stdout, sys.stderr
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(piped), out, errors
    try:
        yield out, errors
    finally:
        sys.stdin, sys.stdout, sys.stderr = before


def _read(file: str) -> str:
    with open_source(file) as source:
        return "".join(read_lines(source, file))
