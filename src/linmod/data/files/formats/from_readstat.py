"""The files of Stata, SPSS and SAS. Each stores a time as a number, which only its display format tells apart."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from linmod.data.files.formats.labelled_variables import DAY, StoredVariable, labelled, timed

_READERS = {"Stata": "dta", "SPSS": "sav", "SPSS portable": "por", "SAS": "sas7bdat", "SAS transport": "xport"}
_DATE, _TIME, _DURATION = pl.Date(), pl.Datetime("us"), pl.Duration("us")
_1960, _1582 = -3653 * DAY, -141_428 * DAY
# The first pattern that a format matches gives its type, its unit in seconds, and its epoch. Stata's weeks, months,
# quarters, half-years and business days stay counts, which are evenly spaced as their dates are not.
_CLOCKS: dict[str, list[tuple[str, pl.DataType, float, int]]] = {
    "Stata": [
        (r"%-?t[cC]([Hh]{2}|MM|mm|SS|ss|\.s+|[aA]\.?[mM]\.?|[:_])+", _DURATION, 0.001, 0),
        (r"%-?t[cC].*", _TIME, 0.001, _1960),
        (r"%-?t?d.*", _DATE, DAY, _1960),
    ],
    "SPSS": [
        (r"[DM]?TIME[\d.]*", _DURATION, 1, 0),
        (r"(DATETIME|YMDHMS)[\d.]*", _TIME, 1, _1582),
        (r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*", _DATE, 1, _1582),
    ],
    "SAS": [
        (r"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(IS|[BE])8601TM)[\d.]*", _DURATION, 1, 0),
        (r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|(IS|[BE])8601D[TNZX])[\d.]*", _TIME, 1, _1960),
        (
            r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|(WEEK|WORD)DAT[EX]|NLDATE[A-Z]*"
            r"|(IS|[BE])8601DA)[\d.]*",
            _DATE,
            DAY,
            _1960,
        ),
    ],
}
# The months that began after a leap second, which Stata's %tC counts.
_LEAPS = """1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 1983-07 1985-07
1988-01 1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 2009-01 2012-07 2015-07 2017-01"""


def read_stat(
    library: Any, data: bytes, form: str, path: Path, encoding: str | None
) -> list[tuple[str, StoredVariable]]:
    frame, about = getattr(library, f"read_{_READERS[form]}")(
        io.BytesIO(data),
        output_format="polars",
        disable_datetime_conversion=True,  # which wraps durations at 24 hours, and knows few formats
        **({"encoding": encoding} if encoding else {}),
    )
    labels = about.value_labels
    if form == "SAS":  # which keeps its labels in a catalog beside the data
        catalogs = filter(Path.is_file, [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")])
        if catalog := next(catalogs, None):
            labels = library.read_sas7bcat(str(catalog), output_format="dict")[1].value_labels

    def variable(values: pl.Series) -> StoredVariable:
        display = about.original_variable_types.get(values.name) or ""
        for pattern, dtype, unit, epoch in _CLOCKS[form.split()[0]] if values.dtype.is_numeric() else ():
            if re.fullmatch(pattern, display):
                return timed(_without_leap_seconds(values) if "tC" in display[:4] else values, dtype, unit, epoch)
        if values.dtype == pl.Float64 and about.readstat_variable_types.get(values.name) == "float":
            values = values.cast(pl.Float32)
        return labelled(values, labels.get(about.variable_to_label.get(values.name), {}))

    return [(values.name, variable(values)) for values in frame.get_columns()]


def _without_leap_seconds(milliseconds: pl.Series) -> pl.Series:
    months = np.array(_LEAPS.split(), "datetime64[s]").astype(np.int64)
    leaps = 1000 * (months - _1960 + np.arange(len(months)))
    return milliseconds - pl.Series(1000 * np.searchsorted(leaps, milliseconds.to_numpy(), "right"))
