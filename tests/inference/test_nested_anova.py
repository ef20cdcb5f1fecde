"""Type III tests of nested factors compare the unweighted means of the cells that exist, whatever their labels."""

import numpy as np
import pytest

from linmod import lm

CELLS = [("A", "1"), ("A", "2"), ("A", "3"), ("B", "2"), ("B", "3"), ("C", "1"), ("C", "4"), ("D", "3")]
OUTER = np.array([[a == level for a, _ in CELLS] for level in "ABCD"], float)


@pytest.mark.parametrize("formula", ["y ~ a/b", "y ~ a/b + x", "y ~ (a/b) * x", "y ~ b %in% a + a"])
@pytest.mark.parametrize("contrast", ["treatment", "sum", "poly"])
@pytest.mark.parametrize("robust", [False, True])
def test_the_outer_factor_is_tested_when_inner_labels_are_reused(formula, contrast, robust):
    rng = np.random.default_rng(1)
    cell = np.repeat(np.arange(len(CELLS)), rng.integers(4, 9, len(CELLS)))
    x, y = rng.normal(5, size=len(cell)), rng.normal(cell / 3)
    data = {"a": [CELLS[i][0] for i in cell], "b": [CELLS[i][1] for i in cell], "x": x, "y": y}
    model = lm(formula, data, contrasts={"a": contrast, "b": contrast}, **({"se": "HC0"} if robust else {}))

    basis = np.eye(len(CELLS))[cell]
    if "x" in formula:
        basis = np.column_stack([basis, basis * x[:, None] if "*" in formula else x])
    inverse = np.linalg.pinv(basis)
    squares = (y - basis @ inverse @ y) ** 2
    variances = squares if robust else squares.sum() / (len(y) - basis.shape[1])
    tested = np.diff(OUTER / OUTER.sum(axis=1, keepdims=True), axis=0) @ inverse[: len(CELLS)]
    expected = tested @ y @ np.linalg.solve(tested * variances @ tested.T, tested @ y) / 3

    table = model.anova(type=3)
    row = list(table["term"]).index("a")
    assert (table["df"][row], table["statistic"][row]) == (3, pytest.approx(expected, rel=1e-9))
