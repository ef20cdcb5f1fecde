"""A document as strict JSON text, and the checksum that any reformatting of that text keeps."""

from __future__ import annotations

import hashlib
import json
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

_INDENT = "  "
_DEEPEST_LAID_OUT = 4


def pieces_of(value: Any, depth: int = 0) -> Iterator[str]:
    """JSON with a line for each entry and for each row of a matrix. Python spells every float exactly."""
    if depth >= _DEEPEST_LAID_OUT or not _is_tall(value):
        yield json.dumps(value, ensure_ascii=False, allow_nan=False, default=np.ndarray.tolist)
        return
    named = isinstance(value, dict)
    for index, item in enumerate(value):
        yield ("," if index else "{" if named else "[") + "\n" + _INDENT * (depth + 1)
        if named:
            yield json.dumps(item, ensure_ascii=False) + ": "
        yield from pieces_of(value[item], depth + 1) if named else pieces_of(item, _DEEPEST_LAID_OUT)
    yield "\n" + _INDENT * depth + ("}" if named else "]")


def _is_tall(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value)
    return isinstance(value, list | np.ndarray) and len(value) > 0 and isinstance(value[0], dict | list | np.ndarray)


def parse_document(content: bytes) -> Any:
    """Every number becomes a float, as in JSON itself, where 2 and 2.0 are the same."""
    return json.loads(content, parse_int=float, parse_constant=_refuse)


def _refuse(token: str) -> None:
    raise ValueError(f"{token} is not JSON")


def checksum(document: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for piece in _canonical({key: value for key, value in document.items() if key != "sha256"}):
        digest.update(piece)
    return digest.hexdigest()


def _canonical(value: Any) -> Iterator[bytes]:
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
        if value.ndim == 1 if isinstance(value, np.ndarray) else set(map(type, value)) == {float}:
            tagged = np.empty(len(value), [("tag", "S1"), ("number", "<f8")])  # the same bytes, a row at a time
            tagged["tag"], tagged["number"] = b"d", value
            yield tagged.tobytes()
        else:
            for item in value:
                yield from _canonical(item)
