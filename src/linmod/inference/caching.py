"""Results that take a pass over the rows, kept with the fit, which never changes."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from linmod.fit import Fit

T = TypeVar("T")


def once_per_fit(function: Callable[[Fit], T]) -> Callable[[Fit], T]:
    """The result is kept in `fit.cache`, under the function's name."""

    @wraps(function)
    def cached(fit: Fit) -> T:
        if function.__name__ not in fit.cache:
            fit.cache[function.__name__] = function(fit)
        result: T = fit.cache[function.__name__]
        return result

    return cached
