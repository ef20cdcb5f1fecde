"""Fits from a Parquet file, against DuckDB taking the sums that they need, as the R package dbreg does.

Only DuckDB's queries are timed. Its answers are worked out from their sums afterwards.
"""

import atexit
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import polars as pl
from data import Shape
from work import Case, Work

import linmod


@dataclass(frozen=True)
class Sales:
    """Two numbers, two text factors, and the column firm with its clusters in random order."""

    rows: int = 12_000_000
    firms: int = 900_000

    def columns(self, most_rows: int) -> dict[str, np.ndarray]:
        columns = Shape(self.rows, 2, g=12, h=30).columns(most_rows)
        rows = len(columns["y.double"])
        return columns | {"firm.integer": np.random.default_rng(2).integers(self.firms * rows // self.rows, size=rows)}


def _written(frame: pl.DataFrame) -> Path:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    frame.write_parquet(path := Path(folder, "sales.parquet"))
    return path


def with_linmod(formula: str, options: dict[str, str], frame: pl.DataFrame) -> Work:
    """Every contender answers with all the estimates, and then all their standard errors."""
    path = _written(frame)
    return Work(
        lambda _: linmod.lm(formula, path, **options).tidy(), lambda table: [*table["estimate"], *table["std_error"]]
    )


def _query(sql: str) -> pl.DataFrame:
    import duckdb

    return duckdb.sql(sql).pl()


def _sums_of_products(columns: list[str]) -> str:
    """SQL for the upper triangle of the columns' cross-products, where the column 1 is the constant."""
    products = (b if a == "1" else f"{a} * {b}" for a, b in combinations_with_replacement(columns, 2))
    return ", ".join("count(*)" if product == "1" else f"sum({product})" for product in products)


def _symmetric(triangles: pl.DataFrame, size: int) -> np.ndarray:
    """A matrix from each row of `_sums_of_products`."""
    matrices, (upper, lower) = np.empty((triangles.height, size, size)), np.triu_indices(size)
    matrices[:, upper, lower] = matrices[:, lower, upper] = triangles.cast(pl.Float64).to_numpy()
    return matrices


def _from_cells(numbers: int, is_robust: bool, cells: pl.DataFrame) -> list[float]:
    """The fit of the numbers, g and h. `is_robust` asks for HC1 errors, which need there to be no numbers."""
    sums = _symmetric(cells.drop("g", "h"), numbers + 2)
    dummies = np.hstack([cells[name].to_numpy()[:, None] == np.unique(cells[name])[1:] for name in "gh"])
    # For each cell, the matrix that turns the constant, the numbers and y into the model's columns and y.
    to_model = np.zeros((cells.height, numbers + 2, numbers + 2 + dummies.shape[1]))
    to_model[:, :-1, : numbers + 1], to_model[:, 0, numbers + 1 : -1] = np.eye(numbers + 1), dummies
    to_model[:, -1, -1] = 1
    gram = (to_model.mT @ sums @ to_model).sum(axis=0)
    bread = np.linalg.inv(gram[:-1, :-1])
    estimates, rows = bread @ gram[:-1, -1], gram[0, 0]
    residual = to_model @ np.append(-estimates, 1)
    squares, columns = np.einsum("ci,cij,cj->c", residual, sums, residual), to_model[:, 0, :-1]
    covariance = rows * bread @ (columns.T * squares) @ columns @ bread if is_robust else bread * squares.sum()
    return [*estimates, *np.sqrt(covariance.diagonal() / (rows - len(estimates)))]


def sums_by_cell(numbers: list[str], is_robust: bool, frame: pl.DataFrame) -> Work:
    sql = f"SELECT g, h, {_sums_of_products(['1', *numbers, 'y'])} FROM '{_written(frame)}' GROUP BY g, h"
    return Work(lambda _: _query(sql), partial(_from_cells, len(numbers), is_robust))


def two_scans(frame: pl.DataFrame) -> Work:
    path = _written(frame)

    def run(_: None) -> list[float]:
        (gram,) = _symmetric(_query(f"SELECT {_sums_of_products(['1', 'x0', 'x1', 'y'])} FROM '{path}'"), 4)
        bread = np.linalg.inv(gram[:-1, :-1])
        estimates, rows = bread @ gram[:-1, -1], gram[0, 0]
        residual = "y - ({:.17e}) - ({:.17e}) * x0 - ({:.17e}) * x1".format(*estimates)
        residuals = f"SELECT firm, x0, x1, {residual} AS e FROM '{path}'"
        scores = f"SELECT sum(e) AS s0, sum(e * x0) AS s1, sum(e * x1) AS s2 FROM ({residuals}) GROUP BY firm"
        sums = _query(f"SELECT count(*) AS firms, {_sums_of_products(['s0', 's1', 's2'])} FROM ({scores})")
        (meat,), firms = _symmetric(sums.drop("firms"), 3), sums["firms"].item()
        correction = firms / (firms - 1) * (rows - 1) / (rows - 3)
        return [*estimates, *np.sqrt(correction * (bread @ meat @ bread).diagonal())]

    return Work(run, list)


CASES = {
    "Parquet 12M, 2 numbers and 2 factors": Case(
        Sales(),
        {
            "linmod": partial(with_linmod, "y ~ x0 + x1 + g + h", {}),
            "DuckDB": partial(sums_by_cell, ["x0", "x1"], False),
        },
        1.2,
    ),
    "Parquet 12M, 2 factors, HC1": Case(
        Sales(),
        {"linmod": partial(with_linmod, "y ~ g + h", {"se": "HC1"}), "DuckDB": partial(sums_by_cell, [], True)},
        1,
    ),
    "Parquet 12M, 900,000 clusters": Case(
        Sales(), {"linmod": partial(with_linmod, "y ~ x0 + x1", {"cluster": "firm"}), "DuckDB": two_scans}, 1.2
    ),
}
