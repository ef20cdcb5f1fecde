"""Least-squares problems that defeat ordinary methods, and their solutions in exact arithmetic."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import mpmath
import numpy as np

ROWS = 100


@dataclass
class Problem:
    """`columns` spells out the model matrix as Python expressions in the data's columns."""

    formula: str
    data: dict
    columns: list
    options: dict = field(default_factory=dict)
    aliased: tuple = ()

    def repeated(self, copies, adjacent=False):
        """The data with each row `copies` times; if `adjacent`, one row's copies all come before the next row's."""
        return {name: (np.repeat if adjacent else np.tile)(values, copies) for name, values in self.data.items()}


@dataclass
class Exact:
    estimates: np.ndarray
    errors: np.ndarray
    sigma: float
    sums_of_squares: np.ndarray  # sequential, one for each retained column


def solve_exactly(problem, copies=1):
    values = {name: np.array([Fraction(v) for v in column.tolist()]) for name, column in problem.data.items()}
    one = np.array([Fraction(1)] * len(values["y"]))
    kept = [column for index, column in enumerate(problem.columns) if index not in problem.aliased]
    matrix = np.array([one * column(**values) for column in kept] + [values["y"] - values.get("off", 0)])
    weights = values.get("w", one)
    size, df = len(kept), int((weights > 0).sum()) * copies - len(kept)
    work = np.hstack([(matrix * weights * copies) @ matrix.T, np.eye(size + 1, size, dtype=int)])
    sums_of_squares = []
    for j in range(size):
        sums_of_squares.append(work[j, size] ** 2 / work[j, j])
        work[j] = work[j] / work[j, j]
        for i in {*range(size + 1)} - {j}:
            work[i] = work[i] - work[i, j] * work[j]
    variance = work[size, size] / df if df else None
    errors = [_root(variance * work[j, size + 1 + j]) if df else math.nan for j in range(size)]
    sigma = _root(variance) if df else math.nan
    return Exact(work[:size, size].astype(float), np.array(errors), sigma, np.array(sums_of_squares, float))


def _root(value):
    return float(mpmath.sqrt(mpmath.mpf(value.numerator) / value.denominator))


def constant(**_):
    return 1


def column(name, power=1):
    return lambda **data: data[name] ** power


def dummy(level, times=constant, factor="g"):
    return lambda **data: (data[factor] == level).astype(int) * times(**data)


def additive(matrix, y, **extra):
    """The model `y ~ x0 + x1 + ...` on the columns of `matrix`."""
    data = {f"x{j}": values for j, values in enumerate(matrix)}
    options = {"weights": "w"} if "w" in extra else {}
    return Problem(f"y ~ {' + '.join(data)}", {**data, "y": y, **extra}, [constant, *map(column, data)], options)


def with_noise(rng, signal, unexplained):
    """`signal` plus noise, so that 1 - R² is about `unexplained`."""
    return signal + rng.normal(size=len(signal)) * np.std(signal) * math.sqrt(unexplained)


def conditioned(rng, condition, unexplained, weak=False):
    """Five columns with this condition number. If `weak`, the response lies along their weakest direction."""
    basis = np.linalg.qr(np.column_stack([np.ones(ROWS), rng.normal(size=(ROWS, 5))]))[0][:, 1:]
    matrix = (basis * np.geomspace(1, 1 / condition, 5)) @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
    signal = basis[:, -1] if weak else matrix @ rng.normal(size=5)
    problem = additive(matrix.T, with_noise(rng, signal, unexplained))
    problem.options["tol"] = 1e-7 if condition < 1e6 else 1e-13
    return problem


def triangular(rng, size, step):
    """Columns that each keep `step` of their norm after the earlier ones, yet together are far worse than that."""
    basis = np.linalg.qr(np.column_stack([np.ones(ROWS), rng.normal(size=(ROWS, size))]))[0][:, 1:]
    matrix = basis @ (np.diag([1.0] + [step] * (size - 1)) + np.eye(size, k=1))
    return additive(matrix.T, with_noise(rng, matrix.sum(axis=1), 0.1))


