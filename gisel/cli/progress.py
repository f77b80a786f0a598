"""Progress on a terminal, once a run has proved to be long. A pipe gets nothing."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Self

from mir.internal import printable

if TYPE_CHECKING:
    import rich.progress

_PATIENCE = 1.0  # seconds


class Progress:
    """Counts things done, inside a `with` block."""

    def __init__(self, title: str, unit: str = "functions", total: int | None = None) -> None:
        self._title, self._unit, self._total = printable(title), unit, total
        self._count, self._start = 0, time.monotonic()
        self._is_wanted = sys.stderr.isatty()
        self._display: rich.progress.Progress | None = None

    def advance(self) -> None:
        self._count += 1
        if self._is_wanted and time.monotonic() - self._start > _PATIENCE:
            self._display = self._display or self._open()
            self._display.update(self._display.task_ids[0], completed=self._count)

    def _open(self) -> rich.progress.Progress:
        from rich import console, progress

        display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.MofNCompleteColumn()
            if self._total
            else progress.TextColumn("{task.completed}"),
            progress.TextColumn(self._unit),
            console=console.Console(stderr=True, soft_wrap=True),
            transient=True,
            # Results bound for the same terminal are printed above the progress line.
            redirect_stdout=sys.stdout.isatty(),
        )
        display.add_task(self._title, total=self._total)
        display.start()
        return display

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._display:
            self._display.stop()
