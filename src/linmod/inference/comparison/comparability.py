"""Whether models were fitted to the same rows, response and weights, without which they cannot be compared."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linmod.data import Batch
from linmod.data.hashing import mixed
from linmod.design.model_frame import FrameBuilder, ModelFrame, split
from linmod.errors import LinmodError
from linmod.fit import Fit, OncePerFit
from linmod.options import array_column

_AGREEMENT = 1e-9  # the relative difference within which two sums of squares count as equal
_BLOCK_ROWS = 32_768
_SAME_ROWS = "Fit both to the same data, with a subset such as '!is.na(x)' if only one has a variable with gaps."


class _Digest(NamedTuple):
    """Sums of hashes over the rows, so that they do not depend on how the rows fall into batches."""

    unplaced: int  # the number of rows whose position is not known, as on a cluster
    left_out: int  # the hashes of the positions of the rows that are not used
    weights: int
    responses: int
    placed: int  # the hashes of each response and weight together with its position


def require_comparable(fits: Sequence[Fit]) -> None:
    for number, fit in enumerate(fits[1:], 2):
        if fault := _difference(fits[0], fit):
            raise LinmodError(f"Models 1 and {number} cannot be compared: {fault}")


def same_offsets(first: Fit, second: Fit) -> bool:
    return _offset_labels(first) == _offset_labels(second)


def _offset_labels(fit: Fit) -> list[str]:
    specification = fit.specification
    return sorted(offset.label for offset in specification.offsets)


def _difference(first: Fit, second: Fit) -> str | None:
    rows = first.nobs, second.nobs
    if rows[0] != rows[1]:
        return f"they were fitted to different rows, {rows[0]:,} and {rows[1]:,} of them. {_SAME_ROWS}"
    if _plainly_alike(first, second):
        return None
    responses = first.terms.response.label, second.terms.response.label
    same_rows, same_responses = True, _same_totals(first, second)
    same_weights = math.isclose(first.counts.log_weights, second.counts.log_weights, abs_tol=1e-12 * rows[0])
    if first.source is None or second.source is None:
        same_responses &= responses[0] == responses[1]
    else:
        one, other = _digest(first), _digest(second)
        # Positions mean nothing if one model's data was filtered beforehand.
        aligned = first.counts.rows == second.counts.rows and not (one.unplaced or other.unplaced)
        same_rows = not aligned or one.left_out == other.left_out
        same_weights &= one.weights == other.weights
        same_responses &= one.responses == other.responses and (not aligned or one.placed == other.placed)
    if not same_rows:
        return f"they were fitted to different rows, though each has {rows[0]:,}. {_SAME_ROWS}"
    if not same_weights:
        return "they have different weights, or different rows. Give both the same."
    if same_responses:
        return None
    if responses[0] != responses[1]:
        return f"they have different responses, {responses[0]} and {responses[1]}. Give both the same."
    return f"they were fitted to different rows, or to different values of {responses[0]} or the weights. {_SAME_ROWS}"


def _plainly_alike(first: Fit, second: Fit) -> bool:
    """Whether the fits have the same data, response and options and no missing rows, so that no pass need check."""
    one, other = first.options, second.options
    return (
        first.dataset is not None
        and first.dataset is second.dataset
        and not (first.counts.missing or second.counts.missing)
        and one.env is other.env
        and first.specification.response == second.specification.response
        and (one.weights, one.frequency, one.subset, one.levels, one.ordered)
        == (other.weights, other.frequency, other.subset, other.levels, other.ordered)
        and all(other.arrays.get(name) is values for name, values in one.arrays.items())
    )


def _same_totals(first: Fit, second: Fit) -> bool:
    """Whether the response has the same sum of squares about zero, and about its mean if both fits tell that."""
    # The totals are those of the response less its offset, and every array for an offset has the same label.
    if not same_offsets(first, second) or first.options.offset == f"`{array_column('offset')}`":
        return True

    def total(fit: Fit, start: int) -> float:
        if fit.absorbed:
            return fit.absorbed.total_squares
        effects = fit.effects[start:]
        return float(effects @ effects) + fit.rss

    # The first effect is the mean's.
    starts: tuple[int, ...] = (0, 1) if first.terms.intercept and second.terms.intercept else (0,)
    if first.absorbed or second.absorbed:  # such a fit tells only the sum about the mean
        starts = (1,) if first.terms.has_constant and second.terms.has_constant else ()
    noise = 1e-30 * total(first, 0)
    return all(math.isclose(total(first, i), total(second, i), rel_tol=_AGREEMENT, abs_tol=noise) for i in starts)


@OncePerFit
def _digest(fit: Fit) -> _Digest:
    complete = fit.counts.observations == fit.counts.rows
    sums = fit.data("A comparison")[1].reduce(partial(_hash_batch, fit.schema.builder, complete), operator.add)
    return _Digest(*sums.tolist())


@np.errstate(all="ignore")
def _hash_batch(builder: FrameBuilder, complete: bool, batch: Batch) -> NDArray[np.uint64]:
    sums = np.zeros(len(_Digest._fields), np.uint64)
    for part in split(batch, _BLOCK_ROWS):
        sums += _hash_frame(builder.frame(part, screened=not complete), complete)
    return sums


def _hash_frame(frame: ModelFrame, complete: bool) -> NDArray[np.uint64]:
    assert frame.response is not None
    start, rows = frame.batch.start or 0, frame.batch.rows
    positions = np.arange(2 * start + 1, 2 * (start + rows), 2, dtype=np.uint64)  # odd, so a product loses no bits
    observed = slice(None) if complete else frame.used_weights() > 0
    left_out = 0 if isinstance(observed, slice) else mixed(positions[~observed]).sum()
    # Adding zero turns -0.0 into 0.0. A weight of one hashes to zero, as if there were no weights.
    values, weights = np.add(frame.response[observed], 0.0, dtype=np.float64).view(np.uint64), np.zeros(1, np.uint64)
    if frame.weights is not None:
        weights = mixed(frame.weights[observed].astype(np.float64).view(np.uint64) ^ np.float64(1).view(np.uint64))
    values = mixed(values + weights)
    unplaced = rows if frame.batch.start is None else 0
    return np.array([unplaced, left_out, weights.sum(), values.sum(), values @ positions[observed]], np.uint64)
