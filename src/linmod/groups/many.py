"""A model for each of several responses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from linmod.data import open_data
from linmod.data.names import find_columns
from linmod.data.row_labels import check_row_labels
from linmod.errors import LinmodError
from linmod.groups.joint_tests import joint_tests
from linmod.groups.left_side import LeftSide
from linmod.groups.models import Models
from linmod.groups.response_fits import ResponseFits
from linmod.options import DEFAULTS, FitOptions, spells_out_options


@spells_out_options
def lm_many(
    formula: str,
    data: Any,
    responses: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    **options: Unpack[FitOptions],
) -> Models:
    """Fit the same predictors to each response, as `lm` would, without a scan of the data for each.

    Args:
        formula: `"cbind(a, log(b)) ~ x"`, or `"Y ~ x"` for a matrix column. With `responses`, it is `"~ x"` or
            `"log(.) ~ x"`, where each response takes the place of the dot, or of y in `"log(y) ~ x"`. A `.` on the
            right leaves out all the responses. Each model drops only the rows that its own variables lack.
        data: Anything that `lm` takes.
        responses: The names of the columns, unless the formula has them.
        by: Grouping columns, as for `lm_by`, to fit each response in each group.
        **options: Those of `lm`.

    Returns:
        A mapping to the models from each response, or from a tuple of the group's values and the response. Those that
        cannot be fitted are in `failures`.

    Raises:
        LinmodError: If the formula, the data or an option is at fault, or if no response can be fitted.

    Examples:
        >>> models = linmod.lm_many("cbind(abundance, SubsDens) ~ Topo", "mites.csv")
        >>> round(models["SubsDens"].coef()["TopoHummock"], 3)
        -5.878
    """
    if not isinstance(formula, str):
        raise LinmodError("The formula comes first, as text: lm_many('cbind(a, b) ~ x', data).")
    checked, whole = DEFAULTS.with_changes(options), open_data(data)
    check_row_labels(whole.row_labels(), checked.arrays)
    grouping = [] if by is None else [*find_columns("by", by, whole).values()]
    fits = ResponseFits(LeftSide.read(formula, responses, whole), whole, grouping, checked)
    stacks = fits.estimates()
    fits.fit_unstacked(stacks)
    return Models(fits.labels(), stacks, fits.fit, "model" if grouping else "response", partial(joint_tests, fits))
