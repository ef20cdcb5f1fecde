"""The table of regressions that goes in a paper. The models need have nothing in common."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.coefficients import tidy
from linmod.inference.comparison.chosen_coefficients import INTERCEPT, Patterns, chosen_coefficients, coefficient_terms
from linmod.inference.comparison.criteria import model_names
from linmod.inference.summary import glance
from linmod.options import array_column
from linmod.printing import Table
from linmod.printing.phrases import listed
from linmod.printing.regression_layout import Record, RegressionLayout, renamed
from linmod.printing.titles import TITLES
from linmod.printing.typesetting import require_digits

_STARS = (0.05, 0.01, 0.001)
_LEVEL = 0.95
_STATISTICS = {
    **{name: TITLES[name] for name in ("nobs", "r_squared", "adj_r_squared", "within_r_squared", "sigma")},
    "f_statistic": "F",
    "f_p_value": "p of F",
    **{name: TITLES[name] for name in ("df_residual", "log_lik", "deviance", "aic", "aicc", "bic")},
}
_IN_GLANCE = {"f_statistic": "statistic", "f_p_value": "p_value"}  # names that the coefficients' columns have here
_CRITERIA = {"log_lik", "aic", "aicc", "bic"}


def regression_table(
    fits: Sequence[Fit],
    names: Sequence[str] | None,
    *,
    keep: Patterns | None,
    drop: Patterns | None,
    rename: Mapping[str, str] | None,
    stars: bool | Iterable[float],
    digits: int | None,
    statistics: str | Iterable[str] | None,
    intervals: bool | float,
    title: str,
) -> Table:
    """A row for each coefficient that is shown of each model, which also holds that model's statistics."""
    if digits is not None:
        require_digits(digits, least=0)
    if not isinstance(title, str):
        raise LinmodError(f"title must be text, not {title!r}.")
    level, limits = _coverage(intervals), _star_limits(stars)
    numbered = {f"Model {number}": f"({number})" for number in range(1, len(fits) + 1)} if names is None else {}
    names = list(numbered) if names is None else model_names(names, len(fits))
    order, new_names = chosen_coefficients(fits, keep, drop), _new_names(rename, fits)
    measures, (facts, fact_titles) = _statistics(statistics, fits), _facts(fits, new_names)

    records: list[Record] = []
    shown = set(order)
    remarks: dict[str, list[str]] = {}  # each note, with the models that it is about
    for name, fit, fact in zip(names, fits, facts, strict=True):
        if fit.df_residual:
            fit.warn_if_perfect()
        estimates, summary = tidy(fit, level), glance(fit).rows()[0]
        described = {each: summary.get(_IN_GLANCE.get(each, each), math.nan) for each in measures}
        rows = [row for row in estimates.rows() if row["term"] in shown]
        # A model with nothing to show still has its column.
        for row in rows or [dict.fromkeys(estimates, math.nan) | {"term": None}]:
            records.append({"model": name, **row, "response": fit.terms.response.label, **described, **fact})
        for remark in dict.fromkeys([*estimates.notes, *_remarks(fit, shown, new_names, measures)]):
            remarks.setdefault(remark, []).append(numbered.get(name, name))

    notes = [_legend(level if intervals else None, limits)]
    notes += [note if len(whose) == len(fits) else f"{', '.join(whose)}: {note}" for note, whose in remarks.items()]
    if any(record["term"] is not None and math.isnan(record["estimate"]) for record in records):
        notes.append("NA: the model cannot tell this coefficient from its other terms.")
    if _CRITERIA & measures.keys() and len({(fit.nobs, fit.terms.response.label) for fit in fits}) > 1:
        notes.append("Likelihoods and criteria compare only models of the same response and rows.")
    layout = RegressionLayout(numbered, order, new_names, measures, fact_titles, limits, bool(intervals), digits)
    columns = {column: [record[column] for record in records] for column in records[0]}
    return Table(columns, layout=layout, heading=title, notes=notes)


def _coverage(intervals: object) -> float:
    if isinstance(intervals, bool):
        return _LEVEL
    if not isinstance(intervals, Real) or not 0 < float(intervals) < 1:
        raise LinmodError(f"intervals must be True, False or a coverage such as 0.9, not {intervals!r}.")
    return float(intervals)


