"""Linear equations in the named coefficients, carried exactly into the working basis.

In exact arithmetic `(Intercept) + 1.7e9 * x` becomes a function of centred columns, with nothing left to cancel.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, row_norms
from linmod.errors import LinmodError
from linmod.fitting.estimability import is_estimable, tolerances_for_restrictions
from linmod.fitting.rows import Projection
from linmod.solver.double_double import rounded
from linmod.solver.solution import Solution

# A sum of multiples of coefficients, by their position, and of the constant. As an equation, it says that it is zero.
Linear: TypeAlias = dict[int, Fraction]
CONSTANT = -1


def combined(first: Linear, multiple: Fraction | int, second: Linear) -> Linear:
    """`first + multiple * second`, without zeros."""
    total = first | {key: first.get(key, 0) + multiple * value for key, value in second.items()}
    return {key: value for key, value in total.items() if value}


class Restrictions(NamedTuple):
    """Independent equations, each with its estimate of what should be zero."""

    estimates: Floats  # with any aliased coefficient taken to be zero
    loadings: Floats  # the multipliers of the effects in each estimate, from which its variance follows
    is_estimable: bool  # whether the equations mean the same whichever of the dependent columns are dropped


def restrictions(projection: Projection, equations: Sequence[tuple[str, Linear]]) -> Restrictions:
    """An equivalent set with no equation to spare. Each comes with its text, for the error if it is contradictory."""
    solution = projection.solution
    independent = _independent(solution, [(text, _in_working_basis(projection, each)) for text, each in equations])
    return _estimated(solution, independent)


def combination(projection: Projection, linear: Linear) -> Restrictions:
    """One sum of multiples of the coefficients, on the scale on which it was written."""
    return _estimated(projection.solution, [_in_working_basis(projection, linear)])


def _estimated(solution: Solution, equations: list[Linear]) -> Restrictions:
    matrix = np.zeros((len(equations), len(solution.working_root)))  # the last entry of a row is the constant
    for row, equation in zip(matrix, equations, strict=True):
        row[list(equation)] = [float(value) for value in equation.values()]
    multipliers, constants = matrix[:, :-1], matrix[:, -1]
    products = multipliers @ solution.null_space[:-1]
    return Restrictions(
        estimates=rounded(-(solution.residual_vector[None, :-1] @ multipliers.T)[0] + constants),
        loadings=multipliers @ solution.working_root[:-1],
        is_estimable=bool(is_estimable(products, tolerances_for_restrictions(solution, multipliers)).all()),
    )


def _in_working_basis(projection: Projection, equation: Linear) -> Linear:
    from_model, units = projection.exact_from_model, projection.solution.problem.units
    response = len(projection.schema.names)
    total = {CONSTANT: equation[CONSTANT]} if CONSTANT in equation else {}
    for index in equation.keys() - {CONSTANT}:
        high, low = from_model.high[index], from_model.low[index]
        row = {column: Fraction(high[column]) + Fraction(low[column]) for column in np.flatnonzero(high).tolist()}
        if response in row:  # the response's working coefficient is always -1
            row[CONSTANT] = -row.pop(response)
        total = combined(total, equation[index] * (1 if units is None else Fraction(units[index])), row)
    return total


def _independent(solution: Solution, equations: list[tuple[str, Linear]]) -> list[Linear]:
    """Gaussian elimination.

    Each pivot is the coefficient that adds most to the equation's standard error, so no two rows are nearly the same.
    """
    errors = row_norms(solution.working_root).tolist()
    reduced: list[tuple[int, Linear]] = []
    for text, equation in equations:
        for pivot, earlier in reduced:
            if pivot in equation:
                equation = combined(equation, -equation[pivot], earlier)
        if sizes := {index: abs(value) * Fraction(errors[index]) for index, value in equation.items() if index >= 0}:
            pivot = max(sizes, key=sizes.__getitem__)
            reduced.append((pivot, combined({}, 1 / equation[pivot], equation)))
        elif equation:
            raise LinmodError(f"The hypothesis '{text}' contradicts what comes before it. Change it or leave it out.")
    return [equation for _, equation in reduced]
