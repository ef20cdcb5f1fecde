"""The table of means, contrasts or slopes, which can draw itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from linmod.errors import LinmodError
from linmod.printing import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linmod.inference.emmeans.tabulation import Display, Result


class MeansTable(Table):
    """A `Table` from `emmeans`, `pairs`, `contrast` or `slopes`."""

    __slots__ = ("_display",)

    _display: Display

    @classmethod
    def of(cls, result: Result) -> MeansTable:
        table = cls(result.table._given, notes=result.table.notes, titles=result.table.titles)
        table._display = result.display
        return table

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the estimates with their intervals, and any letters. The notes become the caption.

        Args:
            ax: A matplotlib panel to draw in, instead of a new figure.

        Returns:
            The figure.

        Examples:
            >>> model.emmeans("Topo", letters=True).plot().savefig("means.png")
        """
        if not hasattr(self, "_display"):
            raise LinmodError("Only a table straight from emmeans(), pairs(), contrast() or slopes() can be plotted.")
        from linmod.plots.means import plot_means

        return plot_means(self, self._display, ax)

    def __reduce__(self) -> tuple[Any, ...]:
        kind, arguments, (_, state) = super().__reduce__()
        return kind, arguments, (None, state | ({"_display": self._display} if hasattr(self, "_display") else {}))
