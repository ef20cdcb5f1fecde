"""How well the model fits as a whole: `glance` and `summary`."""

from __future__ import annotations

import math
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit, OncePerFit
from linmod.fitting.rows import FittedRows, Rows
from linmod.formula import Constant, Name, deparse, names_in, parse
from linmod.functions import exact_quantiles
from linmod.inference.coefficients import tidy
from linmod.inference.distributions import f_p_value
from linmod.inference.information import information_columns, log_likelihoods
from linmod.options import array_column
from linmod.printing import FStatistic, Summary, Table
from linmod.vcov import ZERO_VARIANCE

_QUARTILES = (0, 0.25, 0.5, 0.75, 1)
_MOST_DF_TO_LIST = 5
_NOISE = 1e-12  # a residual over the largest


class Goodness(NamedTuple):
    r_squared: float
    adj_r_squared: float
    f_statistic: FStatistic | None


def goodness(fit: Fit) -> Goodness:
    intercept = int(fit.terms.intercept)
    effects = fit.effects[intercept:]
    if not effects.size and not fit.absorbed:
        return Goodness(0.0, 0.0, None)
    explained = max(fit.absorbed.total_squares - fit.rss, 0.0) if fit.absorbed else float(effects @ effects)
    total = explained + fit.rss or math.nan
    adjusted = 1 - fit.rss / total * (fit.nobs - fit.terms.has_constant) / (fit.df_residual or math.nan)
    if not effects.size:
        return Goodness(explained / total, adjusted, None)
    statistic, df = fit.covariance.wald_statistic(slice(intercept, None), effects), fit.covariance.df
    test = FStatistic(statistic, len(effects), df, float(f_p_value(statistic, len(effects), df)))
    return Goodness(explained / total, adjusted, test)


def within_r_squared(fit: Fit) -> float:
    """The share that the regressors explain of what the absorbed effects leave."""
    explained = float(fit.effects @ fit.effects)
    return explained / (explained + fit.rss or math.nan)


def log_likelihood(fit: Fit) -> float:
    return float(log_likelihoods(fit.nobs, fit.rss, fit.counts.log_weights))


def glance(fit: Fit) -> Table:
    r_squared, adjusted, test = goodness(fit)
    values = {
        "r_squared": r_squared,
        "adj_r_squared": adjusted,
        **({"within_r_squared": within_r_squared(fit)} if fit.absorbed else {}),
        "sigma": fit.covariance.sigma,
        "statistic": test.value if test else math.nan,
        "p_value": test.p_value if test else math.nan,
        "df": test.df_model if test else math.nan,
        **information_columns(log_likelihood(fit), fit.nobs, fit.df_residual),
        "deviance": fit.rss,
        "df_residual": fit.df_residual,
        "nobs": fit.nobs,
    }
    return Table({name: (value,) for name, value in values.items()}, notes=fit.notes + _untested_notes(fit, test))


def _untested_notes(fit: Fit, test: FStatistic | None) -> tuple[str, ...]:
    return (ZERO_VARIANCE,) if test and fit.covariance.robust and math.isnan(test.value) else ()


class ResidualSummary(NamedTuple):
    """The weighted residuals as the summary shows them: their quartiles, or each with its row number."""

    values: Floats
    rows: tuple[int, ...]
    weighted: bool  # whether the weights differ


@OncePerFit
def residual_summary(fit: Fit) -> ResidualSummary:
    fitted_rows = fit.rows("The summary")
    weighted = fit.options.weights is not None and _weights_differ(fitted_rows)
    if fit.df_residual > _MOST_DF_TO_LIST:
        quartiles = exact_quantiles(fitted_rows, _weighted_residuals, _QUARTILES)
        return ResidualSummary(_without_noise(quartiles), (), weighted)
    values = fitted_rows.collect(Rows.weighted_residuals)
    rows = np.flatnonzero(~np.isnan(values))
    return ResidualSummary(_without_noise(values[rows]), tuple((rows + 1).tolist()), weighted)


def _without_noise(residuals: Floats) -> Floats:
    """A row that a coefficient fits exactly has a residual of zero, whatever rounding has left of it."""
    sizes = np.abs(residuals)
    return np.where(sizes < _NOISE * sizes.max(), 0.0, residuals)


def _weighted_residuals(rows: Rows) -> Floats:
    return rows.aligned(rows.weighted_residuals())


def _weights_differ(fitted_rows: FittedRows) -> bool:
    seen: set[float] = set()
    for extremes in fitted_rows.map_once(_extreme_weights):
        seen.update(extremes)
        if len(seen) > 1:
            return True
    return False


def _extreme_weights(rows: Rows) -> tuple[float, ...]:
    weights = rows.frame.used_weights()[slice(None) if rows.frame.used is None else rows.frame.used]
    return (weights.min(), weights.max()) if weights.size else ()


def formula_text(fit: Fit) -> str:
    """The formula as R shows it above a table, with any dot spelt out."""
    tree = parse(fit.specification.formula)
    return fit.terms.text if any(name.name == "." for name in names_in(tree)) else deparse(tree)


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return PureWindowsPath(path).name or "."


def data_label(fit: Fit) -> str | None:
    """The data's name without its folders, which are private and must not travel with a result."""
    if fit.data_name is None:
        return None
    files = fit.dataset.files if fit.dataset is not None else ()
    is_list = len(files) > 1 and file_name(fit.data_name) == files[-1].name
    return ", ".join(file.name for file in files) if is_list else file_name(fit.data_name)


def call_text(fit: Fit) -> str:
    """The call as R would show it."""
    arguments = {"formula": _tidied(fit.specification.formula)}
    if (label := data_label(fit)) is not None:
        arguments["data"] = deparse(Constant(label))
    for name in ("subset", "weights", "frequency", "offset"):
        if (text := getattr(fit.options, name)) is not None:
            arguments[name] = "<array>" if parse(text) == Name(array_column(name)) else _tidied(text)
    return f"lm({', '.join(f'{name} = {text}' for name, text in arguments.items())})"


@lru_cache(maxsize=256)
def _tidied(text: str) -> str:
    return deparse(parse(text))


def summary(fit: Fit) -> Summary:
    r_squared, adjusted, test = goodness(fit)
    residuals = residual_summary(fit)
    if fit.df_residual:  # otherwise the printout says that there are no errors or tests
        fit.warn_if_perfect()
    coefficients = tidy(fit)
    wald = ("The F-statistic is a Wald test.",) if test and fit.covariance.robust else ()
    return Summary(
        call=call_text(fit),
        coefficients=coefficients,
        sigma=fit.covariance.sigma,
        r_squared=r_squared,
        adj_r_squared=adjusted,
        within_r_squared=within_r_squared(fit) if fit.absorbed else None,
        f_statistic=test,
        df_residual=fit.df_residual,
        residuals=residuals.values.copy(),
        residual_rows=residuals.rows,
        weighted=residuals.weighted,
        deleted=fit.counts.deleted,
        notes=tuple(dict.fromkeys(coefficients.notes + wald + _untested_notes(fit, test))),
    )
