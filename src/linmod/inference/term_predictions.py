"""What each term adds to a prediction: R's `predict(type = "terms")`.

Beside an intercept, each term is centred on its unweighted mean over the fitted rows, and `constant` holds the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.inference.distributions import t_multiplier
from linmod.inference.submodels import column_means
from linmod.unique_names import unique_names


@dataclass(frozen=True)
class TermValues:
    """Gives a row of values for each of `columns`. It holds no data, so it can be sent to a cluster."""

    columns: tuple[str, ...]
    weights: Floats  # of the model's columns: for each term's value, and then for roots of the terms' variances
    means: Floats  # of the model matrix times `weights`
    constant: float
    ends: list[int]  # where the values end among the columns of `weights`, and then where each term's root does
    multiplier: float | None  # of the standard errors, if intervals are wanted

    def __call__(self, rows: Rows) -> Floats:
        products = rows.model_matrix_times(self.weights)
        products -= self.means[:, None]
        values = products[: self.ends[0]]
        parts = [values, np.full((1, products.shape[1]), self.constant)]
        if len(self.ends) > 1:
            errors = np.sqrt([np.einsum("ij,ij->j", products[a:b], products[a:b]) for a, b in pairwise(self.ends)])
            if self.multiplier is not None:
                parts += [values - self.multiplier * errors, values + self.multiplier * errors]
            parts.append(errors)
        return np.concatenate(parts)


def term_values(fit: Fit, interval: str | None, level: float, se_fit: bool) -> TermValues:
    if interval == "prediction":
        raise LinmodError("A term is not an observation, so it has no prediction interval. Use interval='confidence'.")
    fit.require("explicit columns", "A prediction by terms")
    labels = [term.label for term in fit.terms.terms]
    owned = (fit.schema.column_terms == np.arange(1, len(labels) + 1)[:, None]) & ~fit.is_aliased
    coefficients = np.where(fit.is_aliased, 0.0, fit.coefficients)
    parts = [coefficients[:, None] * owned.T]
    kinds = ("lwr", "upr", "se") if interval else ("se",) if se_fit else ()
    for own in owned if kinds else ():
        root = np.asarray(np.linalg.qr(fit.covariance.root(fit.coefficient_loadings[own]).T, mode="r")).T
        parts.append(np.zeros((len(own), root.shape[1])))
        parts[-1][own] = root
    weights, ends = np.concatenate(parts, axis=1), list(accumulate(part.shape[1] for part in parts))
    means = _column_means(fit) if fit.terms.intercept else np.zeros(len(coefficients))
    columns = unique_names([*labels, "constant", *(f"{kind}_{label}" for kind in kinds for label in labels)])
    multiplier = t_multiplier(level, fit.covariance.df) if interval else None
    return TermValues(tuple(columns), weights, means @ weights, float(means @ coefficients), ends, multiplier)


def _column_means(fit: Fit) -> Floats:
    if not fit.specification.weights:
        return column_means(fit)
    totals = fit.rows("Centring the terms of a weighted model").reduce(_column_totals)
    means: Floats = totals / totals[0]
    return means


def _column_totals(rows: Rows) -> Floats:
    totals: Floats = rows.model_matrix().sum(axis=1)
    return totals
