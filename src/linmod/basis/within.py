"""The working columns of a model with absorbed effects: each less the effects that fit it best.

By Frisch, Waugh and Lovell, the regression on these *within* columns has the estimates and residuals of the one with a
dummy for every level. So all that follows the basis is the same as for any model without an intercept. Taking off
effects leaves no column sparse, so here every working column is a dense one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.block import Block
from linmod.basis.cell_sums import CellSums
from linmod.basis.working_basis import Basis
from linmod.data import Source
from linmod.design.absorbed_levels import AbsorbedLevels
from linmod.design.model_frame import ModelFrame
from linmod.design.predictor_values import Points
from linmod.solver.absorb.level_graph import Parts
from linmod.solver.absorb.leverages import Leverages
from linmod.solver.double_double import DoubleDouble, Reals, rounded
from linmod.solver.problem import Observations, Problem
from linmod.solver.responses import column_norms

# What the effects leave of a column is only the rounding of the solve if it is under this share of the column.
_NOISE_IN_PREDICTOR, _NOISE_IN_RESPONSE = 1e-11, 1e-16
# `tol` applies to a column's norm about its centre, or to this share of its norm about zero if that is more. So a
# timestamp is kept, but not a constant with rounding noise.
_SHARE_OF_UNCENTRED = 1e-3
_UNCONNECTED = 1e-6  # a sum of the null probe's effects, whose size is about 1


@dataclass(frozen=True, eq=False)
class Absorbed:
    """What a fit tells of its absorbed effects. It holds nothing of any one level."""

    labels: tuple[str, ...]
    level_counts: tuple[int, ...]  # in the rows that are fitted
    rank: int  # of the effects' dummies
    rank_is_exact: bool  # or else it is an upper bound
    singletons: int  # rows that were dropped for being alone in a level
    weight: float  # the total of the fitted rows
    means: Floats  # of the working columns before absorbing
    squares: Floats  # their sums of squares about those means

    @property
    def total_squares(self) -> float:
        """The response's weighted sum of squares about its mean."""
        return float(self.squares[-1])


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """The effects that fit each working column. Each list has an entry for each absorbed factor."""

    levels: AbsorbedLevels
    is_fitted: list[Mask]  # for each level, whether it has rows that are fitted
    leverages: Leverages | None
    values: list[Floats]  # a row for each working column, and a column for each level
    corrections: list[Floats] | None  # their low digits, if they explain so much that they must be taken off exactly
    null_probe: list[Floats] | None  # see `LevelSystem.null_probe`
    parts: list[Parts]  # of the first factor with each later one
    is_whole: bool = True  # not in a loaded model, whose `values` serve only for its own predictions

    def combined(self, vectors: Floats) -> list[Floats]:
        """The effects that fit a combination of the working columns, or each of several in the rows of `vectors`."""
        values = [vectors @ own for own in self.values]
        for own, corrections in zip(values, self.corrections or (), strict=False):
            own += vectors @ corrections
        return values

    def recoded(self, transformation: Reals, constants: Floats) -> LevelEffects:
        """The effects that fit the working columns times `transformation`, plus `constants`."""
        if self.corrections is None:
            values = self.combined(rounded(transformation).T)
            values[0] += constants[:, None]
            return replace(self, values=values)
        exact = [transformation.T @ each for each in map(DoubleDouble, self.values, self.corrections)]
        exact[0] = exact[0] + constants[:, None]
        return replace(self, values=[each.high for each in exact], corrections=[each.low for each in exact])

    def unconnected(self, codes: Sequence[Integers]) -> Mask | None:
        """The rows whose levels were each fitted, but whose effects have no estimable sum. None if none can be so."""
        if self.null_probe is None:
            return None
        sums: Floats = np.sum(list(map(np.take, self.null_probe, codes)), axis=0)
        return np.abs(sums) > _UNCONNECTED

    def codes(self, frame: ModelFrame) -> tuple[list[Integers], Mask | None]:
        """Each factor's codes, and the rows whose effects are all known; None if every row's are."""
        codes, known = self.levels.find(frame.absorbed), []
        for own, is_fitted in zip(codes, self.is_fitted, strict=True):
            if own.size and own.min() < 0:
                known.append(own >= 0)
                np.maximum(own, 0, out=own)
            if not is_fitted.all():
                known.append(is_fitted.take(own))
        if not frame.responses and (unconnected := self.unconnected(codes)) is not None:
            known.append(~unconnected)
        elif frame.weights is not None and (unconnected := self.unconnected(codes)) is not None:
            known.append(~unconnected | (frame.weights > 0))  # a row with a weight of zero connects nothing
        mask = reduce(np.logical_and, known) if known else None
        return codes, None if mask is None or mask.all() else mask


