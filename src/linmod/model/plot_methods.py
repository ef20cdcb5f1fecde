"""`Model`'s methods for plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from linmod.model.base import ModelBase

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PlotMethods(ModelBase):
    """Plots."""

    __slots__ = ()

    def plot(self, which: int | str | Sequence[int | str] | None = None, ax: Axes | None = None) -> Figure:
        """Draw R's diagnostic panels.

        Args:
            which: The panels, by R's numbers or by name; 4 is Cook's distance. By default, R's usual four.
            ax: The axes to draw a single panel on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot().savefig("diagnostics.png")
        """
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
        """Draw the points and the fit against one predictor, with bands.

        Args:
            x: The predictor along the bottom. By default, one is chosen.
            by: A predictor with a line for each of its values.
            level: The bands' coverage.
            residuals: Whether to draw each residual as a segment.
            ax: The axes to draw on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_fit("WatrCont", by="Topo").savefig("fit.png")
        """
        from linmod.plots import plot_fit

        return plot_fit(self._fit, x, by, level, residuals, ax)

    def plot_residuals(self) -> Figure:
        """Draw a histogram of the residuals, and the residuals against the fitted values and each predictor.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_residuals().savefig("residuals.png")
        """
        from linmod.plots import plot_residuals

        return plot_residuals(self._fit)

    def plot_coefficients(self, level: float = 0.95, *, intercept: bool = False, ax: Axes | None = None) -> Figure:
        """Draw the estimates with their confidence intervals.

        Args:
            level: The intervals' coverage.
            intercept: Whether to include the intercept.
            ax: The axes to draw on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_coefficients().savefig("coefficients.svg")
        """
        from linmod.plots import plot_coefficients

        return plot_coefficients(self._fit, level, intercept, ax)

    def plot_pairs(self) -> Figure:
        """Draw a scatterplot matrix of the response and the predictors.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_pairs().savefig("pairs.png")
        """
        from linmod.plots import plot_pairs

        return plot_pairs(self._fit)
