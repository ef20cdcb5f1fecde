"""Finding the column that a user means."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import repeat

from linmod.data.source import Dataset
from linmod.errors import LinmodError, shortened
from linmod.formula import quote_name
from linmod.unique_names import unique_names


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


def unknown_column(name: str, columns: Sequence[str]) -> str:
    """The message for a name that matches no column."""
    if not columns:
        return f"The data has no columns, so it has no '{name}'."
    if likely := suggest_column(name, columns):
        return f"The data has no column '{name}'. Did you mean {quote_name(likely)}?"
    return f"The data has no column '{name}'. Its columns are: {shortened(columns)}."


def find_columns(argument: str, given: object, dataset: Dataset) -> dict[str, str]:
    """The name or names that the user gave for `argument`, each with the column that it matches."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not names or not all(map(isinstance, names, repeat(str))):
        raise LinmodError(f"{argument} takes the name of a column, or a list of names.")
    columns, available = {name: name for name in map(str, names)}, dict.fromkeys(dataset.columns)
    if len(columns) == len(names) and columns.keys() <= available.keys():
        return columns
    taken = set()
    for name in map(str, names):
        if (column := match_column(name, available)) is None:
            raise LinmodError(f"{argument}: {unknown_column(name, dataset.columns)}")
        if column in taken:
            raise LinmodError(f"{argument} names the column {column!r} twice. Give each once.")
        columns[name] = column
        taken.add(column)
    return columns


def distinct_names(names: Sequence[str]) -> tuple[Sequence[str], dict[str, str]]:
    """A frame's names with repeats numbered (`x`, `x_1`), and the refusal for each column whose name is repeated."""
    if len(set(names)) == len(names):
        return names, {}
    counts, distinct = Counter(names), unique_names(names, separator="_")
    refusals = {
        numbered: f"The data has {counts[name]} columns named {name!r}. Rename or drop all but one."
        for name, numbered in zip(names, distinct, strict=True)
        if counts[name] > 1
    }
    return distinct, refusals


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return _composed(_composed(name).casefold())
