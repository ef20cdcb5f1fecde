"""`lm` as a scikit-learn regressor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from linmod.arrays import Floats
from linmod.data.adapters.libraries import origin
from linmod.errors import LinmodError, missing_extra
from linmod.formula import Call, Name, parse, quote_name
from linmod.model import Model, lm
from linmod.options import StandardErrors
from linmod.unique_names import unused_name

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise missing_extra("linmod.sklearn needs scikit-learn 1.6 or later", "sklearn") from error

__all__ = ["LinearModel"]


class LinearModel(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model with a formula, for scikit-learn's pipelines and searches.

    A pandas or Polars frame keeps its names, text and categories. The columns of an array are `x0`, `x1` and so on.
    As in `lm`, a row with a missing value is left out of the fit, and its prediction is NaN.

    Args:
        formula: Such as `"~ poly(x, 2) + g"`. A name before the `~` is given to `y`. The default uses every column.

    The other arguments are the options of `lm`. Those for rows must be expressions, since a search splits only `X`,
    `y` and `sample_weight`.

    Attributes:
        model_: The fitted `Model`.
        intercept_: Its intercept, or 0 if it has none.
        coef_: Its other coefficients, with NaN for an aliased column.

    Examples:
        >>> from linmod.sklearn import LinearModel
        >>> mites = linmod.datasets.mites()
        >>> LinearModel("~ WatrCont + Topo").fit(mites, mites["abundance"]).coef_.round(3)
        array([ 6.0000e-03, -1.2429e+01])
    """

    def __init__(
        self,
        formula: str = "~ .",
        *,
        weights: str | None = None,
        frequency: str | None = None,
        subset: str | None = None,
        offset: str | None = None,
        levels: Mapping[str, Iterable[Any]] | None = None,
        ordered: Mapping[str, Iterable[Any]] | None = None,
        baseline: Mapping[str, Any] | None = None,
        contrasts: Mapping[str, Any] | None = None,
        se: StandardErrors | None = None,
        cluster: str | Sequence[str] | None = None,
        time: str | None = None,
        lags: int | None = None,
        tol: float | None = None,
        env: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula, self.env, self.tol = formula, env, tol
        self.weights, self.frequency, self.subset, self.offset = weights, frequency, subset, offset
        self.levels, self.ordered, self.baseline, self.contrasts = levels, ordered, baseline, contrasts
        self.se, self.cluster, self.time, self.lags = se, cluster, time, lags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to `y`, matching the rows by position. `sample_weight` gives precision weights."""
        if y is None:
            raise LinmodError("LinearModel requires y to be passed, but the target y is None.")
        columns, options = self._columns(X, reset=True), self.get_params(deep=False)
        formula, response = _with_response(options.pop("formula"), columns)
        columns[response] = column_or_1d(_numbers(y, "y"), warn=True)
        if sample_weight is not None:
            if self.weights is not None:
                raise LinmodError("The model has both weights and sample_weight. Drop one.")
            options["weights"] = _numbers(sample_weight, "sample_weight")
            if not options["weights"].any():
                raise LinmodError("Every sample weight is zero. Give some rows a positive weight.")
        self.model_: Model = lm(formula, columns, **options)
        estimates = self.model_.coef()
        values, has_intercept = np.array(list(estimates.values())), "(Intercept)" in estimates
        self.intercept_: float = float(values[0]) if has_intercept else 0.0
        self.coef_: Floats = values[has_intercept:]
        return self

    def predict(self, X: Any) -> Floats:
        """A prediction for each row."""
        check_is_fitted(self)
        return self.model_.predict(self._columns(X, reset=False))

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        library, class_name = origin(type(X))
        is_frame = library in ("pandas", "polars") and class_name == "DataFrame"
        if is_frame and all(isinstance(name, str) for name in X.columns):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [X[name] for name in X.columns]
        else:
            columns = list(validate_data(self, X, reset=reset, ensure_all_finite="allow-nan").T)
        names = getattr(self, "feature_names_in_", [f"x{number}" for number in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _numbers(values: ArrayLike, name: str) -> Floats:
    checked: Floats = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    return checked


def _with_response(formula: str, columns: Iterable[str]) -> tuple[str, str]:
    """The formula with both its sides, and the name of its response."""
    match parse(formula):
        case Call("~", (_,)):
            response = unused_name("y", list(columns))
            return f"{quote_name(response)} {formula}", response
        case Call("~", (Name(response), _)):
            return formula, response
        case Call("~", (transformed, _)):
            raise transformed.span.error(
                "scikit-learn scores predictions against y itself, so the response must be a bare name. "
                "To transform it, wrap the model in sklearn.compose.TransformedTargetRegressor."
            )
        case other:
            raise other.span.error("This is not a formula: it needs a ~ before the predictors: '~ a + b'.")
