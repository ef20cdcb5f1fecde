"""`Model`'s methods for marginal means, their contrasts, and slopes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from linmod.model.base import ModelBase
from linmod.model.means_table import MeansTable

By: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None
At: TypeAlias = Mapping[str, Any] | None
Weights: TypeAlias = Literal["equal", "proportional"]
Scale: TypeAlias = Literal["model", "response"]


class MeansMethods(ModelBase):
    """Marginal means, their contrasts, and slopes."""

    __slots__ = ()

    def emmeans(
        self,
        factor: str | Sequence[str],
        by: By = None,
        level: float = 0.95,
        at: At = None,
        *,
        weights: Weights = "equal",
        scale: Scale = "model",
        letters: bool = False,
        adjust: str | None = None,
    ) -> MeansTable:
        """Estimate marginal means: numeric predictors are at their means, and other factors are averaged over.

        Args:
            factor: A factor's name, or a list of several for their combinations.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values, such as
                `{"x": [1, 2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.
            weights: How the other factors' levels weigh: `"equal"`, or `"proportional"` to their frequency.
            scale: `"response"` undoes a logarithm, root or power of the response.
            letters: Add a column of letters. Means that share one do not differ by `pairs`, at `1 - level`.
            adjust: The adjustment of the tests behind the letters, as in `pairs`.

        Returns:
            A row per level: the factors, then `estimate std_error df conf_low conf_high`. It has `plot()`.

        Examples:
            >>> model.emmeans("Topo")["estimate"].round(3)
            array([15.045,  2.616])
            >>> model.emmeans("Topo", letters=True)["letters"].tolist()
            ['b', 'a']
        """
        from linmod.inference.emmeans.means import emmeans

        return MeansTable.of(
            emmeans(self._fit, factor, by, level, at, weights=weights, scale=scale, letters=letters, adjust=adjust)
        )

    def pairs(
        self,
        factor: str | Sequence[str],
        by: By = None,
        level: float = 0.95,
        at: At = None,
        *,
        adjust: str | None = None,
        control: Any = None,
        slope: str | None = None,
        scale: Scale = "model",
        weights: Weights = "equal",
    ) -> MeansTable:
        """Compare each pair of marginal means, or each with a control, with adjusted p-values and intervals.

        Args:
            factor: A factor's name, or a list of several for their combinations.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values, such as
                `{"x": [1, 2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.
            adjust: `"tukey"` by default, or `"dunnett"` with a control. Others are `"bonferroni"`, `"holm"`,
                `"hochberg"`, `"sidak"`, `"scheffe"`, `"BH"`, `"BY"`, `"mvt"` and `"none"`.
            control: A level to subtract from each of the others. For several factors, a list with a level of each.
            slope: A numeric predictor, to compare its slopes instead of the means.
            scale: `"response"` gives ratios, for a logged response.
            weights: How the other factors' levels weigh: `"equal"`, or `"proportional"` to their frequency.

        Returns:
            A row per pair: `contrast estimate std_error df conf_low conf_high statistic p_value`. It has `plot()`.

        Examples:
            >>> model.pairs("Topo")["estimate"].round(3)
            array([12.429])
            >>> model.pairs("Topo", control="Blanket")["contrast"].tolist()
            ['Hummock - Blanket']
        """
        from linmod.inference.emmeans.comparisons import pairs

        return MeansTable.of(
            pairs(
                self._fit,
                factor,
                by,
                level,
                at,
                adjust=adjust,
                control=control,
                slope=slope,
                scale=scale,
                weights=weights,
            )
        )

    def contrast(
        self,
        factor: str | Sequence[str],
        contrasts: Literal["poly", "consec", "eff"] | Mapping[str, Sequence[float]],
        by: By = None,
        level: float = 0.95,
        at: At = None,
        *,
        adjust: str | None = None,
        slope: str | None = None,
        scale: Scale = "model",
        weights: Weights = "equal",
    ) -> MeansTable:
        """Estimate and test weighted sums of marginal means.

        Args:
            factor: A factor's name, or a list of several for their combinations.
            contrasts: `"poly"` for trends over equally spaced levels, `"consec"` for each level less the one before,
                `"eff"` for each less the average of all, or a dict of names and a weight for each level.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values, such as
                `{"x": [1, 2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.
            adjust: As in `pairs`. By default `"mvt"` for `"consec"`, `"BH"` for `"eff"`, and otherwise `"none"`.
            slope: A numeric predictor, to compare its slopes instead of the means.
            scale: `"response"` gives ratios, for a logged response.
            weights: How the other factors' levels weigh: `"equal"`, or `"proportional"` to their frequency.

        Returns:
            A row per contrast, with the columns of `pairs`. It has `plot()`.

        Examples:
            >>> model.contrast("Topo", {"hummock less blanket": [-1, 1]})["estimate"].round(3)
            array([-12.429])
        """
        from linmod.inference.emmeans.comparisons import contrast

        return MeansTable.of(
            contrast(
                self._fit, factor, contrasts, by, level, at, adjust=adjust, slope=slope, scale=scale, weights=weights
            )
        )

    def slopes(
        self, variable: str, by: By = None, level: float = 0.95, at: At = None, *, weights: Weights = "equal"
    ) -> MeansTable:
        """Estimate the slope of a numeric predictor, at each level of a factor or at given values.

        Other factors' levels weigh equally by default. For the average slope over the rows, use `average_effects`.

        Args:
            variable: The predictor's name.
            by: Other factors, for results at each of their levels; or a dict of predictors and their values, such as
                `{"x": [1, 2]}`.
            level: The intervals' coverage.
            at: Values at which to hold other predictors: `{"WatrCont": 400}`.
            weights: How the other factors' levels weigh: `"equal"`, or `"proportional"` to their frequency.

        Returns:
            A row per slope: the columns of `by`, then `estimate std_error df conf_low conf_high statistic p_value`.
            It has `plot()`.

        Examples:
            >>> lm("abundance ~ WatrCont * Topo", "mites.csv").slopes("WatrCont", by="Topo")["estimate"].round(4)
            array([0.0006, 0.0207])
        """
        from linmod.inference.emmeans.slopes import slopes

        return MeansTable.of(slopes(self._fit, variable, by, level, at, weights=weights))
