"""The report's numbers as text, under headings in words."""

from __future__ import annotations

import math
import warnings
from typing import NamedTuple

from linmod.errors import LinmodError, LinmodWarning
from linmod.explain.anatomy import Anatomy
from linmod.fit import Fit
from linmod.inference.anova import anova_table
from linmod.inference.coefficients import tidy
from linmod.inference.summary import goodness
from linmod.inference.validation import cv
from linmod.printing import Table, format_number, format_p_values
from linmod.printing.phrases import listed

_DIGITS = 4
_FOLDS = 10
_MOST_COLUMNS_REFITTED = 2_000  # with more, the folds would take longer than all the rest of the page


class ReportTable(NamedTuple):
    """The first cell of each row names it."""

    headers: list[str]
    rows: list[list[str]]
    notes: tuple[str, ...]


def headline(fit: Fit) -> dict[str, str]:
    """The few numbers that sum up the fit, less those that it does not have."""
    (r_squared, adjusted, test), name = goodness(fit), "R²" if fit.terms.has_constant else "uncentred R²"
    numbers = {"Observations" if fit.options.frequency else "Rows used": f"{fit.nobs:,}"}
    if test:
        numbers |= {name[0].upper() + name[1:]: _number(r_squared), f"Adjusted {name}": _number(adjusted)}
    numbers["Residual standard error"] = _number(fit.covariance.sigma)
    if test:
        numbers["p-value of the F test"] = _p_value(test.p_value)
    return {label: text for label, text in numbers.items() if text}


def coefficients(fit: Fit) -> ReportTable:
    if not fit.names:
        raise LinmodError("This model has no coefficients.")
    headers = {"estimate": "Estimate", "conf_low": "95% from", "conf_high": "95% to", "std_error": "Std. error"}
    grid = _grid(tidy(fit), "Term", headers | {"statistic": "t", "p_value": "p"})
    if any(len(term.variables) > 1 for term in fit.terms.terms):
        partial = (
            "The coefficient of a predictor that interacts holds only where the other columns of its interactions are "
            "0, as at a baseline. So its test may differ from that of the whole term, in the words and the next table."
        )
        grid = grid._replace(notes=(partial, *grid.notes))
    if fit.rank == len(fit.names):
        return grid
    for row in grid.rows:
        row[1] = row[1] or "aliased"
    return grid._replace(notes=(*grid.notes, "An aliased column repeats earlier ones, so it has no estimate."))


def anova(fit: Fit) -> ReportTable:
    if not fit.terms.terms:
        raise LinmodError("This model has no predictors, so there are no terms to test.")
    if fit.is_perfect:
        raise LinmodError("The model fits every row exactly, so there is no residual variance to test against.")
    # Wald tests are not ratios of mean squares, so those would only mislead.
    squares = {} if fit.covariance.robust else {"sumsq": "Sum of squares", "meansq": "Mean square"}
    grid = _grid(anova_table(fit, 2), "Term", {"df": "DF", **squares, "statistic": "F", "p_value": "p"})
    notes = []
    if len(fit.terms.terms) > 1:
        notes.append("Each term is tested after all those that do not contain it (type II), in whatever order.")
    anatomy = Anatomy(fit)
    if curves := [each.name for each in anatomy.predictors if len(each.variables) > 1]:
        notes.append(f"The words test {listed(curves)} as a whole, where this table tests each part.")
    if anatomy.stand_in:
        notes.append(f"With no intercept, the row for {anatomy.stand_in.name} tests that all its levels are at 0.")
    return grid._replace(notes=(*notes, *grid.notes))


def validation(fit: Fit) -> ReportTable:
    fit.require("held-out rows", "Cross-validation")
    if not fit.df_residual:
        raise LinmodError("The model has as many coefficients as rows, so no row can be held out.")
    # With clusters, the degrees of freedom are one less than their number.
    units = fit.covariance.cluster_count or fit.nobs
    in_folds = units > _FOLDS and not fit.options.frequency  # the copies of a row cannot be dealt to folds
    if fit.rank > _MOST_COLUMNS_REFITTED:
        if fit.covariance.cluster:
            raise LinmodError(f"Fitting {fit.rank:,} coefficients again for each fold is slow. Use cv() for that.")
        in_folds = False  # the leverages give each row's error without another fit
    with warnings.catch_warnings(action="ignore", category=LinmodWarning):  # the table's notes say the same
        table = cv(fit, _FOLDS if in_folds else "loo")
    labels = {"rmse": "Root mean squared error", "mae": "Mean absolute error", "r_squared": "R² on held-out rows"}
    rows = [[label, text] for name, label in labels.items() if (text := _number(table[name][0]))]
    rows.append(["Rows predicted", f"{table['nobs'][0]:,}"])
    unit = "cluster" if fit.covariance.cluster else "observation" if fit.options.frequency else "row"
    held_out = f"Each of {_FOLDS} random folds (seed 0)" if in_folds else f"Each {unit}"
    method = f"{held_out} is predicted from a fit to the others. Errors are in the units of {fit.terms.response.label}"
    return ReportTable(
        ["Measure", "Value"], rows, (method + (", weighted." if fit.options.weights else "."), *table.notes)
    )


def _grid(table: Table, first: str, headers: dict[str, str]) -> ReportTable:
    spellings = {"p_value": _p_value, "df": "{:,.0f}".format}
    columns = [list(map(spellings.get(name, _number), table[name].tolist())) for name in headers]
    rows = [list(row) for row in zip(table.row_names(), *columns, strict=True)]
    return ReportTable([first, *headers.values()], rows, table.notes)


def _number(value: float) -> str:
    return "" if math.isnan(value) else format_number(value, _DIGITS)


def _p_value(value: float) -> str:
    return "" if math.isnan(value) else format_p_values([value])[0].strip()
