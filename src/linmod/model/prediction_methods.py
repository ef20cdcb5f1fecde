"""`Model`'s methods for fitted values, predictions and their error."""

from __future__ import annotations

from typing import Any, Literal, Protocol, TypeAlias, TypeVar, overload

from numpy.typing import ArrayLike

from linmod.arrays import Floats
from linmod.fitting.rows import Rows
from linmod.inference import prediction
from linmod.model.base import ModelBase
from linmod.printing import Table

Interval: TypeAlias = Literal["confidence", "prediction"]


# Dask and Spark are optional, so type checkers know their frames by a method that only those have.
class _DaskFrame(Protocol):
    def __dask_graph__(self) -> Any: ...


class _SparkFrame(Protocol):
    def mapInArrow(self, *arguments: Any, **settings: Any) -> Any: ...


Distributed = TypeVar("Distributed", bound=_DaskFrame | _SparkFrame)


class PredictionMethods(ModelBase):
    """Fitted values, predictions and their error."""

    __slots__ = ()

    def residuals(self) -> Floats:
        """Give the response less the fitted value.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.residuals()[:3].round(4)
            array([-2.2547, -2.7605, -2.3836])
        """
        return self._fit.rows("residuals()").collect(lambda rows: rows.residuals)

    def fitted(self) -> Floats:
        """Give the fitted values.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.fitted()[:3].round(4)
            array([2.2547, 2.7605, 2.3836])
        """
        return self._fit.rows("fitted()").collect(Rows.fitted)

    # A distributed frame is also an `object`, so it must come first: type checkers take the first overload that fits.
    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        newdata: Distributed,
        interval: Interval | None = ...,
        level: float = ...,
        se_fit: bool = ...,
        weights: ArrayLike | None = ...,
        *,
        type: Literal["response", "terms"] = ...,
    ) -> Distributed: ...
    @overload
    def predict(
        self,
        newdata: object = ...,
        interval: Literal["confidence"] | None = ...,
        level: float = ...,
        se_fit: bool = ...,
        *,
        type: Literal["terms"],
    ) -> Table: ...
    @overload
    def predict(
        self,
        newdata: object = ...,
        interval: None = ...,
        level: float = ...,
        se_fit: Literal[False] = ...,
        weights: ArrayLike | None = ...,
    ) -> Floats: ...
    @overload
    def predict(
        self,
        newdata: object,
        interval: Interval,
        level: float = ...,
        se_fit: bool = ...,
        weights: ArrayLike | None = ...,
    ) -> Table: ...
    @overload
    def predict(
        self, *, interval: Interval, level: float = ..., se_fit: bool = ..., weights: ArrayLike | None = ...
    ) -> Table: ...
    @overload
    def predict(
        self,
        newdata: object = ...,
        interval: Interval | None = ...,
        level: float = ...,
        *,
        se_fit: Literal[True],
        weights: ArrayLike | None = ...,
    ) -> Table: ...
    @overload
    def predict(
        self,
        newdata: object = ...,
        interval: Interval | None = ...,
        level: float = ...,
        se_fit: bool = ...,
        weights: ArrayLike | None = ...,
        *,
        type: Literal["response", "terms"] = ...,
    ) -> Floats | Table: ...
    def predict(
        self,
        newdata: object = None,
        interval: Interval | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: ArrayLike | None = None,
        *,
        type: Literal["response", "terms"] = "response",
    ) -> Any:
        """Predict the response.

        Args:
            newdata: Anything that `lm` takes as data, or a dict of scalars. By default, the fitted rows.
            interval: `"confidence"` for the mean response, or `"prediction"` for one new observation.
            level: The interval's coverage.
            se_fit: Whether to give the standard error of the mean response, even without an interval.
            weights: The new rows' weights, for a prediction interval: an expression, a number or an array. By default,
                the fit's own weight expression.
            type: `"terms"` splits the prediction, less any offset, into a column per term and a `constant`. Beside an
                intercept, each term is centred on its mean in the fitted rows. Errors and confidence intervals are
                then in columns such as `se_x`, `lwr_x` and `upr_x`.

        Returns:
            An array, or with `interval` or `se_fit` a table of `fit lwr upr se_fit`. A Dask or Spark frame gives a lazy
                frame of the same kind, with the predictions as further columns.

        Examples:
            >>> new = {"WatrCont": 400, "Topo": "Hummock"}
            >>> model.predict(new).round(4)
            array([2.5525])
            >>> model.predict(new, interval="prediction")
                   fit      lwr      upr   se_fit
            1 2.552525 -19.9722 25.07725 2.274161
        """
        return prediction.predict(self._fit, newdata, interval, level, se_fit, weights, type)

    def evaluate(self, data: Any) -> Table:
        """Measure the error in predicting held-out rows.

        Args:
            data: Anything that `lm` takes, with the response and the predictors.

        Returns:
            One row: `rmse mae r_squared nobs`.

        Examples:
            >>> mites = linmod.datasets.mites()
            >>> model.update(data=mites[:50]).evaluate(mites[50:])["rmse"].round(3)
            array([14.676])
        """
        from linmod.inference.validation import evaluate

        return evaluate(self._fit, data)

    def cv(self, folds: int | Literal["loo"] = 10, seed: int = 0) -> Table:
        """Measure the error of prediction by cross-validation.

        Args:
            folds: The number of folds, or `"loo"` to leave out one row at a time.
            seed: The seed that deals rows into folds.

        Returns:
            One row: `rmse mae r_squared nobs`.

        Examples:
            >>> model.cv("loo")["rmse"].round(3)
            array([11.264])
        """
        from linmod.inference.validation import cv

        return cv(self._fit, folds, seed)
