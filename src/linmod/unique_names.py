"""Numbering a name that is taken, as R does: `x`, `x.1`, `x.2`."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Sequence


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, or failing that the first of `name.1`, `name.2` and so on that is not taken."""
    return name + unused_suffix([name], taken) if name in taken else name


def unused_suffix(names: Sequence[str], taken: Container[str]) -> str:
    """The first of "", ".1", ".2" and so on with which none of `names` is taken."""
    return next(suffix for suffix in _suffixes(".") if not any(name + suffix in taken for name in names))


def unique_names(names: Sequence[str], separator: str = ".", unnamed: str = "") -> list[str]:
    """`names` with each repeat numbered, and `unnamed` for an empty one. A new name never displaces a given one."""
    given = set(names)
    unique: dict[str, None] = {}
    suffixes: dict[str, Iterator[str]] = {}  # each stem's count carries on, so that many repeats take linear time
    for name in names:
        stem = candidate = name or unnamed
        while candidate in unique or (candidate != name and candidate in given):
            candidate = stem + next(suffixes.setdefault(stem, _suffixes(separator)))
        unique[candidate] = None
    return list(unique)


def _suffixes(separator: str) -> Iterator[str]:
    yield ""
    for number in itertools.count(1):
        yield f"{separator}{number}"
