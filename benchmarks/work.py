"""What a row of the benchmark table is made of: its data, and the work of each contender."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import polars as pl


class Work(NamedTuple):
    run: Callable[[Any], Any]  # timed; it is given what `prepare` returns
    answer: Callable[[Any], Sequence[float]]  # numbers from its result, to compare with the other contenders'
    prepare: Callable[[], Any] = lambda: None  # before each repeat, so that none profits from an earlier one


class RCode(NamedTuple):
    run: str  # the data is `d`
    answer: str  # from `result`
    packages: tuple[str, ...] = ()
    prepare: str = "NULL"


Contender: TypeAlias = Callable[[pl.DataFrame], Work] | RCode


class SeededData(Protocol):
    """A description of data, such as `data.Shape`. A family of rows that needs other columns brings its own."""

    def columns(self, most_rows: int) -> dict[str, np.ndarray]:
        """The values of each column, by the name of its file: `x.double`, `site.integer` or `g.text`."""


class Case(NamedTuple):
    data: SeededData
    contenders: dict[str, Contender]  # one of them is "linmod"
    target: float = 2  # the speed-up over the fastest peer that linmod aims for
