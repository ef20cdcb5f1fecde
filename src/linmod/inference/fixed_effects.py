"""The table of a model's absorbed effects."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linmod.data.labels import in_quotes, stored_label
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Name, Variable
from linmod.printing import Table

_TEXT = np.dtypes.StringDType()
_NORMALISATION = (
    "The effects of {} include the constant. Each other factor's are differences from its first level, "
    "and add to those to give a row's effect."
)
_NOT_UNIQUE = (
    "The factors are nested or fall into unconnected parts, so other effects would fit as well. "
    "Compare levels only within a part; each part has its own level at zero."
)
_ALIASED = "The effects include those of the terms that have no estimate."


def fixed_effects(fit: Fit, factor: str | None = None) -> Table:
    """The effects of every absorbed term in long form, or those of one with a column for each of its variables."""
    if fit.absorbed is None:
        raise LinmodError("This model absorbs no effects. List the factors after a |, as in y ~ x | firm + year.")
    labels, terms = fit.absorbed.labels, fit.terms.absorbed
    spellings = [label.replace("`", "").replace(" ", "") for label in labels]
    wanted = None if factor is None else str(factor).replace("`", "").replace(" ", "")
    if wanted is not None and wanted not in spellings:
        raise LinmodError(f"{factor!r} is not absorbed in this model. Choose from {in_quotes(labels)}.")
    found, notes = fit.level_estimates("fixed_effects()"), _notes(fit)
    if wanted is not None:
        term, own = terms[position := spellings.index(wanted)], found[position]
        columns = {
            _name(each): _as_given(fit, each, values) for each, values in zip(term.variables, own.values, strict=True)
        }
        return Table(columns | {"estimate_1" if "estimate" in columns else "estimate": own.estimates}, notes=notes)
    levels = []
    for term, own in zip(terms, found, strict=True):
        parts = (_as_text(fit, each, values) for each, values in zip(term.variables, own.values, strict=True))
        levels.append(reduce(lambda left, right: left + "^" + right, parts))
    return Table(
        {
            "factor": np.repeat(np.array(labels, object), list(map(len, levels))),
            "level": np.concatenate(levels).astype(object),
            "estimate": np.concatenate([own.estimates for own in found]),
        },
        notes=notes,
    )


def _notes(fit: Fit) -> list[str]:
    absorbed = fit.absorbed
    assert absorbed is not None
    notes = (
        [_NORMALISATION.format(absorbed.labels[0])]
        if len(absorbed.labels) > 1
        else ["The effects include the constant."]
    )
    if absorbed.rank < sum(absorbed.level_counts) - len(absorbed.labels) + 1:
        notes.append(_NOT_UNIQUE)
    return [*notes, _ALIASED] if fit.is_aliased.any() else notes


def _name(variable: Variable) -> str:
    return variable.node.name if isinstance(variable.node, Name) else variable.label


def _as_given(fit: Fit, variable: Variable, values: NDArray[Any]) -> NDArray[Any]:
    """The values in the type of the data's column, so that the table can be joined to the data."""
    kind = fit.schema.kinds.get(_name(variable))
    if values.dtype.kind == "T":
        return np.asarray(values == "TRUE") if kind == "logical" else values.astype(object)
    if kind == "date":
        return values.astype("datetime64[D]")
    if kind == "timestamp":
        return np.asarray(np.round(values * 1e6)).astype("datetime64[us]")
    return values.astype(np.float32) if kind == "float32" else values


def _as_text(fit: Fit, variable: Variable, values: NDArray[Any]) -> NDArray[Any]:
    kind = fit.schema.kinds.get(_name(variable), "float")
    if values.dtype.kind == "T" or (values.dtype.kind == "i" and kind in ("integer", "float")):
        return values.astype(_TEXT)
    distinct, codes = np.unique(values, return_inverse=True)
    return np.array([stored_label(each, kind) for each in distinct.tolist()], _TEXT)[codes]
