"""Functions of the coefficients, average effects and the rarer diagnostics, each on a fresh fit.

R's average effects are written with `model.matrix` alone, so that they carry no package's overhead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from data import Shape
from work import Case, Contender, RCode, Work

import linmod

_FORMULA = "y ~ x0 + x1 + x2 + x3 + h"
_CURVED = "y ~ log(x0) * g + x1 + x2"
_ALIASED = "y ~ x0 + x1 + I(x0 + x1) + h"
_POSITIVE = "I(exp(y / 9)) ~ x0 + x1 + x2 + x3 + h"
_R_EFFECTS = """{
  design <- function(...) colMeans(model.matrix(delete.response(terms(m)), transform(d, ...), xlev = m$xlevels))
  at <- lapply(m$xlevels$g, function(level) do.call(design, list(g = level)))
  slope <- (design(x0 = x0 + 1e-5) - design(x0 = x0 - 1e-5)) / 2e-5
  gradients <- rbind(slope, at[[2]] - at[[1]], at[[3]] - at[[1]])
  cbind(gradients %*% coef(m), sqrt(diag(gradients %*% vcov(m) %*% t(gradients))))
}"""


def _pair(
    formula: str, run: Callable[[linmod.Model], Any], answer: Callable[[Any], Any], in_r: RCode
) -> dict[str, Contender]:
    def contender(frame: pl.DataFrame) -> Work:
        return Work(run, answer, lambda: linmod.lm(formula, frame))

    return {"linmod": contender, "R": in_r._replace(prepare=f"m <- lm({formula}, d, y = TRUE)")}


def _alias(frame: pl.DataFrame) -> Work:
    """One fit serves every repeat, as it does in R. `alias` keeps nothing, and a large fit would empty the caches."""
    model = linmod.lm(_ALIASED, frame)
    return Work(lambda _: model.alias(), lambda table: np.asarray(table)[0, 1:3])


_ANALYSES = {
    "estimate": _pair(
        _FORMULA,
        lambda m: m.estimate("x0 / x1"),
        lambda table: table["std_error"],
        RCode("deltaMethod(m, 'x0 / x1')", "result$SE", ("car",)),
    ),
    "average effects": _pair(
        _CURVED,
        lambda m: m.average_effects(["x0", "g"]),
        lambda table: table["std_error"],
        RCode(_R_EFFECTS, "unname(result[, 2])"),
    ),
    "effect sizes": _pair(
        _FORMULA,
        lambda m: m.anova(2, effect_size=True),
        lambda table: table["partial_eta_squared"][:3],
        RCode("{s <- Anova(m)[['Sum Sq']]; s / (s + deviance(m))}", "result[1:3]", ("car",)),
    ),
    "Box-Cox": _pair(  # R's answer is the best of a grid
        _POSITIVE,
        lambda m: m.boxcox(),
        lambda table: table["estimate"].round(1) + 1,
        RCode("boxcox(m, plotit = FALSE)", "result$x[which.max(result$y)] + 1", ("MASS",)),
    ),
    "Levene": _pair(
        "y ~ g * h",
        lambda m: m.levene(),
        lambda table: table["statistic"],
        RCode("leveneTest(m)", "result[1, 'F value']", ("car",)),
    ),
    "influence measures": _pair(
        _FORMULA,
        lambda m: m.influence_measures(),
        lambda table: table["covratio"][:3],
        RCode("influence.measures(m)", "result$infmat[1:3, 'cov.r']"),
    ),
    "covratio": _pair(
        _FORMULA,
        lambda m: m.covratio(),
        lambda values: values[:3],
        RCode("covratio(m)", "unname(result[1:3])"),
    ),
    "dfbeta": _pair(
        _FORMULA,
        lambda m: m.dfbeta(),
        lambda table: table["x0"][:3],
        RCode("dfbeta(m)", "unname(result[1:3, 'x0'])"),
    ),
    "one restriction": _pair(
        _FORMULA,
        lambda m: m.test("x0 = x1"),
        lambda table: table["statistic"],
        RCode("linearHypothesis(m, 'x0 = x1')", "result$F[2]", ("car",)),
    ),
    "path of step": _pair(
        _FORMULA,
        lambda m: m.step().step_path(),
        lambda table: table["aic"][:1],
        RCode("step(m, trace = 0)$anova", "result$AIC[1]"),
    ),
    "predict terms": _pair(
        _FORMULA,
        lambda m: m.predict(type="terms"),
        lambda table: table["h"][:3],
        RCode("predict(m, type = 'terms')", "result[1:3, 'h']"),
    ),
    "alias": {
        "linmod": _alias,
        "R": RCode("alias(m)", "unclass(result$Complete)[1, 2:3]", prepare=f"m <- lm({_ALIASED}, d)"),
    },
}

CASES = {
    f"{name}, {label}": Case(Shape(rows, 4, g=3, h=4), contenders)
    for name, contenders in _ANALYSES.items()
    for label, rows in (("100 rows", 100), ("1M rows", 1_000_000))
}
