"""Whether neighbouring rows have related residuals, where the order of the rows can mean something."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from linmod.inference.checks.durbin_watson import durbin_watson
from linmod.inference.checks.examination import Examination
from linmod.inference.checks.remedies import Remedy
from linmod.inference.checks.results import ALPHA, Finding, inapplicable
from linmod.inference.checks.sample import Sample

if TYPE_CHECKING:
    import polars as pl

_LEAST_CORRELATION = 0.1
_LEAST_ORDERED_STEPS = 7  # chance puts so many in one direction about once in a hundred times
_LEAST_CLUSTERS = 10
_ROWS_TO_FIND_GROUPS = 50_000


def independence(exam: Examination) -> Finding:
    fit, found = exam.fit, exam.found
    if exam.is_distributed:
        return inapplicable("Distributed rows have no order.", "If rows come in groups, name those in cluster=.")
    if fit.options.frequency:
        return inapplicable("Rows that stand for several have no order.")
    if fit.absorbed:
        finding = inapplicable("Absorbed effects tie neighbouring residuals together, so row order is not tested.")
        if exam.allows_for_related_rows:
            return finding
        unit = fit.absorbed.labels[int(np.argmax(fit.absorbed.level_counts))]
        advice = f"Rows of one {unit} are often related, beyond the effect that they share. cluster= allows for that."
        remedies = [[Remedy(options=(("cluster", unit), *_without_se(exam)))]] if unit in fit.schema.kinds else []
        return finding._replace(advice=advice, remedies=remedies)
    if _is_sorted_by_response(exam.sample):
        return inapplicable("The rows are sorted by the response, so their order says nothing of independence.")
    statistic, p_value, correlation = durbin_watson(found.steps, found.squares, fit.nobs, fit.df_residual)
    evidence = ("Durbin-Watson d", statistic, p_value)
    if p_value >= ALPHA:
        return Finding(*evidence, True, exam.undetected("relation between neighbouring rows' residuals"))
    if abs(correlation) < _LEAST_CORRELATION:
        verdict = f"Neighbouring residuals are related, but too weakly to matter (correlation {correlation:.2g})."
        return Finding(*evidence, True, verdict)
    pattern = "similar" if correlation > 0 else "opposite"
    verdict = f"Neighbouring rows have {pattern} residuals (correlation about {correlation:.2f})"
    first_rows = next(fit.data("check()")[0].frames()).head(_ROWS_TO_FIND_GROUPS)
    clusters = fit.options.clusters
    if fit.options.se == "HAC" or any(_runs(first_rows[name]) for name in clusters if name in first_rows):
        return Finding(*evidence, True, f"{verdict}, which the {fit.covariance.name} standard errors allow for.")
    verdict += ", so the standard errors may be wrong."
    if group := _grouping(exam, first_rows):
        remedy = Remedy(options=(("cluster", (*clusters, group) if clusters else group), *_without_se(exam)))
        return Finding(*evidence, False, f"{verdict} The rows come in groups by {group}.", "", [[remedy]])
    advice = (
        "That is for rows in order of time. For rows in groups use cluster=; if their order means nothing, ignore this."
    )
    if clusters:
        return Finding(
            *evidence, False, verdict, "Neighbours are in different clusters. Add what they share to cluster=."
        )
    return Finding(*evidence, False, verdict, advice, [[Remedy(options=(("se", "HAC"),))]])


def _without_se(exam: Examination) -> tuple[tuple[str, None], ...]:
    """Clustering takes the place of any other kind of errors."""
    return (("se", None),) if exam.fit.covariance.robust and not exam.fit.options.clusters else ()


def _is_sorted_by_response(sample: Sample) -> bool:
    """Overall, or within runs of the factors' levels. A series may rise throughout, but its time then does too."""
    predictors, values = sample.predictors, sample.held.values
    is_factor = np.array([bool(predictor.levels) for predictor in predictors], bool)
    if any(_is_monotone(steps) and np.ptp(steps) <= 0.2 * abs(steps.mean()) for steps in np.diff(values[~is_factor])):
        return False
    steps = np.diff(sample.held.response)
    return _is_monotone(steps) or _is_monotone(steps[~np.diff(values[is_factor]).any(axis=0)])


def _is_monotone(steps: np.ndarray) -> bool:
    return bool(np.count_nonzero(steps) >= _LEAST_ORDERED_STEPS and (steps.min() >= 0 or steps.max() <= 0))


def _runs(column: pl.Series) -> int:
    """How many runs of equal values there are, or none if most neighbours differ."""
    runs = 0 if column.dtype.is_nested() or column.dtype.is_object() else len(column.rle())
    return runs if 2 * runs <= len(column) else 0


def _grouping(exam: Examination, rows: pl.DataFrame) -> str | None:
    """The column with the longest runs that could name clusters: many values, each in one run, and none missing."""
    response = exam.fit.terms.response.label
    runs = {each.name: _runs(each) for each in rows if each.name != response and not each.has_nulls()}
    names = [name for name, count in runs.items() if count >= _LEAST_CLUSTERS and rows[name].n_unique() == count]
    return min(names, key=runs.__getitem__, default=None)
