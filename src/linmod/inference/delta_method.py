"""The delta method: a smooth function of estimates varies, to first order, as its tangent does."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit


def delta_errors(fit: Fit, gradients: Floats, loadings: Floats) -> Floats:
    """The standard errors of functions of several estimates, of the model's own kind.

    `gradients` has a row for each function and a column for each estimate, and `loadings` a row for each estimate.
    """
    return fit.covariance.errors(gradients @ loadings)


@np.errstate(all="ignore")
def transformed(
    columns: Mapping[str, Floats], function: Callable[[Floats], Floats], derivative: Callable[[Floats], Floats]
) -> dict[str, Floats]:
    """The `t_columns` of a monotone function of each estimate, such as the inverse of a response's transformation.

    The interval is the image of the original one, so it keeps its coverage, and the test is unchanged.
    """
    slopes = derivative(columns["estimate"])
    low, high = function(columns["conf_low"]), function(columns["conf_high"])
    return {
        **columns,
        "estimate": function(columns["estimate"]),
        "std_error": np.abs(slopes) * columns["std_error"],
        "conf_low": np.where(slopes < 0, high, low),
        "conf_high": np.where(slopes < 0, low, high),
    }
