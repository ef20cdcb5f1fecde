"""Some rows in memory, on which residuals are searched for patterns: all of them, or an even spread of very many.

A pattern that is large enough to matter shows beyond doubt in ten thousand rows.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.fit import Fit
from linmod.inference.checks.checked_predictors import CheckedPredictor
from linmod.inference.distributions import f_p_value

T = TypeVar("T")

_SPANNED = 1e-9  # the share of a column's sum of squares that may be left of it by rounding alone
_CANDIDATES_AT_ONCE = 16


class HeldRows(NamedTuple):
    """Each array has the rows along its last axis."""

    residuals: Floats  # times `roots`, and over the root mean square of them all
    roots: Floats  # of the weights
    response: Floats
    fitted: Floats  # less any offset
    leverage: Floats
    outlying: Floats  # 1 for an outlier, else 0
    positions: Floats  # in the data, or NaN on a cluster
    values: Floats  # of each `CheckedPredictor`
    q: Floats  # the model's orthonormal columns, or none if there are too many

    @classmethod
    def joined(cls, parts: Iterable[HeldRows]) -> HeldRows:
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def where(self, chosen: Mask) -> HeldRows:
        return HeldRows(*(array[..., chosen] for array in self))


class Pattern(NamedTuple, Generic[T]):
    """The F test of adding some columns to a regression."""

    subject: T
    statistic: float
    df: int
    p_value: float
    share: float  # of the residual sum of squares that they explain
    shape: Floats  # the combination of them that does so

    def weakness(self) -> tuple[float, float]:
        """A key that sorts the strongest first, also where p-values underflow."""
        return self.p_value, -self.share


class Regression:
    """The residuals of some values on some columns, to which further columns can be tried."""

    def __init__(self, values: Floats, columns: Floats) -> None:
        self.span = _whitening(columns @ columns.T, np.vecdot(columns, columns)) @ columns
        self.residuals = self.remainder(values)
        self.rss = float(self.residuals @ self.residuals)

    def remainder(self, values: Floats) -> Floats:
        left: Floats = values - (values @ self.span.T) @ self.span
        return left

    def patterns(self, candidates: Iterable[tuple[T, Floats]], df: float, least_df: int) -> Iterator[Pattern[T]]:
        """A test of each set of columns that adds something, and leaves `least_df` of the `df` degrees of freedom."""
        remaining = iter(candidates)
        while self.rss > _SPANNED and (some := list(itertools.islice(remaining, _CANDIDATES_AT_ONCE))):
            products = np.vstack([columns for _, columns in some]) @ self.span.T
            ends = np.cumsum([len(columns) for _, columns in some])
            for (subject, columns), within in zip(some, np.split(products, ends[:-1]), strict=True):
                gram = columns @ columns.T
                whitening = _whitening(gram - within @ within.T, gram.diagonal())
                if not (added := len(whitening)) or df - added < least_df:
                    continue
                effects = whitening @ (columns @ self.residuals)
                share = min(float(effects @ effects) / self.rss, 1 - _SPANNED)
                statistic = share / (1 - share) * (df - added) / added
                p_value = float(f_p_value(statistic, added, df - added))
                yield Pattern(subject, statistic, added, p_value, share, (effects @ whitening) @ columns)


def _whitening(gram: Floats, sizes: Floats) -> Floats:
    """Multipliers that make columns orthonormal, less the directions that are tiny beside their squared `sizes`."""
    scales = 1 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    eigenvalues, vectors = np.linalg.eigh(gram * scales * scales[:, None])
    kept = eigenvalues > _SPANNED
    whitening: Floats = (vectors[:, kept] / np.sqrt(eigenvalues[kept])).T * scales
    return whitening


class Sample(Regression):
    """The model fitted again to the held rows, with each row times the root of its weight.

    Where the model's own columns are too many, or are absorbed, the numeric predictors stand in for them. The tests
    then err towards passing.
    """

    def __init__(self, held: HeldRows, predictors: list[CheckedPredictor], fit: Fit) -> None:
        self.held, self.predictors, self.rows = held, predictors, len(held.roots)
        self.scaled = [each if p.levels else scaled(each) for p, each in zip(predictors, held.values, strict=True)]
        if len(held.q) == fit.rank and not fit.absorbed:
            super().__init__(held.residuals, held.q * held.roots)
            self.leverage = np.einsum("ij,ij->j", self.span, self.span)
            self.df = float(self.rows - len(self.span))
        else:
            numbers = [each for p, each in zip(predictors, self.scaled, strict=True) if not p.levels]
            super().__init__(held.residuals, np.vstack([np.ones(self.rows), *numbers]) * held.roots)
            self.leverage, self.df = held.leverage, self.rows * fit.df_residual / fit.nobs
        self.free = self.leverage < 1 - 1e-7  # the other rows are fitted exactly whatever their response

    def columns(self, position: int) -> Floats:
        """The predictor at this position as one column, or a factor as a dummy for each level but the first."""
        values, levels = self.scaled[position], self.predictors[position].levels
        return (values == np.arange(1, levels)[:, None]).astype(float) if levels else values[None]


def scaled(values: Floats) -> Floats:
    """Between -1 and 1, or zero if they differ only by rounding."""
    low, high = values.min(), values.max()
    if high - low <= 1e-13 * max(-low, high):
        return np.zeros_like(values)
    result: Floats = (values - low) * (2 / (high - low)) - 1
    return result
