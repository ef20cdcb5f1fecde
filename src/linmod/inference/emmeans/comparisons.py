"""Differences and other contrasts of marginal means or slopes, adjusted within each group of `by`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data.labels import number_in
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.functions import label_of
from linmod.inference.adjustment import OF_ESTIMATES, Family, adjusted_columns, adjustment_named, adjustment_note
from linmod.inference.emmeans import notes, response_scale
from linmod.inference.emmeans.contrast_weights import Contrasts, against_control, contrasts_of, kind_of
from linmod.inference.emmeans.margins import Cells, Margins
from linmod.inference.emmeans.pairwise import pairwise
from linmod.inference.emmeans.reference_grid import Values
from linmod.inference.emmeans.slopes import direction_of, slope_notes
from linmod.inference.emmeans.tabulation import Display, Result, result
from linmod.printing.phrases import listed

_MOST_PAIRS = 2_000_000
_MOST_CORRELATED = 1000
_OPERATOR = re.compile(r"[-+*/]")


class Compared(NamedTuple):
    """The results for one group of `by`."""

    columns: dict[str, Floats]
    size: int  # the number of means for Tukey's adjustment, and of tests for any other


class _Request:
    """What `pairs` and `contrast` share: the cells that are compared, and the table that is made of the results."""

    def __init__(self, margins: Margins, slope: str | None, scale: str, level: float) -> None:
        self.margins, self.level, self.slope = margins, level, slope
        self.families = [cells for cells in families(margins) if len(cells) > 1]
        if not self.families:
            raise LinmodError("There is nothing to compare: that needs two or more levels within some group of by.")
        is_ratio = response_scale.wants_response_scale(margins.fit, scale)
        if is_ratio and slope is not None:
            raise LinmodError("Slopes stay on the model's scale. Leave out scale= to compare them.")
        self.ratios = response_scale.for_ratios(margins.fit) if is_ratio else None
        self.direction = None if slope is None else direction_of(margins, slope)
        self.operator, self.names = " / " if is_ratio else " - ", _cell_names(margins)

    def all_pairs(self, method: str) -> Result:
        check_pair_count(self.families, method)
        cells, names = self.margins.cells(self.direction), []
        for family in self.families:
            first, second = (family[each] for each in np.triu_indices(len(family), 1))
            names.append((self.names + self.operator)[first] + self.names[second])
        parts = [compare_pairs(cells.among(family), method, self.level) for family in self.families]
        return self._result(names, parts, method, [])

    def contrasts(self, make: Callable[[Integers], Contrasts], method: str, said: Sequence[str] = ()) -> Result:
        """`make` gives the contrasts of a group's cells."""
        made = [make(family) for family in self.families]
        _check_correlated_count(max(len(each.names) for each in made), method)
        if self.ratios and any(each.totals().any() for each in made):
            raise LinmodError("Only weights that sum to zero give a ratio. Change them, or leave out scale=.")
        if self.direction is None and any(each.totals().any() for each in made):
            self.margins.fit.require("level errors", "A contrast whose weights do not sum to zero")
        cells = self.margins.cells(self.direction)
        parts = [
            _compare(cells.among(family), each, method, self.level)
            for family, each in zip(self.families, made, strict=True)
        ]
        return self._result([np.array(each.names, object) for each in made], parts, method, said)

    def _result(self, names: list[Any], parts: list[Compared], method: str, extra: Sequence[str]) -> Result:
        margins, response = self.margins, self.margins.fit.terms.response.label
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        rows = np.repeat([family[0] for family in self.families], list(map(len, names)))
        said = notes.setting(margins) + ([] if self.ratios else notes.model_scale(margins))
        display = Display(f"Contrast in {response}", self.level, 1, 0.0)
        if self.ratios:
            columns = self.ratios(columns)
            said.append(f"Ratios of geometric means of {self.ratios.label}, tested against 1 on the log scale.")
            display = Display(f"Ratio of {self.ratios.label}", self.level, 1, 1.0)
        if self.direction:
            said += [f"Compares the slopes of {self.slope}.", *slope_notes(margins, self.direction)]
            display = display._replace(quantity=f"Difference in the slope of {response} on {self.slope}")
        else:
            said += notes.interactions(margins)
        if ((columns["std_error"] == 0) & (columns["estimate"] == display.null)).any():
            said.append("NaN: the formula allows no difference here, so there is nothing to test. Add an interaction.")
        said += [*extra, *adjustment_notes(margins, parts, method)]
        groups = {name: margins.grid.labels(name)[rows] for name in margins.by}
        return result(margins.fit, display, {"contrast": np.concatenate(names)}, groups, columns, said)


