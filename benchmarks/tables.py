"""A paper's table of five regressions, as LaTeX. The models are fitted outside the timing."""

import polars as pl
from data import Shape
from work import Case, RCode, Work

import linmod

_FORMULAS = ("y ~ x0", "y ~ x0 + x1", "y ~ x0 + x1 + x2", "y ~ x0 + x1 + x2 + x3", "y ~ x0 + x1 + x2 + x3 + h")


def _linmod(frame: pl.DataFrame) -> Work:
    def run(models: list[linmod.Model]) -> tuple[linmod.Table, str]:
        table = linmod.regression_table(models)
        return table, table.to_latex()

    return Work(
        run,
        lambda result: [result[0][("Model 5", "x0"), "std_error"]],
        lambda: [linmod.lm(formula, frame) for formula in _FORMULAS],
    )


_FIXEST = RCode(
    "etable(models, tex = TRUE, fitstat = ~ n + r2)",
    "{stopifnot(any(grepl('tabular', result))); se(models[[5]])['x0']}",
    ("fixest",),
    f"models <- lapply(c({', '.join(_FORMULAS)}), feols, data = d, vcov = 'iid')",
)

CASES = {
    f"regression table, {label}": Case(Shape(rows, 4, h=10), {"linmod": _linmod, "fixest": _FIXEST})
    for label, rows in (("100 rows", 100), ("1M rows", 1_000_000))
}
