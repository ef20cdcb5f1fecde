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
    extras: tuple[str, ...] = ()  # weights, missing, aliased, clusters, sparse

    @property
    def predictors(self) -> list[str]:
        return [f"x{j}" for j in range(self.numeric)]

    def columns(self, most_rows: int) -> dict[str, np.ndarray]:
        rng, rows = np.random.default_rng(1), min(self.rows, most_rows)
        numbers, codes = {name: rng.uniform(1, 5, rows) for name in self.predictors}, {}
        y = np.zeros(rows)
        for j, values in enumerate(numbers.values()):
            slope = rng.normal()
            # Every fourth predictor has no effect, or if sparse all but one in 25, so that `step` has some to drop.
            if j % 25 == 0 if "sparse" in self.extras else j % 4 < 3:
                y += values * slope
        y += rng.normal(size=rows)
        for name, levels in (("g", self.g), ("h", self.h)):
            if levels:
                codes[f"{name}.text"] = rng.permutation(np.arange(rows) % levels)
                y += rng.normal(size=levels)[codes[f"{name}.text"]]
        if "weights" in self.extras:
            numbers["w"] = rng.uniform(0.5, 2, rows)
        if "aliased" in self.extras:
            numbers["alias"] = numbers["x2"] + numbers["x3"]
        if "clusters" in self.extras:
            codes["site.integer"] = rng.integers(0, 1000, rows, np.int32)
        if "missing" in self.extras:
            for name in self.predictors:
                numbers[name][rng.random(rows) < 0.05 / self.numeric] = np.nan
        return codes | {f"{name}.double": values for name, values in {**numbers, "y": y}.items()}


def write(columns: dict[str, np.ndarray], folder: Path) -> None:
    """A text column is stored as the codes of its levels, from 0."""
    for name, values in columns.items():
        np.asarray(values, np.float64 if name.endswith(".double") else np.int32).tofile(folder / name)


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
