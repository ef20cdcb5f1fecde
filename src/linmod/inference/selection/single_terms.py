"""A model without each of its terms, or with each further one: R's `drop1` and `add1`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from linmod.arrays import Integers
from linmod.errors import LinmodError, warn
from linmod.fit import Fit
from linmod.formula import Term, Terms
from linmod.inference.distributions import f_p_value
from linmod.inference.selection.scopes import extended, largest_model, read_scope, require_in_model, row_notes
from linmod.inference.submodels.extra_sum_of_squares import (
    ExtraSumOfSquares,
    extra_sum_of_squares,
    is_perfect,
    orthonormal,
)
from linmod.inference.submodels.narrowing import key_of, keyed
from linmod.inference.submodels.refitting import Pool, pool_of, restriction, submodel
from linmod.inference.summary import formula_text
from linmod.inference.wald import wald_notes
from linmod.printing import Table, anova_layout
from linmod.solver.solution import Solution, row_norms

_MOST_INFLATION = 1e3  # of a candidate's standard error by the other candidates, if one solution is to serve all


class Candidate(NamedTuple):
    """A model that differs from the present one by a term, on `df` degrees of freedom."""

    label: str
    df: float
    sumsq: float
    rss: float
    rank: int

    @classmethod
    def unchanged(cls, solution: Solution) -> Candidate:
        return cls("<none>", math.nan, math.nan, solution.rss, solution.rank)

    @classmethod
    def without(cls, label: str, solution: Solution, lost: ExtraSumOfSquares) -> Candidate:
        df, sumsq = lost.df, lost.sumsq
        return cls(label, df, sumsq, solution.rss + sumsq, solution.rank - df)


class Criterion(NamedTuple):
    """R's `extractAIC`, which differs from `AIC` by a constant that is the same for all models of the same rows."""

    name: str
    rows: int
    penalty: float

    @classmethod
    def named(cls, name: str, fit: Fit) -> Criterion:
        if not isinstance(name, str) or name.upper() not in ("AIC", "BIC"):
            raise LinmodError(f"criterion must be 'AIC' or 'BIC', not {name!r}.")
        rows = fit.nobs
        return cls(name.upper(), rows, 2.0 if name.upper() == "AIC" else math.log(rows))

    def of(self, model: Candidate | Solution) -> float:
        return self.rows * math.log(model.rss / self.rows) + self.penalty * model.rank if model.rss else -math.inf


def drop1(fit: Fit, scope: str | None, criterion: str) -> Table:
    measure, terms, solution = Criterion.named(criterion, fit), fit.terms, fit.solution
    if scope is None:
        chosen = {key_of(term, terms): term for term in terms.droppable()}
    else:
        require_in_model(fit, wanted := read_scope(fit, scope), "scope")
        chosen = keyed(wanted)
    _warn_if_perfect(solution)
    columns = Pool(fit.schema, solution).columns
    losses = {term.label: extra_sum_of_squares(solution, columns[key]) for key, term in chosen.items()}
    candidates = [Candidate.without(label, solution, lost) for label, lost in losses.items()]
    tests = [(lost.statistic(fit.covariance), fit.covariance.df) for lost in losses.values()]
    return _with_tests(fit, "deletions", [Candidate.unchanged(solution), *candidates], tests, measure, ())


def add1(fit: Fit, scope: str, criterion: str) -> Table:
    Criterion.named(criterion, fit)
    upper = read_scope(fit, scope, lead="~ . +")
    if not (added := fit.terms.addable(upper)):
        raise LinmodError("The scope has no term that the model lacks. Name some: add1('~ . + x').")
    largest = largest_model(fit, extended(fit.terms, added, upper), "add1()")
    pool = Pool(largest.schema, largest.solution)
    own = pool if pool.holds(fit.terms) else pool_of(largest, fit.terms)
    present = own.solve(own.select(keyed(fit.terms), fit.terms.intercept))
    candidates = additions(largest, pool, fit.terms, added, upper)
    _warn_if_perfect(present)
    if fit.covariance.robust:
        tests = [_wald_test(largest, fit.terms, extended(fit.terms, [term], upper)) for term in added]
    else:
        tests = [_f_test(candidate, largest.nobs) for candidate in candidates]
    measure, rows = Criterion.named(criterion, largest), [Candidate.unchanged(present), *candidates]
    return _with_tests(fit, "additions", rows, tests, measure, row_notes(fit, largest))


