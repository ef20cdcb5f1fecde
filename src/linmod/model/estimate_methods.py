"""`Model`'s methods for the estimates, their uncertainty and their tests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from linmod.inference import coefficients, summary
from linmod.model.base import ModelBase
from linmod.printing import Coefficients, Summary, Table


class EstimateMethods(ModelBase):
    """The estimates, their uncertainty and their tests."""

    __slots__ = ()

    @property
    def nobs(self) -> int:
        """The number of rows used, not counting those of weight zero.

        Examples:
            >>> model.nobs
            70
        """
        return self._fit.nobs

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom.

        Examples:
            >>> model.df_residual
            67
        """
        return self._fit.df_residual

    def summary(self) -> Summary:
        """Summarise the model as R does.

        Returns:
            The residuals, the coefficients, R² and the F test. Print it, or read its fields.

        Examples:
            >>> round(model.summary().r_squared, 4)
            0.2598
        """
        return summary.summary(self._fit)

    def coef(self) -> Coefficients:
        """Give the estimates by name.

        Returns:
            A mapping, with NaN for an aliased column.

        Examples:
            >>> model.coef()
              (Intercept)      WatrCont   TopoHummock
             12.591662675   0.005974608 -12.428981018
        """
        return Coefficients(self._fit.names, self._fit.coefficients.copy())

    def tidy(self, level: float = 0.95) -> Table:
        """Tabulate the coefficients.

        Args:
            level: The intervals' coverage.

        Returns:
            A row per coefficient: `term estimate std_error statistic p_value conf_low conf_high`.

        Examples:
            >>> model.tidy()["p_value"].round(4).tolist()
            [0.014, 0.5639, 0.0001]
        """
        return coefficients.tidy(self._fit, level)

    def glance(self) -> Table:
        """Describe the whole model in one row.

        Returns:
            `r_squared adj_r_squared sigma statistic p_value df log_lik aic aicc bic deviance df_residual nobs`.

        Examples:
            >>> model.glance()["aic"].round(2)
            array([539.97])
        """
        return summary.glance(self._fit)

    def confint(self, level: float = 0.95) -> Table:
        """Give confidence intervals for the coefficients.

        Args:
            level: The intervals' coverage.

        Returns:
            A row per coefficient: `term conf_low conf_high`.

        Examples:
            >>> model.confint(0.9)
                                 5 %        95 %
            (Intercept)   4.27125844 20.91206691
            WatrCont     -0.01121056  0.02315978
            TopoHummock -17.45603532 -7.40192671
        """
        return coefficients.confint(self._fit, level)

    def vcov(self) -> Table:
        """Give the covariance matrix of the coefficients, for the model's kind of standard errors.

        Returns:
            A row and a column per coefficient. `np.asarray` gives the numbers.

        Examples:
            >>> np.sqrt(np.diag(model.vcov())).round(4)
            array([4.9885, 0.0103, 3.014 ])
        """
        return coefficients.vcov(self._fit)

    def test(self, hypothesis: str | Sequence[str], level: float = 0.95) -> Table:
        """Test linear hypotheses about the coefficients, by an F test.

        Args:
            hypothesis: An equation such as `"a = b"` or `"a + 2*b = 1"`, or a list of several to test at once.
            level: The coverage of a single equation's interval.

        Returns:
            One row: `df statistic p_value`. For a single equation, also `estimate std_error conf_low conf_high` of its
                left side less its right.

        Examples:
            >>> model.test("TopoHummock = -10")["p_value"].round(4)
            array([0.4231])
        """
        from linmod.inference.hypotheses.f_test import test

        return test(self._fit, hypothesis, level)

    def estimate(self, expression: str | Sequence[str] | Mapping[str, str], level: float = 0.95) -> Table:
        """Estimate any arithmetic of the coefficients, by the delta method.

        Args:
            expression: Such as `"a - b"`, `"treat / (Intercept)"` or `"100 * (exp(a) - 1)"`. A list gives a row for
                each, and a dict names the rows.
            level: The intervals' coverage.

        Returns:
            A row per expression, with the columns of `tidy`. The test is of a value of zero.

        Examples:
            >>> model.estimate("TopoHummock / (Intercept)")["std_error"].round(4)
            array([0.3184])
        """
        from linmod.inference.hypotheses.expressions import estimate

        return estimate(self._fit, expression, level)

    def average_effects(
        self, variable: str | Sequence[str] | None = None, by: str | Sequence[str] | None = None, level: float = 0.95
    ) -> Table:
        """Average a predictor's effect over the fitted rows.

        The effect of a number is its slope. That of a factor or a two-valued number is the change in the prediction
        from its baseline to each other level. Each row counts once, while `slopes` and `emmeans` weigh levels equally.

        Args:
            variable: A column that the formula uses, or several. By default, all.
            by: Any column of the data, or several, to average within each group of rows.
            level: The intervals' coverage.

        Returns:
            A row per variable, group and level: `term contrast`, the columns of `by`, and then those of `tidy`.

        Examples:
            >>> lm("abundance ~ Shrub + SubsDens * Topo", "mites.csv").average_effects("Topo")["estimate"].round(3)
            array([-14.654])
        """
        from linmod.inference.average_effects import average_effects

        return average_effects(self._fit, variable, by, level)

    def model_matrix(self) -> Table:
        """Give the column that each coefficient multiplies.

        Returns:
            A column per coefficient, and a row for each row of the data.

        Examples:
            >>> model.model_matrix().rows()[0]
            {'(Intercept)': 1.0, 'WatrCont': 350.15, 'TopoHummock': 1.0}
        """
        from linmod.inference import matrices

        return matrices.model_matrix(self._fit)

    def alias(self) -> Table:
        """Show how each aliased column of the model matrix is made from the others.

        Returns:
            A row per aliased coefficient, with its multiple of each other column.

        Examples:
            >>> lm("abundance ~ WatrCont + I(2 * WatrCont + 5)", "mites.csv").alias()["WatrCont"].round(6)
            array([2.])
        """
        from linmod.inference import matrices

        return matrices.alias(self._fit)

    def contrasts(self, factor: str) -> Table:
        """Show how a factor's levels are coded as columns.

        Args:
            factor: The factor's name, as in the formula.

        Returns:
            A row per level, and a column per contrast.

        Examples:
            >>> model.contrasts("Topo")
                    Hummock
            Blanket       0
            Hummock       1
        """
        from linmod.inference import matrices

        return matrices.contrasts(self._fit, factor)
