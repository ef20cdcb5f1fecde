"""What people do after a fit. The model is fitted afresh before each repeat, outside the timing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from data import Shape
from work import Case, Contender, RCode, Work

import linmod

FORMULA = "y ~ x0 + x1 + x2 + x3 + h"
_R_FIT = f"m <- lm({FORMULA}, d)"
_R_CV = """{
  folds <- sample(rep_len(1:10, nrow(d)))
  errors <- lapply(1:10, function(k) d$y[folds == k] - predict(update(m, data = d[folds != k, ]), d[folds == k, ]))
  sqrt(mean(unlist(errors)^2))
}"""
_ROW = {"x0": 2.0, "x1": 3.0, "x2": 1.5, "x3": 4.0}
_R_ROW = ", ".join(f"{name} = {value}" for name, value in _ROW.items())
_ROW_FORMULA = "y ~ x0 + x1 + x2 + x3"


def _linmod(run: Callable[[linmod.Model, pl.DataFrame], Any], answer: Callable[[Any], Any]) -> Contender:
    return lambda frame: Work(lambda model: run(model, frame), answer, lambda: linmod.lm(FORMULA, frame))


def _statsmodels(run: Callable[[Any, Any], Any], answer: Callable[[Any], Any]) -> Contender:
    def contender(frame: pl.DataFrame) -> Work:
        import statsmodels.formula.api as smf

        data = frame.to_pandas()
        return Work(lambda result: run(result, data), answer, lambda: smf.ols(FORMULA, data).fit())

    return contender


def _anova_lm(result: Any, _: Any) -> Any:
    from statsmodels.stats.anova import anova_lm

    return anova_lm(result)


def _influence(result: Any, _: Any) -> Any:
    influence = result.get_influence()
    return influence.hat_matrix_diag, influence.resid_studentized_internal, influence.cooks_distance[0]


def _row_linmod(frame: pl.DataFrame) -> Work:
    model = linmod.lm(_ROW_FORMULA, frame)
    return Work(lambda _: model.predict(_ROW), list)


def _row_statsmodels(frame: pl.DataFrame) -> Work:
    import statsmodels.formula.api as smf

    result = smf.ols(_ROW_FORMULA, frame.to_pandas()).fit()
    return Work(lambda _: result.predict(_ROW), list)


def _row_scikit_learn(frame: pl.DataFrame) -> Work:
    from sklearn.linear_model import LinearRegression

    model, row = LinearRegression().fit(frame[list(_ROW)].to_numpy(), frame["y"]), np.array([list(_ROW.values())])
    return Work(lambda _: model.predict(row), list)


_ANALYSES: dict[str, dict[str, Contender]] = {
    "predict with intervals": {
        "linmod": _linmod(lambda m, frame: m.predict(frame, "prediction"), lambda table: table["upr"][:3]),
        "R": RCode("predict(m, d, interval = 'prediction')", "result[1:3, 'upr']", prepare=_R_FIT),
        "statsmodels": _statsmodels(lambda r, data: r.get_prediction(data).conf_int(obs=True), lambda v: v[:3, 1]),
    },
    "anova": {
        "linmod": _linmod(lambda m, _: m.anova(), lambda table: table["sumsq"][-1:]),
        "R": RCode("anova(m)", "result['Residuals', 'Sum Sq']", prepare=_R_FIT),
        "statsmodels": _statsmodels(_anova_lm, lambda table: [table.loc["Residual", "sum_sq"]]),
    },
    "influence": {
        "linmod": _linmod(lambda m, _: (m.hatvalues(), m.rstandard(), m.cooks_distance()), lambda v: v[2][:3]),
        "R": RCode("list(hatvalues(m), rstandard(m), cooks.distance(m))", "result[[3]][1:3]", prepare=_R_FIT),
        "statsmodels": _statsmodels(_influence, lambda values: values[2][:3]),
    },
    "step": {
        "linmod": _linmod(lambda m, _: m.step(), lambda model: model.glance()["deviance"]),
        "R": RCode("step(m, trace = 0)", "deviance(result)", prepare=_R_FIT),
    },
    "cv": {  # the folds differ, so only the leading digit can agree
        "linmod": _linmod(lambda m, _: m.cv(), lambda table: table["rmse"].round()),
        "R": RCode(_R_CV, "round(result)", prepare=_R_FIT),
    },
    "emmeans": {
        "linmod": _linmod(lambda m, _: m.emmeans("h"), lambda table: table["conf_low"]),
        "R": RCode("summary(emmeans(m, 'h'))", "result$lower.CL", ("emmeans",), _R_FIT),
    },
}

_WIDE = Shape(1000, 500, extras=("sparse",))
_SCOPE = "~ " + " + ".join(_WIDE.predictors)


def _search(start: str, run: Callable[[linmod.Model], linmod.Model], in_r: str) -> dict[str, Contender]:
    """The residual sums of squares along the path are compared."""

    def contender(frame: pl.DataFrame) -> Work:
        return Work(run, lambda model: model.step_path()["rss"], lambda: linmod.lm(start, frame))

    prepare = f"{{m <- lm({start}, d); scope <- reformulate(paste0('x', 0:{_WIDE.numeric - 1}))}}"
    return {"linmod": contender, "R": RCode(in_r, "result$anova[['Resid. Dev']]", prepare=prepare)}


# R's whole backward search takes about half an hour. So R makes just its first move, and linmod all its hundreds.
_BACKWARD = _search("y ~ .", lambda m: m.step(), "step(m, trace = 0, steps = 1)")
_BOTH_WAYS = _search(
    "y ~ 1", lambda m: m.step("both", _SCOPE, criterion="BIC"), "step(m, scope, trace = 0, k = log(nrow(d)))"
)

_ONE_ROW: dict[str, Contender] = {
    "linmod": _row_linmod,
    "R": RCode(
        "predict(m, row)",
        "result",
        prepare=f"{{m <- lm({_ROW_FORMULA}, d); row <- data.frame({_R_ROW})}}",
    ),
    "statsmodels": _row_statsmodels,
    "scikit-learn": _row_scikit_learn,
}

CASES = {
    **{
        f"{name}, {label}": Case(Shape(rows, 4, h=10), contenders)
        for name, contenders in _ANALYSES.items()
        for label, rows in (("100 rows", 100), ("1M rows", 1_000_000))
    },
    "step, 500 columns, backward; R's first move only": Case(_WIDE, _BACKWARD),
    "step, 500 columns, both ways from none": Case(_WIDE, _BOTH_WAYS),
    "predict one row": Case(Shape(100, 4), _ONE_ROW),
}
