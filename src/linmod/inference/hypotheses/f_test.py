"""The F test of linear hypotheses on the coefficients, as car's `linearHypothesis` makes it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np
from scipy.linalg import solve_triangular

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.caching import once_per_fit
from linmod.inference.distributions import f_p_value
from linmod.inference.hypotheses.equation_reader import CONSTANT, EquationReader, Linear, combined
from linmod.inference.summary import formula_text
from linmod.inference.wald import wald_notes, wald_statistic
from linmod.printing import Table, anova_layout
from linmod.printing.alignment import printable
from linmod.solver.double_double import DoubleDouble, rounded
from linmod.solver.solution import Solution, row_norms

_ESTIMABLE = 1e-7

_LAYOUT = anova_layout({"df": "Df", "statistic": "F", "p_value": "Pr(>F)"})


def test(fit: Fit, hypothesis: str | Sequence[str]) -> Table:
    texts = list(hypothesis) if isinstance(hypothesis, Iterable) and not isinstance(hypothesis, str) else [hypothesis]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise LinmodError("A hypothesis is text, such as 'a = b' or 'a + 2*b = 1', or a list of such.")
    solution, reader = fit.solution, EquationReader(fit.names)
    equations = [(text, equation) for text in map(str, texts) for equation in reader.read(text)]
    try:
        matrix = _independent(solution, [(text, _in_working_basis(fit, equation)) for text, equation in equations])
    except OverflowError:
        raise LinmodError("The numbers in the hypothesis are too large for float64. Rescale them.") from None

    notes = ["Equations that follow from the others add no degrees of freedom."] if len(matrix) < len(equations) else []
    aliased = {index for index, value in enumerate(solution.coefficients.tolist()) if math.isnan(value)}
    named = sorted(aliased & {index for _, equation in equations for index in equation})
    estimable = _estimable(solution, matrix)
    if named and not estimable:
        statistic = math.nan
        notes += [*fit.notes, f"This cannot be tested, for the model cannot estimate {_listing(fit, named)}."]
    else:
        statistic = _statistic(fit, matrix)
        notes += wald_notes(fit, np.array([statistic]))
        if not estimable:
            notes.append(f"As in the summary, this takes the aliased {_listing(fit, sorted(aliased))} to be zero.")

    df = fit.covariance.df
    lines = ["Linear hypothesis test:", *(printable(str(text).strip()) for text in texts), ""]
    heading = "\n".join([*lines, f"Model: {formula_text(fit)}", f"Denominator DF: {df}"])
    p_value = f_p_value(statistic, len(matrix), df)
    columns: dict[str, list[float]] = {"df": [len(matrix)], "statistic": [statistic], "p_value": [p_value]}
    return Table(columns, layout=_LAYOUT, heading=heading, notes=notes)


def _listing(fit: Fit, columns: list[int]) -> str:
    return ", ".join(fit.names[column] for column in columns)


@once_per_fit
def _exact_from_model(fit: Fit) -> DoubleDouble:
    from_model = fit.basis.centring.from_model(fit.basis.centres, double_double=True)
    assert isinstance(from_model, DoubleDouble)
    return from_model


def _in_working_basis(fit: Fit, equation: Linear) -> Linear:
    """The same equation in the working coefficients, exactly: `(Intercept) + 1.7e9 * x` then has nothing to cancel."""
    from_model, units, response = _exact_from_model(fit), fit.solution.problem.units, len(fit.names)
    total = {CONSTANT: equation[CONSTANT]} if CONSTANT in equation else {}
    for index in equation.keys() - {CONSTANT}:
        high, low = from_model.high[index], from_model.low[index]
        row = {column: Fraction(high[column]) + Fraction(low[column]) for column in np.flatnonzero(high).tolist()}
        if response in row:  # whose working coefficient is -1
            row[CONSTANT] = -row.pop(response)
        total = combined(total, equation[index] * (1 if units is None else Fraction(units[index])), row)
    return total


def _independent(solution: Solution, equations: list[tuple[str, Linear]]) -> Floats:
    """An equivalent set with none to spare, as rows whose last entry is the constant.

    Each row is cleared of the terms that dominate earlier ones, so that no two are nearly the same.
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
    matrix = np.zeros((len(reduced), len(errors)))
    for row, (_, equation) in zip(matrix, reduced, strict=True):
        row[list(equation)] = [float(value) for value in equation.values()]
    return matrix


def _estimable(solution: Solution, matrix: Floats) -> bool:
    """Whether the equations mean the same whichever of the aliased columns are dropped."""
    functions, null_space = matrix[:, :-1], solution.null_space[:-1]
    norms = np.where(solution.problem.norms, solution.problem.norms, 1.0)[:-1]
    sizes = np.outer(np.abs(functions) @ (1 / norms), np.abs(null_space.T * norms).max(axis=1, initial=0.0))
    return bool((np.abs(functions @ null_space) <= _ESTIMABLE * sizes).all())


def _statistic(fit: Fit, matrix: Floats) -> float:
    solution, functions = fit.solution, matrix[:, :-1]
    departures = rounded(-(solution.residual_vector[None, :-1] @ functions.T)[0] + matrix[:, -1])
    directions, triangle = np.linalg.qr((functions @ solution.working_root[:-1]).T)
    effects = solve_triangular(triangle, departures, trans="T", check_finite=False)
    return wald_statistic(fit.covariance, directions.T, effects)
