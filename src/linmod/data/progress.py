"""A progress bar for long passes, shown only where a person is watching."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

DELAY = 1.0  # seconds before the bar appears
_screen = threading.Lock()  # one bar at a time


def track(steps: Iterable[tuple[int, T]], total: int | None) -> Generator[T, None, None]:
    """Yield the results in `steps`, each of which comes with the number of rows that it covers."""
    due = time.monotonic() + DELAY
    bar: Progress | None = None
    done = 0
    try:
        for rows, result in steps:
            done += rows
            if bar is None and time.monotonic() >= due and _is_watched() and _screen.acquire(blocking=False):
                bar = _new_bar(total)
                bar.start()
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)
            yield result
    finally:
        if bar is not None:
            bar.stop()
            _screen.release()


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _new_bar(total: int | None) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    bar = Progress(
        "Reading",
        BarColumn(),
        "{task.completed:,} rows",
        TimeElapsedColumn() if total is None else TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,  # results may be on their way to a pipe
        redirect_stderr=False,
    )
    bar.add_task("", total=total)
    return bar
