"""Arrays with 32 significant digits, each number the unevaluated sum of two float64s.

`longdouble` would be simpler, but it is plain double on Windows and on Apple silicon, and has no BLAS.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np

from linmod.arrays import Floats

_SPLITTER = 2.0**27 + 1  # parts a float64 into two halves of 26 bits, whose products are exact (Veltkamp)
_EXACT_SLICES = 3  # of about 20 bits each, so that the rounded remainder lies below the 32nd digit


def two_sum(a: Any, b: Any) -> tuple[Floats, Floats]:
    """The rounded sum and its rounding error (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def _halves(a: Any) -> tuple[Floats, Floats]:
    stretched = _SPLITTER * a
    head = stretched - (stretched - a)
    return head, a - head


def _two_product(a: Any, b: Any) -> tuple[Floats, Floats]:
    """The rounded product and its rounding error (Dekker)."""
    product = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


class DoubleDouble:
    """The part of `ndarray` that the solver uses, so that one algorithm serves both precisions."""

    __slots__ = ("high", "low")
    __array_ufunc__ = None  # so that NumPy leaves `array + double_double` to `__radd__`

    def __init__(self, high: Any, low: Any = None) -> None:
        self.high: Floats = np.asarray(high, np.float64)
        self.low: Floats = np.zeros_like(self.high) if low is None else np.asarray(low)

    @classmethod
    def from_fractions(cls, values: Sequence[Fraction]) -> DoubleDouble:
        return cls([float(value) for value in values], [float(value - Fraction(float(value))) for value in values])

    @classmethod
    def _normalised(cls, high: Floats, low: Floats) -> DoubleDouble:
        total = high + low
        return cls(total, low - (total - high))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.high.shape

    @property
    def T(self) -> DoubleDouble:
        return DoubleDouble(self.high.T, self.low.T)

    @property
    def mT(self) -> DoubleDouble:
        return DoubleDouble(self.high.mT, self.low.mT)

    def copy(self) -> DoubleDouble:
        return DoubleDouble(self.high.copy(), self.low.copy())

    def __len__(self) -> int:
        return len(self.high)

    def __getitem__(self, index: Any) -> DoubleDouble:
        return DoubleDouble(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.high[index], self.low[index] = _parts(value)

    def __neg__(self) -> DoubleDouble:
        return DoubleDouble(-self.high, -self.low)

    def __add__(self, other: Any) -> DoubleDouble:
        other_high, other_low = _parts(other)
        high, error = two_sum(self.high, other_high)
        return DoubleDouble(*two_sum(high, error + (self.low + other_low)))

    def __sub__(self, other: Any) -> DoubleDouble:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> DoubleDouble:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> DoubleDouble:
        other_high, other_low = _parts(other)
        high, error = _two_product(self.high, other_high)
        return self._normalised(high, error + (self.high * other_low + self.low * other_high))

    def __imul__(self, other: Any) -> DoubleDouble:
        self[...] = self * other
        return self

    def __truediv__(self, other: Reals) -> DoubleDouble:
        other = other if isinstance(other, DoubleDouble) else DoubleDouble(other)
        quotient = self.high / other.high
        return self._normalised(quotient, (self - other * quotient).high / other.high)

    def __rtruediv__(self, other: Floats) -> DoubleDouble:
        return DoubleDouble(other) / self

    def __matmul__(self, other: Any) -> DoubleDouble:
        return _matmul(self, other if isinstance(other, DoubleDouble) else DoubleDouble(other))

    def __rmatmul__(self, other: Any) -> DoubleDouble:
        return _matmul(DoubleDouble(other), self)

    __radd__, __rmul__ = __add__, __mul__

    def kronecker(self, other: Any) -> DoubleDouble:
        blocks = self[:, None, :, None] * other[:, None]
        rows = len(self) * len(other)
        return DoubleDouble(blocks.high.reshape(rows, -1), blocks.low.reshape(rows, -1))

    def sqrt(self) -> DoubleDouble:
        root = np.sqrt(self.high)
        return self._normalised(root, (self - DoubleDouble(root) * root).high / np.where(root > 0, 2 * root, 1))

    def slices(self, bits: int, axis: int, count: int = _EXACT_SLICES) -> Floats:
        """`count` arrays of whole `bits`-bit multiples of a unit that is fixed along `axis`, and what they leave.

        Sums of such numbers, and of their products, have no rounding error while they fit in 53 bits (Ozaki).
        """
        slices = np.empty((count + 1, *self.shape))
        rest = slices[count]
        rest[...] = self.high
        # Adding and removing a large number rounds away all that lies below its last bit.
        rounder = 1.5 * 2.0**52 * _power_of_two_above(self.high, axis)
        for each in slices[:count]:
            rounder = rounder * 2.0**-bits
            np.add(rest, rounder, out=each)
            each -= rounder
            rest -= each
        rest += self.low
        return slices


Reals: TypeAlias = Floats | DoubleDouble  # an array in either precision
Precision = TypeVar("Precision", Floats, DoubleDouble, Reals)  # for a result in the precision of an argument


def _parts(value: Any) -> tuple[Any, Any]:
    return (value.high, value.low) if isinstance(value, DoubleDouble) else (value, 0.0)


def _power_of_two_above(values: Floats, axis: int) -> Floats:
    powers: Floats = np.ldexp(1.0, np.frexp(np.abs(values).max(axis, keepdims=True, initial=0))[1])
    return powers


def product_bits(terms: int) -> int:
    """How wide slices may be, for a sum of `terms` products of them to be exact."""
    return (53 - terms.bit_length()) // 2


def sum_slice_products(products: Callable[[int, int], Floats]) -> DoubleDouble:
    """Add up `products(i, j)`, the product of one operand's slice i and the other's slice j."""
    pairs = [(i, j) for i in range(_EXACT_SLICES + 1) for j in range(_EXACT_SLICES + 1)]
    total = DoubleDouble(sum(products(i, j) for i, j in pairs if i + j >= _EXACT_SLICES))
    for i, j in pairs:
        if i + j < _EXACT_SLICES:
            total += products(i, j)
    return total


def _matmul(left: DoubleDouble, right: DoubleDouble) -> DoubleDouble:
    """Good to 32 digits of the largest entry in the row of `left` times the largest in the column of `right`."""
    bits = product_bits(len(right))
    left_slices, right_slices = left.slices(bits, axis=-1), right.slices(bits, axis=0)
    return sum_slice_products(lambda i, j: left_slices[i] @ right_slices[j])


@overload
def combine(matrix: Floats, rows: Precision, sizes: Floats | None = None) -> Precision: ...
@overload
def combine(matrix: Reals, rows: Reals, sizes: Floats | None = None) -> Reals: ...
def combine(matrix: Reals, rows: Reals, sizes: Floats | None = None) -> Reals:
    """`matrix @ rows`, where the rows may be in very different units: their `sizes`, or else their largest entries."""
    if not isinstance(rows, DoubleDouble):
        return matrix @ rows
    if len(rows.shape) == 1:
        return combine(matrix, rows[:, None], sizes)[..., 0]
    sizes = np.abs(rows.high).max(axis=1, initial=0) if sizes is None else sizes
    unit = _power_of_two_above(sizes[:, None], axis=1)
    # A row of zeros has no unit, and its multiplier must not crowd out the digits of the others.
    multipliers: Reals = matrix * (unit[:, 0] * (sizes != 0))
    return multipliers @ DoubleDouble(rows.high / unit, rows.low / unit)


@overload
def transform(gram: Precision, basis: Floats) -> Precision: ...
@overload
def transform(gram: Reals, basis: Reals) -> Reals: ...
def transform(gram: Reals, basis: Reals) -> Reals:
    """The cross-products of Z @ `basis`, from those of Z."""
    # A row's largest entry is no guide to its units here: it depends on which columns it is orthogonal to.
    norms = np.sqrt(np.abs(gram.high.diagonal())) if isinstance(gram, DoubleDouble) else None
    return combine(basis.T, combine(basis.T, gram, norms).T, norms)


def concatenate(parts: Sequence[Reals]) -> Reals:
    """The parts flattened and joined, in the highest precision among them."""
    joined = np.concatenate([rounded(part) for part in parts], axis=None)
    if not any(isinstance(part, DoubleDouble) for part in parts):
        return joined
    lows = [part.low if isinstance(part, DoubleDouble) else np.zeros_like(part) for part in parts]
    return DoubleDouble(joined, np.concatenate(lows, axis=None))


def rounded(values: Reals) -> Floats:
    """The nearest float64s."""
    return values.high if isinstance(values, DoubleDouble) else values


def assign(target: Reals, index: Any, values: Reals) -> None:
    """`target[index] = values`, where the target is at least as precise as the values."""
    if isinstance(target, DoubleDouble):
        target[index] = values
    else:
        assert not isinstance(values, DoubleDouble)
        target[index] = values


def like(model: Precision, values: Floats) -> Precision:
    """`values` in the precision of `model`."""
    return DoubleDouble(values) if isinstance(model, DoubleDouble) else values


def sqrt(values: Precision) -> Precision:
    return values.sqrt() if isinstance(values, DoubleDouble) else np.sqrt(values)
