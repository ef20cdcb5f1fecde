"""Some rows of named columns: all that the rest of linmod ever sees of the data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

from linmod.arrays import Integers, Numbers

if TYPE_CHECKING:
    from linmod.data.checksums import RunningCheck

# What a column holds. The first six arrive as numbers, the rest as a `Factor`.
Kind: TypeAlias = Literal[
    "float", "float32", "integer", "date", "timestamp", "duration", "logical", "text", "categorical", "ordered"
]
FACTOR_KINDS: frozenset[Kind] = frozenset({"logical", "text", "categorical", "ordered"})
LOGICAL_LEVELS = ("FALSE", "TRUE")

ValueLabels: TypeAlias = Mapping[str, float] | Mapping[str, str]  # each label's stored code


class AnnotatedKind(str):
    """A kind with what else the column's type says: its time zone, or its value labels.

    It equals the plain kind, so that `kind == "timestamp"` holds in any zone. A cache that is keyed by kinds would
    therefore confuse two zones: use none for these.
    """

    zone: str | None
    labels: ValueLabels


def annotated(kind: Kind, zone: str | None = None, labels: ValueLabels | None = None) -> Kind:
    if not (zone or labels):
        return kind
    result = AnnotatedKind(kind)
    result.zone, result.labels = zone, labels or {}
    return cast("Kind", result)


def zone_of(kind: str | None) -> str | None:
    return kind.zone if isinstance(kind, AnnotatedKind) else None


def labels_of(kind: str | None) -> Mapping[str, float]:
    """The labels of codes that are numbers."""
    labels = kind.labels if isinstance(kind, AnnotatedKind) else {}
    return {label: code for label, code in labels.items() if not isinstance(code, str)}


def text_labels_of(kind: str | None) -> Mapping[str, str]:
    """The labels of codes that are text, such as "m" for "male"."""
    labels = kind.labels if isinstance(kind, AnnotatedKind) else {}
    return {label: code for label, code in labels.items() if isinstance(code, str)}


@dataclass(slots=True)
class Factor:
    """Codes into `levels`, with -1 where the value is missing.

    With the order "text" or "number", `levels` is a dictionary for this batch alone: unsorted, and perhaps with
    unused entries. With "declared" or "logical" it is in its final order, and the same in every batch.
    A long dictionary may be `TextLevels`, which are slow to iterate over.
    """

    codes: Integers
    levels: tuple[str, ...]
    order: Literal["text", "number", "declared", "logical"] = "text"
    ordered: bool = False


# Numbers are one-dimensional, of any integer or float type, and NaN where missing. They may be the caller's memory.
Column: TypeAlias = Numbers | Factor


@dataclass(slots=True)
class Batch:
    """`rows` rows that begin at row `start` of the data, counted from 0; None where a cluster does not tell."""

    columns: dict[str, Column]
    rows: int
    start: int | None = 0
    checks: Mapping[str, RunningCheck] | None = None  # of borrowed columns, which the source completes after use

    def checking(self, name: str | None) -> Iterator[None]:
        """A step to take just after reading this column, which spares its checksum a reading of memory."""
        if self.checks and (check := self.checks.get(name or "")) and self.start is not None:
            return check.up_to(self.start + self.rows)
        return iter(())

    def place(self, row: int) -> str:
        """Where a row of this batch is, for a message."""
        return "in one of the rows" if self.start is None else f"in row {self.start + row + 1}"
