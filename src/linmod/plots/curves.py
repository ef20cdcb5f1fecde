"""What the fit plot shows: which predictors vary, where the others are held, and the predictions there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.design.options import array_column
from linmod.design.specification import names_variable
from linmod.errors import DataError, LinmodError
from linmod.fitting.fit import Fit
from linmod.formula import Constant, Node
from linmod.inference.prediction import make_predictor
from linmod.inference.profile import FactorProfile, NumberProfile, columns_in, profile
from linmod.plots.lettering import listed, shortened
from linmod.plots.points import Points
from linmod.plots.scales import predictor_names
from linmod.sources import Batch, match_column
from linmod.sources.memory import take

Column = NumberProfile | FactorProfile

_MOST_GROUPS = 200
_LOW_MIDDLE_HIGH = (0.1, 0.5, 0.9)


def choose_axes(fit: Fit, x: str | None, by: str | None) -> tuple[Column | None, Column | None]:
    """By default the first numeric predictor, preferring one that interacts, and what it interacts with."""
    columns = profile(fit)
    x, by = _named(fit, "x", x), _named(fit, "by", by)
    if x is None:
        candidates = [name for name in predictor_names(fit) or columns if name not in (by, array_column("offset"))]
        x = min(candidates, key=lambda name: (_rank(columns[name]), not _partners(fit, name)), default=None)
    if x is None:
        return columns[by] if by else None, None
    if x == by:
        raise LinmodError(f"x and by are both '{x}'. Give two different predictors, or leave by out.")
    if by is None:
        by = min(_partners(fit, x), key=lambda name: -_rank(columns[name]), default=None)
    return columns[x], columns[by] if by else None


def _rank(column: Column) -> int:
    """Low for what suits an axis, and high for what suits a legend."""
    return 2 if isinstance(column, FactorProfile) else int(column.two_valued or column.min == column.max)


def _named(fit: Fit, role: str, given: str | None) -> str | None:
    """The column that a user means, who may have given a variable such as `log(x)` instead."""
    if given is None:
        return None
    names = tuple(profile(fit))
    if isinstance(given, str):
        if found := given if given in names else match_column(given, names):
            return found
        for variable in fit.structure.specification.variables:
            if names_variable(given, variable) and len(own := columns_in(variable.node, fit.structure)) == 1:
                return own[0]
    known = f"Its predictors are {listed(names, 12)}." if names else "It has none."
    raise LinmodError(f"{role} must name a predictor of the model, and {given!r} does not. {known}")


def _partners(fit: Fit, name: str) -> list[str]:
    """The other columns in the terms that this one is part of."""
    variables, partners = fit.structure.specification.variables, []
    for term in fit.terms.terms:
        names = [each for index in term.variables for each in columns_in(variables[index].node, fit.structure)]
        if name in names:
            partners += [each for each in names if each != name]
    return partners


@dataclass(frozen=True)
class Group:
    """One line of the plot, and the points that go with it."""

    label: str
    setting: dict[str, Any]
    members: Mask


def groups_of(by: Column | None, rows: Points) -> tuple[list[Group], str]:
    """The groups, and a note on how they were chosen."""
    if by is None:
        return [Group("", {}, np.ones(len(rows.random), bool))], ""
    values, name = rows.predictors[by.name], shortened(by.name)
    if isinstance(by, FactorProfile):
        shown = sorted(np.argsort(-np.array(by.counts), kind="stable")[:_MOST_GROUPS].tolist())
        note = f"Showing the {len(shown)} commonest of the {len(by.levels):,} levels of {name}."
        groups = [Group(by.levels[place], {by.name: by.levels[place]}, values == place) for place in shown]
        return groups, note if len(shown) < len(by.levels) else ""
    present = values[~np.isnan(values)]
    chosen, note = np.unique(present), ""
    if len(chosen) > len(_LOW_MIDDLE_HIGH):
        # Values of the data itself, so that a count stays whole and a date stays a date.
        chosen = np.unique(np.quantile(values[rows.random & ~np.isnan(values)], _LOW_MIDDLE_HIGH, method="nearest"))
        note = f"The fit is shown at the 10th, 50th and 90th percentiles of {name}; points take the nearest's colour."
    nearest = np.abs(values[:, None] - chosen).argmin(axis=1)
    return [Group(by.spell(value), {by.name: value}, nearest == index) for index, value in enumerate(chosen)], note


def held_note(fit: Fit, *varied: Column | None) -> str:
    names = {column.name for column in varied if column}
    held = [column for column in profile(fit).columns.values() if column.name not in names]
    if not held:
        return ""
    values = [
        f"{shortened(column.name)} = {shortened(column.typical)} (commonest)"
        if isinstance(column, FactorProfile)
        else f"{shortened(column.name)} = {column.spell(column.typical)} (mean)"
        for column in held
    ]
    rest = ", each at its mean or commonest level" if len(values) > 6 else ""
    return f"The fit holds {listed(values, 6)}{rest}; the points are as observed."


class Bands:
    """Predicts rows of `fit, lower, upper` for the mean, then `lower, upper` for a new observation if there is one."""

    def __init__(self, fit: Fit, rows: Points, level: float) -> None:
        self._profile, self.weight_note = profile(fit), ""
        self._predictors = [make_predictor(fit, "confidence", level, False, None)]
        if not fit.covariance.robust:
            self._predictors.append(make_predictor(fit, "prediction", level, False, self._weight(fit, rows)))

    def _weight(self, fit: Fit, rows: Points) -> Node | None:
        """The fit's own expression if the predictors decide it, and otherwise a typical weight."""
        weights = fit.structure.specification.weights
        if weights is None or set(columns_in(weights.node, fit.structure)) <= set(self._profile):
            return weights.node if weights else None
        median = float(np.median(rows.measures.weight[rows.random]))
        self.weight_note = f" at the median weight, {median:.3g}"
        return Constant(median)

    def __call__(self, setting: dict[str, Any]) -> Floats:
        batch = self._profile.batch(setting)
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
