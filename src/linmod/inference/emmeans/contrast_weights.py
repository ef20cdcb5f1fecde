"""The weights that each kind of contrast gives to the means of a factor's levels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.printing.phrases import listed

_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")
_ROUNDING = 1e-12  # of the sum of the weights' sizes


class Contrasts(NamedTuple):
    names: list[str]
    weights: Floats  # a row for each contrast, and a column for each level

    def totals(self) -> Floats:
        """The sum of each row, which is exactly zero if only rounding makes it otherwise."""
        totals = self.weights.sum(axis=1)
        return np.where(np.abs(totals) > _ROUNDING * np.abs(self.weights).sum(axis=1), totals, 0.0)


class Kind(NamedTuple):
    adjustment: str  # the default of emmeans
    note: str = ""


KINDS = {
    "poly": Kind("none", "Polynomials with whole-number weights, which take the levels as equally spaced in {order}."),
    "consec": Kind("mvt"),
    "eff": Kind("BH", "An effect compares a level's mean with the plain average of all the levels' means."),
}


def kind_of(contrasts: Any) -> Kind:
    if isinstance(contrasts, Mapping) and contrasts:
        return Kind("none")
    if isinstance(contrasts, str) and contrasts in KINDS:
        return KINDS[contrasts]
    raise LinmodError(
        f"contrasts must be {', '.join(map(repr, KINDS))} or a dict such as {{'name': [1, -1, 0]}}, not {contrasts!r}. "
        "For all pairs, or for a control, use pairs()."
    )


def contrasts_of(contrasts: Any, levels: Sequence[str], operator: str) -> Contrasts:
    """`operator` joins two levels' names, as " - " does."""
    count = len(levels)
    if isinstance(contrasts, Mapping):
        return Contrasts(list(map(str, contrasts)), np.array([_custom(*each, levels) for each in contrasts.items()]))
    if contrasts == "poly":
        weights = _polynomials(count)
        return Contrasts(list(_DEGREES[: len(weights)]), weights)
    if contrasts == "eff":
        return Contrasts([f"{level} effect" for level in levels], np.eye(count) - 1 / count)
    names = [f"{later}{operator}{earlier}" for earlier, later in itertools.pairwise(levels)]
    return Contrasts(names, np.diff(np.eye(count), axis=0))


def against_control(control: int, levels: Sequence[str], operator: str) -> Contrasts:
    weights = np.delete(np.eye(len(levels)), control, axis=0)
    weights[:, control] = -1
    names = [f"{level}{operator}{levels[control]}" for place, level in enumerate(levels) if place != control]
    return Contrasts(names, weights)


def _custom(name: Any, given: Any, levels: Sequence[str]) -> Floats:
    try:
        weights = np.array(given, np.float64)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if weights.shape != (len(levels),) or not np.isfinite(weights).all() or not weights.any():
        raise LinmodError(
            f"The contrast {name!r} needs a list of {len(levels)} numbers, not all zero, for {listed(levels, 12)}."
        )
    return weights


def _polynomials(count: int) -> Floats:
    """Orthogonal polynomials on equally spaced points, each in its smallest whole numbers, by exact arithmetic."""
    points = np.array(range(1 - count, count, 2), object)
    rows = [np.ones(count, object), points // math.gcd(*points)]
    while len(rows) <= min(count - 1, len(_DEGREES)):
        raised, before = points * rows[-1], rows[-2]  # by symmetry, `raised` is orthogonal to all the others
        row = raised * (before @ before) - before * (raised @ before)
        rows.append(row // math.gcd(*row))
    return np.array(rows[1:], np.float64)
