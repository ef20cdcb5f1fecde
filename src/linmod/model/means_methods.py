"""`Model`'s methods for marginal means, their contrasts, and slopes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from linmod.model.base import ModelBase
from linmod.printing import Table

By: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None
At: TypeAlias = Mapping[str, Any] | None


class MeansMethods(ModelBase):
    """Marginal means, their contrasts, and slopes."""

    __slots__ = ()

    def emmeans(self, factor: str | Sequence[str], by: By = None, level: float = 0.95, at: At = None) -> Table:
        """Estimate marginal means: numeric predictors are at their means, and other factors' levels weigh equally.

        Args:
            factor: A factor's name, or a list of several for their combinations.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values: `{"x": [1,
                2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.

        Returns:
            A row per level: the factors, then `estimate std_error df conf_low conf_high`.

        Examples:
            >>> model.emmeans("Topo")["estimate"].round(3)
            array([15.045,  2.616])
        """
        from linmod.inference.emmeans.means import emmeans

        return emmeans(self._fit, factor, by, level, at)

    def pairs(self, factor: str | Sequence[str], by: By = None, level: float = 0.95, at: At = None) -> Table:
        """Compare each pair of marginal means, with Tukey's adjustment of p-values and intervals.

        Args:
            factor: A factor's name, or a list of several for their combinations.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values: `{"x": [1,
                2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.

        Returns:
            A row per pair: `contrast estimate std_error df conf_low conf_high statistic p_value`.

        Examples:
            >>> model.pairs("Topo")["estimate"].round(3)
            array([12.429])
        """
        from linmod.inference.emmeans.means import pairs

        return pairs(self._fit, factor, by, level, at)

    def slopes(self, variable: str, by: By = None, level: float = 0.95, at: At = None) -> Table:
        """Estimate the slope of a numeric predictor, at each level of a factor or at given values.

        Args:
            variable: The predictor's name.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values: `{"x": [1,
                2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.

        Returns:
            A row per slope: the columns of `by`, then `estimate std_error df conf_low conf_high statistic p_value`.

        Examples:
            >>> lm("abundance ~ WatrCont * Topo", "mites.csv").slopes("WatrCont", by="Topo")["estimate"].round(4)
            array([0.0006, 0.0207])
        """
        from linmod.inference.emmeans.means import slopes

        return slopes(self._fit, variable, by, level, at)