def scaled(rng, scales, response_scale):
    matrix = rng.normal(size=(len(scales), ROWS)) + 3
    return additive(matrix * np.array(scales)[:, None], with_noise(rng, matrix.sum(axis=0), 0.1) * response_scale)


def scaled_products(rng, scale):
    x, z = rng.normal(size=(2, ROWS)) + 2
    data = {"x": x * scale, "z": z * scale, "y": with_noise(rng, x * z + x * x, 0.1)}
    columns = [constant, column("x"), column("z"), column("x", 2), lambda x, z, **_: x * z]
    return Problem("y ~ x * z + I(x^2)", data, columns)


def typed(rng, dtype):
    if np.dtype(dtype).kind == "f":
        matrix = (rng.normal(size=(3, ROWS)) + 100).astype(dtype)
    else:
        limits = np.iinfo(dtype)
        matrix = rng.integers(limits.min, limits.max, (3, ROWS), dtype)
        if limits.bits == 64:
            matrix = matrix >> dtype(11) << dtype(11)  # what float64 can hold
    data = dict(zip("xzy", matrix, strict=True))
    return Problem("y ~ x * z", data, [constant, column("x"), column("z"), lambda x, z, **_: x * z])


def far_from_zero(rng, formula, columns, aliased=(), apart=0.0):
    """x and y near 1e9 with a spread of 1, in three groups."""
    g, x, z = np.arange(ROWS) % 3, rng.normal(size=ROWS), rng.normal(size=ROWS)
    y = with_noise(rng, x * (1 + g) + x * x + z, 0.2) + 1e9
    return Problem(formula, {"g": g, "x": x + 1e9 + apart * g, "z": z, "y": y}, columns, aliased=aliased)


def polynomial(rng, degree, centre, unexplained):
    x = rng.uniform(-1, 1, ROWS)
    data = {"x": x + centre, "y": with_noise(rng, np.sin(3 * x), unexplained)}
    return Problem(f"y ~ poly(x, {degree}, raw = TRUE)", data, [column("x", power) for power in range(degree + 1)])


def weighted(rng, unexplained):
    matrix, weights = rng.normal(size=(3, ROWS)), 10 ** rng.uniform(-6, 6, ROWS)
    weights[:3] = 0
    return additive(matrix, with_noise(rng, matrix.sum(axis=0), unexplained), w=weights)


def weighted_groups(rng):
    """Each group has its own size of weight, and the baseline has the smallest."""
    g, x = np.arange(ROWS) % 3, rng.normal(size=ROWS)
    data = {"g": g, "x": x, "y": with_noise(rng, x + g, 0.1), "w": 1e6**g * rng.uniform(1, 2, ROWS)}
    columns = [constant, column("x"), dummy(1), dummy(2), dummy(1, column("x")), dummy(2, column("x"))]
    return Problem("y ~ x * factor(g)", data, columns, {"weights": "w"})


def drifting(rng):
    matrix = np.array(
        [np.geomspace(1, 1e9, ROWS), np.sort(rng.normal(size=ROWS)), np.where(np.arange(ROWS) < 9, 0, 1e9)]
    )
    matrix[2] += rng.normal(size=ROWS)
    return additive(matrix, with_noise(rng, matrix[1] + matrix[0] * 1e-9, 0.1))


def outlier(rng, in_response):
    matrix = rng.normal(size=(2, ROWS))
    y = with_noise(rng, matrix.sum(axis=0), 0.1)
    matrix[0, 0], y[0] = 1e12, 1e12 if in_response else y[0]
    return additive(matrix, y)


def dependent(rng, remainder, dtype=np.float64, centre=0.0):
    """The third column is the sum of the first two, but for `remainder`."""
    matrix = rng.normal(size=(4, ROWS)) + centre
    matrix[2] = matrix[0] + matrix[1] + remainder * rng.normal(size=ROWS)
    problem = additive(matrix.astype(dtype), with_noise(rng, matrix.sum(axis=0), 0.1))
    problem.aliased = (3,) if remainder < 1e-7 else ()
    return problem