@np.errstate(all="ignore")
def pairs(
    fit: Fit,
    factor: Any,
    by: Any = None,
    level: float = 0.95,
    at: Any = None,
    *,
    adjust: str | None = None,
    control: Any = None,
    slope: str | None = None,
    scale: str = "model",
    weights: str = "equal",
) -> Result:
    request = _Request(Margins(fit, "pairs()", factor, by, at, weights), slope, scale, level)
    if control is None:
        return request.all_pairs(chosen_adjustment(adjust, "tukey"))

    def make(family: Integers) -> Contrasts:
        return against_control(_control_in(request.margins, family, control), request.names[family], request.operator)

    return request.contrasts(make, chosen_adjustment(adjust, "dunnett"))


@np.errstate(all="ignore")
def contrast(
    fit: Fit,
    factor: Any,
    contrasts: Any,
    by: Any = None,
    level: float = 0.95,
    at: Any = None,
    *,
    adjust: str | None = None,
    slope: str | None = None,
    scale: str = "model",
    weights: str = "equal",
) -> Result:
    kind = kind_of(contrasts)
    request = _Request(Margins(fit, "contrast()", factor, by, at, weights), slope, scale, level)
    order = f"the order {', '.join(request.names[request.families[0]][:6])}"
    said = [kind.note.format(order=order + (", ..." if len(request.families[0]) > 6 else ""))] if kind.note else []

    def make(family: Integers) -> Contrasts:
        return contrasts_of(contrasts, request.names[family].tolist(), request.operator)

    return request.contrasts(make, chosen_adjustment(adjust, kind.adjustment), said)


def chosen_adjustment(given: str | None, default: str) -> str:
    """Tukey's and Dunnett's adjustments suit only the comparisons for which they are the default."""
    method = default if given is None else adjustment_named(given, OF_ESTIMATES)
    if method != default and method in ("tukey", "dunnett"):
        purpose = "all pairs of means" if method == "tukey" else "pairs() with control="
        raise LinmodError(f"adjust={method!r} is only for {purpose}. The exact adjustment for any others is 'mvt'.")
    return method


