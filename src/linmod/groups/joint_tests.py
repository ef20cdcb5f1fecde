"""`Models.manova`: the responses fitted to the same rows, and their residuals' cross-products from one pass."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from linmod.arrays import Floats
from linmod.data import Batch
from linmod.errors import LinmodError, warn
from linmod.fit import Fit
from linmod.fitting.rows import Projection
from linmod.formula import deparse
from linmod.groups.keys import with_labels
from linmod.groups.response_fits import ResponseFits
from linmod.inference.manova import check_manova, manova_table
from linmod.printing import Table


def joint_tests(fits: ResponseFits, test: str, type: int) -> Table:
    count = len(fits.left.names)
    test = check_manova(test, type, count, fits.options)
    fits = _on_complete_rows(fits)
    if fits.groups is None:
        return _of_group(fits, 0, test, type)
    tables, failures = {}, []
    for group in range(len(fits.groups)):
        try:
            tables[group] = _of_group(fits, group, test, type)
        except LinmodError as error:
            failures.append((group, error))
    if not tables:
        raise failures[0][1]
    stacked = Table.stack(tables.values())
    notes = list(stacked.notes)
    if failures:
        group, first = failures[0]
        key = ", ".join(f"{name} = {values[group]}" for name, values in fits.groups.labels.items())
        notes.append(f"{len(failures):,} of {len(fits.groups):,} groups could not be tested. For {key}: {first}")
        warn(notes[-1])
    numbers = np.repeat([*tables], [len(table) for table in tables.values()])
    columns = with_labels(fits.groups.labels, numbers, {name: stacked[name] for name in stacked})
    return Table(columns, heading=stacked.heading, notes=notes, titles=stacked.titles)


def _on_complete_rows(fits: ResponseFits) -> ResponseFits:
    """The same fits if no response has a gap of its own, and else fits to the subset in which none is missing."""
    count = len(fits.left.names)
    outcomes = [fits.fit(number) for number in range(count * len(fits.groups or [None]))]
    gappy = {n % count for n, each in enumerate(outcomes) if isinstance(each, LinmodError) or each.counts.missing}
    if not gappy:
        return fits
    conditions = [f"!is.na({deparse(fits.left.node(index))})" for index in sorted(gappy)]
    subset = _all_of([*filter(None, [fits.options.subset]), *conditions])
    return fits.with_options(replace(fits.options, subset=subset))


def _all_of(conditions: Sequence[str]) -> str:
    """Joined in halves, so that many conditions do not nest deeply."""
    half = len(conditions) // 2
    return f"({_all_of(conditions[:half])} & {_all_of(conditions[half:])})" if half else f"({conditions[0]})"


def _of_group(fits: ResponseFits, group: int, test: str, type: int) -> Table:
    names = fits.left.names
    own: list[Fit] = []
    for index in range(len(names)):
        if isinstance(outcome := fits.fit(group * len(names) + index), LinmodError):
            raise outcome
        own.append(outcome)
    if len({(fit.names, fit.nobs, fit.df_residual, *fit.kept.tolist()) for fit in own}) > 1:
        raise LinmodError("manova() needs the same predictors for every response, so no response may be among them.")
    work = partial(_residual_products, [fit.projection for fit in own], own[0].counts.rows > own[0].counts.observations)
    return manova_table(own, names, fits.source(group).reduce(work, operator.add), test, type)


@np.errstate(all="ignore")
def _residual_products(projections: Sequence[Projection], screened: bool, batch: Batch) -> Floats:
    """The weighted cross-products of the responses' residuals. The fits have one plan, so their blocks line up."""
    total = np.zeros((len(projections), len(projections)))
    for blocks in zip(*(each.rows(batch, screened) for each in projections), strict=True):
        residuals = np.array([rows.weighted_residuals() for rows in blocks])
        total += residuals @ residuals.T
    return total
