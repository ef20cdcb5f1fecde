"""Finding the column that a user means."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from linmod.errors import DataError


def match_column(name: str, columns: Collection[str]) -> str | None:
    """The column with this name; else with its accents composed otherwise; else the only one in another case."""
    if name in columns:
        return name
    for spelling in (_composed, _folded):
        wanted = spelling(name)
        matches = [column for column in columns if spelling(column) == wanted]
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None


def suggest_column(name: str, columns: Collection[str]) -> str | None:
    """The column that a misspelt name is closest to, if any is close."""
    import difflib

    by_spelling = {_folded(column): column for column in reversed(list(columns))}
    closest = difflib.get_close_matches(_folded(name), by_spelling, n=1)
    return by_spelling[closest[0]] if closest else None


def no_such_column(name: str, columns: Collection[str]) -> DataError:
    suggestion = suggest_column(name, columns)
    return DataError(f"The data has no column {name!r}." + (f" Did you mean {suggestion!r}?" if suggestion else ""))


def distinct_names(names: Sequence[str]) -> tuple[Sequence[str], dict[str, str]]:
    """The names with repeats numbered (`x`, `x_1`), and for each one involved the reason that it cannot be used."""
    taken = set(names)
    if len(taken) == len(names):
        return names, {}
    counts = Counter(names)
    distinct: list[str] = []
    refusals: dict[str, str] = {}
    for name in names:
        label, number = name, 0
        while name in refusals and label in taken:
            number += 1
            label = f"{name}_{number}"
        taken.add(label)
        distinct.append(label)
        if counts[name] > 1:
            refusals[label] = f"The data has {counts[name]} columns named {name!r}. Rename or drop all but one."
    return distinct, refusals


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return _composed(_composed(name).casefold())
