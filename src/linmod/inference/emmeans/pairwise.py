"""Every difference between some linear functions, at a cost that does not grow with the model's columns."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.vcov.covariance import unless_rounding


def pairwise(fit: Fit, functions: LinearFunctions) -> tuple[Floats, Floats]:
    """The estimate and error of the first less the second, the first less the third, and so on; NaN if inestimable."""
    first, second = np.triu_indices(len(functions), 1)
    functions = functions.centred()
    differences, loadings = fit.estimate_differences(functions, first, second), fit.loadings(functions)
    errors = _distances(fit.covariance.root(loadings), first, second)
    if fit.covariance.singular:
        errors = unless_rounding(errors, _distances(loadings, first, second), fit.covariance.floor)
    unknown = ~fit.can_estimate_differences(functions, first, second)
    differences[unknown] = errors[unknown] = np.nan
    return differences, errors


def _distances(rows: Floats, first: Integers, second: Integers) -> Floats:
    """The norms of `rows[first] - rows[second]`, which are formed only where the rows nearly coincide."""
    unit = 2.0 ** math.frexp(np.abs(rows).max(initial=0.0))[1]
    rows = rows / unit
    products = rows @ rows.T
    totals = products.diagonal()[first] + products.diagonal()[second]
    squares = totals - 2 * products[first, second]
    for pair in np.flatnonzero(squares < 1e-4 * totals):
        squares[pair] = np.sum(np.square(rows[first[pair]] - rows[second[pair]]))
    distances: Floats = np.sqrt(squares) * unit
    return distances
