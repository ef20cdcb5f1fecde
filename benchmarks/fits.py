"""One fit with its coefficient table, as each library does it best. The answer is x1's estimate and error."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from data import Shape
from work import Case, Contender, RCode, Work

import linmod


@dataclass(frozen=True)
class Regression:
    shape: Shape
    se: str | None = None  # HC1, HC3 or cluster
    transformed: bool = False  # log(x0) and poly(x2, 3) in place of x0 and x2
    pandas: bool = False
    absorb: bool = True  # whether a peer may leave the coefficients of g unreported
    summary: bool = False

    def terms(self, absorbed: bool = False) -> str:
        shape = self.shape
        names = {"x0": "log(x0)", "x2": "poly(x2, 3)"} if self.transformed else {}
        terms = [names.get(name, name) for name in shape.predictors]
        if "aliased" in shape.extras:
            terms.append("alias")
        if shape.g and not absorbed:
            terms.append("g")
        if shape.h:
            terms += ["h", "x0:h"]
        return " + ".join(terms) + (" | g" if shape.g and absorbed else "")

    @property
    def weights(self) -> str | None:
        return "w" if "weights" in self.shape.extras else None

    def numeric_columns(self) -> list[pl.Expr]:
        """The model without its factors, x1 first, for libraries that take no formula."""
        columns = {name: pl.col(name) for name in ["x1", *self.shape.predictors]}
        if self.transformed:
            columns |= {"x0": pl.col("x0").log(), "square": pl.col("x2") ** 2, "cube": pl.col("x2") ** 3}
        if "aliased" in self.shape.extras:
            columns["alias"] = pl.col("alias")
        return [column.alias(name) for name, column in columns.items()]

    def contenders(self) -> dict[str, Contender]:
        found: dict[str, Contender] = {"linmod": self.with_linmod, "R lm": self.with_r()}
        if self.absorb:
            found |= {
                "statsmodels": self.with_statsmodels,
                "fixest": self.with_fixest(),
                "pyfixest": self.with_pyfixest,
            }
        else:  # a dense matrix of this size does not fit in memory
            return {"linmod": self.with_linmod, "fixest": self.with_fixest_effects()}
        if self.shape.g and self.se == "HC3":
            del found["pyfixest"]  # it has no HC3 with absorbed factors
        if self.summary:
            return {name: found[name] for name in ("linmod", "R lm", "statsmodels")}
        if self.shape.g and self != Regression(Shape(self.shape.rows, self.shape.numeric, self.shape.g, self.shape.h)):
            del found["R lm"], found["statsmodels"]  # ten times slower than the rest, so timed on the plain case only
        # polars-ds 0.13 has no factors or clusters, cannot drop a column, and its weights fail under Polars 2.
        if self.se != "cluster" and not ({"aliased", "weights"} & {*self.shape.extras} or self.shape.g):
            found["polars-ds"] = self.with_polars_ds
        if not self.se and not self.shape.g:
            found["scikit-learn"] = self.with_scikit_learn
        return found

    def with_linmod(self, frame: pl.DataFrame) -> Work:
        data, formula = frame.to_pandas() if self.pandas else frame, f"y ~ {self.terms()}"
        options = {"cluster": "site"} if self.se == "cluster" else {"se": self.se}

        def run(_):
            model = linmod.lm(formula, data, weights=self.weights, **options)
            table = model.tidy()
            if self.summary:
                str(model.summary())
            return table

        return Work(run, lambda table: [table["estimate"][2], table["std_error"][2]])

    def with_polars_ds(self, frame: pl.DataFrame) -> Work:
        import polars_ds

        data, columns = frame.to_pandas() if self.pandas else frame, self.numeric_columns()
        if not self.transformed:
            columns = [column.meta.output_name() for column in columns]
        options = {"null_policy": "skip"} if "missing" in self.shape.extras else {}
        options |= {"weights": self.weights, "std_err": (self.se or "se").lower()}

        def run(_):
            native = pl.from_pandas(data) if self.pandas else data
            return native.select(polars_ds.lin_reg_report(*columns, target="y", add_bias=True, **options))

        return Work(run, lambda report: report.to_series().struct.unnest().row(0)[1:3])

    def _arrays(self, frame: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        weights = frame["w"].to_numpy() if self.weights else None
        return frame.select(self.numeric_columns()).to_numpy(), frame["y"].to_numpy(), weights

    def with_scikit_learn(self, frame: pl.DataFrame) -> Work:
        """It gives no standard errors, and is handed its matrix ready made."""
        from sklearn.linear_model import LinearRegression

        matrix, y, weights = self._arrays(frame.drop_nulls())
        return Work(lambda _: LinearRegression().fit(matrix, y, weights), lambda model: model.coef_[:1])

    def with_statsmodels(self, frame: pl.DataFrame) -> Work:
        """Without factors it is handed its matrix ready made."""
        import statsmodels.api as sm
        import statsmodels.formula.api as smf

        frame = frame.drop_nulls()
        data, (matrix, y, weights) = frame.to_pandas(), self._arrays(frame)
        matrix, options = sm.add_constant(matrix), {"cov_type": self.se or "nonrobust"}
        if self.se == "cluster":
            options["cov_kwds"] = {"groups": frame["site"].to_numpy()}

        def run(_):
            if self.shape.g:
                model = smf.wls(f"y ~ {self.terms()}", data, weights=1.0 if weights is None else weights)
            else:
                model = sm.OLS(y, matrix) if weights is None else sm.WLS(y, matrix, weights)
            result = model.fit(**options)
            return result, result.pvalues, result.conf_int(), self.summary and str(result.summary())

        def answer(results):
            key = "x1" if self.shape.g else 1
            return [results[0].params[key], results[0].bse[key]]

        return Work(run, answer)

    def with_pyfixest(self, frame: pl.DataFrame) -> Work:
        import pyfixest

        data, formula = frame.to_pandas(), f"y ~ {self.terms(absorbed=True)}"
        vcov = {"CRV1": "site"} if self.se == "cluster" else self.se or "iid"
        options = {"vcov": vcov, "weights": self.weights, "copy_data": False, "store_data": False}
        return Work(lambda _: pyfixest.feols(formula, data, **options).tidy(), lambda table: table.loc["x1"].iloc[:2])

    def with_r(self) -> RCode:
        fit = f"lm(y ~ {self.terms()}, d{', weights = w' if self.weights else ''})"
        if self.summary:
            return RCode(f"{{s <- summary({fit}); capture.output(print(s)); coef(s)}}", "result['x1', 1:2]")
        if not self.se:
            return RCode(f"coef(summary({fit}))", "result['x1', 1:2]")
        vcov = "vcovCL(m, d$site, type = 'HC1')" if self.se == "cluster" else f"vcovHC(m, type = '{self.se}')"
        return RCode(f"{{m <- {fit}; coeftest(m, {vcov})}}", "result['x1', 1:2]", ("sandwich", "lmtest"))

    def with_fixest(self) -> RCode:
        vcov = {None: "'iid'", "cluster": "~site", "HC1": "'hetero'", "HC3": "'hc3'"}[self.se]
        weights = ", weights = ~w" if self.weights else ""
        fit = f"feols(y ~ {self.terms(absorbed=True)}, d, vcov = {vcov}{weights})"
        return RCode(f"coeftable({fit})", "unlist(result['x1', 1:2])", ("fixest",))

    def with_fixest_effects(self) -> RCode:
        """It absorbs g and then recovers its coefficients, though without their standard errors."""
        fit = f"feols(y ~ {self.terms(absorbed=True)}, d, vcov = 'iid')"
        return RCode(f"{{m <- {fit}; fixef(m); coeftable(m)}}", "unlist(result['x1', 1:2])", ("fixest",))


@dataclass(frozen=True)
class CloseFit:
    """Beside y, a response with the same signal and a tiny share of its noise, so that 1 - R² is `unexplained`.

    x1 has no effect, so its estimate and its error are that share of those for y.
    """

    rows: int
    numeric: int
    unexplained: float

    @property
    def share(self) -> float:
        return math.sqrt(self.unexplained * (self.numeric - 1))

    def columns(self, most_rows: int) -> dict[str, np.ndarray]:
        rng, rows = np.random.default_rng(1), min(self.rows, most_rows)
        numbers = {f"x{j}": rng.normal(j, 1, rows) for j in range(self.numeric)}
        signal, noise = sum(values for name, values in numbers.items() if name != "x1"), rng.normal(size=rows)
        numbers |= {"y": signal + noise, "close": signal + self.share * noise}
        return {f"{name}.double": values for name, values in numbers.items()}

    def fit(self, response: str, share: float, frame: pl.DataFrame) -> Work:
        formula = f"{response} ~ {' + '.join(f'x{j}' for j in range(self.numeric))}"
        return Work(
            lambda _: linmod.lm(formula, frame).tidy(),
            lambda table: [table["estimate"][2] / share, table["std_error"][2] / share],
        )

    def case(self) -> Case:
        contenders = {"linmod": partial(self.fit, "close", self.share), "ordinary fit": partial(self.fit, "y", 1)}
        return Case(self, contenders, 0.25)


def _fit(shape: Shape, target: float = 2, extra: str | None = None, **options) -> Case:
    shape = replace(shape, extras=(extra,)) if extra else shape
    return Case(shape, Regression(shape, **options).contenders(), target)


_TALL, _FACTORS = Shape(5_000_000, 10), Shape(1_000_000, 4, g=200, h=10)
_VARIANTS = {
    "from pandas": {"pandas": True},
    "weights": {"extra": "weights"},
    "5% missing": {"extra": "missing"},
    "aliased column": {"extra": "aliased"},
    "log and poly": {"transformed": True},
    "HC1": {"se": "HC1"},
    "HC3": {"se": "HC3"},
    "clustered": {"se": "cluster", "extra": "clusters"},
}

CASES = {
    "70 x 3": _fit(Shape(70, 3)),
    "10k x 10": _fit(Shape(10_000, 10)),
    "40k x 13": _fit(Shape(40_000, 13)),
    "100k x 30": _fit(Shape(100_000, 30)),
    "500k x 10": _fit(Shape(500_000, 10)),
    "3.7M x 12": _fit(Shape(3_700_000, 12), 4),
    "5M x 10": _fit(_TALL, 4),
    "130k x 170": _fit(Shape(130_000, 170), 4),
    "200k x 200": _fit(Shape(200_000, 200), 4),
    "1.5M x 8, close fit": CloseFit(1_500_000, 8, 1e-9).case(),
    "1M factors": _fit(_FACTORS, 10),
    "5M x 10, summary": _fit(_TALL, 20, summary=True),
    **{f"5M x 10, {name}": _fit(_TALL, **options) for name, options in _VARIANTS.items()},
    **{f"1M factors, {name}": _fit(_FACTORS, **options) for name, options in _VARIANTS.items()},
    "2M, 2,000 levels": _fit(Shape(2_000_000, 4, g=2000), absorb=False),
}
