"""What each row does to the fit. Leaving a row out has a closed form, so nothing is refitted.

As in R, all measures use the classical sigma, whatever the model's standard errors.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from linmod.arrays import Floats, Integers, row_norms
from linmod.data import open_data
from linmod.errors import LinmodError, shortened
from linmod.fit import Fit, OncePerFit
from linmod.fitting.rows import FittedRows, ImplicitColumns, Rows
from linmod.inference.comparison.chosen_coefficients import coefficient_terms
from linmod.inference.prediction import select_like_fit
from linmod.printing import Table
from linmod.unique_names import unique_names

_MOST_CELLS_KEPT = 50_000
# The table of all dfbetas is refused if it has more cells than this, and so many times more columns than the data.
_MOST_DFBETAS, _MOST_WIDENING = 2**25, 20
_FLAGGED = ("dfbetas", "dffits", "covratio", "cooksd", "hat")
# The names of the measures whose bits are set, for each pattern of bits.
_FLAGS = np.array([" ".join(name for bit, name in enumerate(_FLAGGED) if each >> bit & 1) for each in range(32)], "O")
_AUGMENTED = ("fitted", "resid", "hat", "sigma", "cooksd", "std_resid", "stud_resid", "dffits")


class Influence:
    """The measures for one block of rows, which share its residuals and leverage.

    They are NaN where a row is not used or has weight zero. A row of leverage 1 is fitted exactly whatever its
    response, so it has no standardised residual, nor anything that is made from one.
    """

    def __init__(self, rows: Rows, leverage: float | None = None) -> None:
        """A `leverage` is taken for that of every row."""
        self.rows, self.projection = rows, rows.projection
        self.coefficients = self.projection.parameters  # as if none were absorbed
        self._deleted_sigma: Floats | None = None
        self._evened: Floats | None = None
        df = self.projection.df_residual
        self.sigma = math.sqrt(self.projection.rss / df) if df else math.nan
        self.leverage = rows.leverage() if leverage is None else np.full(rows.frame.batch.rows, leverage)
        self.alone = self.leverage >= 1 - self.projection.leverage_error
        self.leverage[self.alone] = 1.0
        if rows.frame.used is not None or rows.frame.weights is not None:
            self.leverage[rows.frame.used_weights() == 0] = np.nan
        self.slack = 1.0 - self.leverage
        self.slack[self.alone] = np.nan

    def hatvalues(self) -> Floats:
        return self.leverage

    def deleted_residuals(self) -> Floats:
        """The error in predicting each row from the others."""
        return self.rows.residuals / self.slack

    def deleted_sigma(self) -> Floats:
        """Sigma as estimated without each row."""
        if self._deleted_sigma is None:
            self._deleted_sigma = self._sigma_without_each_row()
        return self._deleted_sigma

    def _sigma_without_each_row(self) -> Floats:
        removed = np.square(self._evened_residuals())
        removed[self.alone] = 0.0
        df = self.projection.df_residual - 1
        return np.sqrt(np.maximum(self.projection.rss - removed, 0.0) / (df if df > 0 else math.nan))

    def rstandard(self) -> Floats:
        return self._evened_residuals() / (self.sigma or math.nan)

    def rstudent(self) -> Floats:
        return self._evened_residuals() / (self.deleted_sigma() if self.sigma else math.nan)

    def cooks_distance(self) -> Floats:
        return np.square(self.rstandard()) * self.leverage / (self.slack * self.coefficients)

    def dffits(self) -> Floats:
        return self.rstudent() * np.sqrt(self.leverage / self.slack)

    def covratio(self) -> Floats:
        variance_ratio: Floats = np.square(self.deleted_sigma() / (self.sigma or math.nan))
        return variance_ratio**self.coefficients / self.slack

    def pulls(self) -> Floats:
        """What (X'X)⁻¹x is multiplied by to give the change that the row x makes in the coefficients."""
        pulls = self.rows.weighted(self.deleted_residuals())
        pulls[self.alone] = 0.0
        return pulls

    def scaled_pulls(self) -> Floats:
        return self.pulls() / (self.deleted_sigma() if self.sigma else math.nan)

    def _evened_residuals(self) -> Floats:
        """The residuals, each scaled to have the variance sigma²."""
        if self._evened is None:
            self._evened = self.rows.weighted_residuals() / np.sqrt(self.slack)
        return self._evened


@np.errstate(all="ignore")
def _measure(fit: Fit, measure: Callable[[Influence], Floats]) -> Floats:
    purpose = f"{measure.__name__}()"
    if fit.source is None or fit.counts.rows * len(fit.names) > _MOST_CELLS_KEPT:
        return fit.rows(purpose).collect(lambda rows: measure(Influence(rows)))
    return np.concatenate([each.rows.aligned(measure(each)) for each in _kept_influence(fit)])


@OncePerFit
def _kept_influence(fit: Fit) -> list[Influence]:
    """People ask for several measures in a row, and on few rows a pass is all overhead."""
    return list(fit.rows("Influence").map_once(_lasting_influence))


def _lasting_influence(rows: Rows) -> Influence:
    rows.keep_residuals()
    return Influence(rows)


def hatvalues(fit: Fit) -> Floats:
    return _measure(fit, Influence.hatvalues)


def rstandard(fit: Fit) -> Floats:
    return _measure(fit, Influence.rstandard)


def rstudent(fit: Fit) -> Floats:
    return _measure(fit, Influence.rstudent)


def cooks_distance(fit: Fit) -> Floats:
    return _measure(fit, Influence.cooks_distance)


def dffits(fit: Fit) -> Floats:
    return _measure(fit, Influence.dffits)


def covratio(fit: Fit) -> Floats:
    return _measure(fit, Influence.covratio)


def dfbeta(fit: Fit, terms: str | Sequence[str] | None = None) -> Table:
    return _changes(fit, "dfbeta", *_directions(fit, "dfbeta", terms, scaled=False), Influence.pulls)


def dfbetas(fit: Fit, terms: str | Sequence[str] | None = None) -> Table:
    return _changes(fit, "dfbetas", *_directions(fit, "dfbetas", terms, scaled=True), Influence.scaled_pulls)


def _changes(
    fit: Fit, call: str, names: list[str], directions: ImplicitColumns, pulls: Callable[[Influence], Floats]
) -> Table:
    values = fit.rows(f"{call}()").collect(lambda rows: directions.at(rows) * pulls(Influence(rows)))
    return Table.from_matrix(values.T, names, index=fit.row_labels())


def _directions(
    fit: Fit, call: str, terms: str | Sequence[str] | None, scaled: bool
) -> tuple[list[str], ImplicitColumns]:
    """The chosen coefficients, and the way that each row moves them. As in R, an aliased one is left out."""
    columns = fit.kept.tolist() if terms is None else _estimated_columns(fit, terms)
    cells, widening = fit.counts.rows * len(columns), len(columns) / max(len(fit.specification.columns), 1)
    if terms is None and cells > _MOST_DFBETAS and widening > _MOST_WIDENING:
        raise LinmodError(
            f"{call} for {len(columns):,} coefficients and {fit.counts.rows:,} rows would take {8e-9 * cells:.1f} GB. "
            f"Name the terms that you want, as in {call}('x'), or use cooks_distance(), which sums up all of them."
        )
    # Row x of X moves the coefficients along (X'X)⁻¹x = root @ q, where q is its row of Q.
    root, names = fit.coefficient_loadings.take(columns, axis=0), fit.names
    return [names[column] for column in columns], fit.projection.q @ (root.T / row_norms(root) if scaled else root.T)


def _estimated_columns(fit: Fit, terms: str | Sequence[str]) -> list[int]:
    wanted = [terms] if isinstance(terms, str) else list(terms)
    owners = coefficient_terms(fit)
    for name in wanted:
        if not any(name in owner for owner in owners):
            labels = shortened(list(dict.fromkeys(term for _, term in owners)))
            raise LinmodError(f"The model has no term or coefficient {name!r}. Its terms are {labels}.")
    return [column for column in fit.kept.tolist() if any(name in owners[column] for name in wanted)]


def influence_measures(fit: Fit, terms: str | Sequence[str] | None = None) -> Table:
    """R's `influence.measures`, with its rules for the flags."""
    coefficients, directions = _directions(fit, "influence_measures", terms, scaled=True)
    rules = _flag_rules(len(coefficients), fit.nobs, fit.df_residual)
    *values, patterns = fit.rows("influence_measures()").collect(partial(_block_flagged_measures, directions, rules))
    patterns = np.fmax(patterns, 0.0).astype(np.intp)  # a row that is not used has no flags
    names = unique_names([f"dfbetas_{name}" for name in coefficients])
    columns = dict(zip([*names, *_FLAGGED[1:]], values, strict=True))
    columns["influential"], columns["flags"] = patterns.astype(bool), _FLAGS.take(patterns)
    return Table(columns, notes=(rules.note,), index=fit.row_labels())


class _FlagRules(NamedTuple):
    """A measure sets its bit if it is beyond its limit from its centre. Each array has a row for each measure."""

    centres: Floats
    limits: Floats
    bits: Integers
    note: str


@lru_cache(maxsize=16)
def _flag_rules(coefficients: int, nobs: int, df_residual: int) -> _FlagRules:
    df, size = df_residual or math.nan, nobs - df_residual
    limits = (3 * math.sqrt(size / df), 3 * size / df, special.fdtri(size, df, 0.5), 3 * size / nobs)
    note = (
        "A row is flagged if any |dfbetas| > 1, |dffits| > {:.3g}, |1 - covratio| > {:.3g}, cooksd > {:.3g} "
        "or hat > {:.3g}."
    )
    kinds = np.array([0] * coefficients + [1, 2, 3, 4])[:, None]  # as positions in `_FLAGGED`
    centres, bits = (kinds == _FLAGGED.index("covratio")).astype(np.float64), (1 << kinds).astype(np.uint8)
    return _FlagRules(centres, np.array([1.0, *limits])[kinds], bits, note.format(*limits))


def _block_flagged_measures(directions: ImplicitColumns, rules: _FlagRules, rows: Rows) -> Floats:
    """The measures, and then each row's pattern of flags."""
    each, values = Influence(rows), np.empty((len(rules.bits) + 1, rows.frame.batch.rows))
    np.multiply(directions.at(rows), each.scaled_pulls(), values[:-5])
    values[-5], values[-4], values[-3], values[-2] = (
        each.dffits(),
        each.covratio(),
        each.cooks_distance(),
        each.leverage,
    )
    values[-1] = np.bitwise_or.reduce((np.abs(values[:-1] - rules.centres) > rules.limits) * rules.bits)
    return values


def augment(fit: Fit) -> Table:
    """A measure whose name the data already has gains a leading full stop, as in broom."""
    import polars as pl

    dataset, source = fit.data("augment()")
    data = pl.concat(dataset.frames(), how="vertical_relaxed", rechunk=False)
    if source.remote:
        # A cluster may deliver its rows in another order each time, so the measures come from the rows just fetched.
        source.reduce(lambda batch: 0, max)  # raises unless it still has the fitted rows
        source = select_like_fit(fit, open_data(data), list(fit.specification.columns))
    rows = FittedRows(fit.projection, source, fit.counts.rows)
    measures = rows.collect(_block_measures if fit.can("leverage") else _fitted_and_residuals)
    columns: dict[str, pl.Series | Floats] = dict(data.to_dict())
    for name, values in zip(_AUGMENTED, measures, strict=False):
        while name in columns:
            name = f".{name}"
        columns[name] = values
    notes = () if fit.can("leverage") else ("With so many absorbed levels, no measure that needs leverage is given.",)
    return Table(columns, index=fit.row_labels(), titles={name: name for name in columns}, notes=notes)


def _fitted_and_residuals(rows: Rows) -> Floats:
    return np.array([rows.fitted(), rows.residuals])


def _block_measures(rows: Rows) -> Floats:
    each = Influence(rows)
    sizes = [each.leverage, each.deleted_sigma(), each.cooks_distance()]
    return np.array([rows.fitted(), rows.residuals, *sizes, each.rstandard(), each.rstudent(), each.dffits()])
