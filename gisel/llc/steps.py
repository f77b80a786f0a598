"""Runs llc's passes on a source, and gives each function as it is before and after each of them.

To see the code after a pass, llc is run afresh from the source up to that pass. So each pass is
given just what it would get in one go, and nothing is lost in printing and reading MIR.
"""

from __future__ import annotations

import collections
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from gisel.llc.files import BEFORE_ANY_PASS, NAMELESS, ir_in, with_named_functions
from gisel.llc.listing import Code, Listing
from gisel.llc.lit import RunLine
from gisel.llc.passes import KNOWN_BITS, TRANSLATOR, PassRun, pipeline
from gisel.llc.plans import MARKS, Plan, Request
from gisel.llc.program import LlcError, Printed
from gisel.llc.results import (
    GO_ON,
    SAY_WHY,
    Failure,
    Result,
    listing_in,
    pass_on_warnings,
    refusals,
    results_in,
    results_of,
)
from gisel.llc.sources import Source
from mir import Location, MirError
from mir.internal import KEEP_BYTES, choose_target


class Step(NamedTuple):
    function: str  # empty if llc failed before there were any
    run: PassRun  # of the one pass, or of none if llc failed before that
    before: Code | None  # None if it was not asked for
    after: Result
    # Prints the code that a witness is for. It is empty if the source is that code, and None if llc
    # would not make that code of the file as it stands.
    command: str | None = ""


def steps(source: Source, request: Request) -> Iterator[Step]:
    """Raises MirError if the source cannot be read, or a pass is unknown."""
    for line in request.lines(source):
        tracer = _Tracer(source, request, line.run.of(()))
        try:
            yield from tracer.steps(line)
        except LlcError as error:
            cause, place = error.cause.replace("<stdin>:", "line "), None
            if source.ir and cause != error.cause:
                place = error.located(source.file, source.ir)
            yield Step("", tracer.run, None, Failure(cause, error=place))


@attrs.define
class _Tracer:
    source: Source
    request: Request
    run: PassRun

    def steps(self, line: RunLine) -> Iterator[Step]:
        source, request = self.source, self.request
        if source.ir:
            printed = self._translated()
            first = listing_in(printed, self.run)
            refused = refusals(printed, first)
        else:
            first, refused = Listing.read(source.mir, source.file, self.run), {}
        if not first.context.target:
            raise MirError("nothing here names a target: give -mtriple", Location(source.file))
        self.run = attrs.evolve(self.run, triple=first.context.target.triple)
        line = line._replace(run=self.run.of(line.run.passes))

        groups = collections.defaultdict(list)
        for name in filter(lambda name: request.function in (None, name), first.documents):
            if name in refused:
                yield Step(name, self.run.of([TRANSLATOR]), None, refused[name])
            elif "body" in first[name].document.header.sections:
                marks = (*MARKS.values(), "selected")
                groups[frozenset(x for x in marks if first.is_marked(name, x))].append(name)
        for done, names in groups.items():
            if "selected" not in done:
                if KNOWN_BITS in (request.passes or line.run.passes):
                    yield from self._claims(first, names)
                yield from self._follow(
                    first, names, request.plan(line, done, is_ir=bool(source.ir))
                )

    def _translated(self) -> Printed:
        source = self.source
        choose_target(self.run.target_arguments, source.triple)  # which refuses a misspelt one
        printed = self._from_ir(TRANSLATOR)
        pass_on_warnings(printed, source.file)
        if not NAMELESS.search(printed.output.decode(errors=KEEP_BYTES)):
            return printed
        as_text = self.request.llc.run([*self.run.settings, BEFORE_ANY_PASS], source.ir).output
        named = with_named_functions(ir_in(as_text)).encode(errors=KEEP_BYTES)
        self.source = attrs.evolve(source, ir=named, is_verbatim=False)
        return self._from_ir(TRANSLATOR)

    def _claims(self, first: Listing, names: list[str]) -> Iterator[Step]:
        run = self.run.of([KNOWN_BITS])
        results = results_of(self.request.llc, run, first, names)
        command: str | None = ""
        if self.source.ir:
            command = self._command([TRANSLATOR], from_ir=True) if self.source.is_verbatim else None
        return (Step(name, run, first[name], results[name], command) for name in names)

    def _follow(self, first: Listing, names: list[str], plan: Plan) -> Iterator[Step]:
        llc, passes = self.request.llc, plan.passes
        is_usual = bool(self.source.ir and passes) and {*passes} <= {*pipeline(llc, self.run)}
        if not self.source.ir and all(
            "regbank" in name and "combiner" not in name for name in passes
        ):
            first = first.with_values_kept()  # these passes take a use of any type
        source = self.source
        is_repeatable = source.is_verbatim and bool(source.ir or first.is_as_in(source.mir, names))
        before, seen = {name: first[name] for name in names}, 0  # after so many passes
        origin, start = None if is_usual else first, 0  # the MIR that llc starts from, likewise
        for count, name in enumerate(passes, 1):
            if not before or {*passes[count - 1 : count + 1]}.isdisjoint(plan.checked):
                continue
            if origin is None:
                try:
                    results = results_in(self._from_ir(name), self.run, list(before))
                except LlcError:  # IR cannot be cut into functions, so go on from the latest MIR
                    origin, start, is_repeatable = Listing.of(before.values()), seen, False
            if origin is not None:
                results = results_of(llc, self.run.of(passes[start:count]), origin, list(before))
            is_repeatable &= not any(isinstance(each, Failure) for each in results.values())
            command = self._command(passes[:count], from_ir=is_usual) if is_repeatable else None
            for function, code in before.items():
                if name in plan.checked or not isinstance(results[function], Code):
                    own = code if seen == count - 1 else None
                    yield Step(function, self.run.of([name]), own, results[function], command)
            before = {each: after for each in before if isinstance(after := results[each], Code)}
            seen = count

    def _from_ir(self, last: str) -> Printed:
        return self.request.llc.run([*self._stopping_after(last), SAY_WHY], self.source.ir)

    def _stopping_after(self, last: str) -> list[str]:
        return [*self.run.settings, "-global-isel", GO_ON, f"-stop-after={last}"]

    def _command(self, passes: Sequence[str], *, from_ir: bool) -> str:
        def line(arguments: list[str]) -> str:
            return shlex.join([self.request.llc.path, *arguments, "-o", "-"])

        file = "" if self.source.file == "-" else f" < {shlex.quote(self.source.file)}"
        if from_ir:
            return line(self._stopping_after(passes[-1])) + file
        on_mir = line(["-x", "mir", *self.run.of(passes).arguments, GO_ON])
        if self.source.ir:
            return f"{line(self._stopping_after(TRANSLATOR))}{file} | {on_mir}"
        return on_mir + file
