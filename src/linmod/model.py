"""The fitted model that users hold. Its methods delegate, and import what they need only when called."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike

from linmod.arrays import Floats
from linmod.data import open_data
from linmod.data.row_labels import check_row_labels
from linmod.design.specification import check_order
from linmod.errors import LinmodError
from linmod.fit import Fit, fit_model
from linmod.fitting.rows import Rows
from linmod.formula import update
from linmod.inference import coefficients, influence, matrices, prediction, summary
from linmod.options import DEFAULTS, StandardErrors
from linmod.printing import Coefficients, Summary, Table, model_text, preformatted_html

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linmod.explain import Text
    from linmod.inference.checks import Checks

Interval: TypeAlias = Literal["confidence", "prediction"]
Criterion: TypeAlias = Literal["AIC", "BIC"]
By: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None
At: TypeAlias = Mapping[str, Any] | None
Path: TypeAlias = str | os.PathLike[str]

_NOT_OPTIONS = ("formula", "data")


def lm(
    formula: str,
    data: Any,
    *,
    weights: str | ArrayLike | None = None,
    subset: str | ArrayLike | None = None,
    offset: str | ArrayLike | None = None,
    levels: Mapping[str, Iterable[Any]] | None = None,
    ordered: Mapping[str, Iterable[Any]] | None = None,
    baseline: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, str | ArrayLike | Mapping[str, Any]] | None = None,
    se: StandardErrors | None = None,
    cluster: str | None = None,
    tol: float | None = None,
) -> Model:
    """Fit a linear model by least squares, as R's `lm` does.

    Args:
        formula: In R's notation, such as `"abundance ~ WatrCont * Topo"`.
        data: A path, glob or folder; a Polars, pandas, Arrow, DuckDB, Dask or Spark frame; or a dict of columns.
        weights: Precision weights: an expression such as `"1 / disp"`, or an array.
        subset: The rows to use: a condition such as `'Species != "setosa"'`, or an array of booleans.
        offset: A term whose coefficient is fixed at 1: an expression or an array.
        levels: Columns to treat as factors, each with its levels in order: `{"Shrub": ["None", "Few", "Many"]}`.
        ordered: The same for ordered factors, which get polynomial contrasts.
        baseline: The level that the others are compared with: `{"Topo": "Hummock"}`.
        contrasts: For each factor, `"treatment"`, `"sum"`, `"helmert"`, `"poly"` or a matrix with a row per level.
            A dict of name to weights, or a frame, also names the coefficients.
        se: `"classical"` (the default), or `"HC0"` to `"HC3"` for errors that are robust to unequal variances.
        cluster: A column whose groups may be correlated within. Gives CR1 errors, with t on clusters - 1 DF.
        tol: A column is aliased if the earlier ones leave less than this share of it. The default is 1e-7.

    Raises:
        LinmodError: If the formula, the data or an option is at fault. The message says what to do.
    """
    given = {name: value for name, value in locals().items() if value is not None and name not in _NOT_OPTIONS}
    check_order(formula, data)
    options = DEFAULTS.with_changes(given)
    dataset = open_data(data)
    if options.arrays:
        check_row_labels(dataset.row_labels(), options.arrays)
    return Model(fit_model(formula, dataset, options))


class Model:
    """A fitted linear model, made by `lm` or `load`. It never changes.

    Every per-row result has an entry for each row of the data, with NaN where the row was not used.
    """

    __slots__ = ("_fit",)

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    def __repr__(self) -> str:
        return model_text(summary.call_text(self._fit), self._fit.names, self._fit.coefficients)

    def _repr_html_(self) -> str:
        return preformatted_html(f"Call:\n{summary.call_text(self._fit)}") + self.tidy().to_html(elide=True)

    @property
    def formula(self) -> str:
        """The formula as it was given."""
        return self._fit.schema.specification.formula

    @property
    def nobs(self) -> int:
        """The number of rows used, not counting those of weight zero."""
        return self._fit.nobs

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self._fit.df_residual

    def summary(self) -> Summary:
        """R's summary: residuals, coefficients, R² and the F test. Print it, or read its fields."""
        return summary.summary(self._fit)

    def coef(self) -> Coefficients:
        """The estimates by name, with NaN for an aliased column."""
        return Coefficients(self._fit.names, self._fit.coefficients.copy())

    def tidy(self, level: float = 0.95) -> Table:
        """A row per coefficient: `term estimate std_error statistic p_value conf_low conf_high`."""
        return coefficients.tidy(self._fit, level)

    def glance(self) -> Table:
        """One row on the whole model: R², sigma, the F test, likelihood, AIC, AICc, BIC and the counts."""
        return summary.glance(self._fit)

    def confint(self, level: float = 0.95) -> Table:
        """Confidence intervals for the coefficients: `term conf_low conf_high`."""
        return coefficients.confint(self._fit, level)

    def vcov(self) -> Table:
        """The covariance matrix of the coefficients. `np.asarray` gives the numbers."""
        return coefficients.vcov(self._fit)

    def model_matrix(self) -> Table:
        """The column that each coefficient multiplies."""
        return matrices.model_matrix(self._fit)

    def contrasts(self, factor: str) -> Table:
        """How a factor's levels are coded as columns."""
        return matrices.contrasts(self._fit, factor)

    def residuals(self) -> Floats:
        """The response less the fitted value, for each row."""
        return self._fit.scanner("residuals()").collect(lambda rows: rows.residuals)

    def fitted(self) -> Floats:
        """The fitted value for each row."""
        return self._fit.scanner("fitted()").collect(Rows.fitted)

    @overload
    def predict(self, newdata: Any = None) -> Floats: ...
    @overload
    def predict(
        self,
        newdata: Any = ...,
        interval: Interval | None = ...,
        level: float = ...,
        se_fit: bool = ...,
        weights: Any = ...,
    ) -> Any: ...
    def predict(
        self,
        newdata: Any = None,
        interval: Interval | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
    ) -> Any:
        """Predict the response: an array, or with `interval` or `se_fit` a table of `fit lwr upr se_fit`.

        Args:
            newdata: Anything that `lm` takes as data, or a dict of scalars. By default, the fitted rows.
                A Dask or Spark frame gives a lazy frame of the same kind, with the predictions as further columns.
            interval: `"confidence"` for the mean response, or `"prediction"` for one new observation.
            level: The interval's coverage.
            se_fit: Whether to give the standard error of the mean response, even without an interval.
            weights: The new rows' weights, for a prediction interval: an expression, a number or an array.
                By default, the fit's own weight expression.
        """
        return prediction.predict(self._fit, newdata, interval, level, se_fit, weights)

    def update(self, formula: str | None = None, **options: Any) -> Model:
        """Fit again with another formula, in which `.` stands for the old side, or with other options or `data`."""
        data = options.pop("data", None)
        dataset = self._fit.data("update()")[0] if data is None else open_data(data)
        text = self.formula if formula is None else update(self._fit.terms, formula)
        changed = self._fit.options.with_changes(options)
        check_row_labels(dataset.row_labels(), changed.arrays)
        if self._fit.dataset is None:
            from linmod.saving import refuse_lost_arrays

            refuse_lost_arrays(changed)
        return Model(fit_model(text, dataset, changed))

    def anova(self, type: Literal[1, 2, 3] = 1) -> Table:
        """F tests of the terms: `term df sumsq meansq statistic p_value`.

        Type 1 adds the terms in order. Type 2 tests each after all that do not contain it. Type 3 tests each after
        all the others, under sum-to-zero coding whatever the model's contrasts.
        """
        from linmod.inference.anova import anova_table

        return anova_table(self._fit, type)

    def hatvalues(self) -> Floats:
        """The leverage of each row."""
        return influence.hatvalues(self._fit)

    def rstandard(self) -> Floats:
        """Each residual over its standard error."""
        return influence.rstandard(self._fit)

    def rstudent(self) -> Floats:
        """Each residual over its standard error as estimated without that row."""
        return influence.rstudent(self._fit)

    def cooks_distance(self) -> Floats:
        """How far all the fitted values would move without each row."""
        return influence.cooks_distance(self._fit)

    def dffits(self) -> Floats:
        """How far each row's own fitted value would move without it, in standard errors."""
        return influence.dffits(self._fit)

    def dfbetas(self) -> Table:
        """How far each coefficient would move without each row, in standard errors."""
        return influence.dfbetas(self._fit)

    def augment(self) -> Table:
        """The data's columns, then each row's fitted value, residual and influence measures."""
        return influence.augment(self._fit)

    def vif(self) -> Table:
        """Generalised variance inflation factors: `term gvif df gvif_adjusted`."""
        from linmod.inference.collinearity import vif

        return vif(self._fit)

    def drop1(self, scope: str | None = None, criterion: Criterion = "AIC") -> Table:
        """The fit without each term in turn: `term df sumsq rss aic statistic p_value`."""
        from linmod.inference.selection.single_terms import drop1

        return drop1(self._fit, scope, criterion)

    def add1(self, scope: str, criterion: Criterion = "AIC") -> Table:
        """The fit with each further term of `scope`, such as `"~ . + Topo + Shrub"`, on the same rows."""
        from linmod.inference.selection.single_terms import add1

        return add1(self._fit, scope, criterion)

    def step(
        self,
        direction: Literal["both", "backward", "forward"] | None = None,
        scope: str | Mapping[str, str] | None = None,
        criterion: Criterion = "AIC",
        trace: bool = False,
    ) -> Model:
        """Add or drop one term at a time for as long as the criterion falls.

        Args:
            direction: As in R, both ways if there is a `scope`, and otherwise backward.
            scope: The largest model, such as `"~ .^2"`, or a dict with the formulas `lower` and `upper`.
            criterion: `"AIC"` or `"BIC"`.
            trace: Whether to print the candidates at each step.
        """
        from linmod.inference.selection.stepwise import step

        return Model(step(self._fit, direction, scope, criterion, trace))

    def test(self, hypothesis: str | Sequence[str]) -> Table:
        """The F test of `"a = b"`, `"a + 2*b = 1"` or several such at once: `df statistic p_value`."""
        from linmod.inference.hypotheses.f_test import test

        return test(self._fit, hypothesis)

    def emmeans(self, factor: str | Sequence[str], by: By = None, level: float = 0.95, at: At = None) -> Table:
        """Estimated marginal means: numeric predictors are at their means, and other factors' levels weigh equally.

        `by` gives them for each level of other factors, and `at` sets predictors to chosen values.
        """
        from linmod.inference.emmeans.means import emmeans

        return emmeans(self._fit, factor, by, level, at)

    def pairs(self, factor: str | Sequence[str], by: By = None, level: float = 0.95, at: At = None) -> Table:
        """The differences between marginal means, with Tukey's adjustment of p-values and intervals."""
        from linmod.inference.emmeans.means import pairs

        return pairs(self._fit, factor, by, level, at)

    def slopes(self, variable: str, by: By = None, level: float = 0.95, at: At = None) -> Table:
        """The slope of a numeric predictor at each level of a factor, or with `by={"x": [1, 2]}` at given values."""
        from linmod.inference.emmeans.means import slopes

        return slopes(self._fit, variable, by, level, at)

    def evaluate(self, data: Any) -> Table:
        """The prediction error on held-out rows: `rmse mae r_squared nobs`."""
        from linmod.inference.validation import evaluate

        return evaluate(self._fit, data)

    def cv(self, folds: int | Literal["loo"] = 10, seed: int = 0) -> Table:
        """The cross-validated prediction error: `rmse mae r_squared nobs`. `"loo"` leaves out one row at a time."""
        from linmod.inference.validation import cv

        return cv(self._fit, folds, seed)

    def check(self) -> Checks:
        """Check the model's assumptions. Each check has a verdict in words and a next step."""
        from linmod.inference.checks import check

        return check(self._fit)

    def equation(self) -> Text:
        """The fitted equation, with one per level where a factor interacts."""
        from linmod.explain import equation

        return equation(self._fit)

    def explain(self, alpha: float = 0.05) -> Text:
        """What the model says, how well it fits and whether to trust it, in plain words. Tests are at level `alpha`."""
        from linmod.explain import explain

        return explain(self._fit, alpha)

    def plot(self, which: int | str | Sequence[int | str] | None = None, ax: Axes | None = None) -> Figure:
        """R's four diagnostic panels, or those in `which`, by R's numbers or by name; 4 is Cook's distance."""
        from linmod.plots import plot_diagnostics

        return plot_diagnostics(self._fit, which, ax)

    def plot_fit(
        self,
        x: str | None = None,
        by: str | None = None,
        *,
        level: float = 0.95,
        residuals: bool = False,
        ax: Axes | None = None,
    ) -> Figure:
        """The points and the fit against `x`, with bands, a line for each value of `by`, and residuals on request."""
        from linmod.plots import plot_fit

        return plot_fit(self._fit, x, by, level, residuals, ax)

    def plot_residuals(self) -> Figure:
        """A histogram of the residuals, and the residuals against the fitted values and each predictor."""
        from linmod.plots import plot_residuals

        return plot_residuals(self._fit)

    def plot_coefficients(self, level: float = 0.95, *, intercept: bool = False, ax: Axes | None = None) -> Figure:
        """The estimates with their confidence intervals."""
        from linmod.plots import plot_coefficients

        return plot_coefficients(self._fit, level, intercept, ax)

    def plot_pairs(self) -> Figure:
        """A scatterplot matrix of the response and the predictors."""
        from linmod.plots import plot_pairs

        return plot_pairs(self._fit)

    def report(self, path: Path) -> None:
        """Write one self-contained HTML page with the explanation, tables, plots and checks."""
        from linmod.report import write_report

        write_report(self._fit, path)

    def save(self, path: Path) -> None:
        """Write the model as JSON, without its rows. `load` opens it."""
        from linmod.saving import save

        save(self._fit, path)


def load(path: Path) -> Model:
    """Open a model that `Model.save` wrote."""
    from linmod import saving

    return Model(saving.load(path))


def anova(*models: Model) -> Table:
    """Compare nested models by F tests: `df_residual rss df sumsq statistic p_value`. For one model, its own table."""
    from linmod.inference.comparison.nested_models import compare_nested

    fits = _fits(models)
    return models[0].anova() if len(fits) == 1 else compare_nested(fits)


def compare(*models: Model, names: Sequence[str] | None = None) -> Table:
    """Models of the same rows side by side: coefficients, adjusted R², AIC, AICc, BIC and Akaike weights."""
    from linmod.inference.comparison.criteria import side_by_side

    return side_by_side(_fits(models), names)


def _fits(models: Sequence[Model]) -> list[Fit]:
    if not models or not all(isinstance(model, Model) for model in models):
        raise LinmodError("Give fitted models, each as an argument of its own: anova(small, large).")
    return [model._fit for model in models]
