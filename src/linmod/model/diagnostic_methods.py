"""`Model`'s methods for checking assumptions, and for finding influential rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from linmod.arrays import Floats
from linmod.model.base import ModelBase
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
