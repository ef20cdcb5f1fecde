"""A model's estimates by name, and the short printout made of them."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linmod.arrays import Numbers
from linmod.errors import LinmodError, shortened
from linmod.printing.alignment import named_vector
from linmod.printing.numbers import format_numbers
from linmod.printing.table_data import UnknownNameError

if TYPE_CHECKING:
    import pandas as pd

Operand: TypeAlias = Mapping[str, float] | ArrayLike


def _operator(function: np.ufunc, *, reflected: bool = False) -> Callable[[Coefficients, Operand], Coefficients]:
    def apply(self: Coefficients, other: Operand) -> Coefficients:
        if getattr(other, "ndim", 0) > 1:  # a matrix broadcasts the estimates along its rows
            return cast(Coefficients, NotImplemented)
        operands = self._values, self._aligned(other)
        with np.errstate(all="ignore"):
            return Coefficients(self._names, function(*(operands[::-1] if reflected else operands)))

    return apply


class _Items(ItemsView[str, float]):
    """Pairs by position, so that estimates that share a name stay apart."""

    _mapping: Mapping[str, float]

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


class Coefficients(Mapping[str, float]):
    """Estimates by name, in the model's order. An aliased coefficient is NaN; `np.asarray` gives the vector.

    Arithmetic keeps the names. The other operand is a number, a number for each coefficient, or the same coefficients
    in a mapping or a pandas Series, which are matched by name.

    Args:
        names: The coefficients' names.
        values: Their estimates, in the same order.

    Examples:
        >>> round(model.coef()["TopoHummock"], 3)
        -12.429
        >>> round(100 * model.coef(), 1)["TopoHummock"]
        -1242.9
    """

    __slots__ = ("_by_name", "_names", "_values")

    def __init__(self, names: Iterable[str], values: ArrayLike) -> None:
        self._names = tuple(names)
        self._values: list[float] = np.asarray(values, dtype=float).tolist()
        # Two columns can share a name (`a` at level `b1`, `ab` at level `1`). As in R, the name finds the first.
        self._by_name: dict[str, float] = dict(zip(reversed(self._names), reversed(self._values), strict=True))

    def __getitem__(self, name: str) -> float:
        if name not in self._by_name:
            raise UnknownNameError(f"The model has no coefficient {name!r}. It has: {', '.join(self._names)}.")
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def values(self) -> ValuesView[float]:
        """Take the estimates without their names.

        Returns:
            Every estimate in order, even where two share a name.

        Examples:
            >>> list(linmod.Coefficients(["a", "b"], [1.5, -2.25]).values())
            [1.5, -2.25]
        """
        return dict(enumerate(self._values)).values()

    def items(self) -> ItemsView[str, float]:
        """Take the estimates with their names.

        Returns:
            Every pair of name and estimate in order, even where two share a name.

        Examples:
            >>> list(linmod.Coefficients(["a", "b"], [1.5, -2.25]).items())
            [('a', 1.5), ('b', -2.25)]
        """
        return _Items(self)

    def to_pandas(self) -> pd.Series[float]:
        """Copy the estimates to pandas.

        Returns:
            A Series named `estimate`, whose index is the coefficients' names.

        Examples:
            >>> model.coef().to_pandas().idxmin()
            'TopoHummock'
        """
        import pandas as pd

        return pd.Series(self._values, pd.Index(self._names, name="term"), dtype=float, name="estimate")

    __add__, __radd__ = _operator(np.add), _operator(np.add, reflected=True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, reflected=True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, reflected=True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, reflected=True)
    __array_priority__ = -1  # above NumPy's scalars, which would drop the names, and below its arrays
    __pandas_priority__ = 3500  # above a Series, which would pair the values by position, and below a frame

    def __neg__(self) -> Coefficients:
        return Coefficients(self._names, np.negative(self._values))

    def __abs__(self) -> Coefficients:
        return Coefficients(self._names, np.abs(self._values))

    def __round__(self, decimals: int = 0) -> Coefficients:
        return Coefficients(self._names, [round(value, decimals) for value in self._values])

    def _aligned(self, other: Any) -> Numbers:
        """The other operand of some arithmetic, in the order of these coefficients."""
        if hasattr(other, "items"):
            names, values = [name for name, _ in other.items()], [value for _, value in other.items()]
            if tuple(names) != self._names:
                if odd := [
                    str(name) for name in dict.fromkeys([*self, *names]) if name not in self or name not in names
                ]:
                    raise LinmodError(
                        f"Only one side has {shortened(odd)}. Arithmetic needs the same coefficients on both."
                    )
                if not len(names) == len(self) == len(self._by_name):
                    raise LinmodError("Some coefficients share a name, so both sides must have them in the same order.")
                values = [other[name] for name in self]
            other = values
        numbers = np.asarray(other)
        if numbers.dtype.kind not in "fiub" or numbers.shape not in ((), (len(self),)):
            raise LinmodError(f"Arithmetic on these coefficients needs a number, or {len(self)} numbers.")
        return numbers

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Coefficients):
            return self._names == other._names and np.array_equal(self._values, other._values, equal_nan=True)
        return super().__eq__(other)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Numbers:
        return np.array(self._values, dtype=float if dtype is None else dtype, copy=copy)

    def __repr__(self) -> str:
        return "\n".join(named_vector(self._names, format_numbers(self._values))) if self._names else "numeric(0)"


def model_text(call: str, names: Iterable[str], estimates: Iterable[float]) -> str:
    """R's print of a linear model."""
    cells = format_numbers(estimates, 4)
    body = ["Coefficients:", *named_vector(names, cells, gap="  ")] if cells else ["No coefficients"]
    return "\n".join(["", "Call:", call, "", *body, ""])
