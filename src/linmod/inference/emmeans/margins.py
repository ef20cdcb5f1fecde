"""A request for marginal means or slopes: the grid that it describes, and the model's average over each cell."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.data import Factor, match_column, suggest_column
from linmod.design.predictor_values import Points
from linmod.design.specification import names_variable
from linmod.design.variables import BaseColumn, Numeric
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.formula import Name, Variable
from linmod.functions import Matrix, Value, evaluate
from linmod.functions.splines import warn_beyond_boundary
from linmod.inference.emmeans.cell_weights import CellWeights, cell_weights, cell_weights_among
from linmod.inference.emmeans.derivatives import as_rows, derivative
from linmod.inference.emmeans.nested_factors import level_count, nesting, term_sources
from linmod.inference.emmeans.reference_grid import ReferenceGrid, Section, Values, is_interval_factor
from linmod.inference.predictors.summaries import NumericSummary, columns_in, has_summaries, summarise_predictors
from linmod.options import array_column

_MOST_NUMBERS = 200_000_000


class Direction(NamedTuple):
    """What a slope is taken along: a column of the data, or else one of the model's inputs, such as `log(x)`."""

    column: str | None
    input: int | None = None
    scale: float = 1.0  # a change of the size that the data shows, over which the slope must be estimable


class Cells(NamedTuple):
    """The mean or the slope in some cells of the grid."""

    fit: Fit
    functions: LinearFunctions  # times `scale`, so that even a slope has the size of a prediction
    offsets: Floats  # NaN where a cell's levels do not exist
    scale: float

    def among(self, chosen: Integers) -> Cells:
        return self._replace(functions=self.functions[chosen], offsets=self.offsets[chosen])

    def estimates_and_errors(self) -> tuple[Floats, Floats]:
        fit, functions = self.fit, self.functions
        scales = np.where(fit.can_estimate(functions) & ~np.isnan(self.offsets), self.scale, np.nan)
        return fit.estimates(functions) / scales + self.offsets, fit.errors(functions) / scales