@dataclass(slots=True)
class WithinBasis(Basis):
    """A basis whose blocks have the effects taken off. Rows whose effects are not known count as unused."""

    absorbed: Absorbed = field(kw_only=True)
    effects: LevelEffects | None = field(kw_only=True)  # None in a model that was saved without them

    @classmethod
    def of(cls, basis: Basis, absorbed: Absorbed, effects: LevelEffects | None) -> WithinBasis:
        return cls(basis.plan, basis.centres, basis.scales, basis.gaps, absorbed=absorbed, effects=effects)

    @property
    def cell_sums(self) -> CellSums:
        return self.plan.cell_sums.all_dense

    def block(self, frame: ModelFrame, double_double: bool = False) -> Block:
        return self.less_effects(self.block_with_effects(frame, double_double), double_double)

    def block_with_effects(self, frame: ModelFrame, double_double: bool = False) -> Block:
        """The first half of `block`: the working columns as they are, and the codes of the rows' levels."""
        assert self.effects is not None
        codes, known = self.effects.codes(frame)
        if known is not None:
            frame.unknown_effects = ~known if frame.used is None else frame.used & ~known
            frame.used = known if frame.used is None else frame.used & known
        block = Basis.block(self, frame, double_double or self.effects.corrections is not None).all_dense()
        block.effect_codes = codes
        return block

    def less_effects(self, block: Block, double_double: bool = False) -> Block:
        """The second half, which uses up `block`."""
        assert self.effects is not None
        dense, codes, used = block.dense, block.effect_codes, block.frame.used
        response = rounded(dense)[-1].copy()
        if isinstance(dense, DoubleDouble):
            for values in (self.effects.values, self.effects.corrections or ()):
                for own, at in zip(values, codes, strict=False):
                    dense = dense - own.take(at, axis=1)
            block.dense, block.padded = dense if double_double else rounded(dense), None
        else:
            for own, at in zip(self.effects.values, codes, strict=True):
                for column, effects in zip(dense, own, strict=True):
                    column -= effects.take(at)
        response -= rounded(block.dense)[-1]
        response += self.centres[0]
        block.absorbed_response = response
        if used is not None:
            unused = np.flatnonzero(~used)
            block.dense[:, unused] = 0.0
            response[unused] = 0.0
        return block

    def problem(self, gram: Reals, observations: Observations) -> Problem:
        absorbed = self.absorbed
        norms = np.sqrt(absorbed.squares)
        noise = np.append(np.full(len(norms) - 1, _NOISE_IN_PREDICTOR), _NOISE_IN_RESPONSE) * norms
        if (explained := column_norms(gram) <= noise).any():
            gram = gram * np.outer(~explained, ~explained).astype(np.float64)
        about_zero = np.abs(absorbed.means - self.constants()) * np.sqrt(absorbed.weight)
        full_norms = np.maximum(norms, _SHARE_OF_UNCENTRED * about_zero * (self.centring.degrees == 1))
        problem = Basis.problem(self, gram, observations._replace(absorbed=absorbed.rank))
        return replace(problem, full_norms=full_norms)

    def with_grids(self, source: Source) -> Basis:
        """Columns are judged by their norms before absorbing, which are centred already and need no evidence."""
        return self

    def constants(self) -> Floats:
        """What centring adds to each working column beyond `from_model`, which has no intercept to add it by."""
        constants: Floats = _at_origin(self) - _at_origin(self.uncentred()) @ self.from_model()
        return constants

    def recoded(self, new: Basis, transformation: Reals) -> Basis:
        matrix, absorbed = rounded(transformation), self.absorbed
        constants = _at_origin(new) - _at_origin(self) @ matrix
        # The sums of squares are exact for a column that is one of the old, and else upper bounds.
        means, squares = absorbed.means @ matrix + constants, (np.sqrt(absorbed.squares) @ np.abs(matrix)) ** 2
        effects = self.effects.recoded(transformation, constants) if self.effects and self.effects.is_whole else None
        return WithinBasis.of(new, replace(absorbed, means=means, squares=squares), effects)

    def weighted_totals(self, points: Points, weights: Floats, groups: Integers, size: int) -> Floats:
        """The points take the average effect. The response's place holds the multiplier of its mean."""
        totals = Basis.weighted_totals(self, points, weights, groups, size)
        if points.rates is None:
            totals[:, -1] = np.bincount(groups, weights, size)
            totals[:, :-1] -= totals[:, -1:] * self.absorbed.means[:-1]
        return totals

    @property
    def response_mean(self) -> float:
        return float(self.absorbed.means[-1] + self.centres[0])


def _at_origin(basis: Basis) -> Floats:
    """The working columns before absorbing, where every number is zero and every factor at its first level."""
    columns: Floats = Basis(basis.plan, basis.centres, basis.scales).linear_functions(Points(1))[0]
    columns[-1] = -basis.centres[0]
    return columns
