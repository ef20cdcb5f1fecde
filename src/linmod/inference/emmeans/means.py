"""Estimated marginal means, as the R package emmeans defines them."""

from __future__ import annotations

from typing import Any

import numpy as np

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.adjustment import adjustment_title
from linmod.inference.coefficients import t_columns
from linmod.inference.emmeans import comparisons, notes, response_scale
from linmod.inference.emmeans.letters import letters_of
from linmod.inference.emmeans.margins import Cells, Margins
from linmod.inference.emmeans.tabulation import Display, Result, result


@np.errstate(all="ignore")
def emmeans(
    fit: Fit,
    factor: Any,
    by: Any = None,
    level: float = 0.95,
    at: Any = None,
    *,
    weights: str = "equal",
    scale: str = "model",
    letters: bool = False,
    adjust: str | None = None,
) -> Result:
    fit.require("level errors", "emmeans()")
    margins = Margins(fit, "emmeans()", factor, by, at, weights)
    back = response_scale.for_means(fit) if response_scale.wants_response_scale(fit, scale) else None
    if adjust is not None and not letters:
        raise LinmodError("adjust= chooses the tests behind the letters. Add letters=True, or use pairs().")
    method = comparisons.chosen_adjustment(adjust, "tukey")
    if letters:
        comparisons.check_pair_count(comparisons.families(margins), method)
    cells, response = margins.cells(), fit.terms.response.label
    columns: dict[str, Any] = t_columns(*cells.estimates_and_errors(), fit.covariance.df, level)
    said = notes.setting(margins, bool(fit.specification.offsets))
    if back and back.inverses:
        columns = back(columns)
        said.append(f"Back-transformed from the means of {response}, with standard errors by the delta method.")
    else:
        said += notes.model_scale(margins)
    said += notes.interactions(margins)
    if letters:
        columns["letters"], note = _letters(margins, cells, columns["estimate"], method, level)
        said.append(note)
    quantity = f"Back-transformed mean of {back.label}" if back and back.inverses else f"Mean of {response}"
    labels = {name: margins.grid.labels(name) for name in margins.grid.shown}
    return result(fit, Display(quantity, level, len(margins.focus)), {}, labels, columns, said)


def _letters(margins: Margins, cells: Cells, means: Floats, method: str, level: float) -> tuple[list[str], str]:
    """The letters of each cell, and the note that explains them."""
    letters, parts = [], []
    for family in comparisons.families(margins):
        parts.append(part := comparisons.compare_pairs(cells.among(family), method, level))
        tests, differences = part.columns["p_value"], part.columns["estimate"]
        # A pair that the formula makes equal does not differ. Any other without a test leaves the letters unknown.
        if (np.isnan(tests) & ~np.isnan(differences) & (differences != 0)).any():
            raise LinmodError("Some of these differences have no standard error, so no letters. See pairs() for which.")
        letters += letters_of(means[family], tests < 1 - level)
    within = f"Within each {' and '.join(margins.by)}, means" if margins.by else "Means"
    tested = f"{within} that share a letter do not differ significantly at {1 - level:.6g}"
    if family_size := comparisons.family_phrase(margins, parts, method):
        tested += f", with {adjustment_title(method)} adjustment for {family_size.removesuffix(' in each group')}"
    return letters, f"{tested}. That does not show them to be equal."
