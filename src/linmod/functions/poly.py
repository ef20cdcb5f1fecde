"""`poly`: raw powers, and polynomials that are orthonormal over the rows.

Those follow a three-term recurrence, which takes one pass to learn. Each batch is reduced to its Gauss quadrature
rule: degree + 1 weighted points that give every polynomial product the same sum as the rows do. Rules merge by
pooling their points and reducing again. No power sums are formed, so a high degree or a far origin loses nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.data.batch import Batch
from linmod.data.passes import Pass, Plan, together
from linmod.formula.syntax import Call, Constant, Node, names_in
from linmod.functions.column_statistics import binary_unit, finite
from linmod.functions.evaluation import FUNCTIONS, Arguments, literals, shown
from linmod.functions.quantiles import Reader
from linmod.functions.values import Matrix, Value, columns

_HIGHEST_DEGREE = 100
_MOST_COLUMNS = 10_000
_FEW_POINTS = 1024
_WORST_OVERLAP = 0.01


@dataclass(frozen=True, slots=True)
class _Recurrence:
    """With t = x - centre: p[0] = 1 / norms[0], and norms[k+1] p[k+1] = (t - shifts[k]) p[k] - norms[k] p[k-1]."""

    centre: float
    shifts: Floats
    norms: Floats
    distinct: Floats  # Up to degree + 1 different values of x: a polynomial exists for each.

    def quadrature(self) -> tuple[Floats, Floats]:
        """The points, less the centre, and the square roots of their weights."""
        points, vectors = np.linalg.eigh(np.diag(self.shifts) + np.diag(self.norms[1:], -1))
        return points, self.norms[0] * np.abs(vectors[0])

    def is_stable(self) -> bool:
        """Whether the polynomials come out orthonormal. At a far outlier, each step multiplies the rounding error."""
        points, roots = self.quadrature()
        values = _recur(points, self.shifts[:-1].tolist(), self.norms.tolist()) * roots
        return bool(np.abs(values @ values.T - np.eye(len(values))).max() < _WORST_OVERLAP)


def _lanczos(values: Floats, centre: float, roots: Floats | float, steps: int) -> tuple[Floats, Floats]:
    """The shifts and norms of the recurrence for `values - centre`, whose weights have these square roots."""
    is_few = len(values) <= _FEW_POINTS
    # All the work is done in one array, since mapping in a new one can take longer than the arithmetic on it.
    room = np.empty((2 + (steps + 1 if is_few else 3), len(values)))
    points, multiple, basis = room[0], room[1], room[2:]  # of many points, only the last vectors are kept
    unit = binary_unit(np.subtract(values, centre, out=points))
    points /= unit
    basis[0] = roots
    shifts, norms = [], [math.sqrt(basis[0] @ basis[0])]
    basis[0] /= norms[0]
    for step in range(steps):
        before, current, following = (basis[(step + ahead) % len(basis)] for ahead in (-1, 0, 1))
        np.multiply(points, current, out=following)
        if step:
            following -= np.multiply(norms[-1], before, out=multiple)
        shifts.append(float(following @ current))
        if step + 1 == steps:
            break
        following -= np.multiply(shifts[-1], current, out=multiple)
        if is_few:  # Orthogonality decays as the steps use up the points, and here is cheap to restore.
            earlier = basis[: step + 1]
            following -= (earlier @ following) @ earlier
        if not (norm := math.sqrt(following @ following)):
            break
        norms.append(norm)
        following *= 1 / norm
    return np.array(shifts) * unit, np.array([norms[0], *(norm * unit for norm in norms[1:])])


def _recurrence_of(read: Reader, size: int, batch: Batch) -> _Recurrence | None:
    x = finite(read(batch))
    if not len(x):
        return None
    distinct = np.unique(x[: 8 * size])
    if len(distinct) < size:
        distinct = np.unique(x)
    distinct, centre = distinct[:size].copy(), float(x.mean())
    return _Recurrence(centre, *_lanczos(x, centre, 1.0, len(distinct)), distinct)


def _merge(size: int, left: _Recurrence | None, right: _Recurrence | None) -> _Recurrence | None:
    if left is None or right is None:
        return left or right
    share = right.norms[0] ** 2 / (left.norms[0] ** 2 + right.norms[0] ** 2)
    centre = float(left.centre + share * (right.centre - left.centre))
    (left_points, left_roots), (right_points, right_roots) = left.quadrature(), right.quadrature()
    points = np.concatenate([left_points + (left.centre - centre), right_points + (right.centre - centre)])
    distinct = np.union1d(left.distinct, right.distinct)[:size]
    roots = np.concatenate([left_roots, right_roots])
    return _Recurrence(centre, *_lanczos(points, 0.0, roots, len(distinct)), distinct)


def variables_and_degree(call: Arguments) -> tuple[tuple[Node, ...], int]:
    """In `poly(x, 2)` the degree is a second variable that turns out to be a constant."""
    variables = (call["x"], *call.dots)
    if len(call.dots) == 1 and not names_in(call.dots[0]) and "degree" not in call:
        call = Arguments(call.rewritten("poly", call["x"], degree=call.dots[0]), call.scope)
        variables = variables[:1]
    for node in variables[1:]:
        if not names_in(node):
            raise node.span.error("Name the degree and any other options, as in poly(x, z, degree = 2, raw = TRUE).")
    degree = call.whole("degree", 1, 1, _HIGHEST_DEGREE)
    if math.comb(degree + len(variables), degree) > _MOST_COLUMNS:
        raise call.error(f"This polynomial has more than {_MOST_COLUMNS:,} columns. Lower its degree.")
    return variables, degree


def _exponents(variables: int, degree: int) -> Iterator[tuple[int, ...]]:
    """Every choice of powers that totals at most `degree`, the first varying fastest."""
    if not variables:
        yield ()
        return
    for last in range(degree + 1):
        for others in _exponents(variables - 1, degree - last):
            yield (*others, last)


def _products(bases: list[Floats]) -> Floats | Matrix:
    """Combine each variable's columns, of degree 1 and up, into those of a polynomial in all the variables."""
    if len(bases) == 1:
        return columns(bases[0])
    exponents = list(_exponents(len(bases), len(bases[0])))[1:]
    (rows,) = np.broadcast_shapes(*(basis.shape[1:] for basis in bases))
    values = np.ones((len(exponents), rows))
    for product, powers in zip(values, exponents, strict=True):
        for basis, power in zip(bases, powers, strict=True):
            if power:
                product *= basis[power - 1]
    return Matrix(values, tuple(".".join(map(str, powers)) for powers in exponents))


