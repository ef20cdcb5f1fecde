"""Turning a column's cells into values, once it is known how they are written."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from linmod.data.batch import Factor
from linmod.data.cell_rules import MAY_BE_UNTIDY, MISSING, level_of
from linmod.data.codes import recode
from linmod.data.files.cells.spellings import SPELLINGS, Family, without_signs
from linmod.data.text_levels import TextLevels


@dataclass(frozen=True, slots=True)
class CellParser:
    """One spelling, and the type that it gives."""

    family: Family
    spelling: str
    dtype: type[pl.DataType] | pl.DataType
    tentative: bool = False  # other spellings fit as well so far, so take only cells on which they agree

    def parse(self, cells: pl.Series, na: Collection[str]) -> pl.Series | None:
        """The values, or None if some cell is not written this way."""
        if cells.dtype != pl.String:
            return cells  # the file's reader has parsed them already
        values = self._parse_tidy(cells)
        if values is None:
            cells = blank_out(cells, na)
            values = self._parse_tidy(cells)
        if values is None:
            if self.tentative or (self.dtype == pl.Date and cells.str.contains(":", literal=True).any()):
                return None
            values = SPELLINGS[self.family][self.spelling](cells).cast(self.dtype)
        return values if values.null_count() == cells.null_count() else None

    def _parse_tidy(self, cells: pl.Series) -> pl.Series | None:
        """A fast path for plain numbers and ISO dates, as programs write them. None if any cell is otherwise."""
        if self.dtype == pl.Int64:
            return cast_all(cells, pl.Int64)
        if self.family == "number":
            return plain_numbers(cells, self.spelling)
        if self.family == "date" and cells.str.contains("^[0-9]{4}-").all():
            if self.dtype == pl.Date:
                values = cells.str.to_date("%Y-%m-%d", strict=False)
            else:
                values = cells.str.replace("T", " ").str.to_datetime(
                    "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False
                )
            return values.cast(self.dtype) if values.null_count() == cells.null_count() else None
        return None


class AmountParser(CellParser):
    """Drops a currency sign or a percent sign: "$1,200" is 1200, and "12%" is 12."""

    def parse(self, cells: pl.Series, na: Collection[str]) -> pl.Series | None:
        return super().parse(without_signs(blank_out(cells, na)) if cells.dtype == pl.String else cells, na)


def cast_all(cells: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    """The cells as this type, or None if any of them fails."""
    values = cells.cast(dtype, strict=False)
    return values if values.null_count() == cells.null_count() else None


def plain_numbers(cells: pl.Series, mark: str) -> pl.Series | None:
    """The values, if every cell is a number with this decimal mark, if any, and no other ornament."""
    if not mark:
        whole = cast_all(cells, pl.Int64)
        return None if whole is None else whole.cast(pl.Float64)
    if mark == ",":
        if cells.str.contains(".", literal=True).any():
            return None
        cells = cells.str.replace(",", ".", literal=True)
    return cast_all(cells, pl.Float64)


def blank_out(cells: pl.Series, na: Collection[str]) -> pl.Series:
    """Trimmed cells, with null for every way of saying that a number is missing."""
    cell = pl.first().str.strip_chars()
    missing = cell.str.contains(f"^{MISSING}$") | cell.is_in(list(na))
    return cells.to_frame().select(pl.when(~missing).then(cell)).to_series()


def tidy_factor(factor: Factor, na: Collection[str]) -> Factor:
    """Levels without padding or stray accents, and without those that mean missing."""
    if isinstance(factor.levels, TextLevels):
        labels = factor.levels.series
        if not labels.str.contains(MAY_BE_UNTIDY).any() and not labels.is_in(list(na)).any():
            return factor
    tidied = [level_of(cell, na) for cell in factor.levels]
    if tuple(tidied) == factor.levels:
        return factor
    levels = tuple(filter(None, dict.fromkeys(tidied)))
    index: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    return Factor(recode(factor.codes, (index.get(level, -1) for level in tidied)), levels)


def tidy_text(cells: pl.Series, na: Collection[str]) -> pl.Series:
    """Text without padding or stray accents, and with null for the cells that mean missing."""
    nameless = cells.alias("")
    suspects = nameless.filter(nameless.str.contains(MAY_BE_UNTIDY) | nameless.is_in(["", *na])).unique()
    changes = {cell: level for cell in suspects if (level := level_of(cell, na)) != cell}
    return nameless.replace(changes).alias(cells.name) if changes else cells
