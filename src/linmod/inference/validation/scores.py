"""Sums of prediction errors, and what makes them from a batch."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Factor
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.fitting.rows import Evaluator
from linmod.solver.double_double import DoubleDouble, Real


class Score(NamedTuple):
    """Weighted sums over the rows that were predicted."""

    rows: int = 0
    unpredictable: int = 0
    weight: float = 0.0
    squared: float = 0.0
    absolute: float = 0.0
    mean: float = 0.0  # of the response
    variation: float = 0.0  # its sum of squares about that mean

    @classmethod
    def of(cls, frame: ModelFrame, errors: Floats, unpredictable: Mask | None) -> Score:
        weights, response, lost = frame.used_weights(), frame.response, 0
        assert response is not None
        if unpredictable is not None and unpredictable.any():
            lost, weights = int(np.count_nonzero(weights[unpredictable])), np.where(unpredictable, 0.0, weights)
        if (rows := int(np.count_nonzero(weights))) < len(weights):
            counted = weights > 0
            weights, response, errors = weights[counted], response[counted], errors[counted]
        if not rows:
            return cls(0, lost)
        # Measuring from one of the values leaves a constant response exactly no variation.
        weight, deviations = float(weights.sum()), np.subtract(response, response[0], dtype=np.float64)
        deviations -= (mean := float(weights @ deviations) / weight)
        squared, absolute, variation = (float(weights @ each) for each in (errors**2, np.abs(errors), deviations**2))
        return cls(rows, lost, weight, squared, absolute, mean + float(response[0]), variation)

    def merge(self, other: Score) -> Score:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        return Score(
            self.rows + other.rows,
            self.unpredictable + other.unpredictable,
            weight,
            self.squared + other.squared,
            self.absolute + other.absolute,
            self.mean + share * gap,
            self.variation + other.variation + self.weight * share * gap * gap,
        )

    def measures(self) -> dict[str, float]:
        return {
            "rmse": math.sqrt(self.squared / self.weight),
            "mae": self.absolute / self.weight,
            "r_squared": 1 - self.squared / self.variation if self.variation else math.nan,
            "nobs": self.rows,
        }


@dataclass(slots=True)
class Scorer:
    """Scores a batch under one solution. Unlike an evaluator it keeps no factor, so every fold's can be held."""

    basis: Basis
    builder: FrameBuilder
    residual: Real
    null_space: Floats | None
    skips_new_levels: bool  # rather than raising

    @classmethod
    def of(cls, evaluator: Evaluator, builder: FrameBuilder, skips_new_levels: bool = False) -> Scorer:
        null_space = evaluator.null_space if evaluator.solution.null_limits.size else None
        return cls(evaluator.basis, builder, evaluator.residual, null_space, skips_new_levels)

    @np.errstate(all="ignore")
    def __call__(self, batch: Batch) -> Score:
        return reduce(Score.merge, map(self._score, self.basis.parts(batch)))

    def _score(self, batch: Batch) -> Score:
        frame, unpredictable = self.builder.frame(batch), None
        lost = self._without_new_levels(frame) if self.skips_new_levels else 0
        block = self.basis.block(frame, isinstance(self.residual, DoubleDouble))
        if self.null_space is not None:
            unpredictable = np.zeros(batch.rows, bool)
            for direction in self.null_space.T:
                unpredictable |= np.abs(block.times(direction)) > 1
        score = Score.of(frame, block.times(self.residual), unpredictable)
        return score._replace(unpredictable=score.unpredictable + lost) if lost else score

    def _without_new_levels(self, frame: ModelFrame) -> int:
        """Stop using the rows that have a level unknown to the design. Return how many rows are now unused."""
        used = np.ones(frame.batch.rows, bool) if frame.used is None else frame.used
        for index, coding in self.basis.schema.codings.items():
            factor = frame.inputs[self.builder.factors[index].input]
            assert isinstance(factor, Factor)
            used &= coding.codes(factor) >= 0
        if unused := len(used) - int(np.count_nonzero(used)):
            frame.used = used
        return unused
