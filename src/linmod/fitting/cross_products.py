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
from linmod.basis.cell_sums import Layout
from linmod.basis.working_basis import Design
from linmod.data import Batch, Source
from linmod.design.model_frame import Frame
from linmod.solver.double_double import Real, concatenate, rounded


class Counts(NamedTuple):
    rows: int  # in the data
    observations: int  # used, and with a weight above zero
    missing: int
    weightless: int
    log_weights: float  # summed over the observations

    @property
    def typical_weight(self) -> float:
        """The geometric mean."""
        return math.exp(min(max(self.log_weights / self.observations, -700), 700))


@dataclass(slots=True)
class Moments:
    """Sums over rows, whose size does not depend on how many. `a + b` are the sums over the rows of both."""

    dense: Real
    tallies: list[Real]
    counts: Counts = Counts(0, 0, 0, 0, 0.0)  # noqa: RUF009

    @classmethod
    def of(cls, block: Block, weights: Floats | None) -> Moments:
        """The sums over one block, which they use up."""
        used, rows = block.frame.used, block.frame.batch.rows
        observations = present = rows if used is None else int(np.count_nonzero(used))
        log_weights = 0.0
        if weights is not None:
            weights = weights if used is None else np.where(used, weights, 0.0)
            observations = int(np.count_nonzero(weights))
            log_weights = float(np.log(weights if observations == rows else weights[weights > 0]).sum())
        counts = Counts(rows, observations, block.frame.missing, present - observations, log_weights)
        return cls(*block.cross_products(weights), counts)

    def __add__(self, other: Moments) -> Moments:
        tallies = list(map(operator.add, self.tallies, other.tallies))
        return Moments(self.dense + other.dense, tallies, Counts(*map(operator.add, self.counts, other.counts)))

    def is_finite(self) -> bool:
        return math.isfinite(sum(rounded(self.dense).diagonal().tolist()))

    def gram(self, layout: Layout) -> Real:
        """The cross-products of the working columns."""
        return layout.working_gram(self.dense, concatenate(self.tallies) if self.tallies else None)


def accumulate(design: Design, source: Source, doubled: bool = False) -> Moments:
    return source.reduce(partial(batch_moments, design, doubled), Moments.__add__)


@np.errstate(all="ignore")
def batch_moments(design: Design, doubled: bool, batch: Batch) -> Moments:
    framer = design.structure.framer

    def moments(frame: Frame) -> Moments:
        return Moments.of(design.block(frame, doubled), frame.weights)

    # A NaN, an infinity or a negative weight spoils the products, so rows are screened only once one has.
    screened = design.gaps or doubled or not framer.transparent
    total = None
    for part in design.parts(batch):
        sums = moments(framer.frame(part, screened))
        if not screened and not sums.is_finite():
            screened, sums = True, moments(framer.frame(part))
        total = sums if total is None else total + sums
    assert total is not None
    return total
