"""The bytes of one file: held if they are few, and otherwise read afresh, and checked, on every pass."""

from __future__ import annotations

import io
import shutil
import stat
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from linmod.errors import DataError

SMALL_BYTES = 16 << 20  # up to here, data is read once and kept
TOP_BYTES = 1 << 16

_GZIP, _BZIP2, _XZ = b"\x1f\x8b", b"1AY&SY", b"\xfd7zXZ\0"


class Content:
    def __init__(self, label: str, source: Path | IO[bytes], *, hold: bool = True) -> None:
        """`label` is the name in messages. With `hold`, small content is kept in memory."""
        self.label = label
        self.held: bytes | None = None
        self.path: Path | None = None
        with self._explaining():
            if not isinstance(source, Path):
                self._spool(source)
            elif not stat.S_ISREG((status := source.stat()).st_mode):
                with source.open("rb") as pipe:
                    self._spool(pipe)
            elif hold and status.st_size <= SMALL_BYTES:
                self.held = source.read_bytes()
            else:
                self.path = source.absolute()
            self._stamp = self._stamp_now()
            with self._open_raw() as file:
                self._magic = file.read(10)
        self.compressed = self._magic.startswith((_GZIP, _XZ)) or self._magic[4:] == _BZIP2
        self.small = self.held is not None
        if self.small and self.compressed:
            unpacked = self.head(SMALL_BYTES + 1)
            if len(unpacked) <= SMALL_BYTES:
                self.held, self.compressed = unpacked, False
            else:
                self.small = False

    def _spool(self, stream: IO[bytes]) -> None:
        """Keep what can be read only once, in a temporary file if it is long."""
        first = stream.read(SMALL_BYTES + 1)
        if len(first) <= SMALL_BYTES:
            self.held = first
            return
        import tempfile

        with tempfile.NamedTemporaryFile(prefix="linmod-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            copy.write(first)
            shutil.copyfileobj(stream, copy)

    def _stamp_now(self) -> tuple[int, int, int] | None:
        if self.path is None:
            return None
        status = self.path.stat()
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
        return io.BytesIO(self.held or b"") if self.path is None else self.path.open("rb")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes after decompression."""
        self.check()
        with self._explaining(), self._open_raw() as file:
            if self.compressed:
                with self._unpack(file) as unpacked:
                    yield unpacked
            else:
                yield file
        self.check()

    def _unpack(self, file: IO[bytes]) -> IO[bytes]:
        module = "gzip" if self._magic.startswith(_GZIP) else "lzma" if self._magic.startswith(_XZ) else "bz2"
        return cast("IO[bytes]", __import__(module).open(file))

    def head(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def encoding(self) -> str:
        """As judged from the beginning."""
        top = self.head(TOP_BYTES)
        if len(top) == TOP_BYTES and not _is_wide(top):
            top = top.rstrip(bytes(range(128, 256)))  # perhaps half a character
        return encoding_of(top, self.label)

    def for_library(self) -> Path | bytes:
        """What another library's reader can take."""
        self.check()
        return self.head() if self.path is None or self.compressed else self.path

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.strerror:
                raise DataError(f"Cannot read {self.label}: {error.strerror}.") from None
            if isinstance(error, OSError | EOFError | zlib.error) or type(error).__name__ == "LZMAError":
                raise damaged(self.label, "compressed file", error) from None
            raise


def damaged(label: str, form: str, error: BaseException) -> DataError:
    reason = str(error).strip().partition("\n")[0][:200]
    return DataError(f"{label} is cut short, damaged or not a valid {form} ({reason}). Copy or export it again.")


def encoding_of(sample: bytes, label: str) -> str:
    """One of the encodings that spreadsheets save in."""
    wide = _is_wide(sample)
    if sample.isascii() and not wide:
        return "utf-8"
    from charset_normalizer import from_bytes

    allowed = ["utf_16", "utf_16_le", "utf_16_be"] if wide else ["utf_8", "cp1252"]
    matches = from_bytes(sample, cp_isolation=allowed, threshold=100, preemptive_behaviour=False)
    # Tables are no prose, so the library's ranking says less than the fact that the bytes are valid UTF-8.
    best = next((match for match in matches if "utf_8" in match.could_be_from_charset), matches.best())
    if best is None:
        raise undecodable(label, "UTF-8, UTF-16 or Windows-1252")
    return best.encoding.replace("_", "-")


def _is_wide(sample: bytes) -> bool:
    """In UTF-16 every digit and separator has a zero byte."""
    return b"\0" in sample and 20 * sample.count(0) > len(sample)


def undecodable(label: str, encoding: str) -> DataError:
    return DataError(f"{label} is not text in {encoding}. Save it as UTF-8, or give the option `encoding`.")
