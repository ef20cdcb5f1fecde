"""Threads for the passes over the data. NumPy and Polars release the interpreter's lock, so threads suffice."""

from __future__ import annotations

import contextvars
import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from linmod.blas import serial_blas

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2  # items in flight per thread: one at work and one waiting
_MOST_SHARE = 1.4  # the pool starts once the calling thread takes so many times one core's share of the processor time
_is_worker = contextvars.ContextVar("is_worker", default=False)


def thread_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_ordered(function: Callable[[T], R], items: Iterable[T], has_reader: bool = False) -> Generator[R, None, None]:
    """`map` on a thread per core. One is the calling thread, which draws `items` only a little ahead of the results.

    `has_reader` says that the items may come from a reader with threads of its own.
    """
    remaining, share = iter(items), _ThreadShare() if has_reader else None
    head = list(itertools.islice(remaining, 2))
    alone = len(head) < 2 or _is_worker.get()  # inside a worker, every core is taken already
    # A plain chain would keep the first two items alive to the end.
    everything = itertools.chain((head.pop(0) for _ in range(len(head))), remaining)
    if alone:
        yield from map(function, everything)
        return
    with serial_blas:
        # While a reader fills the other cores, more threads would only add their turns at the interpreter's lock.
        if share and share.is_fair():
            for item in everything:
                yield contextvars.copy_context().run(_as_worker, function, item)
                if not share.is_fair():
                    break
        yield from _map_on_pool(function, everything)


class _ThreadShare:
    """The calling thread's part of the processor time that this process takes from here on."""

    def __init__(self) -> None:
        self._own, self._whole = time.thread_time(), time.process_time()

    def is_fair(self) -> bool:
        """Whether other threads have done enough of the work that a pool could gain little."""
        return (time.thread_time() - self._own) * thread_count() <= _MOST_SHARE * (time.process_time() - self._whole)


def _map_on_pool(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    from concurrent.futures import ThreadPoolExecutor

    threads = thread_count()
    # A pool per pass costs a fraction of a millisecond, and leaves no threads for a fork to lose.
    pool = ThreadPoolExecutor(max(threads - 1, 1), "linmod")
    pending: deque[_Task[R]] = deque()
    try:
        for item in items:
            # The context carries the caller's `np.errstate`.
            pending.append(_Task(pool, partial(contextvars.copy_context().run, _as_worker, function, item)))
            if len(pending) > _AHEAD * threads:
                yield _first_result(pending)
        while pending:
            yield _first_result(pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _as_worker(function: Callable[[T], R], item: T) -> R:
    _is_worker.set(True)
    return function(item)


class _Task(Generic[R]):
    """Work that is offered to the pool, and that the calling thread may yet take back."""

    def __init__(self, pool: Executor, work: Callable[[], R]) -> None:
        held = [work]  # emptied by whoever does it, so that the item is not kept alive
        # Not a method: a task that is taken back stays in the pool's queue, and must not keep its result there.
        self._run: Callable[[], R] = lambda: held.pop()()
        self.future = pool.submit(self._run)

    def run_here_unless_begun(self) -> None:
        from concurrent.futures import Future

        if self.future.cancel():
            self.future = Future()
            try:
                self.future.set_result(self._run())
            except Exception as error:  # it is raised in its turn, so that every run meets the same error first
                self.future.set_exception(error)


def _first_result(pending: deque[_Task[R]]) -> R:
    """The calling thread works while it waits. Waking it for each result would hold up the others."""
    for task in pending:
        if pending[0].future.done():
            break
        task.run_here_unless_begun()
    return _result(pending.popleft().future)


def _result(future: Future[R]) -> R:
    """Wait in short spells, because Ctrl-C does not interrupt a wait for a lock on Windows."""
    while True:
        try:
            future.exception(timeout=0.1)
        except TimeoutError:
            continue
        return future.result()
