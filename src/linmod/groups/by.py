"""A model for each group of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from linmod.data import open_data
from linmod.data.memory import held_if_small
from linmod.data.names import find_columns
from linmod.data.row_labels import check_row_labels
from linmod.design.specification import Specification, specify
from linmod.groups.division import Groups, key_columns
from linmod.groups.models import Models
from linmod.groups.sharing import Outcome
from linmod.groups.views import NamesOnly, Reserved
from linmod.options import DEFAULTS, FitOptions, spells_out_options


@spells_out_options
def lm_by(formula: str, data: Any, by: str | Sequence[str], **options: Unpack[FitOptions]) -> Models:
    """Fit a model to each group of rows, as `lm` would fit that group alone, without a scan of the data for each.

    Args:
        formula: As for `lm`. A `.` leaves out the grouping columns.
        data: Anything that `lm` takes.
        by: The column whose values name the groups, or a list of several. A missing value names a group too: None.
        **options: Those of `lm`. An array has a value for each row of all the data.

    Returns:
        A mapping from each value, or tuple of values, to its model. Groups that cannot be fitted are in `failures`.

    Raises:
        LinmodError: If the formula, the data or an option is at fault, or if no group can be fitted.

    Examples:
        >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
        >>> round(models["Hummock"].coef()["WatrCont"], 4)
        0.0207
    """
    checked, whole = DEFAULTS.with_changes(options), open_data(data)
    check_row_labels(whole.row_labels(), checked.arrays)
    columns = [*find_columns("by", by, whole).values()]
    dataset, checked = Reserved(whole, columns, checked.arrays), replace(checked, arrays={})
    specification, _ = specify(formula, NamesOnly(dataset), checked)
    names = key_columns(columns)
    source = held_if_small(dataset.select(specification.columns | names, {*specification.factors, *names}))
    groups = Groups(dataset, source, names)
    if not groups.in_memory:
        return Models(groups.labels, [], groups.fit_streamed([specification]).__getitem__, "group")
    return Models(groups.labels, groups.estimates(specification), partial(_fit, groups, specification), "group")


def _fit(groups: Groups, specification: Specification, number: int) -> Outcome:
    return groups.member(number, specification).fit_alone()
