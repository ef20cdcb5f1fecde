"""Cutting delimited text into blocks of whole rows, and checking their shape at the speed of memory."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import IO, Any, AnyStr

import numpy as np
from numpy.typing import NDArray

_LONGEST_CELL = 1 << 24  # bytes that are searched for the end of a quoted cell with line breaks
_CACHED = 1 << 18  # bytes that stay in the cache between two steps


def cut_rows(file: IO[Any], size: int) -> Iterator[tuple[bytes, bool]]:
    """Blocks of about `size` bytes, in UTF-8 if the file is in text mode, and whether each is the last.

    A short remainder joins the block before it, so that the last block holds all the notes below the table.
    """
    if isinstance(file, io.BufferedReader) and file.seekable():
        return _cut_by_seeking(file, size)
    return _cut_by_reading_ahead(file, size)


def _cut_by_seeking(file: IO[bytes], size: int) -> Iterator[tuple[bytes, bool]]:
    """Each block's end is found before the block is read, which saves copying it."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    while start < end:
        file.seek(start + size)
        stop = start + size + len(file.readline())
        file.seek(start)
        block = _to_end_of_row(file, file.read(stop - start if end - stop >= size // 2 else end - start))
        if end - file.tell() < size // 2:
            block += file.read()
        start = file.tell() if block else end
        yield block, start >= end


def _cut_by_reading_ahead(file: IO[Any], size: int) -> Iterator[tuple[bytes, bool]]:
    def next_block() -> bytes:
        return _to_end_of_row(file, _as_bytes(file.read(size) + file.readline()))

    block = next_block()
    while block:
        following = next_block()
        if len(following) < size // 2:
            block, following = block + following, b""
        yield block, not following
        block = following


def _to_end_of_row(file: IO[Any], lines: bytes) -> bytes:
    """The lines just read, with as many more as close a quoted cell that they leave open."""
    return lines + _rest_of_quote(file) if b'"' in lines and count(lines, '"') % 2 else lines


def _rest_of_quote(file: IO[Any]) -> bytes:
    """The lines up to the end of a quoted cell. If there is no end nearby, the mark was just a character."""
    rest = bytearray()
    while len(rest) < _LONGEST_CELL and (line := _as_bytes(file.readline())):
        rest += line
        if line.count(b'"') % 2:
            break
    return bytes(rest)


def _as_bytes(text: AnyStr) -> bytes:
    return text.encode() if isinstance(text, str) else text


def count(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    data = np.frombuffer(block, np.uint8)
    return sum(int(np.count_nonzero(data[i : i + _CACHED] == ord(character))) for i in range(0, len(data), _CACHED))


def is_even(block: bytes, separator: str, width: int) -> bool:
    """Whether every row has `width` cells. It works on a bit per byte, 64 at a time."""
    if not block.endswith(b"\n"):
        block += b"\n"
    separators, ends = _bits(block, separator), _bits(block, "\n")
    if b'"' in block:
        outside = ~_between(_bits(block, '"'))
        separators &= outside
        ends &= outside

    # Each line end takes `width - 1` separators off the count, which must then stand at zero.
    words = np.flatnonzero(ends)
    balance = _before(separators)[words] - (width - 1) * _before(ends[words])
    separators, ends = separators[words], ends[words]
    while len(ends):
        balance -= width - 1
        below = ends - np.uint64(1)
        if (balance + np.bitwise_count(separators & (below ^ ends))).any():
            return False
        ends &= below  # on to the next line end in each word
        more = np.flatnonzero(ends)
        balance, separators, ends = balance[more], separators[more], ends[more]
    return True


def _bits(block: bytes, character: str) -> NDArray[np.uint64]:
    packed = np.packbits(np.frombuffer(block, np.uint8) == ord(character), bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


def _before(bits: NDArray[np.uint64]) -> NDArray[np.int64]:
    """How many bits are set in the words before each."""
    counts = np.bitwise_count(bits)
    return np.cumsum(counts, dtype=np.int64) - counts


def _between(quotes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The bits that an odd number of quotes precede."""
    open_at_start = -(_before(quotes) & 1)
    for shift in (1, 2, 4, 8, 16, 32):
        quotes ^= quotes << np.uint64(shift)
    return quotes ^ open_at_start.view(np.uint64)
