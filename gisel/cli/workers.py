"""The processes behind -j."""

from __future__ import annotations

import contextlib
import functools
import io
import signal
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from gisel import plugins
from mir import Location, MirError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")


@contextlib.contextmanager
def worker_pool(
    jobs: int, start: Callable[[], object] | None = None, file: str | None = None
) -> Iterator[Executor]:
    """Each worker has the plugins, and calls `start` first. A killed one is an error in `file`."""
    # Not multiprocessing.Pool, which can deadlock when it is ended early.
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    class Pool(ProcessPoolExecutor):
        def submit(self, work: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
            task = functools.partial(work, *arguments, **named)
            return super().submit(plugins.in_worker, task)

    setup = list(plugins.loaded_files()), start
    pool = Pool(jobs, initializer=_start_worker, initargs=setup)
    try:
        yield pool
    except BrokenExecutor:
        cause = "a worker process was killed; is memory short?"
        raise MirError(cause, Location(file) if file else None) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(plugin_files: list[str], start: Callable[[], object] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    with contextlib.redirect_stderr(io.StringIO()):  # the parent has shown what they print
        plugins.load_plugins(*plugin_files)  # only a forked worker has them already
    if start:
        start()
