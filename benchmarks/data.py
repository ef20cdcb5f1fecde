"""Seeded data, stored a column to a file so that Python and R read the same bits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Shape:
    """Columns x0, x1, ... and y; text factors g and h if they have levels; and any of the `extras`."""

    rows: int
    numeric: int
    g: int = 0
    h: int = 0
    extras: tuple[str, ...] = ()  # weights, missing, aliased, clusters

    @property
    def predictors(self) -> list[str]:
        return [f"x{j}" for j in range(self.numeric)]


def write(shape: Shape, folder: Path) -> None:
    rng, rows = np.random.default_rng(1), shape.rows
    columns = {name: rng.uniform(1, 5, rows) for name in shape.predictors}
    y = sum(values * rng.normal() * (j % 4 < 3) for j, values in enumerate(columns.values())) + rng.normal(size=rows)
    for name, levels in (("g", shape.g), ("h", shape.h)):
        if levels:
            codes = rng.permutation(np.arange(rows) % levels)
            y += rng.normal(size=levels)[codes]
            codes.astype(np.int32).tofile(folder / f"{name}.text")
    if "weights" in shape.extras:
        columns["w"] = rng.uniform(0.5, 2, rows)
    if "aliased" in shape.extras:
        columns["alias"] = columns["x2"] + columns["x3"]
    if "clusters" in shape.extras:
        rng.integers(0, 1000, rows, np.int32).tofile(folder / "site.integer")
    if "missing" in shape.extras:
        for name in shape.predictors:
            columns[name][rng.random(rows) < 0.05 / shape.numeric] = np.nan
    for name, values in {**columns, "y": y}.items():
        values.tofile(folder / f"{name}.double")


def read(folder: Path) -> pl.DataFrame:
    return pl.DataFrame([_column(path) for path in sorted(folder.iterdir())])


def _column(path: Path) -> pl.Series:
    if path.suffix == ".double":
        values = np.fromfile(path)
        return pl.Series(path.stem, values, nan_to_null=bool(np.isnan(values.sum())))
    codes = np.fromfile(path, np.int32)
    if path.suffix == ".integer":
        return pl.Series(path.stem, codes)
    return pl.Series(path.stem, [f"level{code:04}" for code in range(codes.max() + 1)]).gather(codes)
