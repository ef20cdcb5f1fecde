"""How far the rounding of the cross-products can have moved a solution. `accuracy` says how far is too far.

Entry (i, j) is off by about u·dᵢ·dⱼ, where u is the unit roundoff and d holds the column norms. The estimates
here carry that through to first order, taking the errors as independent.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from linmod.arrays import ROUNDOFF, Floats
from linmod.solver.problem import Problem
from linmod.solver.stacks import PerProblem, at_most, for_each_entry, largest, own_part

_TINY = 1e-300  # added to a divisor that may be zero

# Batches are added in runs, and then the runs in turn. The errors of both walk at random, and each has added one
# roundoff's worth of variance after so many rows. That of a run stops growing when the run ends.
_ROWS_IN_A_RUN, _ROWS_PER_ROUNDOFF_OF_RUNS = 1e7, 6e8

# Past so many columns, lengths are measured in a random projection. That is close enough, and spares a matrix product
# as dear as six factorisations.
_MOST_COLUMNS_IN_FULL, _PROJECTED_COLUMNS = 400, 64


class ErrorEstimate(NamedTuple):
    """The rounding errors of a solution, or of each in a stack.

    Those that depend on the residual variance take it as an argument, since a pass over the rows may refine it.
    """

    roundoff: PerProblem  # the relative error of one cross-product
    scale: PerProblem  # the norm of the terms that cancel to give the residuals
    conditioning: PerProblem  # about the square of the scaled condition number
    unscaled_errors: Floats  # of the coefficients of X as the problem holds it, which is times its `units`
    sensitivities: Floats  # how much the coefficients and then the effects magnify errors, in unscaled standard errors
    sizes: Floats  # the absolute values of the coefficients and effects, in the same units

    def estimate_error(self, sigma: PerProblem, leeway: PerProblem = math.inf) -> PerProblem:
        """The worst error in a coefficient or effect, relative to the larger of itself and its standard error.

        The standard error counts for at most `leeway` times the estimate.
        """
        sizes = self.sizes + _TINY
        standard_errors = np.minimum(for_each_entry(leeway) * sizes, for_each_entry(sigma))
        return self.roundoff * self.scale * largest(self.sensitivities / np.maximum(sizes, standard_errors), 0.0)

    def variance_error(self) -> PerProblem:
        """The worst relative error in an unscaled variance."""
        return self.roundoff * self.conditioning

    def rss_error(self, rss: PerProblem) -> PerProblem:
        """The relative error in a residual sum of squares that came from the cross-products."""
        return self.roundoff * self.scale * self.scale / (rss + _TINY)

    def measured_rss_error(self, rss: PerProblem) -> PerProblem:
        """The same for one summed over the rows: each residual is rounded, and the coefficients are a little off."""
        cancellation = self.roundoff * self.scale / (rss**0.5 + _TINY)
        return cancellation + cancellation * cancellation * self.conditioning

    def single(self, index: int) -> ErrorEstimate:
        """That of one solution of a stack."""
        numbers = [own_part(values, index, axes=0) for values in (self.roundoff, self.scale, self.conditioning)]
        roundoff, scale, conditioning = numbers
        sensitivities = own_part(self.sensitivities, index, axes=1)
        unscaled_errors = own_part(self.unscaled_errors, index, axes=1)
        return ErrorEstimate(roundoff, scale, conditioning, unscaled_errors, sensitivities, self.sizes[index])


def estimate_errors(
    problem: Problem, scaled: Floats, root: Floats, estimates: Floats, effects: Floats
) -> ErrorEstimate:
    """The errors of `estimates` and `effects`, where `root @ root.T` is the inverse of X'X.

    `scaled` has a row for each column of Q and then for each response's residuals. The row holds the multipliers
    that make it from the factored columns, if those are scaled to unit norm.
    """
    rows = problem.observations.summed
    roundoff = ROUNDOFF**2 if problem.has_32_digits else ROUNDOFF
    roundoff *= (1 + at_most(rows / _ROWS_IN_A_RUN, 1) + rows / _ROWS_PER_ROUNDOFF_OF_RUNS) ** 0.5
    if scaled.shape[-1] > _MOST_COLUMNS_IN_FULL:
        shape = scaled.shape[-1], _PROJECTED_COLUMNS
        scaled = scaled @ np.random.default_rng(0).normal(0, _PROJECTED_COLUMNS**-0.5, shape)
    size, rank = root.shape[-2:]
    unscaled_errors = np.sqrt(np.vecdot(root, root)) + _TINY
    influence = np.concatenate([root @ scaled[..., :rank, :] / unscaled_errors[..., None], scaled], axis=-2)
    lengths = np.sqrt(np.vecdot(influence, influence))
    sensitivities = lengths[..., : size + rank]
    sizes = np.abs(np.concatenate([estimates / unscaled_errors, effects], axis=-1))
    scale = lengths.item(-1) if sizes.ndim == 1 else lengths[..., size + rank :].ravel()
    return ErrorEstimate(roundoff, scale, largest(sensitivities, 1.0) ** 2, unscaled_errors, sensitivities, sizes)
