"""The pass that sums the cross-products."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.basis.block import Block
from linmod.basis.cell_sums import CellSums
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.model_frame import ModelFrame
from linmod.solver.double_double import Reals, concatenate, rounded
from linmod.solver.problem import Observations


class Counts(NamedTuple):
    """What became of the data's rows."""

    rows: int  # in the data
    observations: int  # used, and with a weight above zero
    missing: int  # dropped for a missing value
    weightless: int  # with a weight or a frequency of zero
    log_weights: float  # summed over the observations and their repeats
    repeats: int = 0  # with frequencies, the observations' copies beyond the first
    missing_repeats: int = 0  # the same for the rows with a missing value

    @classmethod
    def of(cls, frame: ModelFrame, weights: Floats | None) -> Counts:
        """Those of one frame. `weights` are zero in the rows that are not used."""
        rows = frame.batch.rows
        present = rows if frame.used is None else int(np.count_nonzero(frame.used))
        if weights is None:
            return cls(rows, present, frame.missing, 0, 0.0)
        observations = int(np.count_nonzero(weights))
        observed = slice(None) if observations == rows else weights > 0
        if frame.frequency is None:
            log_weights = float(np.log(weights[observed]).sum())
            return cls(rows, observations, frame.missing, present - observations, log_weights)
        copies = frame.frequency[observed]
        weightless = present - observations + int(np.count_nonzero(frame.frequency == 0))
        log_weights, repeats = float(copies @ np.log(weights[observed] / copies)), int(copies.sum()) - observations
        return cls(rows, observations, frame.missing, weightless, log_weights, repeats, frame.missing_repeats)

    @property
    def nobs(self) -> int:
        """The sample size."""
        return self.observations + self.repeats

    @property
    def deleted(self) -> int:
        """How much smaller the sample is for missing values."""
        return self.missing + self.missing_repeats

    @property
    def typical_weight(self) -> float:
        """The geometric mean of the weights, held within float64's range, times the mean frequency."""
        if not self.log_weights and not self.repeats:
            return 1.0
        return math.exp(min(max(self.log_weights / self.nobs, -670), 670)) * (self.nobs / self.observations)

    def for_solver(self) -> Observations:
        """The counts that the solver takes, where nothing is absorbed."""
        return Observations(self.observations, self.nobs, 0, self.typical_weight)


@dataclass(slots=True)
class CrossProducts:
    """Sums over rows, whose size does not depend on how many. `a + b` are the sums over the rows of both."""

    dense: Reals  # the products of the numeric columns
    by_cell: list[Reals]  # their sums in each cell of the factors
    counts: Counts = Counts(0, 0, 0, 0, 0.0)  # noqa: RUF009

    @classmethod
    def of(cls, block: Block, weights: Floats | None) -> CrossProducts:
        """The sums over one block. The weights are applied in place, so the block is of no further use."""
        if weights is not None and block.frame.used is not None:
            weights = np.where(block.frame.used, weights, 0.0)
        counts = Counts.of(block.frame, weights)
        return cls(*block.cross_products(weights), counts)

    @np.errstate(all="ignore")
    def __add__(self, other: CrossProducts) -> CrossProducts:
        by_cell = list(map(operator.add, self.by_cell, other.by_cell))
        return CrossProducts(self.dense + other.dense, by_cell, Counts(*map(operator.add, self.counts, other.counts)))

    def is_finite(self) -> bool:
        return math.isfinite(sum(rounded(self.dense).diagonal().tolist()))

    def gram(self, cell_sums: CellSums) -> Reals:
        """The cross-products of the working columns."""
        return cell_sums.working_gram(self.dense, concatenate(self.by_cell) if self.by_cell else None)


def accumulate(basis: Basis, source: Source, double_double: bool = False) -> CrossProducts:
    """The sums over all the rows, from one pass."""
    return source.reduce(partial(batch_cross_products, basis, double_double), CrossProducts.__add__)


@np.errstate(all="ignore")
def batch_cross_products(basis: Basis, double_double: bool, batch: Batch) -> CrossProducts:
    """The sums over one batch."""
    builder = basis.schema.builder
    # A NaN, an infinity or a negative weight spoils the products, so rows are screened only once one has.
    screened = basis.gaps or double_double or not builder.transparent

    def frame_of(part: Batch) -> ModelFrame:
        return builder.frame(part, screened)

    total = None
    for block in basis.blocks(batch, double_double=double_double, frame_of=frame_of):
        sums = CrossProducts.of(block, block.frame.weights)
        if not screened and not sums.is_finite():
            screened = True
            frame = frame_of(block.frame.batch)
            sums = CrossProducts.of(basis.block(frame), frame.weights)
        total = sums if total is None else total + sums
        del block  # so that the next block takes the same memory, which is still in the cache
    assert total is not None
    return total
