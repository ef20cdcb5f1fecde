"""The normal log-likelihood and the information criteria, of one fit or of an array of fits."""

from __future__ import annotations

from typing import Any

import numpy as np


@np.errstate(divide="ignore")
def log_likelihoods(nobs: Any, rss: Any, log_weights: Any) -> Any:
    """It is infinite for a fit with no residuals."""
    return (log_weights - nobs * (np.log(2 * np.pi * rss / nobs) + 1)) / 2


def information_columns(log_lik: Any, nobs: Any, df_residual: Any) -> dict[str, Any]:
    """As in R, sigma counts as a parameter."""
    parameters = nobs - df_residual + 1
    aic, spare = 2 * parameters - 2 * log_lik, nobs - parameters - 1
    return {
        "log_lik": log_lik,
        "aic": aic,
        "aicc": aic + 2 * parameters * (parameters + 1) / np.where(spare > 0, spare, np.nan),
        "bic": np.log(nobs) * parameters - 2 * log_lik,
    }