class Margins:
    """`focus` are the columns whose values are compared, and `by` those within which they are."""

    def __init__(self, fit: Fit, purpose: str, focus: Any, by: Any, at: Any, weights: str = "equal") -> None:
        if not has_summaries(fit):
            raise LinmodError(
                f"{purpose} needs the rows or the predictors' means and levels, which this saved model does not hold: "
                "it is from version 1 of the format, or has text that is not a factor. Fit the model again."
            )
        if not isinstance(weights, str) or weights not in ("equal", "proportional"):
            raise LinmodError(f"weights must be 'equal' or 'proportional', not {weights!r}.")
        self.fit, self.described, self.proportional = fit, summarise_predictors(fit), weights == "proportional"
        if at is not None and not isinstance(at, Mapping):
            raise LinmodError("at takes a dict by column name, such as at={'dose': [1, 2]}.")
        self._sources = term_sources(fit)
        self.in_terms = {name for names in self._sources for name in names}
        chosen = {**(at or {}), **(by if isinstance(by, Mapping) else {})}
        named = {self.column(given): values for given, values in chosen.items() if values is not None}
        self.values = {name: Values.chosen(self.described[name], values) for name, values in named.items()}
        self.chosen = frozenset(named)
        self.by, self.focus = self._columns(by), self._columns(focus)
        self._check_focus()
        # An offset that was given as an option is held at its own mean, unless its columns are set.
        self.offsets = list(fit.specification.offsets)
        asked = {*named, *self.focus, *self.by}
        self.mean_offset = bool(fit.options.offset) and not (asked - self.in_terms) & {*self._reads(self.offsets[-1])}
        if self.mean_offset:
            self.offsets.pop()
        needed = asked.union(self.in_terms, *map(self._reads, self.offsets))
        self.values = {name: self.values.get(name) or self._default(name) for name in self.described if name in needed}
        self.nesting = nesting(fit)
        # A nested level means nothing without the one that it lies within, so that is shown too.
        for shown in (self.by, self.focus):
            outer = dict.fromkeys(parent for name in shown for parent in self.nesting.parents.get(name, ()))
            shown += [name for name in outer if name not in (*self.focus, *self.by)]
        frequencies = self._cell_weights() if self.proportional else None
        self.grid = ReferenceGrid(self.values, [*self.focus, *self.by], self.nesting, frequencies)
        if self.grid.size * len(fit.names) > _MOST_NUMBERS:
            raise LinmodError(f"That would be {self.grid.size:,} estimates. Choose fewer values with at=.")

    def _cell_weights(self) -> list[CellWeights]:
        """As in emmeans, only the rows at the levels that the grid holds are counted."""
        fewer = {}
        for name, values in self.values.items():
            if values.codes is not None and len(values) < level_count(self.described[name]):
                fewer[name] = values.codes
            elif values.codes is None and name not in (*self.chosen, *self.focus, *self.by) and len(values) > 1:
                raise LinmodError(f"Proportional weights need the intervals of {name} as a column of the data.")
        return cell_weights_among(self.fit, fewer) if fewer else cell_weights(self.fit)

    def _check_focus(self) -> None:
        if both := set(self.by) & set(self.focus):
            raise LinmodError(f"{min(both)} is both the factor and in by. Keep it in one.")
        for name in self.focus:
            if name not in self.values and len(self._default(name)) == 1 and self._number(name):
                raise LinmodError(
                    f"{name} is numeric, so it has no levels. Choose its values with at={{'{name}': [...]}}, "
                    f"or ask for slopes('{name}')."
                )

    def column(self, given: Any) -> str:
        """The column that a user means, by its name or by a variable made from it alone, such as `factor(k)`."""
        names = self._named(given)
        if len(names) > 1:
            raise LinmodError(f"{given} is made from several columns. Name one of {', '.join(names)}.")
        return names[0]

    def _named(self, given: Any) -> tuple[str, ...]:
        names = [name for name in self.described if name != array_column("offset")]
        if not isinstance(given, str):
            raise LinmodError(f"Name a predictor as text, not {given!r}.")
        if name := match_column(given, names) or match_column(given.strip("`"), names):
            return (name,)
        for index, variable in enumerate(self.fit.specification.variables):
            if names_variable(given, variable) and (columns := self._reads(variable)) and {*columns} <= {*names}:
                if index in self.fit.schema.codings or isinstance(variable.node, Name):
                    return columns
                raise LinmodError(f"{given} is worked out from the data. Name the column itself: {columns[0]}.")
        likely = suggest_column(given, names)
        hint = f"Did you mean {likely}?" if likely else f"They are: {', '.join(names)}." if names else "It has none."
        raise LinmodError(f"'{given}' is not one of the model's predictors. {hint}")

    def _columns(self, given: Any) -> list[str]:
        listed = [] if given is None else list(given) if isinstance(given, list | tuple | Mapping) else [given]
        names = []
        for each in listed:
            for name in self._named(each):
                names.append(name)
                if name not in self.values and (number := self._number(name)):
                    labelled = [steps for label, steps in number.steps.items() if _squeezed(label) == _squeezed(each)]
                    if steps := next(iter(labelled), None) or self._only_steps(name):
                        self.values[name] = Values.steps(steps)
        return list(dict.fromkeys(names))

    def _reads(self, variable: Variable) -> tuple[str, ...]:
        return columns_in(variable.node, self.fit.schema)

    def _number(self, name: str) -> NumericSummary | None:
        described = self.described[name]
        return described if isinstance(described, NumericSummary) else None

    def _only_steps(self, name: str) -> dict[str, float] | None:
        """The levels that a numeric column makes, if the model sees nothing else of it."""
        number, variables = self._number(name), self.fit.specification.variables
        if number and len(number.steps) == 1 and sum(name in self._reads(variable) for variable in variables) == 1:
            return next(iter(number.steps.values()))
        return None

    def _default(self, name: str) -> Values:
        steps = self._only_steps(name)
        return Values.steps(steps) if steps and is_interval_factor(steps) else Values.default(self.described[name])

    def cells(self, direction: Direction | None = None) -> Cells:
        """The means, or the slopes along `direction`."""
        functions, exists = self.functions(direction)
        if direction is None:
            return Cells(self.fit, functions, np.where(exists, self.offset(), np.nan), 1.0)
        scale = 2.0 ** round(math.log2(direction.scale))  # a power of two changes no digit
        return Cells(self.fit, functions * scale, np.where(exists, 0.0, np.nan), scale)

    def offset(self) -> Floats:
        """The mean offset in each cell of the grid."""
        total = np.full(self.grid.size, self.described.mean_offset if self.mean_offset else 0.0)
        for variable in self.offsets:
            names = self._reads(variable)
            section = self.grid.section(self.grid.axes_of(names), names)
            total += section.average(_defined(variable.label, as_rows(evaluate(variable.node, section.batch)))[0])
        return total

    def functions(self, direction: Direction | None = None) -> tuple[LinearFunctions, Mask]:
        """For each cell: the mean prediction less the offset, or the mean slope; and whether all its levels exist."""
        fit, grid = self.fit, self.grid
        alike: dict[tuple[int, ...], list[int]] = {}
        for term, names in enumerate(self._sources):
            alike.setdefault(grid.axes_of(names), []).append(term)
        parts, cell_exists = [], np.ones(grid.size, bool)
        for axes, terms in alike.items():
            section = grid.section(axes, {name for term in terms for name in self._sources[term]})
            variables = {index for term in terms for index in fit.terms.terms[term].variables}
            points, exists = self._points(section, sorted(variables), direction)
            averages = fit.functions_over(points, section.weights, section.groups, section.size)
            parts.append((terms, averages, section.cells))
            if not exists.all():
                cell_exists &= ~np.isin(section.cells, section.groups[~exists])
        return LinearFunctions.sum_of_terms(fit.schema, grid.size, direction is None, parts), cell_exists

    def _points(self, section: Section, variables: Sequence[int], direction: Direction | None) -> tuple[Points, Mask]:
        builder, batch = self.fit.schema.builder, section.batch
        codes, inputs, exists = {}, set(), np.ones(batch.rows, bool)
        for index in variables:
            if isinstance(variable := builder.variables[index], Numeric):
                inputs |= {base_column[0] for monomial in variable.monomials for base_column, _ in monomial}
                continue
            factor = evaluate(builder.inputs[variable.input].node, batch)
            assert isinstance(factor, Factor)
            found = self.fit.schema.codings[index].codes(factor)
            codes[index], exists = np.maximum(found, 0), exists & (found >= 0)
        numbers: dict[BaseColumn, Floats] = {}
        rates: dict[BaseColumn, Floats] = {}
        warn_beyond_boundary((builder.inputs[position].node for position in inputs), batch)
        for position in inputs:
            source = builder.inputs[position]
            value = evaluate(source.node, batch)
            base_columns = list(_base_columns(position, value))
            numbers |= zip(base_columns, _defined(source.label, as_rows(value)), strict=True)
            if direction and direction.input == position:
                rates[base_columns[0]] = np.ones(batch.rows)
            elif direction and direction.column is not None and direction.column in self._reads(source):
                slopes = derivative(source.node, batch, direction.column, direction.scale)
                rates |= zip(base_columns, _defined(f"The slope of {source.label}", slopes), strict=True)
        return Points(batch.rows, numbers, codes, rates if direction else None), exists


def _base_columns(position: int, value: Value) -> Iterator[BaseColumn]:
    return ((position, row) for row in (range(len(value.suffixes)) if isinstance(value, Matrix) else [None]))


def _defined(label: str, values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise LinmodError(f"{label} is undefined at the values where the predictors are held. Choose others with at=.")
    return values


def _squeezed(label: str) -> str:
    return label.replace(" ", "").replace("`", "")