@FUNCTIONS.function("poly polym", "x ... degree raw simple")
def _raw(call: Arguments) -> Value:
    variables, degree = variables_and_degree(call)
    return _products([np.array([x**power for power in range(1, degree + 1)]) for x in map(call.numbers, variables)])


@FUNCTIONS.learner("poly polym", when=lambda call: not call.flag("raw"))
def _learn(call: Arguments) -> Plan[Node]:
    variables, degree = variables_and_degree(call)
    bases = yield from together(_plan_basis(call, node, degree) for node in variables)
    return bases[0] if len(bases) == 1 else call.rewritten(".polym", *bases)


def _plan_basis(call: Arguments, node: Node, degree: int) -> Plan[Node]:
    learned = yield Pass(partial(_recurrence_of, call.reader(node), degree + 1), partial(_merge, degree + 1))
    if (count := len(learned.norms) if learned else 0) <= degree:
        raise call.error(
            f"A polynomial of degree {degree} needs at least {degree + 1} different values, "
            f"but {shown(node)} has {count}. Lower the degree."
        )
    if degree > 2 and not learned.is_stable():
        raise call.error(
            f"The values of {shown(node)} are spread too unevenly for a polynomial of degree {degree}. "
            "Lower the degree, take logarithms, or look for an outlier."
        )
    shifts, norms = literals(learned.shifts[:degree].tolist()), literals(learned.norms.tolist())
    return call.rewritten(".poly", node, centre=Constant(learned.centre), shifts=shifts, norms=norms)


@FUNCTIONS.function(".poly", "x centre shifts norms")
def _orthonormal(call: Arguments) -> Value:
    x, shifts, norms = call.numbers(call["x"]), call.number_list("shifts"), call.number_list("norms")
    if not shifts or len(norms) != len(shifts) + 1 or len(call.option("centre")) != 1:
        raise call.error("This polynomial's learned coefficients are incomplete.")
    return columns(keep_infinite(_recur(x - call.number_list("centre")[0], shifts, norms), x))


def _recur(centred: Floats, shifts: Sequence[float], norms: Sequence[float]) -> Floats:
    """The polynomials of degree 1 and up, one per shift."""
    values = np.empty((len(shifts), len(centred)))
    before: Floats | float = 0.0
    current: Floats | float = 1 / norms[0]
    for step, following in enumerate(values):
        np.subtract(centred, shifts[step], out=following)
        following *= current
        if step:
            following -= norms[step] * before
        following /= norms[step + 1]
        before, current = current, following
    return values


class InPowers(NamedTuple):
    multiples: Floats  # a row for each column of a `poly`, with an entry for each power of x from 0 up
    cancellation: Floats  # for each row, how many times larger its terms are than their sum, at a large x


def in_powers(frozen: Call) -> InPowers:
    """Multiply out the recurrence of a `poly` that has been learned."""
    learned = dict(zip(frozen.keywords, frozen.arguments, strict=True))
    (centre,), shifts, norms = (_numbers(learned[name]) for name in ("centre", "shifts", "norms"))
    rows = [np.zeros(len(norms)), np.eye(1, len(norms))[0] / norms[0]]
    for step, shift in enumerate(shifts):
        before, current = rows[-2:]
        rows.append((np.roll(current, 1) - (centre + shift) * current - norms[step] * before) / norms[step + 1])
    multiples, large = np.array(rows[2:]), abs(centre) + 2 * norms[1]  # norms[1] is the standard deviation of x
    return InPowers(multiples, np.abs(multiples) @ large ** np.arange(len(norms)) * norms[0])


def _numbers(node: Node) -> list[float]:
    """Those of a learned constant, or of a list of them."""
    if isinstance(node, Call):
        return [number for argument in node.arguments for number in _numbers(argument)]
    assert isinstance(node, Constant)
    return [float(node.value or 0)]


def keep_infinite(values: Floats, x: Floats) -> Floats:
    """Make a basis infinite where x is. Left as NaN, the row would pass for a missing one and be dropped."""
    if (infinite := np.isinf(x)).any():
        values[:, infinite] = x[infinite]
    return values


@FUNCTIONS.function(".polym", "...")
def _orthonormal_products(call: Arguments) -> Value:
    bases = map(call.numeric, call.some_dots())
    return _products([basis.values if isinstance(basis, Matrix) else basis[None, :] for basis in bases])
