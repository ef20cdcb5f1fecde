"""The multivariate analysis of variance, from a fit of each response to the same rows and columns.

A term's test compares two matrices of sums of squares and products: H, of what the term adds to each response, and E,
of the residuals. Each statistic is a function of the eigenvalues of E⁻¹H.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from linmod.arrays import Floats
from linmod.errors import LinmodError, shortened
from linmod.fit import Fit
from linmod.inference.anova import NUMERALS, added_by_terms, check_type
from linmod.inference.distributions import f_p_value
from linmod.options import Options
from linmod.printing import Table, anova_layout
from linmod.vcov import kind_of

ManovaTest: TypeAlias = Literal["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]

# The least share of a response's residual sum of squares that the other responses must leave, as in R.
_LEAST_SHARE = 1e-7


class _Test(NamedTuple):
    value: float
    statistic: float  # an approximate F
    num_df: float
    den_df: float


def check_manova(test: Any, type: Any, responses: int, options: Options) -> str:
    """Refuse what cannot be tested, and give the test's own name."""
    known = {name.lower(): name for name in _TESTS}
    if not isinstance(test, str) or test.lower() not in known:
        raise LinmodError(f"test must be one of {', '.join(map(repr, _TESTS))}, not {test!r}.")
    check_type(type)
    if responses < 2:
        raise LinmodError("manova() needs two or more responses. For one, use its model's anova().")
    if (kind := kind_of(options)).robust:
        raise LinmodError(
            f"manova() assumes independent rows with one covariance, so it cannot use {kind.name} errors. "
            "Fit without se= and cluster=, or use each model's anova(), which allows for them."
        )
    return known[test.lower()]


def manova_table(fits: Sequence[Fit], names: Sequence[str], residual_products: Floats, test: str, type: int) -> Table:
    first = fits[0]
    whitening = _inverse_root(fits, names, residual_products)
    rows = []
    for of_term in zip(*(added_by_terms(fit, type) for fit in fits), strict=True):
        term, df, _ = of_term[0]
        result = _Test(math.nan, math.nan, math.nan, math.nan)
        if df:
            added = np.array([each.along_effects for each in of_term]).T @ whitening
            result = _TESTS[test](_roots(added, df), len(fits), df, first.df_residual)
        rows.append((term, df, *result))
    if not rows:
        raise LinmodError("manova() tests the terms of the formula, and it has none. Add a predictor.")
    columns = dict(zip(("term", "df", *_Test._fields), zip(*rows, strict=True), strict=True))
    columns["p_value"] = f_p_value(columns["statistic"], columns["num_df"], columns["den_df"])
    notes = ["Only the rows that are complete in all the responses are used.", *first.notes]
    if test == "Roy":
        notes.insert(0, "Roy's F is an upper bound, so its p-value is a lower bound.")
    headers = {"df": "Df", "value": test, "statistic": "approx F", "num_df": "num Df", "den_df": "den Df"}
    heading = f"Multivariate Analysis of Variance (Type {NUMERALS[type]} tests)\n\nResponses: {shortened(names)}"
    layout = anova_layout(headers | {"p_value": "Pr(>F)"})
    titles = {"value": test, "statistic": "Approximate F", "num_df": "Numerator df", "den_df": "Denominator df"}
    return Table(columns, labels="term", layout=layout, heading=heading, notes=notes, titles=titles)


def _roots(added: Floats, df: int) -> list[float]:
    """The eigenvalues of E⁻¹H that are not zero, given what the term adds to the whitened responses."""
    if df == 1:
        return [float(np.vdot(added, added))]
    return [value * value for value in np.linalg.svd(added, compute_uv=False)[:df].tolist()]


def _inverse_root(fits: Sequence[Fit], names: Sequence[str], products: Floats) -> Floats:
    """A root of the inverse of E."""
    if (df := fits[0].df_residual) < len(fits):
        raise LinmodError(
            f"manova() of {len(fits):,} responses needs as many residual degrees of freedom, and there are {df:,}. "
            "Use fewer responses or terms, or test each response with tidy(adjust='BH')."
        )
    for name, fit in zip(names, fits, strict=True):
        if fit.is_perfect:
            raise LinmodError(f"The predictors fit {name} exactly, so it has no residuals to test. Leave it out.")
    norms = np.sqrt(products.diagonal())
    upper, failed = dpotrf(products / norms / norms[:, None])
    dependent = np.flatnonzero(upper.diagonal()[: failed - 1 if failed else None] ** 2 < _LEAST_SHARE)
    if failed or dependent.size:
        name = names[dependent[0] if dependent.size else failed - 1]
        raise LinmodError(
            f"The residuals of {name} follow from those of the responses before it, as they do for a total or for "
            "shares that add up to one. Leave it out."
        )
    inverse: Floats = dtrtri(upper)[0] / norms[:, None]
    return inverse


# Each takes the eigenvalues that are not zero, the number of responses, and the term's and residuals' df.


def _pillai(roots: list[float], responses: int, df: int, df_residual: int) -> _Test:
    count = len(roots)
    value, rest = sum(root / (1 + root) for root in roots), sum(1 / (1 + root) for root in roots)
    return _with_f(value, value / rest, responses * df, count * (df_residual - responses + count))


def _wilks(roots: list[float], responses: int, df: int, df_residual: int) -> _Test:
    """Rao's approximation."""
    log_inverse, spread = sum(map(math.log1p, roots)), responses**2 + df**2 - 5
    power = math.sqrt(((responses * df) ** 2 - 4) / spread) if spread > 0 else 1.0
    den_df = (df_residual - (responses - df + 1) / 2) * power - (responses * df - 2) / 2
    return _with_f(math.exp(-log_inverse), math.expm1(log_inverse / power), responses * df, den_df)


def _hotelling_lawley(roots: list[float], responses: int, df: int, df_residual: int) -> _Test:
    count, value = len(roots), sum(roots)
    return _with_f(value, value / count, responses * df, count * (df_residual - responses - 1) + 2)


def _roy(roots: list[float], responses: int, df: int, df_residual: int) -> _Test:
    larger, value = max(responses, df), max(roots)
    return _with_f(value, value, larger, df_residual - larger + df)


def _with_f(value: float, ratio: float, num_df: float, den_df: float) -> _Test:
    """`ratio` is the explained part over the rest, before either is divided by its degrees of freedom."""
    return _Test(value, ratio * den_df / num_df if den_df > 0 else math.nan, float(num_df), float(den_df))


_TESTS: dict[str, Callable[[list[float], int, int, int], _Test]] = {
    "Pillai": _pillai,
    "Wilks": _wilks,
    "Hotelling-Lawley": _hotelling_lawley,
    "Roy": _roy,
}
