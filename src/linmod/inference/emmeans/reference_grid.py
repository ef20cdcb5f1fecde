"""The reference grid: every combination of some values of each predictor, to be averaged over.

The grid itself is never built, for it grows exponentially with the factors. The model is a sum of terms, so each term
is averaged over the few predictors that it holds.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Numbers
from linmod.data import LOGICAL_LEVELS, Batch, Column
from linmod.data.memory import gather
from linmod.errors import LinmodError
from linmod.functions import as_numbers
from linmod.inference.emmeans.cell_weights import CellWeights, number_combinations, weights_at
from linmod.inference.emmeans.nested_factors import Nesting
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary

_MOST_POINTS = 2_000_000


@dataclass(frozen=True)
class Values:
    """What the grid holds of one column."""

    column: Column
    labels: Numbers  # as a table shows them
    codes: Integers | None = None  # their places among all the levels, if the column can take part in nesting

    @classmethod
    def default(cls, described: NumericSummary | FactorSummary) -> Values:
        """A factor's levels, both values of a covariate that has two, and otherwise the mean."""
        if isinstance(described, FactorSummary):
            return cls(described.values, np.array(described.levels, object), np.arange(len(described.levels)))
        return cls._of_numbers(described, [described.min, described.max] if described.two_valued else [described.mean])

    @classmethod
    def chosen(cls, described: NumericSummary | FactorSummary, given: Any) -> Values:
        if np.ndim(given) > 1 or not np.size(given) or isinstance(given, set | dict):
            raise LinmodError(f"Give {described.name} one value, or a list of values.")
        if isinstance(described, FactorSummary):
            codes = np.array(list(dict.fromkeys(described.positions(given).tolist())))
            return cls(gather(described.values, codes), np.array(described.levels, object)[codes], codes)
        return cls._of_numbers(described, described.numbers(given).tolist())

    @classmethod
    def _of_numbers(cls, described: NumericSummary, given: list[float]) -> Values:
        numbers = np.array(list(dict.fromkeys(given)), np.float64)
        if not all(map(math.isfinite, given)):
            raise LinmodError(f"{described.name} cannot be set to a missing or infinite value.")
        as_levels = described.two_valued and {*numbers.tolist()} <= {described.min, described.max}
        return cls(
            numbers, described.natural(numbers), (numbers > described.min).astype(np.intp) if as_levels else None
        )

    @classmethod
    def steps(cls, steps: Mapping[str, float]) -> Values:
        """A number from each level of a factor such as `cut(x, 3)`."""
        return cls(np.array(list(steps.values())), np.array(list(steps), object))

    def __len__(self) -> int:
        return len(self.labels)


def is_interval_factor(steps: Mapping[str, float]) -> bool:
    return not steps.keys() <= {*LOGICAL_LEVELS}


class _Axis(NamedTuple):
    """One column, or several that are nested and so cannot vary freely. Each array has an entry per combination."""

    positions: dict[str, Integers]  # in each column's values
    shown: Integers  # which combination of the shown columns it belongs to
    weights: Floats  # its share of that one's average
    size: int  # the number of shown combinations


class Section(NamedTuple):
    """The part of the grid along some columns."""

    batch: Batch
    weights: Floats
    groups: Integers  # its rows are averaged in groups
    size: int
    cells: Integers  # the group for each of the grid's cells

    def average(self, values: Any) -> Floats:
        return np.bincount(self.groups, self.weights * as_numbers(values), self.size)[self.cells].astype(np.float64)


