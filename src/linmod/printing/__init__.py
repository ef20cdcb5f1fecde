"""Results as text: R's number formats and layouts, and the table that every analysis returns."""

from linmod.printing.escaping import (
    escape_latex,
    escape_markdown,
    escape_spreadsheet,
    escape_spreadsheet_frame,
    preformatted_html,
)
from linmod.printing.exchange import json_rows
from linmod.printing.layouts import anova_layout, frame_layout, framed, matrix_layout
from linmod.printing.model_summary import FStatistic, Summary
from linmod.printing.named_estimates import Coefficients, model_text
from linmod.printing.numbers import format_number, format_numbers, format_p_values
from linmod.printing.significance import stars
from linmod.printing.table import Table
from linmod.printing.titles import interval_titles

__all__ = [
    "Coefficients",
    "FStatistic",
    "Summary",
    "Table",
    "anova_layout",
    "escape_latex",
    "escape_markdown",
    "escape_spreadsheet",
    "escape_spreadsheet_frame",
    "format_number",
    "format_numbers",
    "format_p_values",
    "frame_layout",
    "framed",
    "interval_titles",
    "json_rows",
    "matrix_layout",
    "model_text",
    "preformatted_html",
    "stars",
]
