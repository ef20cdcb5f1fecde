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
        facet: str | None = None,
        raw: bool = False,
        level: float = 0.95,
        residuals: bool = False,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw the marginal means along one predictor, with bands, and the points adjusted for the other predictors.

        Args:
            x: The predictor along the bottom. By default, one is chosen.
            by: A predictor with a line for each of its values.
            facet: A predictor with a panel for each of its values. By default, a third that interacts.
            raw: Whether to draw the points as they were observed, and not as the fit plus their residuals.
            level: The bands' coverage.
            residuals: Whether to draw each residual as a segment.
            ax: The axes to draw on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_fit("WatrCont", by="Topo").savefig("fit.png")
        """
        from linmod.plots import plot_fit

        return plot_fit(self._fit, x, by, level, residuals, ax, facet=facet, raw=raw)

    def plot_terms(
        self, terms: str | Sequence[str] | None = None, *, level: float = 0.95, ax: Axes | None = None
    ) -> Figure:
        """Draw partial-residual plots, which show whether each predictor has the right shape.

        Args:
            terms: The predictors to draw. By default, the first 20.
            level: The bands' coverage.
            ax: The axes to draw a single panel on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_terms().savefig("terms.png")
        """
        from linmod.plots import plot_terms

        return plot_terms(self._fit, terms, level, ax)

    def plot_added(self, terms: str | Sequence[str] | None = None, *, ax: Axes | None = None) -> Figure:
        """Draw added-variable plots, which show the rows that each coefficient rests on.

        Args:
            terms: The terms or coefficients to draw. By default, up to 20 coefficients other than the intercept.
            ax: The axes to draw a single panel on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_added().savefig("added.png")
        """
        from linmod.plots import plot_added

        return plot_added(self._fit, terms, ax)

    def plot_residuals(self) -> Figure:
        """Draw a histogram of the residuals, and the residuals against the fitted values and each predictor.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_residuals().savefig("residuals.png")
        """
        from linmod.plots import plot_residuals

        return plot_residuals(self._fit)

    def plot_coefficients(
        self,
        level: float = 0.95,
        *,
        terms: str | Sequence[str] | None = None,
        intercept: bool = False,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw the estimates with their confidence intervals.

        Args:
            level: The intervals' coverage.
            terms: The terms or coefficients to draw. A single factor whose levels are numbers or dates, alone or
                times a treatment, is drawn along its levels with its baseline at zero: an event study.
            intercept: Whether to include the intercept.
            ax: The axes to draw on. By default, those of a new figure.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_coefficients().savefig("coefficients.svg")
        """
        from linmod.plots import plot_coefficients

        return plot_coefficients(self._fit, level, intercept, ax, terms)

    def plot_pairs(self) -> Figure:
        """Draw a scatterplot matrix of the response and the predictors.

        Returns:
            A Matplotlib figure, to show or to save.

        Examples:
            >>> model.plot_pairs().savefig("pairs.png")
        """
        from linmod.plots import plot_pairs

        return plot_pairs(self._fit)
