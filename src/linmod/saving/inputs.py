"""The files that data came from, which no output may replace."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from linmod.errors import DataError
from linmod.sources.files.paths import find_files


def files_named(name: str | None) -> Iterator[Path]:
    """The files behind a data set's name, which is a path, a folder, a pattern or several between commas."""
    if name == "-":
        yield Path("/dev/stdin")  # the file, if any, that the shell redirected
    elif name:
        for part in dict.fromkeys([name, *name.split(", ")]):
            with suppress(DataError):
                yield from (found.path for found in find_files(part))
