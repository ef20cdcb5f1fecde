"""The parts of the report, put through its template."""

from __future__ import annotations

import base64
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined

from linmod import __version__
from linmod.errors import LinmodError
from linmod.explain import Block, Heading, equation, explain
from linmod.explain.document import text_of
from linmod.fit import Fit
from linmod.formula import deparse, parse
from linmod.inference.checks import check
from linmod.inference.summary import data_label
from linmod.plots import Picture, picture, plot_diagnostics, plot_fit
from linmod.plots.curves import main_predictors
from linmod.report import tables
from linmod.report.dropped import dropped_rows

T = TypeVar("T")

# In inches. Panels are drawn one by one and small, so that their text is still legible across a phone.
_FIT_SIZE, _WIDE_FIT_SIZE, _DIAGNOSTIC_SIZE = (4.2, 3.3), (5.4, 3.6), (3.8, 3.0)
_DIAGNOSTICS = ("residuals", "qq", "scale", "leverage")
_MOST_FIT_PLOTS = 4


class Absent(NamedTuple):
    """Stands for a part that has no meaning for this model."""

    reason: str


def render(fit: Fit, command: str) -> str:
    # This pass comes first and unguarded: if the data has changed, no page should be written.
    dropped = dropped_rows(fit)
    predictors = main_predictors(fit)
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode("ascii")
    environment.filters["count"] = "{:,}".format
    environment.tests["absent"] = lambda part: isinstance(part, Absent)
    finding, explanation = _explanation(fit)
    return environment.get_template("page.html").render(
        formula=deparse(parse(fit.specification.formula)),
        data_name=data_label(fit),
        options=fit.options,
        headline=tables.headline(fit),
        equation=_attempt(equation, fit),
        finding=finding,
        explanation=explanation,
        fit_plots=_attempt(partial(_fit_plots, predictors[:_MOST_FIT_PLOTS]), fit),
        unplotted=len(predictors[_MOST_FIT_PLOTS:]),
        coefficients=_attempt(tables.coefficients, fit),
        anova=_attempt(tables.anova, fit),
        checks=_attempt(check, fit),
        diagnostics=_attempt(_diagnostics, fit),
        validation=_attempt(tables.validation, fit),
        dropped=dropped,
        command=command,
        as_html=lambda blocks: text_of(blocks).html,
        version=__version__,
    )


def _attempt(make: Callable[[Fit], T], fit: Fit) -> T | Absent:
    try:
        return make(fit)
    except LinmodError as error:
        return Absent(str(error))


def _explanation(fit: Fit) -> tuple[list[Block], list[Block] | Absent]:
    """The finding, which heads the page, and the detail. The checks have a section of their own."""
    if isinstance(text := _attempt(explain, fit), Absent):
        return [], text
    blocks = list(text.blocks)
    return blocks[:1], blocks[blocks.index(Heading("What it says")) : blocks.index(Heading("Checks"))]


def _fit_plots(predictors: list[str], fit: Fit) -> list[Picture]:
    size = _FIT_SIZE if len(predictors) > 1 else _WIDE_FIT_SIZE
    chosen: list[str | None] = [*predictors] or [None]
    return [picture(partial(plot_fit, fit, x, None, 0.95, False), size) for x in chosen]


def _diagnostics(fit: Fit) -> list[Picture]:
    return [picture(partial(plot_diagnostics, fit, name), _DIAGNOSTIC_SIZE) for name in _DIAGNOSTICS]
