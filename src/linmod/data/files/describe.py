"""How each column was read, for the `linmod columns` command."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from linmod.data.adapters.from_polars import kind_of
from linmod.data.batch import FACTOR_KINDS, LOGICAL_LEVELS, Kind, ValueLabels
from linmod.data.files.file_dataset import FileDataset
from linmod.data.source import Dataset
from linmod.data.value_labels import listed, with_code
from linmod.errors import DataError
from linmod.far_times import far_times_as_text

MOST_LEVELS = 10_000  # beyond this, levels are not counted
_SHOWN_LEVELS = 8
_TYPE_NAMES = {"float": "number", "float32": "number", "categorical": "factor", "ordered": "ordered factor"}


def describe_columns(dataset: Dataset) -> dict[str, list[Any]]:
    """Lists with an entry per column: `name`, `type`, `missing`, and `values` (its range or levels, or its problem)."""
    summaries = {name: _ColumnDescription() for name in dataset.columns}
    if isinstance(dataset, FileDataset):
        columns = dataset.contents
        parsers, problems = columns.parsers(dataset.columns)
        for name, problem in problems.items():
            summaries[name].problem = problem
        for name in columns.table.ordered:
            summaries[name].kind = "ordered"
        for name, labels in columns.table.labels.items():
            summaries[name].labels = labels
        frames = dataset.tidy_frames(parsers)
    else:
        frames = dataset.frames()
    for frame in frames:
        for column in frame.get_columns():
            summaries[column.name].add(column)
    return {
        "name": list(summaries),
        "type": [summary.type() for summary in summaries.values()],
        "missing": [summary.missing for summary in summaries.values()],
        "values": [summary.problem or summary.values() for summary in summaries.values()],
    }


@dataclass
class _ColumnDescription:
    kind: Kind | None = None
    problem: str | None = None
    rows: int = 0
    missing: int = 0
    ends: pl.Series | None = None  # the least and the greatest
    levels: set[str] = field(default_factory=set)
    order: list[str] | None = None
    labels: ValueLabels = field(default_factory=dict)

    def add(self, column: pl.Series) -> None:
        present = column.alias("").drop_nulls()
        if present.dtype.is_float():
            present = present.drop_nans()
        self.rows += len(column)
        self.missing += len(column) - len(present)
        try:
            self.kind = self.kind or kind_of(column.name, column.dtype)
        except DataError as error:
            self.problem = self.problem or str(error)
        if self.problem or not len(present):
            return
        if self.kind not in FACTOR_KINDS:
            ends = present if self.ends is None else pl.concat([self.ends, present])
            self.ends = ends.gather([ends.arg_min() or 0, ends.arg_max() or 0])
        elif len(self.levels) <= MOST_LEVELS:
            distinct = present.unique().head(MOST_LEVELS + 1)
            self.levels.update((LOGICAL_LEVELS[value] for value in distinct) if self.kind == "logical" else distinct)
            if isinstance(column.dtype, pl.Enum):
                self.order = column.dtype.categories.to_list()

    def type(self) -> str:
        if self.problem or self.kind is None:
            return "unusable"
        return "empty" if self.missing == self.rows else _TYPE_NAMES.get(self.kind, self.kind)

    def values(self) -> str:
        if self.ends is not None:
            ends = (f"{end:.7g}" if isinstance(end, float) else str(end) for end in far_times_as_text(self.ends))
            return " to ".join(ends) + (f", with {listed(self.labels)}" if self.labels else "")
        if len(self.levels) > MOST_LEVELS:
            return f"more than {MOST_LEVELS:,} levels"
        levels = [level for level in self.order or sorted(self.levels, key=_alphabetical) if level in self.levels]
        levels = [with_code(self.labels[level], level) if level in self.labels else level for level in levels]
        shown = (" < " if self.kind == "ordered" else ", ").join(levels[:_SHOWN_LEVELS])
        return shown if len(levels) <= _SHOWN_LEVELS else f"{shown}, ... ({len(levels):,} levels)"


def _alphabetical(level: str) -> tuple[str, str]:
    return level.casefold(), level.swapcase()
