"""The ways in which numbers, amounts, dates and truth values are written.

Each spelling turns a series of trimmed cells into values, with null where a cell is not written that way. A column
is read in one spelling throughout, which is how "13/01/2024" in one row settles "02/01/2024" in another.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import polars as pl

from linmod.data.cell_rules import AMOUNT, GROUPING, NUMBERS

Family: TypeAlias = Literal["logical", "number", "date"]

_TRUTH = {
    **dict.fromkeys(["TRUE", "True", "true", "T"], True),
    **dict.fromkeys(["FALSE", "False", "false", "F"], False),
}
_SIGN = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|%"
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,"}
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, 9)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_CLEAR_DATES = (
    r"(?P<year>[0-9]{4})(?:[-/.年] ?)(?P<month>[0-9]{1,2}|[a-z]{3})(?:[-/.月] ?)(?P<day>[0-9]{1,2})[.日]?",
    rf"{_WEEKDAY}{_DAY}\.?[- /]?(?P<month>[a-z]{{3,9}})\.?,?[- /]?{_YEAR}",
    rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.?[- /]{_DAY},?[- /]{_YEAR}",
)
_SHORT_DATE = r"(?![0-9]\.[0-9]+\.[0-9]{2}$|[0-9]+\.[0-9]\.[0-9]{2}$)"  # 1.2.10 is a version, not a date
_DATES_BY_ORDER = {
    "day first": rf"{_SHORT_DATE}(?P<day>[0-9]{{1,2}})[-/.] ?(?P<month>[0-9]{{1,2}})[-/.] ?{_YEAR}",
    "month first": rf"{_SHORT_DATE}(?P<month>[0-9]{{1,2}})[-/.] ?(?P<day>[0-9]{{1,2}})[-/.] ?{_YEAR}",
    "year first": "(?P<year>[0-9]{2})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})",
}
_ISO_DATE = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_TIME = r"[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?"
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.*?[0-9].*?)(?:(?:,?[ T]+| at |:)(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?\s?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)

# Cells that fail this are words in every spelling, which spares ordinary factors all of the work below.
might_be_value = re.compile(
    r"(?i)[^a-z]*[0-9０-９]|[-+−]?inf|(?:true|false|t|f)$|[-+−(]?(?:[a-z]{0,2}[$€£¥]|usd|eur|gbp|chf)"
    rf"|{_WEEKDAY}(?:[0-9]|(?:{'|'.join(_MONTHS)})\.?[- /]+[0-9])"
).match
# Surely a date, though no spelling above reads it: one in another language, in a named zone, or without its year.
_MONTH = f"(?:{'|'.join(_MONTHS)})"
UNREAD_DATE = (
    r"(?i)^(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}[ T_]+[0-9]{1,2}[:.h][0-9]{2}.{0,30}|[0-9]{8}T[0-9]{4,6}Z?"
    r"|[0-9]{1,2}(?:\.|er)?[- ](?:de )?\p{L}{3,10}\.?[- ](?:de )?(?:19|20)[0-9]{2}(?:,? [0-9:]+)?"
    rf"|{_WEEKDAY}{_MONTH} +[0-9]{{1,2}} [0-9]{{2}}:[0-9:]+ (?:\S+ )?[0-9]{{4}}"
    rf"|[0-9]{{1,2}}[- ]{_MONTH})$"
)
POSSIBLE_DATE = "[0-9].*[-/. 年a-zA-Z].*[0-9]"  # a quick test that every date passes


def _logical(cells: pl.Series) -> pl.Series:
    return cells.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)


def _number(mark: str, cells: pl.Series) -> pl.Series:
    cell = pl.first().str.replace_many(_FULL_WIDTH)
    grouping = "," if mark == "." else r"\."
    plain = cell.str.replace_all(f"{grouping}|{GROUPING}", "").str.replace_many([",", "−"], [".", "-"])
    value = pl.when(cell.str.contains(f"^(?:{NUMBERS[mark]})$")).then(plain.cast(pl.Float64, strict=False))
    return cells.to_frame().select(value).to_series()


def _day(order: str, text: str) -> datetime.date | None:
    for pattern in (*_CLEAR_DATES, _DATES_BY_ORDER[order]):
        if match := re.fullmatch(pattern, " ".join(text.lower().split())):
            year, month = int(match["year"]), match["month"]
            if len(match["year"]) == 2:
                year += 2000 if year < 69 else 1900  # as R does
            try:
                return datetime.date(year, int(month) if month.isdigit() else _MONTHS[month], int(match["day"]))
            except (KeyError, ValueError):
                return None
    return None


def iso_times(cells: pl.Series) -> pl.Series | None:
    """The values, if all the cells are dates, or all are times, as programs write them."""
    if cells.str.contains(f"^{_ISO_DATE}$").all():
        times = cells.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    elif cells.str.contains(f"^{_ISO_DATE}[ T]{_ISO_TIME}$").all():
        times = cells.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    else:
        return None
    return times if times.null_count() == cells.null_count() else None


def _datetime(order: str, cells: pl.Series) -> pl.Series:
    """Times are in UTC. However many rows there are, the days are few, so those are read one by one."""
    if (times := iso_times(cells)) is not None:
        return times
    parts = cells.str.extract_groups(_DAY_AND_TIME).struct.unnest()
    days = {text: _day(order, text) for text in parts["day"].drop_nulls().unique()}
    if not any(days.values()):
        return pl.Series(dtype=pl.Datetime("us")).clear(len(cells))

    def part(field: str) -> pl.Expr:
        return pl.col(field).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    afternoon = pl.col("half").str.to_lowercase() == "pm"
    hour = (part("hour") % 12 + 12 * afternoon).fill_null(part("hour"))
    zone = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (60 * part("zone_hour") + part("zone_minute"))
    seconds = 60 * (60 * hour + part("minute") - zone) + part("second")
    midnight = pl.col("day").replace_strict(days, default=None, return_dtype=pl.Date).cast(pl.Datetime("us"))
    return parts.select(midnight + (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))).to_series()


SPELLINGS: dict[Family, dict[str, Callable[[pl.Series], pl.Series]]] = {
    "logical": {"logical": _logical},
    "number": {mark: partial(_number, mark) for mark in NUMBERS},
    "date": {order: partial(_datetime, order) for order in _DATES_BY_ORDER},
}


def signs_of(cells: pl.Series) -> pl.Series:
    """The currency or percent sign of each cell; null for a cell that is no amount."""
    cell = pl.first()
    return (
        cells.to_frame()
        .select(pl.when(cell.str.contains(f"^(?:{AMOUNT})$")).then(cell.str.extract(_SIGN, 0)))
        .to_series()
    )


def without_signs(cells: pl.Series) -> pl.Series:
    """The cells without their currency or percent signs. An amount in brackets is negative, as in accounts."""
    bare = cells.str.replace(rf"\s?(?:{_SIGN})\s?", "").str.replace(r"^\((.*)\)$", "-$1")
    return bare.zip_with(signs_of(cells).is_not_null(), cells)


def usual_mark(amount: str) -> str:
    """Where the currency follows the number, as in "1.234 €", the decimal mark is a comma. So it is in Brazil."""
    return "." if amount.rstrip(")")[-1].isdigit() and "R$" not in amount else ","
