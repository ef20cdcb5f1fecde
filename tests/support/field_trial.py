"""A small data set with a column of each kind, and the textbook formulas to check its fits with."""

from typing import NamedTuple

import numpy as np


def trial(rows=24, seed=0, **changes):
    rng = np.random.default_rng(seed)
    x, z, row = rng.normal(size=rows), rng.uniform(1, 3, rows), np.arange(rows)
    data = {
        "y": 1 + 2 * x - z + row % 3 + rng.normal(size=rows),
        "x": x,
        "z": z,
        "w": rng.uniform(0.5, 4, rows),
        "k": np.array([10, 2, 2, 1])[row % 4],
        "g": np.array(["a", "b", "c"])[row % 3].tolist(),
        "h": np.array(["p", "q"])[row // 3 % 2].tolist(),
        "l": row % 5 < 2,
    }
    return data | changes


def with_cells(values, value, *rows):
    """A list of the values, with `value` in these rows, counted from 0."""
    return [value if row in rows else old for row, old in enumerate(np.asarray(values).tolist())]


def only(data, rows):
    return {name: np.asarray(values)[rows] for name, values in data.items()}


def estimates(model):
    return np.asarray(model.coef())


def assert_close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance / 100)


class Textbook(NamedTuple):
    estimates: np.ndarray
    residuals: np.ndarray
    rss: float
    variance: float
    covariance: np.ndarray


def textbook(y, *columns, weights=1.0):
    """The normal equations, which are accurate enough for a few well-scaled columns."""
    matrix = np.column_stack([np.broadcast_to(column, len(y)) for column in columns]).astype(float)
    inverse = np.linalg.inv(matrix.T * weights @ matrix)
    solution = inverse @ (matrix.T * weights) @ y
    residuals = y - matrix @ solution
    rss = float(np.sum(weights * residuals**2))
    variance = rss / (np.count_nonzero(weights * np.ones(len(y))) - len(columns))
    return Textbook(solution, residuals, rss, variance, variance * inverse)
