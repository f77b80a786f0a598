"""The processes behind -j."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from mir import Location, MirError

if TYPE_CHECKING:
    from concurrent.futures import Executor


@contextlib.contextmanager
def worker_pool(
    jobs: int, start: Callable[[], object] | None = None, file: str | None = None
) -> Iterator[Executor]:
    """Each worker calls `start` first. If one is killed, that is an error in `file`."""
    # Not multiprocessing.Pool, which can deadlock when it is ended early.
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(start,))
    try:
        yield pool
    except BrokenExecutor:
        cause = "a worker process was killed; is memory short?"
        raise MirError(cause, Location(file) if file else None) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(start: Callable[[], object] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    if start:
        start()
