"""A temporary copy of data that can be read only once."""

from __future__ import annotations

import mmap
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any

from linmod.errors import DataError

MEMORY_BYTES = 1 << 26


class Spool:
    """Chunks of bytes, numbered as they are added: the first ones in memory, and the rest in a temporary file.

    The file has no name, so the system removes it however the process ends. Reading moves no file position, so
    threads and forked processes can share a spool once it is written.
    """

    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self._chunks: list[bytes | tuple[int, int]] = []  # the bytes, or where they start and stop in the file
        self._size = 0
        self._file: IO[bytes] | None = None
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: bytes) -> int:
        self._size += len(chunk)
        try:
            self._chunks.append(chunk if self._size <= MEMORY_BYTES or not chunk else self._write(chunk))
        except OSError as error:
            self.close()
            raise DataError(
                f"This data can be read only once, and there is no room for a temporary copy: {error.strerror}. "
                "Set TMPDIR to a folder with more space, or save the data as Parquet and give its path."
            ) from error
        return len(self._chunks) - 1

    def __getitem__(self, number: int) -> bytes:
        chunk = self._chunks[number]
        if isinstance(chunk, bytes):
            return chunk
        assert self._file is not None
        start, stop = chunk
        margin = start % mmap.ALLOCATIONGRANULARITY
        with mmap.mmap(
            self._file.fileno(), stop - start + margin, access=mmap.ACCESS_READ, offset=start - margin
        ) as window:
            return window[margin:]

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self._chunks)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (list(self),)

    def close(self) -> None:
        """Free the file now, and not when the spool is no longer used."""
        if self._file is not None:
            self._file.close()

    def _write(self, chunk: bytes) -> tuple[int, int]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="linmod-", buffering=0)  # noqa: SIM115 - it outlives the call
            weakref.finalize(self, self._file.close)
        start = self._file.tell()
        rest = memoryview(chunk)
        while rest:
            rest = rest[self._file.write(rest) :]
        return start, start + len(chunk)
