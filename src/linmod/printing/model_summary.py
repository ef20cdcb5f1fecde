"""R's summary of a linear model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from linmod.arrays import Floats
from linmod.errors import escape_controls
from linmod.printing.alignment import named_vector
from linmod.printing.escaping import preformatted_html
from linmod.printing.numbers import (
    format_general,
    format_number,
    format_numbers,
    format_p_values,
    round_decimals,
    round_significant,
    zap_small,
)
from linmod.printing.significance import starred_grid
from linmod.printing.table import Table

_DIGITS = 4
_TEST_DIGITS = 3
_QUANTILES = ("Min", "1Q", "Median", "3Q", "Max")


class FStatistic(NamedTuple):
    """The test of all the model's terms together."""

    value: float
    df_model: int
    df_residual: int
    p_value: float


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """The numbers of a model's summary. It prints as R's does.

    Examples:
        >>> model.summary().f_statistic.df_model
        2
    """

    call: str
    coefficients: Table
    """`term estimate std_error statistic p_value`. An aliased term has a NaN estimate."""
    sigma: float
    r_squared: float
    adj_r_squared: float
    f_statistic: FStatistic | None
    """None if the model has no term beyond the intercept."""
    df_residual: int
    residuals: Floats
    """Five quantiles of the weighted residuals, or all of them if there are at most five degrees of freedom."""
    residual_rows: tuple[int, ...] = ()
    """The residuals' row numbers, from 1, when all are given."""
    weighted: bool = False
    """Whether there are weights that differ from row to row."""
    deleted: int = 0
    """The number of rows dropped for missing values."""
    notes: tuple[str, ...] = ()
    within_r_squared: float | None = None
    """With absorbed effects: the share that the terms explain of what the effects leave. F tests the terms alone."""

    def __repr__(self) -> str:
        blocks = (
            ["Call:", escape_controls(self.call)],
            _residual_lines(self),
            _coefficient_lines(self.coefficients),
            _fit_lines(self),
        )
        return "".join("\n" + "\n".join(block) + "\n" for block in blocks)

    def _repr_html_(self) -> str:
        return preformatted_html(repr(self))


def _residual_lines(summary: Summary) -> list[str]:
    title = "Weighted Residuals:" if summary.weighted else "Residuals:"
    if summary.df_residual == 0:
        rank = sum(not math.isnan(estimate) for estimate in summary.coefficients["estimate"])
        return [title, f"ALL {rank} residuals are 0: no residual degrees of freedom!"]
    residuals = [float(residual) for residual in summary.residuals]
    if summary.df_residual > len(_QUANTILES):
        return [title, *named_vector(_QUANTILES, format_numbers(zap_small(residuals, _DIGITS + 1), _DIGITS))]
    rows = summary.residual_rows or range(1, len(residuals) + 1)
    return [title, *named_vector(map(str, rows), format_numbers(residuals, _DIGITS))]


def _coefficient_lines(table: Table) -> list[str]:
    if not len(table):
        return ["No Coefficients"]
    terms, estimates, errors, statistics, p_values = (
        table[name].tolist() for name in ("term", "estimate", "std_error", "statistic", "p_value")
    )
    # NA marks what was never estimated, NaN what came to 0/0.
    missing = ["NA" if math.isnan(estimate) else "NaN" for estimate in estimates]
    shared = _format_estimates(estimates + errors)
    columns = {
        "Estimate": shared[: len(table)],
        "Std. Error": shared[len(table) :],
        "t value": format_numbers([round_decimals(t, _TEST_DIGITS) for t in statistics], _DIGITS),
    }
    spelt = [
        (header, [gap if cell.endswith("NA") else cell for cell, gap in zip(cells, missing, strict=True)])
        for header, cells in columns.items()
    ]
    aliased = missing.count("NA")
    title = f"Coefficients: ({aliased} not defined because of singularities)" if aliased else "Coefficients:"
    return [title, *starred_grid(terms, spelt, "Pr(>|t|)", p_values, digits=_TEST_DIGITS, missing=missing)]


def _format_estimates(values: list[float]) -> list[str]:
    """One format for estimates and standard errors, with the decimals that the smallest of them needs."""
    smallest = min((abs(x) for x in values if x and math.isfinite(x)), default=1.0)
    decimals = max(1, _DIGITS - 1 - math.floor(math.log10(smallest)))
    return format_numbers([round_decimals(x, decimals) for x in values], _DIGITS)


def _fit_lines(summary: Summary) -> list[str]:
    sigma = format_number(round_significant(summary.sigma, _DIGITS), missing="NaN")
    lines = [f"Residual standard error: {sigma} on {summary.df_residual} degrees of freedom"]
    if summary.deleted:
        observations = "observation" if summary.deleted == 1 else "observations"
        lines.append(f"  ({summary.deleted} {observations} deleted due to missingness)")
    test, within = summary.f_statistic, summary.within_r_squared
    if test or within is not None:
        plain, adjusted = (format_general(x, _DIGITS) for x in (summary.r_squared, summary.adj_r_squared))
        lines.append(f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} ")
    if test:
        if within is not None:
            lines.append(f"Within R-squared:  {format_general(within, _DIGITS)}")
        f = format_general(test.value, _DIGITS)
        df = f"{format_number(test.df_model)} and {format_number(test.df_residual)}"
        lines.append(f"F-statistic: {f} on {df} DF,  p-value: {format_p_values([test.p_value], _DIGITS)[0]}")
    return [*lines, *map(escape_controls, summary.notes)]
