"""`Model`'s methods for the model in words, and its report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from linmod.model.base import FilePath, ModelBase

if TYPE_CHECKING:
    from linmod.explain import Text


class WordMethods(ModelBase):
    """The model in words, and its report."""

    __slots__ = ()

    def equation(self) -> Text:
        """Write out the fitted equation, with one per level where a factor interacts.

        Returns:
            A string, which also has the forms `markdown`, `html` and `latex`.

        Examples:
            >>> lm("y ~ x", linmod.datasets.fertilizer()).equation()
            y = 32.86 + 0.06786 x
        """
        from linmod.explain import equation

        return equation(self._fit)

    def explain(self, alpha: float = 0.05) -> Text:
        """Say in plain words what the model finds, and then what each term means and whether to trust it.

        Args:
            alpha: The level of the tests.

        Returns:
            A string, which also has the forms `markdown` and `html`.

        Examples:
            >>> model.explain()
            With WatrCont held fixed, the mean abundance is 12.4 lower ...
        """
        from linmod.explain import explain

        return explain(self._fit, alpha)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page with the explanation, tables, plots and checks.

        Args:
            path: The file to write.

        Examples:
            >>> model.report("report.html")
        """
        from linmod.report import write_report

        write_report(self._fit, path)