def empty_cell(rng):
    g, h = np.array([(0, 0), (0, 1), (1, 1), (2, 0), (2, 1)] * (ROWS // 5)).T
    h1 = dummy(1, factor="h")
    columns = [constant, dummy(1), dummy(2), h1, dummy(1, h1), dummy(2, h1)]
    return Problem("y ~ factor(g) * factor(h)", {"g": g, "h": h, "y": rng.normal(size=ROWS)}, columns, aliased=(4,))


def large_offset(rng):
    x, offset = rng.normal(size=(2, ROWS))
    data = {"x": x, "off": offset * 1e9, "y": with_noise(rng, x, 0.1) + offset * 1e9}
    return Problem("y ~ x + offset(off)", data, [constant, column("x")])


def unrelated(rng):
    """The response is orthogonal to the predictors but for rounding, so R² is zero."""
    basis = np.linalg.qr(np.column_stack([np.ones(ROWS), rng.normal(size=(ROWS, 3))]))[0].T
    return additive(basis[1:3], basis[3])


_X, _Z, _X2 = column("x"), column("z"), column("x", 2)
_SLOPES = [dummy(level, _X) for level in range(3)]
_CROSSED = [constant, _X, dummy(1), dummy(2), *_SLOPES[1:]]

RECIPES = {
    **{
        f"condition {condition:g}, 1 - R² {unexplained:g}{', weak' * weak}": (conditioned, condition, unexplained, weak)
        for condition in (1, 1e2, 1e4, 1e7, 1e10)
        for unexplained in (1, 1e-6, 1e-12)
        for weak in (False, True)
    },
    "triangular": (triangular, 4, 1e-3),
    "scales 1e-100 to 1e100": (scaled, (1e-100, 1, 1e100), 1),
    "tiny response": (scaled, (1e-100, 1e100), 1e-100),
    "huge response": (scaled, (1e-100, 1e100), 1e100),
    "huge products": (scaled_products, 1e100),
    "tiny products": (scaled_products, 1e-100),
    **{dtype.__name__: (typed, dtype) for dtype in (np.float32, np.int8, np.uint8, np.int32, np.int64, np.uint64)},
    "far x * g": (far_from_zero, "y ~ x * factor(g)", _CROSSED),
    "far groups apart": (far_from_zero, "y ~ x * factor(g)", _CROSSED, (), 1e6),
    "far g / x": (far_from_zero, "y ~ factor(g) / x", [constant, dummy(1), dummy(2), *_SLOPES]),
    "far, constant last": (far_from_zero, "y ~ 0 + x + factor(g) + z", [_X, dummy(0), dummy(1), dummy(2), _Z]),
    "far, square first": (far_from_zero, "y ~ I(x^2) + x + z", [constant, _X2, _X, _Z]),
    "far, no intercept": (far_from_zero, "y ~ 0 + x + z", [_X, _Z]),
    "far x * z": (far_from_zero, "y ~ x * z", [constant, _X, _Z, lambda x, z, **_: x * z]),
    "far, aliased base": (
        far_from_zero,
        "y ~ I(2 * x) + x + I(x^2)",
        [constant, lambda x, **_: 2 * x, _X, _X2],
        (2, 3),
    ),
    "degree 10": (polynomial, 10, 5, 1e-4),
    "degree 16": (polynomial, 16, 0, 1e-12),
    "cubic in timestamps": (polynomial, 3, 1.7e9, 1e-2),
    "weights": (weighted, 0.5),
    "weights, close fit": (weighted, 1e-12),
    "weights by group": (weighted_groups,),
    "drifting": (drifting,),
    "outlier in x": (outlier, False),
    "outlier in x and y": (outlier, True),
    "exact dependence": (dependent, 0),
    "dependence at 1e-8": (dependent, 1e-8),
    "independence at 1e-6": (dependent, 1e-6),
    "dependence but for float32": (dependent, 0, np.float32, 1000),
    "dependence but for float64": (dependent, 0, np.float64, 1e10),
    "empty cell": (empty_cell,),
    "large offset": (large_offset,),
    "unrelated": (unrelated,),
}


def make(name, seed=0):
    build, *arguments = RECIPES[name]
    return build(np.random.default_rng(seed), *arguments)
