"""The ways in which a predictor can be changed, and the values at which others can be held, each with its words."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.data.labels import SECONDS_PER_DAY
from linmod.design.contrasts import Coding
from linmod.design.variables import BaseColumn, Numeric
from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.origins import at_zero
from linmod.explain.reader import Reader
from linmod.explain.units import logarithm, standardised, unwrapped
from linmod.formula import Name
from linmod.inference.predictors.summaries import NumericSummary
from linmod.printing.phrases import listed

_TRENDS = ("linear", "quadratic", "cubic")


class Step(NamedTuple):
    """A change in a column of numbers."""

    words: str
    size: float  # in the units that the coefficient is per
    reach: float  # the column's range in those units


class Comparison(NamedTuple):
    """A contrast between a factor's levels."""

    words: str
    claim: str = "of a difference"
    multiple: float = 1.0  # of the coefficient
    is_trend: bool = False
    difference: str = ""  # the same as a subtraction

    @classmethod
    def between(cls, one: str, other: str, remark: str = "", multiple: float = 1.0) -> Comparison:
        return cls(f"{one} against {other}{remark}", multiple=multiple, difference=f"{one} minus {other}")


class Setting(NamedTuple):
    conditions: tuple[str, ...]
    numbers: dict[BaseColumn, float]
    codes: dict[int, int]

    @property
    def words(self) -> str:
        return listed(self.conditions)

    def joined(self, other: Setting) -> Setting:
        return Setting(self.conditions + other.conditions, self.numbers | other.numbers, self.codes | other.codes)


ANYWHERE = Setting((), {}, {})


def step_of(reader: Reader, line: Predictor) -> Step:
    node, extent = reader.fit.terms.variables[line.index].node, None
    variable = reader.schema.variables[line.index]
    assert isinstance(variable, Numeric)
    if variable.monomials[0] == ((line.base_columns[0], 1),):
        extent = reader.extent(line.base_columns[0])
    reach = extent[1] - extent[0] if extent and extent[0] < extent[1] else 1.0
    if log := logarithm(node):
        return Step(f"for each 1% increase in {log.of}", math.log1p(0.01) / log.natural, reach)
    if scaled := standardised(node):
        return Step(f"for each increase of one standard deviation in {scaled}", 1.0, reach)
    kind = reader.schema.kinds.get(node.name) if isinstance(node, Name) else None
    if kind in ("timestamp", "duration") and reach > 10 * SECONDS_PER_DAY:
        return Step(
            f"for each increase of one day ({SECONDS_PER_DAY:,} seconds) in {line.name}", SECONDS_PER_DAY, reach
        )
    if kind in ("date", "timestamp", "duration"):
        return Step(f"for each increase of one {'day' if kind == 'date' else 'second'} in {line.name}", 1.0, reach)
    if kind and extent == (0, 1) and (column := reader.column(line)) and column.two_valued:
        return Step(f"where {line.name} is 1 rather than 0", 1.0, reach)
    # A whole unit would be a leap beyond the data.
    size = 1.0 if reach >= 1 else 10.0 ** math.floor(math.log10(reach))
    return Step(f"for each increase of {size:g} in {name_of(unwrapped(node))}", size, reach)


def comparisons_of(coding: Coding, baseline: bool = True) -> tuple[list[Comparison], Floats]:
    """The contrasts that the coefficients stand for, and their weights on the levels. A custom matrix has none."""
    levels, size = coding.levels, len(coding.levels)
    if coding.contrast == "treatment":
        weights = np.eye(size - 1, size, 1) - np.eye(1, size)
        remark = " (the baseline)" if baseline else ""
        return [Comparison.between(level, levels[0], remark) for level in levels[1:]], weights
    if coding.contrast == "sum":
        return [Comparison.between(level, "the mean of the levels") for level in levels], np.eye(size) - 1 / size
    if coding.contrast == "helmert":
        earlier = [levels[0], *(f"the mean of {listed(levels[:count])}" for count in range(2, size))]
        comparisons = [Comparison.between(levels[n], earlier[n - 1], multiple=n + 1) for n in range(1, size)]
        return comparisons, coding.matrix.T / np.arange(1, size)[:, None]
    if coding.contrast == "poly":
        trends = [*(f"{name} trend" for name in _TRENDS), *(f"trend of degree {n}" for n in range(4, size))]
        return [
            Comparison(f"{coding.label.strip('`')}{suffix}, the {trend}", f"of a {trend}", is_trend=True)
            for suffix, trend in zip(coding.suffixes, trends, strict=False)
        ], coding.matrix.T
    return [], np.empty((0, size))


def round_value(column: NumericSummary, value: float) -> float:
    """So that a sentence can name exactly the value that was used."""
    return float(round(value) if column.kind in ("date", "timestamp") else column.spell(value, 3))


def settings_of(
    reader: Reader, subject: Predictor, partners: Sequence[Predictor], most: int
) -> tuple[list[Setting], bool]:
    """Where to read a predictor that interacts with `partners`, and whether that is at all of their levels.

    Numbers are held at zero, where the coefficients hold, and then at their means. Two values count as levels.
    """
    levels: list[list[Setting]] = []
    zero: Setting | None = ANYWHERE
    mean: Setting | None = ANYWHERE
    for partner in partners:
        column = reader.column(partner)
        if partner.coding:
            named = enumerate(partner.coding.levels)
            levels.append([Setting((f"{partner.name} is {level}",), {}, {partner.index: n}) for n, level in named])
        elif column and column.two_valued:
            levels.append([each for value in (column.min, column.max) if (each := _at(reader, partner, column, value))])
        else:
            found = at_zero(reader, partner)
            remark = " (outside the data)" if found and found[1] else ""
            zero = zero and found and zero.joined(Setting((listed(found[0]) + remark,), {}, {}))
            middle = _at(reader, partner, column, round_value(column, column.mean), " (its mean)") if column else None
            mean = mean and middle and mean.joined(middle)
    numeric = [ANYWHERE] if zero is ANYWHERE else [each for each in (zero, mean) if each]
    if (
        len(numeric) == 2
        and (subject,) in reader.effects
        and all(_near_zero(reader, base_column, value) for base_column, value in numeric[1].numbers.items())
    ):
        del numeric[1]
    complete = math.prod(map(len, levels)) * len(numeric) <= most
    cells = itertools.product(*(each if complete else each[:1] for each in levels), numeric)
    return [_join(cell) for cell in cells], complete


def _near_zero(reader: Reader, base_column: BaseColumn, value: float) -> bool:
    low, high = reader.extent(base_column) or (0.0, 0.0)
    return low <= 0 <= high and abs(value) <= (high - low) / 20


def _at(reader: Reader, predictor: Predictor, column: NumericSummary, value: float, remark: str = "") -> Setting | None:
    numbers = reader.numbers_at(predictor, [value])
    words = f"{column.name} is {column.spell(value, 6)}{remark}"
    return (
        Setting((words,), {base_column: float(each[0]) for base_column, each in numbers.items()}, {})
        if numbers
        else None
    )


def _join(settings: Sequence[Setting]) -> Setting:
    return settings[0].joined(_join(settings[1:])) if settings else ANYWHERE