def _star_limits(stars: object) -> tuple[float, ...]:
    if isinstance(stars, bool):
        return _STARS if stars else ()
    limits: list[Any] = list(stars) if isinstance(stars, list | tuple | np.ndarray) else [stars]
    if not all(isinstance(limit, Real) and 0 < float(limit) < 1 for limit in limits):
        raise LinmodError(f"stars must be True, False or p-values such as [0.1, 0.05, 0.01], not {stars!r}.")
    return tuple(sorted(set(map(float, limits)), reverse=True))


def _legend(level: float | None, limits: Sequence[float]) -> str:
    below = f"{100 * level:.10g}% confidence intervals in brackets." if level else "Standard errors in parentheses."
    stars = ", ".join(f"{'*' * count} p < {limit:g}" for count, limit in enumerate(limits, 1))
    return f"{below} {stars}." if stars else below


def _new_names(rename: Mapping[str, str] | None, fits: Sequence[Fit]) -> dict[str, str]:
    if rename is None:
        return {}
    if not isinstance(rename, Mapping) or not all(isinstance(name, str) for name in rename.values()):
        raise LinmodError("rename takes a dict of old names and new ones, such as {'educ': 'Years of school'}.")
    known: set[str] = set()
    for fit in fits:
        known.update(fit.names, _absorbed(fit), [fit.terms.response.label])
        known.update(part for name in fit.names for part in name.split(":"))
    for name in rename:
        if name not in known:
            levels = list(dict.fromkeys(each for fit in fits for each, term in coefficient_terms(fit) if term == name))
            remedy = f"Rename its coefficients: {listed(levels)}." if levels else "Check its spelling."
            raise LinmodError(f"rename has {name!r}, which is no coefficient, response or absorbed effect. {remedy}")
    return dict(rename)


def _statistics(wanted: str | Iterable[str] | None, fits: Sequence[Fit]) -> dict[str, str]:
    """The statistics to show, with their titles."""
    if wanted is None:
        wanted = ["nobs", "r_squared", *(["within_r_squared"] if any(map(_absorbed, fits)) else [])]
    names = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    for name in names:
        if not isinstance(name, str) or name not in _STATISTICS:
            raise LinmodError(f"There is no statistic {name!r}. Choose from: {', '.join(_STATISTICS)}.")
    return {name: _STATISTICS[name] for name in names}


def _facts(fits: Sequence[Fit], rename: Mapping[str, str]) -> tuple[list[Record], dict[str, str]]:
    """How each model was fitted, and a title for each such fact. One that applies to no model is left out."""
    columns: dict[str, tuple[str, list[Any]]] = {}
    for effect in dict.fromkeys(effect for fit in fits for effect in _absorbed(fit)):
        present = [effect in _absorbed(fit) or _has_dummies(fit, effect) for fit in fits]
        columns[f"fixed_effects_{effect}"] = f"Fixed effects: {rename.get(effect, effect)}", present
    for option in ("weights", "frequency", "offset"):
        texts = [getattr(fit.options, option) for fit in fits]
        if any(texts):
            columns[option] = (
                option.title(),
                ["Yes" if text and array_column(option) in text else text for text in texts],
            )
    columns["se"] = "Standard errors", [fit.covariance.name for fit in fits]
    if any(clusters := [fit.covariance.cluster for fit in fits]):
        columns["cluster"] = "Clustered by", clusters
    records = [{name: values[index] for name, (_, values) in columns.items()} for index in range(len(fits))]
    return records, {name: title for name, (title, _) in columns.items()}


def _remarks(fit: Fit, shown: set[str], rename: Mapping[str, str], statistics: Iterable[str]) -> Iterable[str]:
    """What a reader needs to know of one model, and cannot see in its column."""
    pairs = coefficient_terms(fit)
    visible = {term for name, term in pairs if name in shown}
    hidden = (name if term in visible else term for name, term in pairs if name not in shown and name != INTERCEPT)
    if names := [renamed(name, rename) for name in dict.fromkeys(hidden)]:
        yield f"Included but not shown: {listed(names, most=10)}."
    if not fit.terms.has_constant and {"r_squared", "adj_r_squared"}.intersection(statistics):
        yield "Without an intercept, R² is measured from zero."


def _has_dummies(fit: Fit, column: str) -> bool:
    """A factor among the terms gives the same fixed effects as absorbing it. A numeric trend does not."""
    return any(term in (column, f"factor({column})") and name != term for name, term in coefficient_terms(fit))


def _absorbed(fit: Fit) -> tuple[str, ...]:
    return () if fit.absorbed is None else tuple(fit.absorbed.labels)
