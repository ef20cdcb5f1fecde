"""The coefficients with their errors, tests and intervals."""

from __future__ import annotations

from functools import partial

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.inference.distributions import t_multiplier, t_p_value
from linmod.printing import Table, interval_titles


def standard_errors(fit: Fit) -> Floats:
    if fit.covariance.robust:
        return fit.where_kept(fit.covariance.errors(fit.coefficient_loadings))
    return fit.unscaled_errors * fit.covariance.sigma


@np.errstate(all="ignore")
def t_columns(estimates: Floats, errors: Floats, df: float, level: float) -> dict[str, Floats]:
    """The columns that every table of estimates has."""
    statistics, margins = estimates / errors, t_multiplier(level, df) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": t_p_value(statistics, df),
        "conf_low": estimates - margins,
        "conf_high": estimates + margins,
    }


def tidy(fit: Fit, level: float = 0.95) -> Table:
    columns = t_columns(fit.coefficients.copy(), standard_errors(fit), fit.covariance.df, level)
    notes = fit.notes + fit.covariance.untested_notes(columns["estimate"], columns["std_error"])
    return Table({"term": fit.names, **columns}, labels="term", notes=notes, titles=interval_titles(level))


def confint(fit: Fit, level: float = 0.95) -> Table:
    table = tidy(fit, level)
    low, high = 50 * (1 - float(level)), 50 * (1 + float(level))
    # As in R, both have the decimals that three digits of either need.
    spelt = (np.format_float_positional(percent, 3, fractional=False) for percent in (low, high))
    decimals = max(len(text.partition(".")[2].rstrip("0")) for text in spelt)
    headers = {"conf_low": f"{low:.{decimals}f} %", "conf_high": f"{high:.{decimals}f} %"}
    columns = {name: table[name] for name in ("term", *headers)}
    return Table(
        columns, labels="term", layout=partial(_renamed_matrix, headers), notes=table.notes, titles=table.titles
    )


def _renamed_matrix(headers: dict[str, str], table: Table) -> str:
    return str(Table.from_matrix(np.asarray(table), headers.values(), table.row_names(), notes=table.notes))


@np.errstate(all="ignore")
def vcov(fit: Fit) -> Table:
    root = fit.covariance.root(fit.coefficient_loadings)
    missing = np.where(fit.is_aliased, np.nan, 0.0)
    return Table.from_matrix(root @ root.T + missing + missing[:, None], fit.names, fit.names, notes=fit.notes)
