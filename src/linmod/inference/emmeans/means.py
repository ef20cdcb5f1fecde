"""Estimated marginal means, their differences and slopes, as the R package emmeans defines them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data.labels import number_in
from linmod.design.specification import names_variable
from linmod.design.variables import Numeric
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Name
from linmod.functions import label_of
from linmod.inference.coefficients import t_columns
from linmod.inference.emmeans.margins import Direction, Margins
from linmod.inference.emmeans.pairwise import pairwise
from linmod.inference.largest_t.tukey import tukey_multiplier, tukey_p_value
from linmod.inference.predictors.summaries import NumericSummary, columns_in
from linmod.printing import Table
from linmod.printing.phrases import listed
from linmod.unique_names import unique_names

_MOST_PAIRS = 20_000_000
_MOST_NAMES_SHOWN = 8
_ESTIMATE = ("estimate", "std_error", "df", "conf_low", "conf_high")
_TEST = (*_ESTIMATE, "statistic", "p_value")
_OPERATOR = re.compile(r"[-+*/]")


@np.errstate(all="ignore")
def emmeans(fit: Fit, factor: Any, by: Any = None, level: float = 0.95, at: Any = None) -> Table:
    margins = Margins(fit, "emmeans()", factor, by, at)
    columns = _estimated(margins, None, level)
    labels = {name: margins.grid.labels(name) for name in margins.grid.shown}
    return _table(margins, labels, columns, _ESTIMATE, _setting(margins, bool(fit.specification.offsets)))


@np.errstate(all="ignore")
def slopes(fit: Fit, variable: str, by: Any = None, level: float = 0.95, at: Any = None) -> Table:
    margins = Margins(fit, "slopes()", None, by, at)
    direction = _direction(margins, variable)
    columns = _estimated(margins, direction, level)
    notes = _setting(margins, False)
    if any(direction.column in columns_in(offset.node, fit.schema) for offset in fit.specification.offsets):
        notes.append(f"The slopes leave out the offset, which also changes with {direction.column}.")
    return _table(margins, {name: margins.grid.labels(name) for name in margins.by}, columns, _TEST, notes)


@np.errstate(all="ignore")
def pairs(fit: Fit, factor: Any, by: Any = None, level: float = 0.95, at: Any = None) -> Table:
    margins = Margins(fit, "pairs()", factor, by, at)
    grid, families = margins.grid, _families(margins)
    total = sum(len(cells) * (len(cells) - 1) // 2 for cells in families)
    if not total:
        raise LinmodError("There is nothing to compare: pairs() needs two or more levels within some group of by.")
    if total > _MOST_PAIRS:
        raise LinmodError(f"That would be {total:,} pairs. Choose some levels with at=, or split them with by=.")
    functions, exists = margins.functions()
    offsets, names = margins.offset(), _cell_names(margins)
    offsets[~exists] = np.nan  # so that a level that does not exist has no differences
    parts, firsts, seconds, sizes = [], [], [], set()
    for cells in families:
        first, second = (cells[each] for each in np.triu_indices(len(cells), 1))
        differences, errors = pairwise(fit, functions[cells])
        differences += offsets[first] - offsets[second]
        known = ~np.isnan(differences)
        sizes.add(means := np.count_nonzero(np.bincount(np.concatenate([first[known], second[known]]))))
        parts.append(_tukey_columns(differences, np.where(known, errors, np.nan), int(means), fit.covariance.df, level))
        firsts.append(first)
        seconds.append(second)
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    labels = {name: grid.labels(name)[first] for name in margins.by}
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    notes = _setting(margins, False)
    if max(sizes) > 2:
        family = f"{max(sizes)} means" if len(sizes) == 1 else f"up to {max(sizes)} means"
        where = " in each group" if labels else ""
        notes.append(f"P-values and intervals have Tukey's adjustment for {family}{where}.")
    contrasts = {"contrast": (names + " - ")[first] + names[second]}
    return _table(margins, labels, columns, _TEST, notes, contrasts)


def _estimated(margins: Margins, direction: Direction | None, level: float) -> dict[str, Floats]:
    """The mean in each cell, or the slope along `direction`."""
    fit = margins.fit
    functions, exists = margins.functions(direction)
    offsets, scale = (0.0, direction.scale) if direction else (margins.offset(), 1.0)
    gaps = np.where(exists & fit.can_estimate(functions * scale), 0.0, np.nan)
    estimates, errors = fit.estimates(functions) + offsets, fit.errors(functions)
    return t_columns(estimates + gaps, errors + gaps, fit.covariance.df, level)


def _tukey_columns(differences: Floats, errors: Floats, means: int, df: int, level: float) -> dict[str, Floats]:
    statistics, reach = differences / errors, tukey_multiplier(level, means, df) * errors
    return {
        "estimate": differences,
        "std_error": errors,
        "conf_low": differences - reach,
        "conf_high": differences + reach,
        "statistic": statistics,
        "p_value": tukey_p_value(statistics, means, df),
    }


def _families(margins: Margins) -> list[Integers]:
    """The cells of each group of `by`, where there are several."""
    grid = margins.grid
    changes = np.zeros(grid.size - 1, bool)
    for name in margins.by:
        changes |= np.diff(grid.positions[name]) != 0
    return [cells for cells in np.split(np.arange(grid.size), np.flatnonzero(changes) + 1) if len(cells) > 1]


def _cell_names(margins: Margins) -> Any:
    """A number is prefixed with its column's name, and a name that looks like arithmetic is put in parentheses."""
    parts = []
    for name in margins.focus:
        labels = [label_of(label) for label in margins.values[name].labels]
        prefix = name if all(number_in(label) is not None for label in labels) else ""
        parts.append([prefix + labels[position] for position in margins.grid.positions[name].tolist()])
    names = map(" ".join, zip(*parts, strict=True))
    return np.array([f"({name})" if _OPERATOR.search(name) else name for name in names], object)


