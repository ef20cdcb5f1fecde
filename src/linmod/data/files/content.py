"""The bytes of one file: held if they are few, and otherwise read afresh, and checked, on every pass."""

from __future__ import annotations

import functools
import importlib
import io
import itertools
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from linmod.data.spool import Spool
from linmod.errors import DataError

SMALL_BYTES = 16 << 20  # the size up to which data is read once and kept
TOP_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 20
_ENCODING_SAMPLE_BYTES = 16 << 20

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_UNPACKERS = {  # the module for each kind of compressed file, by its first bytes
    rb"\x1f\x8b": "gzip",
    rb"BZh.1AY&SY": "bz2",
    rb"\xfd7zXZ\x00": "lzma",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _ZSTD,
}


def is_small(size: int) -> bool:
    return size <= SMALL_BYTES


class Content:
    def __init__(self, label: str, source: Path | IO[bytes], *, hold: bool = True) -> None:
        """`label` is the name in messages. With `hold`, small content is kept in memory."""
        self.label = label
        self._store: bytes | Path | Spool
        with self._explaining():
            if not isinstance(source, Path):
                self._store = _keep(source)
            elif not stat.S_ISREG((status := source.stat()).st_mode):
                with source.open("rb") as pipe:
                    self._store = _keep(pipe)
            elif hold and is_small(status.st_size):
                self._store = source.read_bytes()
            else:
                self._store = source.absolute()
            self._stamp = self._stamp_now()
            with self._open_raw() as file:
                magic = file.read(10)
        self._unpacker = next((module for start, module in _UNPACKERS.items() if re.match(start, magic)), "")
        self.compressed = bool(self._unpacker)
        self.small = isinstance(self._store, bytes)
        if self.small and self.compressed:
            unpacked = self.head(SMALL_BYTES + 1)
            if is_small(len(unpacked)):
                self._store, self.compressed = unpacked, False
            else:
                self.small = False

    def _stamp_now(self) -> tuple[int, int, int] | None:
        if not isinstance(self._store, Path):
            return None
        status = self._store.stat()
        return status.st_size, status.st_mtime_ns, status.st_ino

    def check(self) -> None:
        try:
            same = self._stamp_now() == self._stamp
        except OSError:
            same = False
        if not same:
            raise DataError(
                f"{self.label} changed while it was in use. Fit the model again, once the file is complete."
            )

    def _open_raw(self) -> IO[bytes]:
        if isinstance(self._store, Spool):
            return io.BufferedReader(_Joined(iter(self._store)))
        return self._store.open("rb") if isinstance(self._store, Path) else io.BytesIO(self._store)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes after decompression."""
        self.check()
        with self._explaining(), self._open_raw() as file:
            if self.compressed:
                with importlib.import_module(self._unpacker).open(file) as unpacked:
                    yield unpacked
            else:
                yield file
        self.check()

    def head(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def encoding(self) -> str:
        """The encoding of the text, judged from its beginning."""
        top = self.head(TOP_BYTES)
        if len(top) == TOP_BYTES:
            while not top[-1:].isascii():  # perhaps half a character; two bytes at a time, for UTF-16
                top = top[:-2]
        encoding = encoding_of(top, self.label)
        # The only accent at the top may be a stray byte.
        return "utf-8" if encoding == "cp1252" and _is_mostly_utf8(self.head(_ENCODING_SAMPLE_BYTES)) else encoding

    def for_library(self) -> Path | bytes:
        """The path, or the bytes if the file is held or compressed, for another library's reader."""
        self.check()
        return self._store if isinstance(self._store, Path) and not self.compressed else self.head()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.strerror:
                raise DataError(f"Cannot read {self.label}: {error.strerror}.") from None
            if isinstance(error, OSError | EOFError | zlib.error) or type(error).__name__ in ("LZMAError", "ZstdError"):
                raise damaged(self.label, "compressed file", error) from None
            raise


def _keep(stream: IO[bytes]) -> bytes | Spool:
    """A copy of a stream that can be read only once: in memory if it is small, and otherwise on disk."""
    first = stream.read(SMALL_BYTES + 1)
    if is_small(len(first)):
        return first
    return Spool(itertools.chain([first], iter(functools.partial(stream.read, _CHUNK_BYTES), b"")))


class _Joined(io.RawIOBase):
    """Chunks of bytes, none of them empty, as one file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)


def damaged(label: str, form: str, error: BaseException) -> DataError:
    reason = str(error).strip().partition("\n")[0][:200]
    return DataError(f"{label} is cut short, damaged or not a valid {form} ({reason}). Copy or export it again.")


def encoding_of(sample: bytes, label: str) -> str:
    """One of the encodings that spreadsheets save in.

    The detector is not offered UTF-8. It takes some valid UTF-8, such as "€5,°", for Windows-1252, and so it does
    any UTF-8 with one stray byte.
    """
    if sample.isascii() or _is_mostly_utf8(sample):
        return "utf-8"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=["utf_16", "cp1252"], threshold=100, preemptive_behaviour=False).best()
    if best is None:
        raise undecodable(label, "UTF-8, UTF-16 or Windows-1252")
    return best.encoding.replace("_", "-")


def _is_mostly_utf8(sample: bytes) -> bool:
    """Whether valid accents outnumber invalid bytes. Those bytes are then faults, and no sign of Windows-1252."""
    text = sample.decode(errors="ignore")
    accents, strays = len(text) - len(text.encode("ascii", "ignore")), len(sample) - len(text.encode())
    return accents >= strays and "\0" not in text


def undecodable(label: str, encoding: str) -> DataError:
    return DataError(f"{label} is not text in {encoding}. Save it as UTF-8, or give the option `encoding`.")
