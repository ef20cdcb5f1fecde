"""Generalised variance inflation factors (Fox and Monette, 1992)."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.fit import Fit
from linmod.inference.submodels.extra_sum_of_squares import term_columns
from linmod.printing import Coefficients, Table, framed
from linmod.solver.double_double import combine, rounded
from linmod.solver.problem import Problem
from linmod.solver.solution import Solution, solve

_HEADERS = ("GVIF", "Df", "GVIF^(1/(2*Df))")
_LEAST_EIGENVALUE = 1e-5  # as a share of the greatest


def vif(fit: Fit) -> Table:
    """They describe the predictors alone, so the kind of standard errors makes no difference.

    Aliased columns are left out, and a term with no others has an infinite factor on no degrees of freedom.
    """
    solution, terms, intercept = fit.solution, fit.terms.terms, int(fit.terms.intercept)
    groups = term_columns(fit.schema.column_terms[solution.kept], len(terms))
    logs = np.array([_log_inflation(solution, group, intercept) for group in groups]).clip(min=0.0)
    df = np.array([len(each) for each in groups], int)
    with np.errstate(over="ignore"):
        gvif, adjusted = np.exp(2 * logs), np.exp(logs / np.maximum(df, 1))

    notes = []
    if aliased := [name for name, value in zip(fit.names, solution.coefficients, strict=True) if math.isnan(value)]:
        notes.append(f"Left out, as exact combinations of other columns: {', '.join(aliased)}.")
    if not intercept:
        notes.append("With no intercept, these also measure how far the predictors lie from zero.")
    if any(len(term.variables) > 1 for term in terms):
        notes.append("An interaction inflates the terms within it, by an amount that depends on centring and coding.")
    columns = {"term": [term.label for term in terms], "gvif": gvif, "df": df, "gvif_adjusted": adjusted}
    return Table(columns, labels="term", layout=_layout, notes=notes)


def _log_inflation(solution: Solution, group: Integers, intercept: int) -> float:
    """The log of the volume that some retained columns span about their means, over what the others leave of it."""
    if not group.size:
        return math.inf
    columns, others = solution.kept[group], np.delete(solution.kept, group)
    # The ratio is the same for the other columns as for these, so a factor of many levels costs little.
    if not (fewer := min(columns, others[intercept:], key=len)).size:
        return 0.0
    problem = solution.problem
    root = solution.root[fewer] / (1.0 if problem.units is None else problem.units[fewer, None])
    ratio = (_log_determinant(_centred_products(problem, fewer, intercept)) + _log_determinant(root @ root.T)) / 2
    if math.isnan(ratio):  # as with raw powers of a variable far from zero
        return _log_volume(solution, others[:intercept], columns) - _log_volume(solution, others, columns)
    return ratio


def _centred_products(problem: Problem, columns: Integers, intercept: int) -> Floats:
    coefficient_vectors = problem.to_model[:, columns]
    coefficient_vectors[:intercept] = 0.0  # the shifts, which would cancel against the mean
    products = combine(problem.gram, coefficient_vectors)
    crossed = combine(coefficient_vectors.T, products)
    if intercept:
        crossed -= products[:1].T * (products[:1] / problem.gram[0, 0])
    return rounded(crossed)


def _log_determinant(products: Floats) -> float:
    """NaN if the matrix is so nearly singular that rounding would show."""
    norms = np.sqrt(products.diagonal())
    eigenvalues = np.linalg.eigvalsh(products / norms / norms[:, None])
    if eigenvalues[0] < _LEAST_EIGENVALUE * eigenvalues[-1]:
        return math.nan
    return float(np.log(eigenvalues).sum() + 2 * np.log(norms).sum())


def _log_volume(solution: Solution, given: Integers, columns: Integers) -> float:
    """Of what `given` leaves of `columns`. The root's diagonal holds the reciprocal of each column's remainder."""
    refit = solve(solution.problem, np.concatenate([given, columns]))
    diagonal = refit.root[refit.kept, np.arange(refit.rank)][refit.kept >= len(given)]
    return -float(np.log(np.abs(diagonal)).sum()) if len(diagonal) == len(columns) else -math.inf


def _layout(table: Table) -> str:
    """As car prints them: a plain vector if every term has one column."""
    if len(table) and (table["df"] == 1).all():
        return framed(table, [str(Coefficients(tuple(table.row_names()), table["gvif"].astype(float)))])
    return str(Table.from_matrix(np.asarray(table), _HEADERS, table.row_names(), notes=table.notes))
