"""Checking the names that pick the groups or the responses."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from linmod.data import Dataset, Source, match_column
from linmod.data.memory import MemorySource
from linmod.design.specification import unknown_column
from linmod.errors import LinmodError
from linmod.groups.views import Reserved


def find_columns(argument: str, given: object, dataset: Dataset) -> dict[str, str]:
    """The one name or several that the user gave, each with the data's own."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise LinmodError(f"{argument} takes the name of a column, or a list of names.")
    columns: dict[str, str] = {}
    for name in map(str, names):
        if (column := match_column(name, dataset.columns)) is None:
            raise LinmodError(f"{argument}: {unknown_column(name, dataset.columns)}")
        if column in columns.values():
            raise LinmodError(f"{argument} names the column {column!r} twice. Give each once.")
        columns[name] = column
    return columns


class Unread(Reserved):
    """Lets a formula be matched to the columns while they are left to be selected later, with others."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset, ())

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        return MemorySource({}, {}, 0)
