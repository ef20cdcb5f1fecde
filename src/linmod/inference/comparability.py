"""Whether models were fitted to the same rows, response and weights, without which they cannot be compared."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linmod.errors import LinmodError
from linmod.fitting.fit import Fit
from linmod.fitting.rows import Rows

_AGREEMENT = 1e-9
_SAME_ROWS = "Fit both to the same data, with a subset such as '!is.na(x)' if only one has a variable with gaps."


class _Digest(NamedTuple):
    """Sums of hashes over the observations, so that they do not depend on how the rows fall into batches."""

    positions: int
    weights: int
    responses: int
    placed: int  # of each response and weight together with its position


def require_comparable(fits: Sequence[Fit]) -> None:
    for number, fit in enumerate(fits[1:], 2):
        if fault := _difference(fits[0], fit):
            raise LinmodError(f"Models 1 and {number} cannot be compared: {fault}")


def same_offsets(first: Fit, second: Fit) -> bool:
    labels = (sorted(offset.label for offset in fit.structure.specification.offsets) for fit in (first, second))
    return next(labels) == next(labels)


def _difference(first: Fit, second: Fit) -> str | None:
    rows = first.counts.observations, second.counts.observations
    if rows[0] != rows[1]:
        return f"they were fitted to different rows, {rows[0]:,} and {rows[1]:,} of them. {_SAME_ROWS}"
    if _plainly_alike(first, second):
        return None
    responses = first.terms.response.label, second.terms.response.label
    if first.source is None or second.source is None:
        same_rows, same_responses = True, responses[0] == responses[1] and _same_totals(first, second)
        same_weights = math.isclose(first.counts.log_weights, second.counts.log_weights, abs_tol=1e-12 * rows[0])
    else:
        one, other = _digest(first), _digest(second)
        # Positions mean nothing if one model's data was filtered beforehand, or lives on a cluster.
        aligned = first.counts.rows == second.counts.rows and one.positions and other.positions
        same_rows = not aligned or one.positions == other.positions
        same_weights = one.weights == other.weights
        same_responses = one.responses == other.responses and (not aligned or one.placed == other.placed)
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
    """As after `update`, when no row is missing: then no pass is needed."""
    one, other = first.options, second.options
    return (
        first.dataset is not None
        and first.dataset is second.dataset
        and not (first.counts.missing or second.counts.missing)
        and first.structure.specification.response == second.structure.specification.response
        and (one.weights, one.subset, one.levels, one.ordered)
        == (other.weights, other.subset, other.levels, other.ordered)
        and all(other.arrays.get(name) is values for name, values in one.arrays.items())
    )


def _same_totals(first: Fit, second: Fit) -> bool:
    """Whether the response has the same sum of squares about zero, and about its mean if both fits tell that."""
    if not same_offsets(first, second):
        return True

    def total(fit: Fit, start: int) -> float:
        effects = fit.solution.effects[start:]
        return float(effects @ effects) + fit.solution.rss

    starts = range(1 + (first.terms.intercept and second.terms.intercept))
    return all(math.isclose(total(first, start), total(second, start), rel_tol=_AGREEMENT) for start in starts)


def _digest(fit: Fit) -> _Digest:
    if "digest" not in fit.cache:
        fit.cache["digest"] = _Digest(*fit.scanner("A comparison").reduce(_hash_sums).tolist())
    digest: _Digest = fit.cache["digest"]
    return digest


def _hash_sums(rows: Rows) -> NDArray[np.uint64]:
    frame, start = rows.frame, rows.frame.batch.start
    assert frame.response is not None
    weights = frame.used_weights()
    observed = np.flatnonzero(weights)
    hashed_weights = _mix(weights[observed].view(np.uint64))
    # Adding zero turns -0.0 into 0.0.
    values = _mix(np.add(frame.response[observed], 0.0, dtype=np.float64).view(np.uint64) + hashed_weights)
    positions = np.zeros_like(values) if start is None else _mix((observed + (start + 1)).astype(np.uint64))
    return np.array([each.sum() for each in (positions, hashed_weights, values, _mix(values ^ positions))], np.uint64)


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Spread every bit over the whole word. The arithmetic wraps around."""
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> np.uint64(32))
