"""A table for a reader: Markdown, LaTeX, HTML and Word."""

from __future__ import annotations

import os
from typing import Self

import numpy as np

from linmod.printing.markup import html_table, latex_table, markdown_table
from linmod.printing.table_data import TableData
from linmod.printing.typesetting import ModelsAcross, typeset
from linmod.unique_names import unused_name

LONG_TABLE_ROWS = 60
"""A prompt or a notebook shows only the ends of a table with more rows than this."""
ROWS_AT_EACH_END = 10


class ExportsForReaders(TableData):
    """The methods of `Table` that round its values and set them for a document."""

    __slots__ = ()

    def to_markdown(self, *, digits: int | None = None) -> str:
        """Write the table as Markdown.

        Args:
            digits: The least number of significant digits, by default 4. In a regression table, the decimals.

        Returns:
            The text of the heading, the table and its notes.

        Examples:
            >>> table = linmod.Table({"term": ["a", "b"], "estimate": [1.5, -2.25]}, labels="term")
            >>> print(table.to_markdown())
            | Term | Estimate |
            | :--- | -------: |
            | a    |     1.50 |
            | b    |    -2.25 |
        """
        return markdown_table(typeset(self, digits))

    def to_latex(self, *, digits: int | None = None) -> str:
        r"""Write the table as LaTeX.

        Args:
            digits: The least number of significant digits, by default 4. In a regression table, the decimals.

        Returns:
            The text of a `tabular` that needs no package.

        Examples:
            >>> print(model.confint().to_latex())
            \begin{tabular}{lrr}
            ...
            \end{tabular}
        """
        return latex_table(typeset(self, digits))

    def to_html(self, *, digits: int | None = None, elide: bool = False) -> str:
        """Write the table as HTML.

        Args:
            digits: The least number of significant digits, by default 4. In a regression table, the decimals.
            elide: Whether to leave out the middle of a long table.

        Returns:
            The text of a `table` element.

        Examples:
            >>> "50 rows not shown" in model.augment().to_html(elide=True)
            True
        """
        if not elide or len(self) <= LONG_TABLE_ROWS or isinstance(self.layout, ModelsAcross):
            return html_table(typeset(self, digits))
        ends = self._ends()
        return html_table(typeset(ends, digits), omission(len(self) - len(ends)))

    def to_docx(self, path: str | os.PathLike[str], *, digits: int | None = None) -> None:
        """Write a Word document that holds the heading, the table and its notes. This needs the extra `word`.

        Args:
            path: The file to write. It is replaced whole, or not at all.
            digits: The least number of significant digits, by default 4. In a regression table, the decimals.

        Examples:
            >>> model.anova().to_docx("anova.docx")
        """
        from linmod.printing.word import write_document

        write_document([typeset(self, digits)], path)

    def _repr_html_(self) -> str:
        return self.to_html(elide=True)

    def _ends(self) -> Self:
        """The first and last rows, under the names or numbers that they have here."""
        rows = np.r_[:ROWS_AT_EACH_END, len(self) - ROWS_AT_EACH_END : len(self)]
        columns = {name: self[name][rows] for name in self}
        labels = unused_name("", columns) if self.labels is None else self.labels
        columns.setdefault(labels, rows + 1)
        return type(self)(
            columns, labels=labels, layout=self.layout, heading=self.heading, notes=self.notes, titles=self.titles
        )


def omission(rows: int) -> str:
    """What stands in place of the middle of a long table."""
    return f"... {rows:,} rows not shown ..."
