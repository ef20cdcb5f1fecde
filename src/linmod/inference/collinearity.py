"""Generalised variance inflation factors (Fox and Monette, 1992)."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.fitting.fit import Fit
from linmod.inference.reductions import term_columns
from linmod.printing import Coefficients, Table, framed
from linmod.solver.doubled import combine, rounded
from linmod.solver.solution import Solution, solve

_HEADERS = ("GVIF", "Df", "GVIF^(1/(2*Df))")


def vif(fit: Fit) -> Table:
    """They describe the predictors alone, so the kind of standard errors makes no difference.

    Aliased columns are left out, and a term with no others has an infinite factor on no degrees of freedom.
    """
    solution, terms, intercept = fit.solution, fit.terms.terms, int(fit.terms.intercept)
    groups = term_columns(fit.structure.column_terms[solution.kept], len(terms))
    singly = _column_inflations(solution, intercept)
    logs = np.array(
        [singly[each[0] - intercept] if len(each) == 1 else _inflation(solution, each, intercept) for each in groups]
    ).clip(min=0.0)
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


def _column_inflations(solution: Solution, intercept: int) -> Floats:
    """For each retained column, the log of its spread over what the other columns leave of it."""
    problem, columns = solution.problem, solution.kept[intercept:]
    if not columns.size:
        return np.empty(0)
    recipes = problem.to_model[:, columns]
    recipes[:intercept] = 0.0  # the shifts, which would cancel against the mean
    products = combine(problem.gram, recipes)
    squares = (recipes * products).T @ np.ones(len(recipes))
    if intercept:
        squares -= products[0] * (products[0] / problem.gram[0, 0])
    errors = solution.unscaled_errors[columns] / (1.0 if problem.units is None else problem.units[columns])
    inflations: Floats = np.log(np.sqrt(rounded(squares)) * errors)
    return inflations


def _inflation(solution: Solution, group: Integers, intercept: int) -> float:
    """The same for several of the retained columns, by the volume that they span."""
    if not group.size:
        return math.inf
    columns, others = solution.kept[group], np.delete(solution.kept, group)
    return _log_volume(solution, others[:intercept], columns) - _log_volume(solution, others, columns)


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
