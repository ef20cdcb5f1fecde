"""Sums of prediction errors, and what makes them from a batch."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.data import Batch, Factor
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.design.schema import Schema
from linmod.fitting.rows import PredictionErrors, Projection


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
        copies = weights > 0 if frame.frequency is None else frame.copies()
        assert response is not None
        if unpredictable is not None and unpredictable.any():
            lost, weights = int(copies[unpredictable].sum()), np.where(unpredictable, 0.0, weights)
        rows = int(copies.sum()) - lost
        if np.count_nonzero(weights) < len(weights):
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
    """Scores a batch under one fit. It is small, so every fold's can be held."""

    errors: PredictionErrors
    schema: Schema
    builder: FrameBuilder
    skips_new_levels: bool  # rather than raising

    @classmethod
    def of(cls, projection: Projection, builder: FrameBuilder, skips_new_levels: bool = False) -> Scorer:
        return cls(projection.prediction_errors(), projection.schema, builder, skips_new_levels)

    @np.errstate(all="ignore")
    def __call__(self, batch: Batch) -> Score:
        frame_of = self._frame_of_known_levels if self.skips_new_levels else self.builder.frame
        return reduce(Score.merge, (self._score(*block) for block in self.errors.of(batch, frame_of)))

    def _score(self, frame: ModelFrame, errors: Floats, inestimable: Mask | None) -> Score:
        score = Score.of(frame, errors, inestimable)
        if not self.skips_new_levels or frame.used is None:
            return score
        # A fold holds only rows that the whole fit used, so any that are unused here have an unknown level or value.
        lost = np.count_nonzero(~frame.used) if frame.frequency is None else frame.frequency[~frame.used].sum()
        return score._replace(unpredictable=score.unpredictable + int(lost))

    def _frame_of_known_levels(self, batch: Batch) -> ModelFrame:
        """The model frame, in which a row with a level that the fit has not seen is not used."""
        frame = self.builder.frame(batch)
        used = np.ones(batch.rows, bool) if frame.used is None else frame.used
        for index, coding in self.schema.codings.items():
            factor = frame.inputs[self.builder.factors[index].input]
            assert isinstance(factor, Factor)
            used &= coding.codes(factor) >= 0
        if not used.all():
            frame.used = used
        return frame
