"""A document as strict JSON text, and the checksum that any reformatting of that text keeps.

The standard library reads the JSON, because msgspec refuses the lone surrogates that a file's name can hold.
"""

from __future__ import annotations

import hashlib
import json
import struct
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from linmod.arrays import Floats

_INDENT = "  "
_DEEPEST_LAID_OUT = 4  # anything nested more deeply stays on one line


def as_document(part: Any) -> Any:
    """A part of a saved model as dicts and lists. Arrays stay, since lists take four times their memory."""
    if isinstance(part, msgspec.Struct):
        part = msgspec.structs.asdict(part)
    if isinstance(part, dict):
        return {name: as_document(value) for name, value in part.items()}
    return list(map(as_document, part)) if isinstance(part, list) else part


def json_chunks(value: Any, depth: int = 0) -> Iterator[str]:
    """JSON with a line for each entry and for each row of a matrix. A number that is not finite is a ValueError."""
    if depth >= _DEEPEST_LAID_OUT or not _needs_lines(value):
        yield _one_line(value)
        return
    if isinstance(value, dict):
        opening, closing = "{}"
        entries = ((f"{_one_line(key)}: ", json_chunks(item, depth + 1)) for key, item in value.items())
    else:
        opening, closing = "[]"
        entries = (("", json_chunks(item, _DEEPEST_LAID_OUT)) for item in value)
    for index, (key, chunks) in enumerate(entries):
        yield f"{',' if index else opening}\n{_INDENT * (depth + 1)}{key}"
        yield from chunks
    yield f"\n{_INDENT * depth}{closing}"


def _needs_lines(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value)
    return isinstance(value, list | np.ndarray) and len(value) > 0 and not np.isscalar(value[0])


def _one_line(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not np.isfinite(value).all():
        raise ValueError("JSON has only finite numbers")
    # Both libraries spell a float exactly, and msgspec does so several times faster.
    return msgspec.json.encode(value.tolist()).decode().replace(",", ", ")


def parse_document(content: bytes) -> Any:
    """Every number becomes a float, as in JSON itself, where 2 and 2.0 are the same."""
    return json.loads(content, parse_int=float, parse_constant=_refuse)


def _refuse(token: str) -> None:
    raise ValueError(f"{token} is not JSON")


def checksum(document: dict[str, Any]) -> str:
    """The SHA-256 of the document's values, without its `sha256` entry."""
    digest = hashlib.sha256()
    for chunk in _canonical({key: value for key, value in document.items() if key != "sha256"}):
        digest.update(chunk)
    return digest.hexdigest()


def _canonical(value: Any) -> Iterator[bytes]:
    """The encoding that docs/saved-models.md defines: a letter for the value's type, and then its content."""
    if value is None or isinstance(value, bool):
        yield {None: b"n", False: b"f", True: b"t"}[value]
    elif isinstance(value, int | float):
        yield struct.pack("<cd", b"d", value)
    elif isinstance(value, str):
        text = value.encode(errors="surrogatepass")
        yield struct.pack("<cQ", b"s", len(text)) + text
    elif isinstance(value, dict):
        yield struct.pack("<cQ", b"o", len(value))
        for key in sorted(value):
            yield from _canonical(key)
            yield from _canonical(value[key])
    else:
        yield struct.pack("<cQ", b"a", len(value))
        is_vector = value.ndim == 1 if isinstance(value, np.ndarray) else set(map(type, value)) == {float}
        if is_vector:
            yield _canonical_numbers(value)
        else:
            for item in value:
                yield from _canonical(item)


def _canonical_numbers(numbers: Floats | list[float]) -> bytes:
    """The bytes that `_canonical` gives for each of the numbers, without a loop in Python."""
    tagged = np.empty(len(numbers), [("tag", "S1"), ("number", "<f8")])
    tagged["tag"], tagged["number"] = b"d", numbers
    return tagged.tobytes()
