"""The table that `Model.boxcox` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from linmod.errors import LinmodError
from linmod.printing import Table, interval_titles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linmod.inference.boxcox import BoxCox


class BoxCoxTable(Table):
    """The best power of the response and its interval, which can draw the likelihood that they come from."""

    __slots__ = ("_result",)
    _result: BoxCox

    @classmethod
    def _of(cls, result: BoxCox) -> BoxCoxTable:
        columns = {"estimate": [result.estimate], "conf_low": [result.low], "conf_high": [result.high]}
        table = cls(columns, notes=result.notes, titles={"estimate": "Power", **interval_titles(result.level)})
        table._result = result
        return table

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the log-likelihood against the power.

        Args:
            ax: A matplotlib panel to draw on. By default, a new figure.

        Returns:
            The figure.

        Examples:
            >>> figure = lm("WatrCont ~ Topo", "mites.csv").boxcox().plot()
        """
        from linmod.plots.boxcox import plot_boxcox

        if not hasattr(self, "_result"):
            raise LinmodError("Only the table that boxcox() returns holds the likelihood to plot.")
        return plot_boxcox(self._result, ax)
