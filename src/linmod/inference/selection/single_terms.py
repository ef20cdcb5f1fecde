"""A model without each of its terms, or with each further one: R's `drop1` and `add1`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from linmod.errors import LinmodError, warn
from linmod.fit import Fit
from linmod.formula import Terms
from linmod.inference.distributions import f_p_value
from linmod.inference.selection.scopes import largest_model, read_scope, require_in_model, row_notes
from linmod.inference.submodels import (
    ExtraSumOfSquares,
    Submodel,
    Submodels,
    added_beyond,
    added_by,
    extended,
    key_of,
    keyed,
    term_columns,
    with_terms,
)
from linmod.inference.summary import formula_text
from linmod.printing import Table, anova_layout


class Candidate(NamedTuple):
    """A model that differs from the present one by a term, on `df` degrees of freedom."""

    label: str
    df: float
    sumsq: float
    rss: float
    rank: int

    @classmethod
    def unchanged(cls, model: Fit | Submodel) -> Candidate:
        return cls("<none>", math.nan, math.nan, model.rss, model.rank)

    @classmethod
    def without(cls, label: str, model: Fit, lost: ExtraSumOfSquares) -> Candidate:
        df, sumsq = lost.df, lost.sumsq
        return cls(label, df, sumsq, model.rss + sumsq, model.rank - df)


class _Scored(Protocol):
    @property
    def rss(self) -> float: ...
    @property
    def rank(self) -> int: ...


class Criterion(NamedTuple):
    """R's `extractAIC`, which differs from `AIC` by a constant that is the same for all models of the same rows."""

    name: str
    nobs: int
    penalty: float
    absorbed: int  # parameters that every candidate has beside its columns

    @classmethod
    def named(cls, name: str, fit: Fit) -> Criterion:
        if not isinstance(name, str) or name.upper() not in ("AIC", "BIC"):
            raise LinmodError(f"criterion must be 'AIC' or 'BIC', not {name!r}.")
        penalty = 2.0 if name.upper() == "AIC" else math.log(fit.nobs)
        return cls(name.upper(), fit.nobs, penalty, fit.absorbed.rank if fit.absorbed else 0)

    def of(self, model: _Scored) -> float:
        parameters = model.rank + self.absorbed
        return self.nobs * math.log(model.rss / self.nobs) + self.penalty * parameters if model.rss else -math.inf


def drop1(fit: Fit, scope: str | None, criterion: str) -> Table:
    measure, terms = Criterion.named(criterion, fit), fit.terms
    if scope is None:
        chosen = {key_of(term, terms): term for term in terms.droppable()}
    else:
        require_in_model(fit, wanted := read_scope(fit, scope), "scope")
        chosen = keyed(wanted)
    _warn_if_perfect(fit)
    columns = dict(zip(keyed(terms), term_columns(fit.schema.column_terms, len(terms.terms)), strict=True))
    losses = {term.label: added_by(fit, columns[key]) for key, term in chosen.items()}
    candidates = [Candidate.without(label, fit, lost) for label, lost in losses.items()]
    tests = [(lost.statistic(fit.covariance), fit.covariance.df) for lost in losses.values()]
    return _with_tests(fit, "deletions", [Candidate.unchanged(fit), *candidates], tests, measure, ())


def add1(fit: Fit, scope: str, criterion: str) -> Table:
    Criterion.named(criterion, fit)  # refuses a wrong name before any rows are read
    upper = read_scope(fit, scope, lead="~ . +")
    if not (added := fit.terms.addable(upper)):
        raise LinmodError("The scope has no term that the model lacks. Name some: add1('~ . + x').")
    largest = largest_model(fit, extended(fit.terms, added, upper), "add1()")
    submodels = Submodels(largest)
    present = submodels.solve(fit.terms)
    additions = submodels.additions(present, added, upper)
    candidates = [Candidate(term.label, *addition) for term, addition in zip(added, additions, strict=True)]
    _warn_if_perfect(present)
    if fit.covariance.robust:
        tests = [_wald_test(largest, fit.terms, extended(fit.terms, [term], upper)) for term in added]
    else:
        tests = [_f_test(submodels, candidate) for candidate in candidates]
    measure, rows = Criterion.named(criterion, largest), [Candidate.unchanged(present), *candidates]
    return _with_tests(fit, "additions", rows, tests, measure, row_notes(fit, largest))


def _f_test(submodels: Submodels, candidate: Candidate) -> tuple[float, int]:
    df = submodels.df_residual(candidate.rank)
    with np.errstate(all="ignore"):
        return float(np.float64(candidate.sumsq) * df / (candidate.df * candidate.rss)), df


def _wald_test(largest: Fit, smaller: Terms, larger: Terms) -> tuple[float, int]:
    """Robust errors depend on the residuals, so each larger model takes a pass of its own."""
    fit = with_terms(largest, larger)
    lost = added_beyond(fit, smaller)
    return lost.statistic(fit.covariance) if lost else math.nan, fit.covariance.df


def _warn_if_perfect(model: Fit | Submodel) -> None:
    if model.is_perfect:
        warn("This is an essentially perfect fit, so comparisons of its terms are unreliable.")


def candidate_table(candidates: Sequence[Candidate], criterion: Criterion) -> Table:
    return Table(_columns(candidates, criterion), labels="term", layout=anova_layout(_headers(criterion)))


def _with_tests(
    fit: Fit,
    changes: str,
    candidates: list[Candidate],
    tests: list[tuple[float, int]],
    criterion: Criterion,
    notes: tuple[str, ...],
) -> Table:
    """`tests` has F and its denominator's degrees of freedom for each candidate but the first."""
    columns = _columns(candidates, criterion)
    statistics, denominators = np.array([(math.nan, math.nan), *tests]).T
    columns |= {"statistic": statistics.tolist(), "p_value": f_p_value(statistics, columns["df"], denominators)}
    notes += fit.notes + fit.covariance.wald_notes(statistics[np.array(columns["df"]) > 0])
    if fit.covariance.robust:
        notes += (f"{criterion.name} still assumes independent errors of equal variance.",)
    layout = anova_layout({**_headers(criterion), "statistic": "F value", "p_value": "Pr(>F)"})
    heading = f"Single term {changes}\n\nModel:\n{formula_text(fit)}"
    return Table(columns, labels="term", layout=layout, heading=heading, notes=notes)


def _columns(candidates: Sequence[Candidate], criterion: Criterion) -> dict[str, Sequence[object]]:
    labels, df, sumsq, rss, _ = zip(*candidates, strict=True)
    return {"term": labels, "df": df, "sumsq": sumsq, "rss": rss, "aic": list(map(criterion.of, candidates))}


def _headers(criterion: Criterion) -> dict[str, str]:
    return {"df": "Df", "sumsq": "Sum of Sq", "rss": "RSS", "aic": criterion.name}