def check_pair_count(groups: Sequence[Integers], method: str) -> None:
    counts = [len(cells) * (len(cells) - 1) // 2 for cells in groups]
    if sum(counts) > _MOST_PAIRS:
        raise LinmodError(
            f"That would be {sum(counts):,} pairs. Compare each level with one by pairs(control=), or with their "
            "average by contrast(factor, 'eff'); or choose some levels with at=."
        )
    _check_correlated_count(max(counts), method)


def _check_correlated_count(count: int, method: str) -> None:
    if method in ("dunnett", "mvt") and count > _MOST_CORRELATED:
        raise LinmodError(f"The exact adjustment would take too long for {count:,} comparisons. Use adjust='holm'.")


def compare_pairs(cells: Cells, method: str, level: float) -> Compared:
    """The first less the second, the first less the third, and so on."""
    fit, (first, second) = cells.fit, np.triu_indices(len(cells.offsets), 1)
    differences, errors = pairwise(fit, cells.functions)
    differences = differences / cells.scale + (cells.offsets[first] - cells.offsets[second])
    known = ~np.isnan(differences)
    errors = np.where(known, errors / cells.scale, np.nan)
    family = Family(means=int(np.count_nonzero(np.bincount(np.concatenate([first[known], second[known]])))))
    if method == "mvt":
        root = fit.covariance.root(fit.loadings(cells.functions.centred()))
        family = Family(root=root[first] - root[second])
    columns = adjusted_columns(differences, errors, fit.covariance.df, level, method, family)
    return Compared(columns, family.means if method == "tukey" else _tests(columns))


def _compare(cells: Cells, contrasts: Contrasts, method: str, level: float) -> Compared:
    fit, sizes = cells.fit, np.abs(contrasts.weights).max(axis=1)
    weights, totals = contrasts.weights / sizes[:, None], contrasts.totals() / sizes
    # What all the cells share is taken out first, so that it cancels exactly.
    shared, missing = cells.functions[:1], np.isnan(cells.offsets)
    functions = weights @ (cells.functions - shared) + totals[:, None] @ shared
    known = fit.can_estimate(functions) & ~weights[:, missing].any(axis=1)
    units, loadings = np.where(known, sizes / cells.scale, np.nan), fit.loadings(functions)
    estimates = fit.estimates(functions) * units + contrasts.weights[:, ~missing] @ cells.offsets[~missing]
    family = Family(root=fit.covariance.root(loadings))
    columns = adjusted_columns(
        estimates, fit.covariance.errors(loadings) * units, fit.covariance.df, level, method, family
    )
    return Compared(columns, _tests(columns))


def _tests(columns: dict[str, Floats]) -> int:
    return int(np.count_nonzero(~np.isnan(columns["statistic"])))


def family_phrase(margins: Margins, parts: Sequence[Compared], method: str) -> str:
    """Such as "3 means in each group", or nothing if no group has more than one test."""
    sizes = {part.size for part in parts}
    if max(sizes, default=0) <= (2 if method == "tukey" else 1):
        return ""
    count = f"{'up to ' if len(sizes) > 1 else ''}{max(sizes):,} {'means' if method == 'tukey' else 'tests'}"
    return f"{count} in each group" if margins.by else count


def adjustment_notes(margins: Margins, parts: Sequence[Compared], method: str) -> list[str]:
    return [adjustment_note(method, family)] if (family := family_phrase(margins, parts, method)) else []


def _control_in(margins: Margins, family: Integers, control: Any) -> int:
    """The control's place in a group. For several factors, it is a list with a level of each."""
    levels = list(control) if isinstance(control, list | tuple) else [control]
    matches = np.ones(len(family), bool)
    for name, level in zip(margins.focus, levels, strict=False):
        labels = [label_of(label) for label in margins.grid.labels(name)[family]]
        if np.ndim(level) or label_of(level) not in labels:
            level = Values.chosen(margins.described[name], level).labels[0]
        matches &= np.array(labels, object) == label_of(level)
    if len(levels) > len(margins.focus) or matches.sum() > 1:
        raise LinmodError(f"control needs one level for each factor that is compared: {listed(margins.focus)}.")
    if not matches.any():
        raise LinmodError(f"The control {control!r} is not among the levels in every group. Check at= and by=.")
    return int(matches.argmax())


def families(margins: Margins) -> list[Integers]:
    """The cells of each group of `by`, in order."""
    grid = margins.grid
    changes = np.zeros(grid.size - 1, bool)
    for name in margins.by:
        changes |= np.diff(grid.positions[name]) != 0
    return np.split(np.arange(grid.size), np.flatnonzero(changes) + 1)


def _cell_names(margins: Margins) -> Any:
    """A number is prefixed with its column's name, and a name that looks like arithmetic is put in parentheses."""
    parts = []
    for name in margins.focus:
        labels = [label_of(label) for label in margins.values[name].labels]
        prefix = name if all(number_in(label) is not None for label in labels) else ""
        parts.append([prefix + labels[position] for position in margins.grid.positions[name].tolist()])
    names = map(" ".join, zip(*parts, strict=True))
    return np.array([f"({name})" if _OPERATOR.search(name) else name for name in names], object)
