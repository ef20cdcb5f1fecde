"""The analysis of variance of one model, with sums of squares of type 1, 2 or 3."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.design.contrasts import Coding
from linmod.design.sum_to_zero import sum_to_zero_codings
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.distributions import f_p_value
from linmod.inference.submodels import (
    ExtraSumOfSquares,
    added_by,
    added_in_turn,
    level_families,
    term_columns,
    with_contrasts,
)
from linmod.printing import Table, anova_layout
from linmod.vcov import Covariance

NUMERALS = {1: "I", 2: "II", 3: "III"}
_TEST = {"statistic": "F value", "p_value": "Pr(>F)"}
_WALD_TEST = {"statistic": "F", "p_value": "Pr(>F)"}


class _Row(NamedTuple):
    term: str
    df: int
    sumsq: float
    statistic: float
    tested: ExtraSumOfSquares | None = None  # for types 2 and 3


class Added(NamedTuple):
    """What a term adds to the fitted values."""

    term: str
    df: int
    along_effects: Floats  # its coordinates, on orthonormal columns that are the same for any response


def check_type(type: object) -> None:
    if isinstance(type, bool) or type not in (1, 2, 3):
        raise LinmodError(f"type must be the number 1, 2 or 3, not {type!r}.")


def added_by_terms(fit: Fit, type: int) -> list[Added]:
    """For each row of the table, the vector whose squared norm is its sum of squares."""
    if type == 1:
        return [Added(term, len(effects), effects) for term, _, effects in _effects_by_term(fit)]
    return [Added(term, df, own.effects @ own.directions) for term, df, _, _, own in _TYPES[type](fit) if own]


def anova_table(fit: Fit, type: int = 1, effect_size: bool = False) -> Table:
    check_type(type)
    rows = _TYPES[type](fit)
    if fit.covariance.singular:
        rows = _without_borrowed_tests(fit, rows, type)
    fit.warn_if_perfect()
    notes = fit.notes + fit.covariance.wald_notes(np.array([row.statistic for row in rows if row.df]))
    if type != 1 and fit.rank < len(fit.names):
        notes += ("The model has aliased coefficients, so each term is tested on what it adds to the others.",)

    terms, df, sumsq, statistics, _ = zip(*rows, _Row("Residuals", fit.df_residual, fit.rss, math.nan), strict=True)
    columns = {
        "term": terms,
        "df": df,
        "sumsq": sumsq,
        "meansq": [total / count if count else math.nan for total, count in zip(sumsq, df, strict=True)],
        "statistic": statistics,
        "p_value": f_p_value(statistics, df, fit.covariance.df),
    }
    tests = f"(Type {NUMERALS[type]} tests)"
    if fit.covariance.robust:
        title, headers = f"Analysis of Deviance Table {tests}", {"df": "Df"}
    elif type == 1:
        title, headers = "Analysis of Variance Table", {"df": "Df", "sumsq": "Sum Sq", "meansq": "Mean Sq"}
    else:
        title, headers = f"Anova Table {tests}", {"sumsq": "Sum Sq", "df": "Df"}
    if effect_size:
        shares = [row.sumsq / (row.sumsq + fit.rss or math.nan) for row in rows]
        columns["partial_eta_squared"], headers["partial_eta_squared"] = [*shares, math.nan], "Partial eta^2"
        notes += ("Partial eta squared is a term's sum of squares, over that plus the residual sum of squares.",)
    layout = anova_layout(headers | (_WALD_TEST if fit.covariance.robust else _TEST))
    heading = f"{title}\n\nResponse: {fit.terms.response.label}"
    return Table(columns, labels="term", layout=layout, heading=heading, notes=notes)


def _without_borrowed_tests(fit: Fit, rows: list[_Row], type: int) -> list[_Row]:
    """Remove the test of any term whose robust variance is zero under some type of sums of squares.

    Under the other types such a term seems to have a variance, but that belongs to terms that its test overlaps.
    """
    everything = list(rows)
    for other in _TYPES.keys() - {type}:
        with suppress(LinmodError):  # the model may have no tests of type 3
            everything += _TYPES[other](fit)
    untestable = {row.term for row in everything if row.df and math.isnan(row.statistic)}
    return [row._replace(statistic=math.nan) if row.term in untestable else row for row in rows]


def _effects_by_term(fit: Fit) -> list[tuple[str, slice, Floats]]:
    """Each term with the positions and values of its effects. As in R, one that adds nothing is left out."""
    terms, effects = fit.terms.terms, fit.effects
    edges = fit.schema.column_terms[fit.kept].searchsorted(np.arange(1, len(terms) + 2)).tolist()
    spans = zip(terms, map(slice, edges, edges[1:]), strict=True)
    return [(term.label, own, effects[own]) for term, own in spans if own.start < own.stop]


def _type_1(fit: Fit) -> list[_Row]:
    """Each term after those before it."""
    return [
        _Row(term, len(effects), float(effects @ effects), fit.covariance.wald_statistic(own, effects))
        for term, own, effects in _effects_by_term(fit)
    ]


def _type_2(fit: Fit) -> list[_Row]:
    """Each term after all those that do not contain it."""
    terms, rows = fit.terms.terms, []
    columns = term_columns(fit.schema.column_terms, len(terms))
    interactions = [(set(t.variables), each) for t, each in zip(terms, columns, strict=True) if len(t.variables) > 1]
    for term, own in zip(terms, columns, strict=True):
        if relatives := [each for variables, each in interactions if variables > set(term.variables)]:
            tested, ignored = added_in_turn(fit, own, np.concatenate(relatives))
            rows.append(_row(term.label, tested, conjugate_statistic(fit.covariance, tested, ignored)))
        else:
            tested = added_by(fit, own)
            rows.append(_row(term.label, tested, tested.statistic(fit.covariance)))
    return rows


def conjugate_statistic(covariance: Covariance, tested: ExtraSumOfSquares, ignored: ExtraSumOfSquares) -> float:
    """F for the part of `tested` that is uncorrelated with `ignored`. With classical errors, that is all of it.

    All of it is tested, too, if the robust covariance is too poor in rank to tell that part.
    """
    if not (covariance.robust and tested.df and ignored.df):
        return tested.statistic(covariance)
    both = ExtraSumOfSquares(
        np.vstack([tested.directions, ignored.directions]), np.hstack([tested.effects, ignored.effects])
    )
    if math.isnan(both.statistic(covariance)):
        return tested.statistic(covariance)
    slopes = np.linalg.lstsq(covariance.root(ignored.directions).T, covariance.root(tested.directions).T)[0].T
    directions, effects = tested.directions - slopes @ ignored.directions, tested.effects - slopes @ ignored.effects
    return covariance.wald_statistic(directions, effects)


def _type_3(fit: Fit) -> list[_Row]:
    """Each term after all the others, with contrasts that sum to zero."""
    terms, codings, nested = fit.terms.terms, sum_to_zero_codings(fit.schema), _nested_codings(fit)
    recoded = (with_contrasts(fit, codings | nested) if nested else None) or with_contrasts(fit, codings)
    if recoded is None:
        raise LinmodError(
            "Type 3 tests need sum-to-zero contrasts, and with those this would be another model, because an "
            "interaction lacks its lower-order terms. Add them, fit with the contrasts 'sum', or use type=2."
        )
    tested = (added_by(recoded, columns) for columns in term_columns(recoded.schema.column_terms, len(terms)))
    return [
        _row(term.label, each, each.statistic(recoded.covariance)) for term, each in zip(terms, tested, strict=True)
    ]


def _nested_codings(fit: Fit) -> dict[int, Coding]:
    """For a factor whose labels are unique within another, contrasts that sum to zero inside each outer level.

    Contrasts over all its levels would span the outer factor, and leave that nothing to add.
    """
    nested = {}
    for index, families in level_families(fit).items():
        pairs = [(level, first) for level, first in enumerate(families) if level != first]
        identity = np.eye(len(families))
        matrix = np.column_stack([identity[level] - identity[first] for level, first in pairs])
        nested[index] = replace(fit.schema.codings[index], contrast=tuple(map(tuple, matrix.tolist())), names=())
    return nested


def _row(label: str, tested: ExtraSumOfSquares, statistic: float) -> _Row:
    return _Row(label, tested.df, tested.sumsq if tested.df else math.nan, statistic, tested)


_TYPES = {1: _type_1, 2: _type_2, 3: _type_3}