def additions(largest: Fit, pool: Pool, terms: Terms, added: Sequence[Term], upper: Terms) -> list[Candidate]:
    """The fit of `terms` with each of the `added` terms of `upper`. The pool is that of the largest model."""
    found: dict[str, Candidate] = {}
    if groups := _in_stock(pool, terms, added, upper):
        base = pool.select(keyed(terms), terms.intercept)
        together = _all_at_once(pool, base, groups) if len(groups) > 1 else None
        found = {each.label: each for each in together or [_addition(pool, base, *group) for group in groups.items()]}
    return [found.get(term.label) or _recoded_addition(largest, terms, term, upper) for term in added]


def _in_stock(pool: Pool, terms: Terms, added: Sequence[Term], upper: Terms) -> dict[str, Integers]:
    """The columns of each added term that would be coded as the pool has it, and leave the others as they are."""
    if pool.factors and not pool.holds(terms):
        return {}
    # Beside an intercept, a main effect has one coding. If all together recode nothing, nor does any one.
    harmless = terms.intercept and pool.factors and pool.holds(extended(terms, added, upper))
    return {
        term.label: pool.columns[key_of(term, upper)]
        for term in added
        if not pool.factors or (harmless and len(term.variables) == 1) or pool.holds(extended(terms, [term], upper))
    }


def _recoded_addition(largest: Fit, terms: Terms, term: Term, upper: Terms) -> Candidate:
    larger = submodel(largest, extended(terms, [term], upper), classical=True)
    gain = restriction(larger, terms)
    df, sumsq = (gain.df, gain.sumsq) if gain else (math.nan, math.nan)
    return Candidate(term.label, df, sumsq, larger.solution.rss, larger.solution.rank)


def _addition(pool: Pool, base: Integers, label: str, group: Integers) -> Candidate:
    larger = pool.solve(np.concatenate([base, group]))
    gains = larger.effects[larger.kept >= len(base)]
    return Candidate(label, len(gains), float(gains @ gains), larger.rss, larger.rank)


def _all_at_once(pool: Pool, base: Integers, groups: Mapping[str, Integers]) -> list[Candidate] | None:
    """Every addition from the one fit that has them all, unless they are too entangled for that to be accurate."""
    joint = pool.solve(np.concatenate([base, *groups.values()]))
    width = len(joint.columns) - len(base)
    if np.count_nonzero(joint.kept >= len(base)) < width:
        return None
    root, effects = joint.root[-width:, -width:], joint.effects[-width:]
    # Each row is what the base leaves of an added column, in the coordinates of the effects.
    remainders = dtrtri(root / row_norms(root)[:, None])[0].T
    if not (inflations := row_norms(remainders)).max() <= _MOST_INFLATION:
        return None
    remainders /= inflations[:, None]
    candidates, start = [], 0
    for label, group in groups.items():
        rows, start = remainders[start : start + len(group)], start + len(group)
        directions = rows if len(rows) == 1 else orthonormal(rows)[0]
        gains = directions @ effects
        rest = effects - gains @ directions
        rank = joint.rank - width + len(rows)
        candidates.append(Candidate(label, len(rows), float(gains @ gains), joint.rss + float(rest @ rest), rank))
    return candidates


def _f_test(candidate: Candidate, rows: int) -> tuple[float, int]:
    df = rows - candidate.rank
    with np.errstate(all="ignore"):
        return float(np.float64(candidate.sumsq) * df / (candidate.df * candidate.rss)), df


def _wald_test(largest: Fit, smaller: Terms, larger: Terms) -> tuple[float, int]:
    """Robust errors depend on the residuals, so each larger model takes a pass of its own."""
    fit = submodel(largest, larger)
    lost = restriction(fit, smaller)
    return lost.statistic(fit.covariance) if lost else math.nan, fit.covariance.df


def _warn_if_perfect(solution: Solution) -> None:
    if is_perfect(solution):
        message = "This is an essentially perfect fit, so comparisons of its terms are unreliable."
        warn(message)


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
    notes += wald_notes(fit, statistics[np.array(columns["df"]) > 0])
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
