"""Generated fits with very small residuals, and all that is derived from them in exact arithmetic.

A hundred rows are repeated, which makes a large fit whose exact solution is cheap, and whose rounding errors all lean
one way.
"""

import math
import warnings
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from linmod import lm
from support.hard_problems import Problem, column, constant, dummy, solve_exactly

ROWS = 96
_X, _Z, _U = column("x"), column("z"), column("u")
_G = [dummy(1), dummy(2)]
_NUMBERS = {"x": [_X], "z": [_Z], "u": [_U]}
MODELS = {
    "additive": _NUMBERS,
    "factor": {**_NUMBERS, "factor(g)": _G},
    "slopes": {**_NUMBERS, "factor(g)": _G, "z:factor(g)": [dummy(1, _Z), dummy(2, _Z)]},
    "product": {**_NUMBERS, "x:u": [lambda x, u, **_: x * u]},
    "square": {**_NUMBERS, "I(u^2)": [column("u", 2)]},
}


class CloseFit(NamedTuple):
    problem: Problem
    terms: dict  # the columns of each
    copies: int
    adjacent: bool

    def fitted(self, **options):
        problem = self.problem
        with warnings.catch_warnings(action="ignore"):
            return lm(problem.formula, problem.repeated(self.copies, self.adjacent), **problem.options, **options)

    def exact(self, labels):
        """The fit of these terms, in this order."""
        columns = [constant, *(each for label in labels for each in self.terms[label])]
        return solve_exactly(replace(self.problem, columns=columns), self.copies)


def close_fit(seed, unexplained, model=None, copies=None):
    """x has no effect. The seed picks the conditioning, origins, units, weights, offset and balance."""
    rng = np.random.default_rng(seed)
    terms, index = MODELS[model or rng.choice(list(MODELS))], np.arange(ROWS)
    x, z, u = rng.normal(size=(3, ROWS)) if rng.random() < 0.7 else rng.standard_t(1.5, (3, ROWS))
    if rng.random() < 0.25:
        x, z, u = (index % 2 - 0.5) * 0.3, (index // 2 % 2 - 0.5) * 0.7, (index // 4 % 4 - 1.5) * 0.1
    z = x + z * 10.0 ** -rng.choice([0, 0, 0, 1, 2, 4]) if rng.random() < 0.5 else z
    data = {"g": index // 16 % 3, "x": x, "z": z, "u": u}
    signal = sum(rng.normal() * each(**data) for label in terms if label != "x" for each in terms[label])
    data["y"] = signal + rng.normal(size=ROWS) * np.std(signal) * math.sqrt(unexplained) + rng.choice([0, 0, 100])
    for name in "xzuy":
        data[name] = (data[name] + rng.choice([0, 0, 3, 1e4]) * (name != "y")) * rng.choice([1, 1, 1e-30, 1e30])
    formula, options = f"y ~ {' + '.join(terms)}", {"tol": 1e-13}
    if rng.random() < 0.3:
        data["w"], options["weights"] = 10 ** (rng.uniform(-1, 1, ROWS) * rng.choice([1, 6])) * (index > 1), "w"
        data["u"][0] *= rng.choice([1, 1e9])  # in a row that has no weight
    if rng.random() < 0.15:
        data["off"] = rng.normal(size=ROWS) * np.std(data["y"])
        data["y"], formula = data["y"] + data["off"], f"{formula} + offset(off)"
    columns = [constant, *(each for own in terms.values() for each in own)]
    copies = copies or int(rng.choice([60, 500, 3000]))
    return CloseFit(Problem(formula, data, columns, options), terms, copies, bool(rng.integers(2)))


def _relative(found, wanted, floor=0.0):
    return float(np.max(np.abs(np.asarray(found) - wanted) / np.maximum(np.abs(wanted), floor)))


def table_error(model, exact):
    table = model.tidy()
    in_estimates = _relative(table["estimate"], exact.estimates, exact.errors)
    return max(
        in_estimates, _relative(table["std_error"], exact.errors), _relative(model.glance()["sigma"], exact.sigma)
    )


def sums_of_squares_error(case, model):
    """The worst in the sequential table, in that of type 2, and in `drop1`."""
    labels, variance = list(case.terms), case.exact(case.terms).sigma ** 2

    def added(label, given):
        return case.exact([*given, label]).sums_of_squares[-len(case.terms[label]) :].sum()

    def not_containing(label):
        return [other for other in labels if not {*label.split(":")} <= {*other.split(":")}]

    sequential = [added(label, labels[:place]) for place, label in enumerate(labels)]
    marginal = {label: added(label, not_containing(label)) for label in labels}
    dropped = model.drop1()
    return max(
        _relative(model.anova()["sumsq"][:-1], sequential, variance),
        _relative(model.anova(type=2)["sumsq"][:-1], list(marginal.values()), variance),
        _relative(dropped["sumsq"][1:], [marginal[label] for label in dropped["term"][1:]], variance),
    )


def step_error(case, model):
    with warnings.catch_warnings(action="ignore"):
        chosen = model.step()
    return table_error(chosen, case.exact([term.label for term in chosen._fit.terms.terms]))


def exact_rows(case):
    """The residuals of one copy of the rows, and the HC0 errors."""
    values = {name: np.array([Fraction(v) for v in own.tolist()]) for name, own in case.problem.data.items()}
    one = np.array([Fraction(1)] * ROWS)
    matrix = np.array([one * each(**values) for each in case.problem.columns])
    y, weighted = values["y"] - values.get("off", 0), matrix * values.get("w", one)
    work = np.hstack([weighted @ matrix.T, weighted])
    for j in range(len(work)):
        work[j] = work[j] / work[j, j]
        for i in {*range(len(work))} - {j}:
            work[i] = work[i] - work[i, j] * work[j]
    influence = work[:, len(work) :]
    residuals = y - (influence @ y) @ matrix
    return residuals.astype(float), np.sqrt((((influence * residuals) ** 2).sum(axis=1) / case.copies).astype(float))


def rows_error(case, model):
    """The worst in a weighted residual, as a share of itself or sigma, and in a robust error."""
    (residuals, robust), roots = exact_rows(case), np.sqrt(case.problem.data.get("w", 1.0))
    found = np.asarray(model.residuals())[:: case.copies if case.adjacent else 1][:ROWS]
    in_residuals = _relative(found * roots, residuals * roots, case.exact(case.terms).sigma)
    return in_residuals, _relative(case.fitted(se="HC0").tidy()["std_error"], robust)
