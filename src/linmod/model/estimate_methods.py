"""`Model`'s methods for the estimates, their uncertainty and their tests."""

from __future__ import annotations

from collections.abc import Sequence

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

    def test(self, hypothesis: str | Sequence[str]) -> Table:
        """Test linear hypotheses about the coefficients, by an F test.

        Args:
            hypothesis: An equation such as `"a = b"` or `"a + 2*b = 1"`, or a list of several to test at once.

        Returns:
            One row: `df statistic p_value`.

        Examples:
            >>> model.test("TopoHummock = -10")["p_value"].round(4)
            array([0.4231])
        """
        from linmod.inference.hypotheses.f_test import test

        return test(self._fit, hypothesis)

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
