"""What the fit plot shows: which predictors vary, and the rows that go with each line."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from linmod.arrays import Mask
from linmod.data import match_column
from linmod.design.specification import names_variable
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Term
from linmod.inference.emmeans.nested_factors import level_count
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors
from linmod.options import array_column
from linmod.plots.axes import predictor_names
from linmod.plots.lettering import shortened
from linmod.plots.plotted_rows import PlottedRows
from linmod.printing.phrases import listed

Column = NumericSummary | FactorSummary

_LOW_MIDDLE_HIGH = (0.1, 0.5, 0.9)


def choose_axes(
    fit: Fit, x: str | None, by: str | None, facet: str | None = None
) -> tuple[Column | None, Column | None]:
    """By default the first numeric predictor, preferring one that interacts, and what it interacts with."""
    columns = summarise_predictors(fit)
    x = None if x is None else predictor_named(fit, "x", x)
    by = None if by is None else predictor_named(fit, "by", by)
    facet = None if facet is None else predictor_named(fit, "facet", facet)
    if x is None:
        x = next((name for name in _by_preference(fit) if name not in (by, facet)), None)
    if x is None:
        return columns[by] if by else None, None
    if x == by:
        raise LinmodError(f"x and by are both '{x}'. Give two different predictors, or leave by out.")
    if by is None:
        by = min(
            (name for name in partners(fit, x) if name != facet), key=lambda name: -_rank(columns[name]), default=None
        )
    return columns[x], columns[by] if by else None


def choose_facet(fit: Fit, across: Column | None, split: Column | None, facet: str | None) -> Column | None:
    """By default a third predictor that interacts with either of the others."""
    columns, shown = summarise_predictors(fit), [column.name for column in (across, split) if column]
    if facet is not None:
        if (name := predictor_named(fit, "facet", facet)) in shown:
            raise LinmodError(f"'{name}' is already in the plot, as x or by. Give those other predictors.")
        return columns[name]
    for name in shown:
        if others := [other for other in partners(fit, name) if other not in shown]:
            return columns[min(others, key=lambda other: -_rank(columns[other]))]
    return None


def main_predictors(fit: Fit) -> list[str]:
    """An `x` for each of the default plots that together show every predictor, on an axis or in a legend."""
    chosen, shown = [], set[str]()
    for name in _by_preference(fit):
        if name not in shown and not is_aliased(fit, name):
            chosen.append(name)
            shown.update(column.name for column in choose_axes(fit, name, None) if column)
    return chosen


def _by_preference(fit: Fit) -> list[str]:
    columns = summarise_predictors(fit)
    names = predictor_names(fit) or [name for name in offset_names(fit) if name != array_column("offset")]
    interacting = {name for term in fit.terms.terms if len(own := set(_names_in(fit, term))) > 1 for name in own}

    def order(name: str) -> tuple[bool, int, bool, int]:
        # Of crossed factors the larger spares the legend. Of others the larger is likelier to be blocks or subjects.
        levels = level_count(columns[name])
        return (
            is_aliased(fit, name),
            _rank(columns[name]),
            name not in interacting,
            -levels if name in interacting else levels,
        )

    return sorted(names, key=order)


def offset_names(fit: Fit) -> list[str]:
    return [name for offset in fit.specification.offsets for name in columns_in(offset.node, fit.schema)]


def _rank(column: Column) -> int:
    """Low for what suits an axis, and high for what suits a legend."""
    return 2 if isinstance(column, FactorSummary) else int(column.two_valued or column.min == column.max)


def predictor_named(fit: Fit, role: str, given: str) -> str:
    """The column that a user means, who may have given a variable such as `log(x)` instead."""
    names = tuple(summarise_predictors(fit))
    if isinstance(given, str):
        if found := given if given in names else match_column(given, names):
            return found
        for variable in fit.specification.variables:
            own = columns_in(variable.node, fit.schema) if names_variable(given, variable) else ()
            if len(own) == 1 and own[0] in names:
                return own[0]
        if match_column(given, fit.schema.predictor_columns):
            fit.require("explicit columns", f"A plot by {given}")
    known = f"Its predictors are {listed(names, 12)}." if names else "It has none."
    raise LinmodError(f"{role} must name a predictor of the model, and {given!r} does not. {known}")


def partners(fit: Fit, name: str) -> list[str]:
    """The other columns in the terms that this one is part of."""
    terms = [_names_in(fit, term) for term in fit.terms.terms]
    return list(dict.fromkeys(other for names in terms if name in names for other in names if other != name))


def _names_in(fit: Fit, term: Term) -> list[str]:
    variables = fit.specification.variables
    return [name for index in term.variables for name in columns_in(variables[index].node, fit.schema)]


@dataclass(frozen=True)
class Group:
    """One line of the plot, and the points that go with it."""

    label: str
    setting: dict[str, Any]
    members: Mask


def groups_of(by: Column | None, rows: PlottedRows, most: int) -> tuple[list[Group], str]:
    """The groups, and a note on how they were chosen."""
    if by is None:
        return [Group("", {}, np.ones(len(rows.random), bool))], ""
    values, name = rows.predictors[by.name], shortened(by.name)
    if isinstance(by, FactorSummary):
        shown = sorted(np.argsort(-np.array(by.counts), kind="stable")[:most].tolist())
        note = f"Showing the {len(shown)} commonest of the {len(by.levels):,} levels of {name}."
        groups = [Group(by.levels[place], {by.name: by.levels[place]}, values == place) for place in shown]
        return groups, note if len(shown) < len(by.levels) else ""
    present = values[~np.isnan(values)]
    chosen, note = np.unique(present), ""
    if len(chosen) > len(_LOW_MIDDLE_HIGH):
        # Values of the data itself, so that a count stays whole and a date stays a date.
        chosen = np.unique(np.quantile(values[rows.random & ~np.isnan(values)], _LOW_MIDDLE_HIGH, method="nearest"))
        note = f"The fit is shown at the 10th, 50th and 90th percentiles of {name}; points go with the nearest."
        if len(chosen) == 1:  # nearly all rows have one value
            chosen = np.unique([present.min(), *chosen, present.max()])
            note = f"The fit is shown at the commonest value of {name} and at its ends; points go with the nearest."
    nearest = np.abs(values[:, None] - chosen).argmin(axis=1)
    return [Group(by.spell(value), {by.name: value}, nearest == index) for index, value in enumerate(chosen)], note


def model_columns(fit: Fit, names: list[str]) -> Mask:
    """The coefficients of the terms that use any of these predictors."""
    terms = [number for number, term in enumerate(fit.terms.terms, 1) if set(names) & set(_names_in(fit, term))]
    return np.isin(fit.schema.column_terms, terms)


def is_aliased(fit: Fit, name: str) -> bool:
    if fit.rank == len(fit.names):
        return False
    own = fit.coefficients[model_columns(fit, [name])]
    return bool(own.size and np.isnan(own).all())
