"""Many models at once: a model for each response or for each group, and MANOVA."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from data import Shape
from work import Case, Contender, RCode, Work

import linmod

_PREDICTORS = [f"x{j}" for j in range(4)]
_RIGHT = " + ".join(_PREDICTORS)


@dataclass(frozen=True)
class Wide:
    """The columns of a `Shape`, with the responses y0, y1, ... and, if there are `groups`, the shuffled column site."""

    shape: Shape
    responses: int = 0
    groups: int = 0

    def columns(self, most_rows: int) -> dict[str, np.ndarray]:
        columns, rng = self.shape.columns(most_rows), np.random.default_rng(2)
        y = columns["y.double"]
        columns |= {f"y{j}.double": y * rng.normal() + rng.normal(size=len(y)) for j in range(self.responses)}
        if self.groups:
            columns["site.integer"] = rng.permutation(len(y)) % self.groups
        return columns


def _responses(count: int) -> dict[str, Contender]:
    """NumPy is given its matrices ready made, and gives no inference. The last response's coefficients are compared."""
    names = [f"y{j}" for j in range(count)]

    def with_linmod(frame: pl.DataFrame) -> Work:
        return Work(lambda _: linmod.lm_many(f"~ {_RIGHT}", frame, names).tidy(), lambda table: table["estimate"][-5:])

    def with_numpy(frame: pl.DataFrame) -> Work:
        x, y = np.column_stack([np.ones(frame.height), frame[_PREDICTORS].to_numpy()]), frame[names].to_numpy()
        return Work(lambda _: np.linalg.lstsq(x, y), lambda result: result[0][:, -1])

    return {"linmod": with_linmod, "NumPy": with_numpy}


def _full_groups(frame: pl.DataFrame) -> pl.DataFrame:
    """The whole data is unchanged. A part of it gets fewer groups, since polars-ds fails on one with too few rows."""
    return frame.with_columns(pl.col("site") % (frame.height // 100))


def _groups(se: str) -> dict[str, Contender]:
    """polars-ds always gives classical errors here, so the first group's slopes are compared."""

    def with_linmod(frame: pl.DataFrame) -> Work:
        frame = _full_groups(frame)

        def run(_):
            models = linmod.lm_by(f"y ~ {_RIGHT}", frame, "site", se=se)
            return models.tidy(), models.glance()

        return Work(run, lambda tables: tables[0]["estimate"][1:5])

    def with_polars_ds(frame: pl.DataFrame) -> Work:
        import polars_ds

        frame = _full_groups(frame)
        report = polars_ds.lin_reg_report(*_PREDICTORS, target="y", add_bias=True).alias("report")
        return Work(
            lambda _: frame.group_by("site").agg(report),
            lambda result: result.filter(site=0)["report"][0].struct.field("beta")[:4],
        )

    return {"linmod": with_linmod, "polars-ds": with_polars_ds}


_JOINT = f"cbind(y0, y1, y2) ~ {_RIGHT} + h"
_MANOVA: dict[str, Contender] = {  # both fit and test
    "linmod": lambda frame: Work(lambda _: linmod.lm_many(_JOINT, frame).manova(), lambda table: table["value"]),
    "R": RCode(f"summary(manova({_JOINT}, d))", "result$stats[1:5, 'Pillai']"),
}
_GROUPED = Wide(Shape(700_000, 4), groups=7000)

CASES = {
    "lm_many, 400k rows, 40 responses": Case(Wide(Shape(400_000, 4), 40), _responses(40), target=4),
    "lm_many, 300 rows, 3,000 responses": Case(Wide(Shape(300, 4), 3000), _responses(3000), target=0.25),
    "lm_by, 7,000 groups": Case(_GROUPED, _groups("classical")),
    "lm_by, 7,000 groups, HC1": Case(_GROUPED, _groups("HC1"), target=1.5),
    "manova, 100 rows": Case(Wide(Shape(100, 4, h=10), 3), _MANOVA),
    "manova, 1M rows": Case(Wide(Shape(1_000_000, 4, h=10), 3), _MANOVA),
}
