"""The ways in which a predictor can be changed, and the values at which others can be held, each with its words."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.design.coding import Coding
from linmod.design.frame import Atom, Numeric
from linmod.expressions.labels import SECONDS_PER_DAY
from linmod.formula import Call, Name, Node
from linmod.inference.profile import NumberProfile
from linmod.words.anatomy import Predictor, name_of
from linmod.words.phrases import listed
from linmod.words.reader import Reader
from linmod.words.scales import logarithm, unwrapped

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


class Setting(NamedTuple):
    conditions: tuple[str, ...]
    numbers: dict[Atom, float]
    codes: dict[int, int]

    @property
    def words(self) -> str:
        return listed(self.conditions)

    @property
    def origin(self) -> str:
        """The same for a setting at which every factor is at its first level."""
        return self.words + (" (the baseline)" if len(self.codes) == len(self.conditions) == 1 else "")

    def joined(self, other: Setting) -> Setting:
        return Setting(self.conditions + other.conditions, self.numbers | other.numbers, self.codes | other.codes)


ANYWHERE = Setting((), {}, {})


def step_of(reader: Reader, line: Predictor) -> Step:
    node, extent = reader.fit.terms.variables[line.index].node, None
    variable = reader.structure.framer.variables[line.index]
    assert isinstance(variable, Numeric)
    if variable.monomials[0] == ((line.atoms[0], 1),):
        extent = reader.extent(line.atoms[0])
    reach = extent[1] - extent[0] if extent and extent[0] < extent[1] else 1.0
    if log := logarithm(node):
        return Step(f"each 1% increase in {log.of}", math.log1p(0.01) / log.natural, reach)
    if standardised := _standardised(node):
        return Step(f"each increase of one standard deviation in {standardised}", 1.0, reach)
    kind = reader.structure.framer.kinds.get(node.name) if isinstance(node, Name) else None
    if kind in ("timestamp", "duration") and reach > 10 * SECONDS_PER_DAY:
        return Step(f"each increase of one day ({SECONDS_PER_DAY:,} seconds) in {line.name}", SECONDS_PER_DAY, reach)
    if kind in ("date", "timestamp", "duration"):
        return Step(f"each increase of one {'day' if kind == 'date' else 'second'} in {line.name}", 1.0, reach)
    if kind and extent == (0, 1) and (column := reader.column(line)) and column.two_valued:
        return Step(f"{line.name} being 1 rather than 0", 1.0, reach)
    # A whole unit would be a leap beyond the data.
    size = 1.0 if reach >= 1 else 10.0 ** math.floor(math.log10(reach))
    return Step(f"each increase of {size:g} in {name_of(unwrapped(node))}", size, reach)


def _standardised(node: Node) -> str:
    plain = isinstance(node, Call) and node.function == "scale" and len(node.arguments) == 1
    return name_of(node.arguments[0]) if plain and isinstance(node, Call) else ""


def comparisons_of(coding: Coding, baseline: bool = True) -> tuple[list[Comparison], Floats]:
    """The contrasts that the coefficients stand for, and their weights on the levels. A custom matrix has none."""
    levels, size = coding.levels, len(coding.levels)
    if coding.contrast == "treatment":
        first = f"{levels[0]} (the baseline)" if baseline else levels[0]
        weights = np.eye(size - 1, size, 1) - np.eye(1, size)
        return [Comparison(f"{level} against {first}") for level in levels[1:]], weights
    if coding.contrast == "sum":
        return [Comparison(f"{level} against the mean of the levels") for level in levels], np.eye(size) - 1 / size
    if coding.contrast == "helmert":
        earlier = [levels[0], *(f"the mean of {listed(levels[:count])}" for count in range(2, size))]
        comparisons = [Comparison(f"{levels[n]} against {earlier[n - 1]}", multiple=n + 1) for n in range(1, size)]
        return comparisons, coding.matrix.T / np.arange(1, size)[:, None]
    if coding.contrast == "poly":
        trends = [*(f"{name} trend" for name in _TRENDS), *(f"trend of degree {n}" for n in range(4, size))]
        return [
            Comparison(f"{coding.label.strip('`')}{suffix}, the {trend}", f"of a {trend}", is_trend=True)
            for suffix, trend in zip(coding.suffixes, trends, strict=False)
        ], coding.matrix.T
    return [], np.empty((0, size))


def at_zero(reader: Reader, predictor: Predictor) -> tuple[list[str], list[str]] | None:
    """What it means for all of a predictor's columns to be zero, and which of its inputs never come to that.

    None if they cannot all be zero at once, or not at any value that could be named.
    """
    framer = reader.structure.framer
    if reader.structure.codings.keys() & predictor.variables or any(row is not None for _, row in predictor.atoms):
        return None
    nodes = [_as_written(reader, predictor, position) for position, _ in predictor.atoms]
    if len(nodes) > 1 and not all(isinstance(node, Name) for node in nodes):
        return None
    conditions, outside = [], []
    for atom, node in zip(predictor.atoms, nodes, strict=True):
        if log := logarithm(node):
            name, value = log.of, "1"
        elif standardised := _standardised(node):
            name, value = standardised, "at its mean"
        else:
            is_time = isinstance(node, Name) and framer.kinds[node.name] in ("date", "timestamp")
            name, value = name_of(unwrapped(node)), "1970-01-01" if is_time else "0"
        conditions.append(f"{name} is {value}")
        if (extent := reader.extent(atom)) and not extent[0] <= 0 <= extent[1]:
            outside.append(name)
    return conditions, outside


def _as_written(reader: Reader, predictor: Predictor, position: int) -> Node:
    """An input before it was frozen, if it is one of the variables."""
    frozen, variables = reader.structure.framer.inputs[position].node, reader.structure.specification.variables
    return next(
        (reader.fit.terms.variables[i].node for i in predictor.variables if variables[i].node == frozen), frozen
    )


def round_value(column: NumberProfile, value: float) -> float:
    """So that a sentence can name exactly the value that was used."""
    return float(round(value) if column.kind in ("date", "timestamp") else column.spell(value, 3))


def settings_of(reader: Reader, partners: Sequence[Predictor], most: int) -> tuple[list[Setting], bool]:
    """Where to read a predictor that interacts with these, and whether that is at all of their levels.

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
    if len(numeric) == 2 and not any(numeric[1].numbers.values()):
        del numeric[1]
    complete = math.prod(map(len, levels)) * len(numeric) <= most
    cells = itertools.product(*(each if complete else each[:1] for each in levels), numeric)
    return [_join(cell) for cell in cells], complete


def _at(reader: Reader, predictor: Predictor, column: NumberProfile, value: float, remark: str = "") -> Setting | None:
    numbers = reader.numbers_at(predictor, [value])
    words = f"{column.name} is {column.spell(value, 6)}{remark}"
    return Setting((words,), {atom: float(each[0]) for atom, each in numbers.items()}, {}) if numbers else None


def _join(settings: Sequence[Setting]) -> Setting:
    return settings[0].joined(_join(settings[1:])) if settings else ANYWHERE
