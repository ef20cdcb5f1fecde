"""What the fit plot shows: which predictors vary, where the others are held, and the predictions there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.data import Batch, match_column
from linmod.data.memory import take
from linmod.design.specification import names_variable
from linmod.errors import DataError, LinmodError
from linmod.fit import Fit
from linmod.formula import Constant, Node, Term
from linmod.inference.prediction import make_predictor
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors
from linmod.inference.submodels import with_columns
from linmod.options import array_column
from linmod.plots.axes import predictor_names
from linmod.plots.lettering import shortened
from linmod.plots.plotted_rows import PlottedRows
from linmod.printing.phrases import listed

Column = NumericSummary | FactorSummary

_MOST_GROUPS = 200
_MOST_HELD_NAMED = 8
_LOW_MIDDLE_HIGH = (0.1, 0.5, 0.9)


def choose_axes(fit: Fit, x: str | None, by: str | None) -> tuple[Column | None, Column | None]:
    """By default the first numeric predictor, preferring one that interacts, and what it interacts with."""
    columns = summarise_predictors(fit)
    x, by = _named(fit, "x", x), _named(fit, "by", by)
    if x is None:
        x = next((name for name in _by_preference(fit) if name != by), None)
    if x is None:
        return columns[by] if by else None, None
    if x == by:
        raise LinmodError(f"x and by are both '{x}'. Give two different predictors, or leave by out.")
    if by is None:
        by = min(_partners(fit, x), key=lambda name: -_rank(columns[name]), default=None)
    return columns[x], columns[by] if by else None


def main_predictors(fit: Fit) -> list[str]:
    """An `x` for each of the default plots that together show every predictor, on an axis or in a legend."""
    chosen, shown = [], set[str]()
    for name in _by_preference(fit):
        if name not in shown and not _is_aliased(fit, name):
            chosen.append(name)
            shown.update(column.name for column in choose_axes(fit, name, None) if column)
    return chosen


def _by_preference(fit: Fit) -> list[str]:
    columns = summarise_predictors(fit)
    names = predictor_names(fit) or [name for name in columns if name != array_column("offset")]
    interacting = {name for term in fit.terms.terms if len(own := set(_names_in(fit, term))) > 1 for name in own}
    return sorted(names, key=lambda name: (_is_aliased(fit, name), _rank(columns[name]), name not in interacting))


def _rank(column: Column) -> int:
    """Low for what suits an axis, and high for what suits a legend."""
    return 2 if isinstance(column, FactorSummary) else int(column.two_valued or column.min == column.max)


def _named(fit: Fit, role: str, given: str | None) -> str | None:
    """The column that a user means, who may have given a variable such as `log(x)` instead."""
    if given is None:
        return None
    names = tuple(summarise_predictors(fit))
    if isinstance(given, str):
        if found := given if given in names else match_column(given, names):
            return found
        for variable in fit.specification.variables:
            if names_variable(given, variable) and len(own := columns_in(variable.node, fit.schema)) == 1:
                return own[0]
    known = f"Its predictors are {listed(names, 12)}." if names else "It has none."
    raise LinmodError(f"{role} must name a predictor of the model, and {given!r} does not. {known}")


def _partners(fit: Fit, name: str) -> list[str]:
    """The other columns in the terms that this one is part of."""
    terms = [_names_in(fit, term) for term in fit.terms.terms]
    return [other for names in terms if name in names for other in names if other != name]


def _names_in(fit: Fit, term: Term) -> list[str]:
    variables = fit.specification.variables
    return [name for index in term.variables for name in columns_in(variables[index].node, fit.schema)]


@dataclass(frozen=True)
class Group:
    """One line of the plot, and the points that go with it."""

    label: str
    setting: dict[str, Any]
    members: Mask


def groups_of(by: Column | None, rows: PlottedRows) -> tuple[list[Group], str]:
    """The groups, and a note on how they were chosen."""
    if by is None:
        return [Group("", {}, np.ones(len(rows.random), bool))], ""
    values, name = rows.predictors[by.name], shortened(by.name)
    if isinstance(by, FactorSummary):
        shown = sorted(np.argsort(-np.array(by.counts), kind="stable")[:_MOST_GROUPS].tolist())
        note = f"Showing the {len(shown)} commonest of the {len(by.levels):,} levels of {name}."
        groups = [Group(by.levels[place], {by.name: by.levels[place]}, values == place) for place in shown]
        return groups, note if len(shown) < len(by.levels) else ""
    present = values[~np.isnan(values)]
    chosen, note = np.unique(present), ""
    if len(chosen) > len(_LOW_MIDDLE_HIGH):
        # Values of the data itself, so that a count stays whole and a date stays a date.
        chosen = np.unique(np.quantile(values[rows.random & ~np.isnan(values)], _LOW_MIDDLE_HIGH, method="nearest"))
        note = f"The fit is shown at the 10th, 50th and 90th percentiles of {name}; points are coloured by the nearest."
    nearest = np.abs(values[:, None] - chosen).argmin(axis=1)
    return [Group(by.spell(value), {by.name: value}, nearest == index) for index, value in enumerate(chosen)], note


class Holding(NamedTuple):
    """Where the predictors that do not vary in the plot are held."""

    values: dict[str, Any]
    aliased: list[str]  # these repeat other predictors, so they cannot be held still while those move
    note: str


def holding(fit: Fit, rows: PlottedRows, *varied: Column | None) -> Holding:
    others = [
        column for column in summarise_predictors(fit).columns.values() if not any(column is each for each in varied)
    ]
    aliased = [column.name for column in others if _is_aliased(fit, column.name)]
    held = [column for column in others if column.name not in aliased]
    values: dict[str, Any] = {column.name: column.typical for column in held}
    factors = [column for column in held if isinstance(column, FactorSummary)]
    if fit.rank < len(fit.names) and len(factors) > 1:
        # The factors' commonest levels may never meet, and such a model could not predict there.
        codes = np.nan_to_num([rows.predictors[factor.name] for factor in factors]).astype(np.intp)
        cells, counts = np.unique(codes, axis=1, return_counts=True)
        values |= {each.name: each.levels[code] for each, code in zip(factors, cells[:, counts.argmax()], strict=True)}

    means = [f"{shortened(each.name)} = {each.spell(each.mean)}" for each in held if isinstance(each, NumericSummary)]
    levels = [f"{shortened(each.name)} = {shortened(values[each.name])}" for each in factors]
    kinds = {"the mean": means, "the commonest level": levels}
    notes = [f"Held at {kind}: {listed(texts, _MOST_HELD_NAMED)}." for kind, texts in kinds.items() if texts]
    if held:
        notes.append("Points are as observed, not adjusted.")
    if aliased:
        notes.append(f"Aliased, and so moving with the other predictors: {listed(list(map(shortened, aliased)))}.")
    return Holding(values, aliased, " ".join(notes))


def _model_columns(fit: Fit, names: list[str]) -> Mask:
    """The coefficients of the terms that use any of these predictors."""
    terms = [number for number, term in enumerate(fit.terms.terms, 1) if set(names) & set(_names_in(fit, term))]
    return np.isin(fit.schema.column_terms, terms)


def _is_aliased(fit: Fit, name: str) -> bool:
    if fit.rank == len(fit.names):
        return False
    own = fit.coefficients[_model_columns(fit, [name])]
    return bool(own.size and np.isnan(own).all())


class Bands:
    """Predicts rows of `fit, lower, upper` for the mean, then `lower, upper` for a new observation if there is one."""

    def __init__(self, fit: Fit, rows: PlottedRows, held: Holding, level: float) -> None:
        self._summaries, self._held, self.weight_note = summarise_predictors(fit), held.values, ""
        if held.aliased:
            others = np.flatnonzero(~_model_columns(fit, held.aliased))
            fit = with_columns(fit, others)
        self._predictors = [make_predictor(fit, "confidence", level, False, None)]
        if not fit.covariance.robust:
            self._predictors.append(make_predictor(fit, "prediction", level, False, self._weight(fit, rows)))

    def _weight(self, fit: Fit, rows: PlottedRows) -> Node | None:
        """The fit's own expression if the predictors decide it, and otherwise a typical weight."""
        weights = fit.specification.weights
        if weights is None or set(columns_in(weights.node, fit.schema)) <= set(self._summaries):
            return weights.node if weights else None
        median = float(np.median(rows.measures.weight[rows.random]))
        self.weight_note = f" at the median weight, {median:.3g}"
        return Constant(median)

    def __call__(self, setting: dict[str, Any]) -> Floats:
        batch = self._summaries.batch(self._held | setting)
        mean, *new = (_where_defined(predictor, batch) for predictor in self._predictors)
        values = np.vstack([mean[:3], new[0][1:3] if new else np.full((2, batch.rows), np.nan)])
        return np.where(np.isfinite(values), values, np.nan)


def _where_defined(predictor: Callable[[Batch], tuple[Floats, int]], batch: Batch) -> Floats:
    """NaN for made-up rows that the model refuses, as `log(a - b)` does where a is below the b that is held."""
    try:
        return predictor(batch)[0]
    except DataError:
        if batch.rows == 1:
            return np.full((4, 1), np.nan)
        halves = np.array_split(np.arange(batch.rows), 2)
        return np.hstack([_where_defined(predictor, take(batch, half)) for half in halves])