class ReferenceGrid:
    """It has a cell for each combination of the `shown` columns, with the first varying fastest.

    The other columns' values weigh equally, or in proportion to `frequencies` if those are given.
    """

    def __init__(
        self,
        values: Mapping[str, Values],
        shown: Sequence[str],
        nesting: Nesting,
        frequencies: Sequence[CellWeights] | None = None,
    ) -> None:
        self.values, self.shown = values, shown
        self._parents, self._frequencies = nesting.parents, frequencies
        self._axes = [self._axis(names, nesting) for names in _tied(values, nesting)]
        sizes = [axis.size for axis in self._axes]
        cells = _product(sizes, shown)
        positions: dict[str, Integers] = {}
        for axis, cell in zip(self._axes, cells, strict=True):
            examples = np.unique(axis.shown, return_index=True)[1][cell]
            positions |= {name: each[examples] for name, each in axis.positions.items() if name in shown}
        order = np.lexsort([positions[name] for name in shown]) if shown else np.zeros(1, np.intp)
        self._cells = [cell[order] for cell in cells]
        self.positions: dict[str, Integers] = {name: positions[name][order] for name in shown}
        self.size = len(order)

    def labels(self, name: str) -> Numbers:
        return self.values[name].labels[self.positions[name]]

    def axes_of(self, names: Collection[str]) -> tuple[int, ...]:
        """The directions in which these columns vary."""
        return tuple(i for i, axis in enumerate(self._axes) if len(axis.shown) > 1 and axis.positions.keys() & names)

    def section(self, indexes: Sequence[int], names: Collection[str]) -> Section:
        """The columns `names` along these axes."""
        axes = [self._axes[index] for index in indexes]
        points = _product([len(axis.shown) for axis in axes], names)
        rows = len(points[0]) if points else 1
        weights, groups, cells, size = np.ones(rows), np.zeros(rows, np.intp), np.zeros(self.size, np.intp), 1
        positions = {
            name: each[:1].repeat(rows) for axis in self._axes for name, each in axis.positions.items() if name in names
        }
        for index, axis, point in zip(indexes, axes, points, strict=True):
            weights *= axis.weights[point]
            groups += size * axis.shown[point]
            cells += size * self._cells[index]
            size *= axis.size
            positions |= {name: each[point] for name, each in axis.positions.items()}
        if self._frequencies is not None:
            varying = {name: positions[name] for axis in axes for name in axis.positions}
            weights = self._proportions(self._frequencies, varying, rows)
            if not (totals := np.bincount(groups, weights)[groups]).all():
                raise LinmodError("No row has the chosen levels, so there are no proportions to weigh by. Change at=.")
            weights /= totals
        batch = Batch({name: gather(self.values[name].column, positions[name]) for name in names}, rows, None)
        return Section(batch, weights, groups, size, cells)

    def _proportions(self, frequencies: Sequence[CellWeights], positions: Mapping[str, Integers], rows: int) -> Floats:
        """The joint frequency of the factors that are averaged over, with a nested one's share of its parents'."""
        codes = {name: each[at] for name, at in positions.items() if (each := self.values[name].codes) is not None}
        averaged = [name for name in codes if name not in self.shown]
        outermost = {name: codes[name] for name in averaged if name not in self._parents}
        weights = weights_at(frequencies, outermost) if outermost else np.ones(rows)
        for name in averaged:
            if name in self._parents:
                parents = {parent: codes[parent] for parent in self._parents[name] if parent in codes}
                whole = weights_at(frequencies, parents) if parents else np.ones(rows)
                weights *= weights_at(frequencies, {name: codes[name], **parents}) / np.where(whole > 0, whole, 1.0)
        return weights

    def _axis(self, names: list[str], nesting: Nesting) -> _Axis:
        if len(names) == 1:
            count = len(self.values[names[0]])
            size = count if names[0] in self.shown else 1
            return _Axis({names[0]: np.arange(count)}, np.arange(count) % size, np.full(count, size / count), size)
        positions = self._existing(names, nesting)
        rows = len(positions[names[0]])
        if not rows:
            raise LinmodError(f"The chosen levels of {', '.join(names)} never occur together, for they are nested.")

        def group(by: Iterable[str]) -> Integers:
            return number_combinations([positions[name] for name in by if name in positions], rows)

        # A group's weight is shared equally among the levels within it, however many they are.
        weights = np.ones(rows)
        for name in names:
            parents = nesting.parents.get(name, ())
            outer = group(parents)
            weights /= np.bincount(outer[np.unique(group([*parents, name]), return_index=True)[1]])[outer]
        shown = group(self.shown)
        return _Axis(positions, shown, weights / np.bincount(shown, weights)[shown], int(shown.max()) + 1)

    def _existing(self, names: list[str], nesting: Nesting) -> dict[str, Integers]:
        positions: dict[str, Integers] = {}
        for name in sorted(names, key=lambda name: len(nesting.parents.get(name, ()))):
            old, new = _product([max(map(len, positions.values()), default=1), len(self.values[name])], names, 50)
            positions = {other: each[old] for other, each in positions.items()} | {name: new}
            for columns, seen in nesting.cells.items():
                if name in columns and positions.keys() >= {*columns}:
                    codes = np.array([np.asarray(self.values[each].codes)[positions[each]] for each in columns])
                    shape = np.maximum(seen.max(axis=1), codes.max(axis=1, initial=0)) + 1
                    exists = np.isin(np.ravel_multi_index(codes, shape), np.ravel_multi_index(seen, shape))
                    positions = {other: each[exists] for other, each in positions.items()}
        return positions


def _tied(values: Mapping[str, Values], nesting: Nesting) -> list[list[str]]:
    """The columns, in sets that are joined by nesting."""
    sets = {name: [name] for name in values}
    for columns in nesting.cells:
        if all(values[name].codes is not None for name in columns):
            joined = list(dict.fromkeys(name for each in columns for name in sets[each]))
            sets |= dict.fromkeys(joined, joined)
    return list({names[0]: names for names in sets.values()}.values())


def _product(sizes: Sequence[int], names: Iterable[str], allowance: int = 1) -> list[Integers]:
    """Each axis's position in every combination. There may be `allowance` times the usual number of combinations."""
    if (total := math.prod(sizes)) > allowance * _MOST_POINTS:
        raise LinmodError(f"There are {total:,} combinations of {', '.join(names)}. Choose fewer values with at=.")
    rest, positions = np.arange(total), []
    for size in sizes:
        rest, position = np.divmod(rest, size)
        positions.append(position)
    return positions
