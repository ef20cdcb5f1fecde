"""The QR factors of a submodel, updated as columns leave and enter it. A move costs p², where a solve costs p³.

Each column is held by its coordinates along the Q of an anchor: a solved model that has them all. Moves only rotate
those coordinates, so rounding grows with the condition number and not with its square. Nothing doubtful is decided
here: if a column is nearly aliased or digits might be lost, `UpdateInDoubtError` sends the caller to `solve`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dgeqrf, dormqr, dtpmqrt, dtpqrt, dtrtri

from linmod.arrays import Floats, Integers, Mask
from linmod.solver import accuracy
from linmod.solver.double_double import combine, rounded
from linmod.solver.rank import RESOLUTION
from linmod.solver.solution import Solution

# A remainder is clearly something if it is this many times the most that `rank` could take for nothing.
_CLEARANCE = 2
# It is clearly nothing under this share of its column, which is too little to show in a sum of squares.
_NOTHING = 1e-11
_PANEL = 16  # the columns that LAPACK reflects at once


class UpdateInDoubtError(ArithmeticError):
    """Updated factors cannot be trusted with this question."""


@dataclass(frozen=True, eq=False)
class Anchor:
    """A solved model, as its submodels see it. Arrays have an entry for each column of its problem."""

    solution: Solution
    coordinates: Floats  # of the columns less any intercept's share, each over a bound on its norm
    coefficients: Floats  # of those columns; zero where aliased
    least_remainders: Floats  # those that no rule could take for nothing

    @classmethod
    def of(cls, solution: Solution, intercept: bool) -> Anchor:
        problem, columns = solution.problem, solution.columns
        if not _dependences_are_exact(solution) or solution.rank <= intercept:
            raise UpdateInDoubtError
        to_model = problem.to_model[:, columns]
        if intercept:  # it is in every submodel, and its share of a column far from zero would swamp the rest
            to_model[0] = 0.0
        coordinates = np.zeros((solution.rank - intercept, len(problem.gram) - 1), order="F")
        root = solution.working_root[:, int(intercept) :]
        coordinates[:, columns] = rounded(combine(root.T, combine(problem.gram, to_model)))
        norms = np.zeros(coordinates.shape[1])
        norms[columns] = problem.norms @ np.abs(rounded(to_model))
        coefficients = np.zeros(len(norms))
        coefficients[columns] = np.nan_to_num(solution.coefficients)
        coefficients *= norms if problem.units is None else norms / problem.units
        norms[norms == 0] = math.inf
        least = np.maximum(RESOLUTION, problem.tolerance * problem.model_norms[:-1] / norms)
        return cls(solution, coordinates / norms, coefficients, _CLEARANCE * least)

    def factors(self, kept: Integers) -> UpdatedFactors:
        """Those of the submodel with these independent columns, which leave out any intercept."""
        everything = np.arange(len(self.coefficients))
        empty = UpdatedFactors(self, kept[:0], everything, np.empty((0, 0)), self.coordinates)
        return empty.with_columns(kept)


def _dependences_are_exact(solution: Solution) -> bool:
    """Whether the aliased columns lie within the others. A float64 fit is accepted only if its rows confirm that."""
    gram, null_space = solution.problem.gram, solution.null_space
    if not null_space.size or not solution.problem.has_32_digits:
        return True
    squares = (null_space * rounded(combine(gram, null_space))).sum(axis=0)
    sizes = (np.abs(null_space) * solution.problem.norms[:, None]).max(axis=0)
    return bool((squares <= (_NOTHING * sizes) ** 2).all())


@dataclass(frozen=True, eq=False)
class UpdatedFactors:
    """The anchor's columns in coordinates whose first k span the first k `kept` columns, for every k."""

    anchor: Anchor
    kept: Integers
    others: Integers  # the columns that the submodel lacks, or has as aliased ones
    upper: Floats  # the kept columns
    rest: Floats  # the others

    def with_columns(self, added: Integers) -> UpdatedFactors:
        """These factors with some of the `others` kept."""
        if not len(added):
            return self
        rank, positions = len(self.kept), self._positions[added]
        if rank + len(added) > len(self.rest):
            raise UpdateInDoubtError
        entering, rest = self.rest[:, positions], np.delete(self.rest, positions, axis=1)
        reflectors, scales, _, _ = dgeqrf(entering[rank:], lwork=64 * len(added))
        if rest.size:
            rest[rank:] = dormqr("L", "T", reflectors, scales, rest[rank:], 64 * rest.shape[1])[0]
        upper = np.zeros((rank + len(added),) * 2, order="F")
        upper[:rank, :rank], upper[:rank, rank:] = self.upper, entering[:rank]
        upper[rank:, rank:] = np.triu(reflectors[: len(added)])
        kept, others = np.append(self.kept, added), np.delete(self.others, positions)
        return replace(self, kept=kept, others=others, upper=upper, rest=rest)

    def without_columns(self, dropped: Integers) -> UpdatedFactors:
        """These factors without a run of the `kept` columns."""
        if not len(dropped):
            return self
        start, rank = self._positions[dropped[0]], len(self.kept) - len(dropped)
        stop, old = start + len(dropped), self.upper
        rest = np.zeros((len(self.rest), len(dropped) + len(self.others)), order="F")
        rest[: len(old), : len(dropped)], rest[:, len(dropped) :] = old[:, start:stop], self.rest
        upper = np.zeros((rank, rank), order="F")
        upper[:start, :start], upper[:start, start:] = old[:start, :start], old[:start, stop:]
        if start < rank:
            # The dropped columns' rows are folded into the triangle below them, and then come last.
            panel = min(_PANEL, rank - start)
            upper[start:, start:], reflectors, scales, _ = dtpqrt(0, panel, old[stop:, stop:], old[start:stop, stop:])
            turned = dtpmqrt(0, reflectors, scales, rest[stop : len(old)], rest[start:stop], trans="T")
            rest[start:rank], rest[rank : len(old)], _ = turned
        kept, others = np.delete(self.kept, slice(start, stop)), np.append(dropped, self.others)
        return replace(self, kept=kept, others=others, upper=upper, rest=rest)

    def kept_among(self, columns: Integers) -> Integers:
        return columns[self._is_kept[columns]]

    @cached_property
    def rss(self) -> float:
        residuals = self._omitted[len(self.kept) :]
        return self.anchor.solution.rss + float(residuals @ residuals)

    def checked(self, limit: float) -> UpdatedFactors:
        """These factors, if every kept column is clearly independent and the error in an effect is under `limit`."""
        self._require_accuracy(self._inflations, self.anchor.least_remainders[self.kept], limit)
        return self

    def losses(self, groups: Sequence[Integers], aliased: Integers) -> tuple[Integers, Floats]:
        """The degrees of freedom and sum of squares lost with each group, if the submodel has these `aliased` too."""
        rank = len(self.kept)
        coefficients = self.anchor.coefficients[self.kept] + self._root @ self._omitted[:rank]
        multiples = self._root @ self.rest[:rank, self._positions[aliased]]
        df, sumsq = np.zeros(len(groups), np.intp), np.zeros(len(groups))
        for members, columns in _by_width([self.kept_among(group) for group in groups] if len(aliased) else groups):
            # A coefficient's row of the root is the direction that only its own column supplies.
            rows = self._positions[columns]
            inverses = np.linalg.inv(_triangles(self._root[rows])).mT
            lost = np.vecdot(inverses, coefficients[rows][:, None])
            df[members], sumsq[members] = rows.shape[1], np.vecdot(lost, lost)
            # An aliased column that stays can supply such a direction too.
            supplied = inverses @ multiples[rows]
            for i in np.flatnonzero((np.abs(supplied) > _NOTHING).any(axis=(1, 2))):
                stay = ~np.isin(aliased, groups[members[i]])
                _, left = self._split(lost[i], supplied[i][:, stay], aliased[stay])
                df[members[i]], sumsq[members[i]] = len(left), left @ left
        return df, sumsq

    def gains(self, groups: Sequence[Integers]) -> tuple[Integers, Floats, Floats]:
        """The degrees of freedom and sum of squares that each group of `others` adds, and the residual sum with it."""
        rank, least = len(self.kept), self.anchor.least_remainders
        residuals, remainders = self._omitted[rank:], self.rest[rank:].T
        df, sumsq, unexplained = np.zeros(len(groups), np.intp), np.zeros(len(groups)), np.zeros(len(groups))
        for members, columns in _by_width(groups):
            # With the residuals as a last column, a triangle holds their effects and then the norm of what is left.
            width = columns.shape[1]
            stack = np.zeros((len(members), width + 1, max(len(residuals), width + 1)))
            stack[:, :width, : len(residuals)] = remainders[self._positions[columns]]
            stack[:, width, : len(residuals)] = residuals
            triangles = _triangles(stack)
            effects, sizes = triangles[:, :width, width], np.abs(triangles.diagonal(0, 1, 2)[:, :width])
            df[members], sumsq[members] = width, np.vecdot(effects, effects)
            unexplained[members] = triangles[:, width, width] ** 2
            is_clear = (sizes > least[columns]).all(axis=1)
            self._require_accuracy(1 / sizes[is_clear], least[columns[is_clear]])
            for i in np.flatnonzero(~is_clear):
                gained, left = self._split(effects[i], triangles[i, :width, :width], columns[i])
                df[members[i]], sumsq[members[i]] = len(gained), gained @ gained
                unexplained[members[i]] += left @ left
        return df, sumsq, self.anchor.solution.rss + unexplained

    def _split(self, effects: Floats, remainders: Floats, columns: Integers) -> tuple[Floats, Floats]:
        """`effects`, rotated into those that the `remainders` of some columns span and those that they leave."""
        directions, sizes, _ = np.linalg.svd(remainders)
        sizes = sizes[sizes > _NOTHING]
        involved = columns[(np.abs(remainders) > _NOTHING).any(axis=0)]
        self._require_accuracy(1 / sizes, self.anchor.least_remainders[involved].max(initial=0.0))
        rotated = effects @ directions
        return rotated[: len(sizes)], rotated[len(sizes) :]

    def _require_accuracy(
        self, inflations: Floats, least_remainders: Floats, limit: float = accuracy.RANKING_LIMIT
    ) -> None:
        """`inflations` are the inverses of some columns' remainders."""
        omitted, worst = self.anchor.coefficients[self.others], inflations.max(initial=1.0)
        error = accuracy.update_error(self.anchor.solution, self.rss, worst, math.sqrt(omitted @ omitted))
        if not (error < limit and (inflations * least_remainders < 1).all()):
            raise UpdateInDoubtError

    @cached_property
    def _omitted(self) -> Floats:
        """What the other columns supply to the anchor's fit. Unlike y, it holds no large effect that must cancel."""
        return self.rest @ self.anchor.coefficients[self.others]

    @cached_property
    def _root(self) -> Floats:
        root, failure = dtrtri(self.upper) if len(self.kept) else (self.upper, 0)
        if failure:
            raise UpdateInDoubtError
        return np.ascontiguousarray(root)

    @cached_property
    def _inflations(self) -> Floats:
        inflations: Floats = np.sqrt(np.vecdot(self._root, self._root))
        return inflations

    @cached_property
    def _positions(self) -> Integers:
        """Each column's position in `kept` or in `others`."""
        positions = np.empty(len(self.anchor.coefficients), np.intp)
        positions[self.kept], positions[self.others] = np.arange(len(self.kept)), np.arange(len(self.others))
        return positions

    @cached_property
    def _is_kept(self) -> Mask:
        is_kept = np.zeros(len(self.anchor.coefficients), bool)
        is_kept[self.kept] = True
        return is_kept


def _by_width(groups: Sequence[Integers]) -> Iterator[tuple[Integers, Integers]]:
    """For each width but zero, which groups have it, and a row of columns for each of those."""
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[len(group)].append(index)
    for width, indexes in members.items():
        if width:
            yield np.array(indexes), np.concatenate([groups[index] for index in indexes]).reshape(-1, width)


def _triangles(stack: Floats) -> Floats:
    """For each set of vectors in a stack, the R of their QR decomposition."""
    if stack.shape[1] == 1:
        norms: Floats = np.sqrt(np.vecdot(stack, stack))
        return norms[..., None]
    return np.asarray(np.linalg.qr(stack.mT, mode="r"))
