"""Runs a command's work on each function of a file: streamed, in order, on one process or many."""

from __future__ import annotations

import argparse
import collections
import contextlib
import functools
import gc
import itertools
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Generic, TypeVar

import attrs

from gisel.cli.options import target_arguments
from gisel.cli.output import report
from gisel.cli.progress import Progress
from gisel.cli.remarks import Remark, overridden_cpu, remarks_on
from gisel.cli.workers import worker_pool
from mir import Function, Location, MirError, MirWarning
from mir.internal import Document, FileContext, FileReader, open_source, suggestion

T = TypeVar("T")

_BATCH_SIZE = 1 << 18  # characters of MIR between two collections of garbage


@attrs.frozen
class _Outcome(Generic[T]):
    """All that the work on one function leaves, in a form that can cross processes."""

    result: T
    remarks: list[Remark]
    cpu: str
    declared: dict[str, tuple[str, tuple[str, ...], str]]


class FunctionStream:
    """One file's functions. `context.ir` and `names` are complete once `map` has ended."""

    def __init__(self, arguments: argparse.Namespace, reader: FileReader) -> None:
        self.context = reader.context
        self.names: list[str] = []
        self._arguments, self._reader = arguments, reader

    def map(self, work: Callable[[Function], T], *, every_function: bool = False) -> Iterator[T]:
        """The results of `work`, which must be picklable, as must they. SSA faults are warned of.

        Only the function that --function names is worked on, unless `every_function` is set.
        """
        jobs = getattr(self._arguments, "jobs", 1)
        batches = _batches(self._documents(None if every_function else self._arguments.function))
        outcomes = (
            _in_pool(self.context, work, batches, jobs)
            if jobs > 1
            else _here(self.context, work, batches)
        )
        asked_cpu = self._arguments.cpu
        with contextlib.closing(outcomes), Progress(self.context.file) as progress:
            for outcome in outcomes:
                if isinstance(outcome, MirError):
                    raise outcome
                if isinstance(outcome, MirWarning):
                    warnings.warn(outcome, stacklevel=1)
                    continue
                if asked_cpu and outcome.cpu != asked_cpu:
                    report(*overridden_cpu(outcome.cpu, self.context.file))
                    asked_cpu = None
                for remark in outcome.remarks:
                    report(*remark)
                self.context.ir.added.update(outcome.declared)
                progress.advance()
                yield outcome.result

    def _documents(self, only: str | None) -> Iterator[Document]:
        for document in self._reader:
            self.names.append(document.name)
            if only in (None, document.name):
                yield document
        wanted = self._arguments.function
        if wanted is not None and wanted not in self.names:
            cause = f"no function is called '{wanted}'{suggestion(wanted, self.names)}"
            raise MirError(cause, Location(self.context.file))


@contextlib.contextmanager
def open_functions(arguments: argparse.Namespace, file: str) -> Iterator[FunctionStream]:
    # The IR is all cycles, so the collector would scan each function many times as it grows.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with open_source(file) as source:
            reader = FileReader(source, file, target_arguments(arguments))
            for warning in reader.context.misspellings:
                warnings.warn(warning, stacklevel=1)
            yield FunctionStream(arguments, reader)
    finally:
        if was_collecting:
            gc.enable()


def each_file(files: Iterable[str], handle: Callable[[str], int]) -> int:
    """The worst status that `handle` gives. A bad file is reported, and does not stop the rest."""
    status = 0
    for file in files:
        try:
            status = max(status, handle(file))
        except MirError as error:
            report(error)
            status = 2
    return status


_Message = MirError | MirWarning
_Batch = list[Document | MirError]


def _batches(documents: Iterator[Document]) -> Iterator[_Batch]:
    """An error takes its place in line, so that what comes out before it is always the same."""
    batch: _Batch = []
    size = 0
    try:
        for document in documents:
            batch.append(document)
            size += sum(len(section.text) for section in document.header.sections.values())
            if size > _BATCH_SIZE:
                yield batch
                batch, size = [], 0
    except MirError as error:
        batch.append(error)
    yield batch


def _work_on(
    context: FileContext, work: Callable[[Function], T], batch: _Batch
) -> list[_Outcome[T] | _Message]:
    gc.collect(0)  # what the batch before has left
    outcomes: list[_Outcome[T] | _Message] = []
    try:
        for document in batch:
            if isinstance(document, MirError):
                raise document
            function = context.parse(document)
            outcomes += function.misspellings  # first, since the work may refuse the function
            try:
                result = work(function)
            except Exception as error:
                error.add_note(f"on the function '{function.name}' of {context.file}")
                raise
            outcomes.append(
                _Outcome(result, remarks_on(function), function.target.cpu, dict(context.ir.added))
            )
            _dismantle(function)
    except MirError as error:
        outcomes.append(error)
    return outcomes


def _dismantle(function: Function) -> None:
    """Breaks the code's cycles, so that it is freed at once and the collector never scans it."""
    for block in function.blocks:
        instruction, block.first, block.last = block.first, None, None
        while instruction is not None:
            instruction.prev, instruction.next, instruction = None, None, instruction.next
    function.definitions.clear()
    function.user_lists = None


def _here(
    context: FileContext, work: Callable[[Function], T], batches: Iterator[_Batch]
) -> Generator[_Outcome[T] | _Message, None, None]:
    for batch in batches:
        yield from _work_on(context, work, batch)


def _in_pool(
    context: FileContext, work: Callable[[Function], T], batches: Iterator[_Batch], jobs: int
) -> Generator[_Outcome[T] | _Message, None, None]:
    first = list(itertools.islice(batches, jobs))
    if len(first) == 1:  # not worth a process
        yield from _here(context, work, iter(first))
        return
    start = functools.partial(_start_worker, context, work)
    with worker_pool(len(first), start, context.file) as pool:
        waiting = collections.deque(pool.submit(_work_in_worker, batch) for batch in first)
        for batch in batches:  # `pool.map` would read the whole input ahead
            waiting.append(pool.submit(_work_in_worker, batch))
            if len(waiting) > 2 * jobs:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()


_worker_task: tuple[FileContext, Callable[[Function], Any]]


def _start_worker(context: FileContext, work: Callable[[Function], Any]) -> None:
    global _worker_task
    _worker_task = context, work
    gc.disable()


def _work_in_worker(batch: _Batch) -> list[_Outcome[Any] | _Message]:
    return _work_on(*_worker_task, batch)
