"""The model's marginal mean along one predictor, from the reference grid that `emmeans` uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.functions import Matrix, as_numbers, evaluate
from linmod.inference.distributions import t_multiplier
from linmod.inference.emmeans.margins import Margins
from linmod.inference.emmeans.nested_factors import term_sources
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors
from linmod.inference.submodels import with_columns
from linmod.plots.curves import Column, is_aliased, model_columns
from linmod.plots.lettering import shortened
from linmod.printing.phrases import listed

_MOST_NUMBERS_AT_ONCE = 2**22
_MOST_NAMED = 8


class _Part(NamedTuple):
    places: Integers  # among the values that were asked for
    functions: LinearFunctions
    offsets: Floats  # NaN where a level does not exist


@dataclass(frozen=True)
class Profile:
    """Values of `across` are numbers, or positions among its levels. A mean that the data cannot give is NaN."""

    fit: Fit
    across: Column | None
    setting: Mapping[str, Any]  # the predictors that are set; the rest are averaged over, or held at their means
    origin: LinearFunctions | None = None  # if given, means are measured from it and have no offset

    def means(self, values: Floats) -> Floats:
        return np.asarray(self._estimated(values, with_errors=False)[0])

    def band(self, values: Floats, level: float) -> Floats:
        """Rows of the mean, the ends of its confidence interval, and its standard error."""
        means, errors = self._estimated(values, with_errors=True)
        reach = t_multiplier(level, self.fit.covariance.df) * errors
        return np.array([means, means - reach, means + reach, errors])

    def average(self, values: Floats) -> LinearFunctions | None:
        """The mean of the means at these values."""
        distinct, counts = np.unique(values, return_counts=True)
        total, count = None, 0
        for places, functions, offsets in self._parts(distinct):
            shares = np.where(np.isnan(offsets), 0.0, counts[places])[None]
            total, count = shares @ functions if total is None else total + shares @ functions, count + shares.sum()
        return total * (1 / count) if total is not None and count else None

    def _estimated(self, values: Floats, with_errors: bool) -> Floats:
        distinct, inverse = np.unique(values, return_inverse=True)
        fit, found = self.fit, np.full((2, len(distinct)), np.nan)
        for places, functions, offsets in self._parts(distinct):
            wanted, shifts = functions, offsets
            if self.origin is not None:
                wanted, shifts = functions - self.origin, 0 * offsets
            shifts = np.where(fit.can_estimate(wanted), shifts, np.nan)
            found[0, places] = fit.estimates(wanted) + shifts
            if with_errors:
                found[1, places] = fit.errors(wanted) + 0 * shifts
        return found[:, inverse]

    def _parts(self, distinct: Floats) -> Iterator[_Part]:
        usable = np.flatnonzero(self._defined(distinct))
        step = max(_MOST_NUMBERS_AT_ONCE // (len(self.fit.names) + 1), 1)
        for start in range(0, len(usable), step):
            places = usable[start : start + step]
            try:
                yield self._part(places, distinct[places])
            except LinmodError:  # these levels never occur together, or a term is undefined where it is held
                continue

    def _part(self, places: Integers, values: Floats) -> _Part:
        at, across = dict(self.setting), self.across
        if isinstance(across, FactorSummary):
            at[across.name] = [across.levels[int(position)] for position in values]
        elif across:
            at[across.name] = values
        margins = Margins(self.fit, "A plot", across.name if across else None, None, at)
        functions, exists = margins.functions()
        offsets = np.where(exists, margins.offset(), np.nan)
        positions = margins.grid.positions[across.name] if across else np.zeros(len(offsets), np.intp)
        present = np.unique(positions)
        if len(present) == len(positions):
            return _Part(places[positions], functions, offsets)
        # A nested factor's label may recur in each level that it lies within.
        shares = (present[:, None] == positions) / np.bincount(positions)[present, None]
        return _Part(places[present], shares @ functions, shares @ offsets)

    @np.errstate(all="ignore")
    def _defined(self, values: Floats) -> Mask:
        """False where a term is not, as `log(a - b)` is not where a is below the b that is held."""
        defined, schema = np.isfinite(values), self.fit.schema
        if isinstance(self.across, NumericSummary) and defined.any():
            batch = summarise_predictors(self.fit).batch({**self.setting, self.across.name: values})
            for each in (*schema.inputs, *self.fit.specification.offsets):
                if len(names := columns_in(each.node, schema)) > 1 and {*names} <= batch.columns.keys():
                    value = evaluate(each.node, batch)
                    numbers = value.values if isinstance(value, Matrix) else as_numbers(value)[None]
                    defined &= np.isfinite(numbers).all(axis=0)
        return defined


def without_aliased(fit: Fit, varied: list[str]) -> tuple[Fit, str]:
    """Predictors that repeat others cannot be held still while those move, so they go. Also returns a note."""
    described = summarise_predictors(fit)
    aliased = [name for name in described if name not in varied and is_aliased(fit, name)]
    if not aliased:
        return fit, ""
    reduced = with_columns(fit, np.flatnonzero(~model_columns(fit, aliased)))
    summarise_predictors.seed(reduced, described)
    return reduced, f"Aliased, and so moving with the other predictors: {listed(list(map(shortened, aliased)))}."


def without_confounded(fit: Fit) -> tuple[Fit, str]:
    """Without the interactions of which nothing can be estimated, as one that blocks confound. Also returns a note."""
    owners = fit.schema.column_terms
    lost = [
        number
        for number, names in enumerate(term_sources(fit), 1)
        if len(names) > 1 and fit.is_aliased[owners == number].all()
    ]
    if not lost:
        return fit, ""
    reduced = with_columns(fit, np.flatnonzero(~np.isin(owners, lost)))
    summarise_predictors.seed(reduced, summarise_predictors(fit))
    labels = listed([shortened(fit.terms.terms[number - 1].label) for number in lost])
    return reduced, f"Cannot be estimated, and so taken to be zero: {labels}."


def setting_note(others: list[Column], held: Mapping[str, str]) -> str:
    """What becomes of the predictors that do not vary in the plot. `held` has the levels of any that are fixed."""
    averaged, fixed = [], []
    for column in others:
        name = shortened(column.name)
        if column.name in held:
            fixed.append(f"{name} = {shortened(held[column.name])}")
        elif isinstance(column, FactorSummary) or column.two_valued:
            averaged.append(name)
        else:
            fixed.append(f"{name} = {column.spell(column.mean)}")
    lists = {"Averaged equally over the levels of": averaged, "Held at": fixed}
    return " ".join(f"{start} {listed(names, _MOST_NAMED)}." for start, names in lists.items() if names)
