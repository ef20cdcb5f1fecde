"""Threads for the passes over the data. NumPy and Polars release the interpreter's lock, so threads suffice."""

from __future__ import annotations

import contextvars
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, TypeVar

from linmod.blas import serial_blas

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2  # items in flight per thread: one at work and one waiting
_worker = threading.local()


def thread_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_ordered(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map` on a thread per core. The calling thread draws `items`, only a little ahead of the results."""
    remaining = iter(items)
    head = list(itertools.islice(remaining, 2))
    alone = len(head) < 2 or getattr(_worker, "busy", False)  # inside a worker, every core is taken already
    # A plain chain would keep the first two items alive to the end.
    everything = itertools.chain((head.pop(0) for _ in range(len(head))), remaining)
    yield from map(function, everything) if alone else _map_on_pool(function, everything)


def _map_on_pool(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    from concurrent.futures import ThreadPoolExecutor

    threads = thread_count()
    # A pool per pass costs a fraction of a millisecond, and leaves no threads for a fork to lose.
    pool = ThreadPoolExecutor(threads, "linmod", initializer=setattr, initargs=(_worker, "busy", True))
    pending: deque[Future[R]] = deque()
    with serial_blas:
        try:
            for item in items:
                # The context carries the caller's `np.errstate`.
                pending.append(pool.submit(contextvars.copy_context().run, function, item))
                if len(pending) > _AHEAD * threads:
                    yield _result(pending.popleft())
            while pending:
                yield _result(pending.popleft())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _result(future: Future[R]) -> R:
    """Wait in short spells, because Ctrl-C does not interrupt a wait for a lock on Windows."""
    while True:
        try:
            future.exception(timeout=0.1)
        except TimeoutError:
            continue
        return future.result()
