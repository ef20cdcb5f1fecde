"""Whether predictors are so alike that a conclusion is lost.

Predictors are compared as they are, about their means. What powers and products share, centring would remove.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.formula import Term
from linmod.inference.checks.examination import Examination, joint_test
from linmod.inference.checks.remedies import dropping
from linmod.inference.checks.results import ALPHA, SIGNIFICANT, Finding, inapplicable
from linmod.inference.checks.sample import Sample
from linmod.printing.phrases import figure, listed

_LARGE_VIF = 10
_MOST_LEVELS = 100
_MOST_NAMES = 4


def aliasing(fit: Fit) -> Finding | None:
    if not (aliased := [fit.names[column] for column in np.flatnonzero(fit.is_aliased)]):
        return None
    terms = {term: fit.is_aliased[fit.schema.columns_of(index)] for index, term in enumerate(fit.terms.terms)}
    redundant = [term for term, marks in terms.items() if marks.all()]
    in_part = [term for term, marks in terms.items() if marks.any() and not marks.all()]
    holders = "the absorbed effects or earlier columns" if fit.absorbed else "the earlier columns"
    verdict = f"{listed(aliased, _MOST_NAMES)} cannot be estimated: {holders} already hold the information"
    advice = "The fitted values are not affected."
    if any(len(fit.schema.factors.keys() & term.variables) > 1 for term in in_part):
        verdict += ", or no row has that combination of levels"
        advice += " To keep an interaction with empty cells, merge levels."
    remedy = dropping([*redundant, *in_part])
    return Finding("largest VIF", math.inf, math.nan, False, f"{verdict}.", advice, [[remedy]])


def collinearity(exam: Examination) -> Finding:
    fit, sample = exam.fit, exam.sample
    if finding := aliasing(fit):
        return finding
    groups = _within_columns(fit, sample) if fit.absorbed else _centred_columns(sample)
    if len(positions := list(groups)) < 2:
        return inapplicable("Collinearity needs at least two predictors.")
    factors, ties = _inflation(list(groups.values()))
    evidence = ("largest VIF", float(factors.max()), math.nan)
    if not (inflated := [k for k in np.argsort(-factors, kind="stable").tolist() if factors[k] >= _LARGE_VIF]):
        return Finding(*evidence, True, "The predictors are distinct enough for their effects to be told apart.")
    labels = [sample.predictors[position].label for position in positions]
    alike = list(dict.fromkeys([*inflated, *(int(ties[k].argmax()) for k in inflated)]))
    terms = {k: _terms_of(exam, positions[k]) for k in alike}
    unclear = [k for k in inflated if _p_value(fit, terms[k]) >= SIGNIFICANT]
    names = listed([labels[k] for k in alike], _MOST_NAMES)
    if not unclear or not _p_value(fit, [term for k in alike for term in terms[k]]) < ALPHA:
        outcome = "they show no clear effect even together" if unclear else "the effects are clear all the same"
        return Finding(*evidence, True, f"{names} are closely related, but {outcome}.")
    verdict = (
        f"{names} are closely related. Together they matter, but the effect of "
        f"{listed([labels[k] for k in unclear], _MOST_NAMES)} cannot be told from the others': standard errors are up "
        f"to {figure(math.sqrt(factors[unclear].max()), 2)} times what unrelated predictors would give."
    )
    counts = range(1, min(len(unclear), len(alike) - 1, _MOST_NAMES) + 1)
    remedies = [[dropping(dict.fromkeys(term for k in unclear[:count] for term in terms[k]))] for count in counts]
    advice = "Drop only what measures the same thing as a predictor that stays. Predictions are not harmed."
    return Finding(*evidence, False, verdict, advice, remedies)


def _distinct(sample: Sample) -> list[int]:
    """The positions of the predictors that vary, with only the first of those made from the same columns."""
    first: dict[frozenset[str], int] = {}
    for position, predictor in enumerate(sample.predictors):
        if predictor.levels <= _MOST_LEVELS and np.ptp(sample.scaled[position]):
            first.setdefault(predictor.columns, position)
    return list(first.values())


def _centred_columns(sample: Sample) -> dict[int, Floats]:
    groups, roots = {}, sample.held.roots
    for position in _distinct(sample):
        columns = sample.columns(position)
        columns = columns[np.ptp(columns, axis=1) > 0]
        groups[position] = (columns - (columns @ roots**2 / (roots @ roots))[:, None]) * roots
    return groups


def _within_columns(fit: Fit, sample: Sample) -> dict[int, Floats]:
    """The first term of each predictor, less the absorbed effects, in the coordinates of the fit's effects."""
    coordinates: Floats = np.linalg.inv(fit.coefficient_loadings).T.astype(float)
    terms = {term.variables: index for index, term in enumerate(fit.terms.terms)}
    own = {position: terms.get(sample.predictors[position].variables[:1]) for position in _distinct(sample)}
    positions = {index: position for position, index in own.items() if index is not None}
    return {position: coordinates[fit.schema.columns_of(index)] for index, position in positions.items()}


def _inflation(groups: list[Floats]) -> tuple[Floats, Floats]:
    """Each group's generalised VIF on the scale of one column's, and each pair's largest partial correlation."""
    columns = np.vstack(groups)
    correlations = _as_correlations(columns @ columns.T) + 1e-12 * np.eye(len(columns))
    inverse: Floats = np.linalg.inv(correlations).astype(float)
    edges = np.cumsum([0, *map(len, groups)])
    logs = [
        sum(np.linalg.slogdet(each[start:stop, start:stop])[1] for each in (correlations, inverse)) / (stop - start)
        for start, stop in itertools.pairwise(edges)
    ]
    ties = np.maximum.reduceat(np.maximum.reduceat(np.abs(_as_correlations(inverse)), edges[:-1]), edges[:-1], axis=1)
    np.fill_diagonal(ties, -1.0)
    return np.exp(logs), ties


def _as_correlations(products: Floats) -> Floats:
    norms = np.sqrt(products.diagonal())
    correlations: Floats = products / norms / norms[:, None]
    return correlations


def _terms_of(exam: Examination, position: int) -> list[Term]:
    """Every term that is made from the predictor's columns."""
    predictors = exam.sample.predictors
    variables = {i for each in predictors if each.columns == predictors[position].columns for i in each.variables}
    return [term for term in exam.fit.terms.terms if variables.intersection(term.variables)]


def _p_value(fit: Fit, terms: list[Term]) -> float:
    chosen = set(terms)
    indexes = [index for index, term in enumerate(fit.terms.terms, 1) if term in chosen]
    return joint_test(fit, np.flatnonzero(np.isin(fit.schema.column_terms, indexes)).tolist())[1]
