"""Value labels: the words that Stata, SPSS and SAS attach to a column's numeric codes.

A Polars frame has no place for them, so there each level shows its code, as in "«1» yes". The marks are ones that
other data does not use: many surveys spell their own levels "[1] yes", and those must stay as they are.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from linmod.data.batch import Kind, ValueLabels, annotated
from linmod.data.labels import as_level
from linmod.errors import shortened, warn

if TYPE_CHECKING:
    import polars as pl

_WITH_CODE = re.compile(r'«(-?\d+(?:\.\d+)?(?:e[-+]\d+)?|".*?")» (.+)', re.DOTALL)
_is_bare_code = re.compile(r'«".*"»', re.DOTALL).fullmatch


def with_code(code: float | str, label: str) -> str:
    return f'«"{code}"» {label}' if isinstance(code, str) else f"«{as_level(code)}» {label}"


def spells(label: str, code: float | str) -> bool:
    """Whether a label says no more than its numeric code does, as "01" does for 1."""
    return bool(re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", label)) and float(label) == code


def listed(labels: Mapping[str, float | str], most: int = 8) -> str:
    """Some codes and their labels, for a message."""
    return shortened([f'{as_level(code)} "{label}"' for label, code in labels.items()], most, " and {} more")


def labels_shown(levels: Iterable[str]) -> ValueLabels:
    """The labels, in the order of the levels, if every level shows its code. Otherwise there are none."""
    labels: dict[str, Any] = {}
    for level in levels:
        if not (match := _WITH_CODE.fullmatch(level)) or match[2] in labels:
            return {}
        labels[match[2]] = match[1][1:-1] if match[1].startswith('"') else float(match[1])
    return labels


def without_codes(levels: tuple[str, ...], kind: Kind = "categorical") -> tuple[Kind, tuple[str, ...]]:
    """The kind and the levels of a factor whose levels may show their codes."""
    if any(map(_is_bare_code, levels)) and (labels := labels_shown(one for one in levels if not _is_bare_code(one))):
        # Some text codes have no label, so the levels are the codes, as they are in the file.
        return annotated("text", labels=labels), tuple(level[2 : level.index('"»')] for level in levels)
    labels = labels_shown(levels)
    return annotated(kind, labels=labels), tuple(labels) or levels


def showing_codes(column: pl.Series, labels: ValueLabels) -> pl.Series:
    """A labelled column as `read` gives it. Numbers that are not all labelled stay, with a warning."""
    import polars as pl

    if not labels:
        return column
    if column.dtype == pl.String and isinstance(next(iter(labels.values())), str):
        shown = {code: f'«"{code}"»' for code in column.drop_nulls().unique()}
        shown |= {code: with_code(code, label) for label, code in labels.items()}
        return column.replace_strict(shown, return_dtype=pl.Enum([shown[code] for code in sorted(shown)]))
    if not column.dtype.is_numeric():
        levels = {label: with_code(code, label) for label, code in labels.items()}
        return column.cast(pl.String).replace_strict(levels, return_dtype=pl.Enum(levels.values()))
    seen = set(column.unique())
    if used := {label: code for label, code in labels.items() if code in seen and not spells(label, code)}:
        warn(f'Column "{column.name}" was read as numbers, but some are codes with labels: {listed(used)}.')
    return column
