"""A model's estimates by name, and the short printout made of them."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linmod.arrays import Numbers
from linmod.printing.alignment import named_vector
from linmod.printing.numbers import format_numbers
from linmod.printing.table_data import UnknownNameError


class _Items(ItemsView[str, float]):
    """Pairs by position, so that estimates that share a name stay apart."""

    _mapping: Mapping[str, float]

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return zip(self._mapping, self._mapping.values(), strict=True)


class Coefficients(Mapping[str, float]):
    """Estimates by name, in the model's order. An aliased coefficient is NaN; `np.asarray` gives the vector.

    Args:
        names: The coefficients' names.
        values: Their estimates, in the same order.

    Examples:
        >>> round(model.coef()["TopoHummock"], 3)
        -12.429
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
