"""Numbers with a currency sign or a percent sign, which is dropped: "$1,200" is 1200, and "12%" is 12."""

from __future__ import annotations

from collections.abc import Collection

import polars as pl

from linmod.data.files.reading import Reading, blank_out
from linmod.data.text_cells import AMOUNT

_SIGN = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|%"


class Amounts(Reading):
    def parse(self, cells: pl.Series, na: Collection[str]) -> pl.Series | None:
        return super().parse(without_signs(blank_out(cells, na)) if cells.dtype == pl.String else cells, na)


def signs_of(cells: pl.Series) -> pl.Series:
    """Null for a cell that is no amount."""
    cell = pl.first()
    return (
        cells.to_frame()
        .select(pl.when(cell.str.contains(f"^(?:{AMOUNT})$")).then(cell.str.extract(_SIGN, 0)))
        .to_series()
    )


def without_signs(cells: pl.Series) -> pl.Series:
    """An amount in brackets is negative, as in accounts."""
    bare = cells.str.replace(rf"\s?(?:{_SIGN})\s?", "").str.replace(r"^\((.*)\)$", "-$1")
    return bare.zip_with(signs_of(cells).is_not_null(), cells)


def usual_mark(amount: str) -> str:
    """Where the currency follows the number, as in "1.234 €", the decimal mark is a comma. So it is in Brazil."""
    return "." if amount.rstrip(")")[-1].isdigit() and "R$" not in amount else ","