def _direction(margins: Margins, variable: str) -> Direction:
    schema = margins.fit.schema
    inputs = [each.node for each in schema.inputs]
    in_terms = {index for term in schema.terms.terms for index in term.variables}
    numeric = {index: schema.specification.variables[index] for index in in_terms - schema.codings.keys()}

    def is_one_column(index: int) -> bool:
        return isinstance(made := schema.variables[index], Numeric) and len(made.monomials) == 1

    for index, each in numeric.items():
        if isinstance(variable, str) and names_variable(variable, each) and not isinstance(each.node, Name):
            columns = {*columns_in(each.node, schema)}
            shared = sum(not columns.isdisjoint(columns_in(other.node, schema)) for other in numeric.values()) > 1
            if each.node in inputs and not shared and is_one_column(index):
                return Direction(None, inputs.index(each.node))
    name = margins.column(variable)
    described = margins.described[name]
    if name not in margins.in_terms:
        raise LinmodError(f"{name} is only in the offset, so the model estimates no slope for it.")
    if not isinstance(described, NumericSummary) or not any(
        name in columns_in(v.node, schema) for v in numeric.values()
    ):
        raise LinmodError(
            f"{name} is a factor in the model, so it has no slope. Use emmeans('{name}') or pairs('{name}')."
        )
    return Direction(name, None, described.max - described.min or abs(described.max) or 1.0)


def _setting(margins: Margins, with_offset: bool) -> list[str]:
    """What the estimates hold fixed and average over."""
    averaged, held = [], []
    for name, values in margins.values.items():
        described = margins.described[name]
        if name in margins.grid.shown or not (name in margins.in_terms or with_offset):
            continue
        if len(values) > 1:
            averaged.append(name)
        elif isinstance(described, NumericSummary):
            held.append(f"{name} = {described.spell(float(np.asarray(values.column)[0]))}")
        else:
            held.append(f"{name} = {values.labels[0]}")
    if with_offset and margins.mean_offset:
        held.append(f"offset = {margins.described.mean_offset:.4g}")
    lists = {"Averaged over": averaged, "At": held}
    notes = [f"{start} {listed(names, _MOST_NAMES_SHOWN)}." for start, names in lists.items() if names]
    notes += [f"{name} is nested in {', '.join(outer)}." for name, outer in margins.nesting.parents.items()]
    if not isinstance(margins.fit.terms.response.node, Name):
        notes.append(f"On the scale of {margins.fit.terms.response.label}.")
    return notes


def _table(
    margins: Margins,
    labels: Mapping[str, Any],
    columns: Mapping[str, Floats],
    wanted: Sequence[str],
    notes: list[str],
    first: Mapping[str, Any] | None = None,
) -> Table:
    unknown, first = np.isnan(columns["estimate"]), first or {}
    columns = {**columns, "df": np.where(unknown, np.nan, margins.fit.covariance.df)}
    if unknown.any():
        notes.append("NA: the data cannot give this estimate, for a cell is empty or columns are aliased.")
    notes += margins.fit.covariance.untested_notes(columns["estimate"], columns["std_error"])
    # A predictor may be called `df` or `estimate` too.
    taken = [*first, *wanted]
    named = dict(zip(unique_names([*taken, *labels])[len(taken) :], labels.values(), strict=True))
    return Table({**first, **named, **{name: columns[name] for name in wanted}}, notes=(*notes, *margins.fit.notes))
