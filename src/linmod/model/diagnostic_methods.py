"""`Model`'s methods for checking assumptions, and for finding influential rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from linmod.arrays import Floats
from linmod.model.base import ModelBase
from linmod.model.boxcox_table import BoxCoxTable
from linmod.printing import Table

if TYPE_CHECKING:
    from linmod.inference.checks import Checks


class DiagnosticMethods(ModelBase):
    """Checking assumptions, and finding influential rows."""

    __slots__ = ()

    def check(self) -> Checks:
        """Check the model's assumptions.

        Returns:
            The checks, each with a verdict in words and a next step.

        Examples:
            >>> model.check()["normality"].passed
            False
        """
        from linmod.inference.checks import check

        return check(self._fit)

    def boxcox(self, level: float = 0.95) -> BoxCoxTable:
        """Find the power of a positive response that suits the model best, by Box and Cox's likelihood.

        Args:
            level: The interval's coverage.

        Returns:
            One row: `estimate conf_low conf_high`, where 0 stands for the logarithm. Its `plot()` draws the likelihood.

        Examples:
            >>> lm("WatrCont ~ Topo", "mites.csv").boxcox()["estimate"].round(3)
            array([0.649])
        """
        from linmod.inference.boxcox import boxcox

        return BoxCoxTable._of(boxcox(self._fit, level))

    def levene(self, by: str | Sequence[str] | None = None) -> Table:
        """Test whether groups have equal variances, by Brown and Forsythe's form of Levene's test.

        Args:
            by: The columns that make the groups. By default, the cells of all the model's factors.

        Returns:
            One row: `df statistic p_value df_residual`.

        Examples:
            >>> lm("abundance ~ Topo", "mites.csv").levene()["statistic"].round(3)
            array([22.212])
        """
        from linmod.inference.levene import levene

        return levene(self._fit, by)

    def hatvalues(self) -> Floats:
        """Give the leverage of each row.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.hatvalues()[:3].round(4)
            array([0.0387, 0.0474, 0.0397])
        """
        from linmod.inference import influence

        return influence.hatvalues(self._fit)

    def rstandard(self) -> Floats:
        """Give each residual over its standard error.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.rstandard()[:3].round(4)
            array([-0.208 , -0.2559, -0.2201])
        """
        from linmod.inference import influence

        return influence.rstandard(self._fit)

    def rstudent(self) -> Floats:
        """Give each residual over its standard error as estimated without that row.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.rstudent()[:3].round(4)
            array([-0.2066, -0.2541, -0.2185])
        """
        from linmod.inference import influence

        return influence.rstudent(self._fit)

    def cooks_distance(self) -> Floats:
        """Measure how far all the fitted values would move without each row.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.cooks_distance()[:3].round(4)
            array([0.0006, 0.0011, 0.0007])
        """
        from linmod.inference import influence

        return influence.cooks_distance(self._fit)

    def dffits(self) -> Floats:
        """Measure how far each row's own fitted value would move without it, in standard errors.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.dffits()[:3].round(4)
            array([-0.0414, -0.0567, -0.0445])
        """
        from linmod.inference import influence

        return influence.dffits(self._fit)

    def covratio(self) -> Floats:
        """Measure by what factor the determinant of the coefficients' covariance would change without each row.

        Returns:
            A value for each row of the data, with NaN where the row was not used.

        Examples:
            >>> model.covratio()[:3].round(4)
            array([1.0862, 1.095 , 1.0871])
        """
        from linmod.inference import influence

        return influence.covratio(self._fit)

    def dfbeta(self, terms: str | Sequence[str] | None = None) -> Table:
        """Measure how far each coefficient would move without each row, in its own units.

        Args:
            terms: The terms or coefficients to measure, as in `dfbetas`.

        Returns:
            A column per coefficient, and a row for each row of the data: the estimate, less that without the row.

        Examples:
            >>> model.dfbeta()["TopoHummock"][:3].round(4)
            array([-0.0944, -0.1429, -0.1057])
        """
        from linmod.inference import influence

        return influence.dfbeta(self._fit, terms)

    def dfbetas(self, terms: str | Sequence[str] | None = None) -> Table:
        """Measure how far each coefficient would move without each row, in standard errors.

        Args:
            terms: The terms or coefficients to measure. By default all, unless a large factor makes them too many.

        Returns:
            A column per coefficient, and a row for each row of the data.

        Examples:
            >>> model.dfbetas()["WatrCont"][:3].round(4)
            array([-0.0033, -0.0246, -0.008 ])
        """
        from linmod.inference import influence

        return influence.dfbetas(self._fit, terms)

    def influence_measures(self, terms: str | Sequence[str] | None = None) -> Table:
        """Gather the influence measures, and flag the rows that R's `influence.measures` does.

        Args:
            terms: The terms or coefficients whose `dfbetas` are shown and judged. By default, all.

        Returns:
            A row for each row of the data: a column such as `dfbetas_x` per coefficient, then
                `dffits covratio cooksd hat influential flags`. `flags` names the measures that are beyond their limits.

        Examples:
            >>> np.flatnonzero(model.influence_measures()["influential"]).tolist()
            [44, 57, 66]
        """
        from linmod.inference import influence

        return influence.influence_measures(self._fit, terms)

    def augment(self) -> Table:
        """Put each row's fitted value, residual and influence measures beside the data.

        Returns:
            The data's columns, then `fitted resid hat sigma cooksd std_resid stud_resid dffits`.

        Examples:
            >>> model.augment()["hat"][:3].round(4)
            array([0.0387, 0.0474, 0.0397])
        """
        from linmod.inference import influence

        return influence.augment(self._fit)

    def vif(self) -> Table:
        """Measure collinearity, by generalised variance inflation factors.

        Returns:
            A row per term: `term gvif df gvif_adjusted`.

        Examples:
            >>> model.vif()["gvif"].round(3)
            array([1.215, 1.215])
        """
        from linmod.inference.collinearity import vif

        return vif(self._fit)
