"""`check()` after a fit, against the nearest that R offers: car's tests of the same assumptions."""

import polars as pl
from data import Shape
from work import Case, Contender, RCode, Work

import linmod

_R_CHECKS = "list(residualPlots(m, plot = FALSE), ncvTest(m), outlierTest(m), vif(m), max(cooks.distance(m)))"


def _linmod(frame: pl.DataFrame) -> Work:
    return Work(
        lambda model: model.check(), lambda checks: [checks["influence"].statistic], lambda: linmod.lm("y ~ .", frame)
    )


_CONTENDERS: dict[str, Contender] = {
    "linmod": _linmod,
    "R": RCode(_R_CHECKS, "result[[5]]", ("car",), "m <- lm(y ~ ., d)"),
}

CASES = {
    "check, 100 rows": Case(Shape(100, 4), _CONTENDERS),
    "check, 1M rows, 10 predictors": Case(Shape(1_000_000, 10), _CONTENDERS),
    "check, 2,000 rows, 200 predictors": Case(Shape(2_000, 200), _CONTENDERS),
}
