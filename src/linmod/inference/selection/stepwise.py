"""R's `step`: add or drop one term at a time for as long as a criterion falls."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from linmod.blas import serial_blas
from linmod.errors import LinmodError, warn
from linmod.fit import Fit, OncePerFit
from linmod.formula import Term, Terms
from linmod.inference.selection.scopes import largest_model, read_scope, require_in_model
from linmod.inference.selection.single_terms import Candidate, Criterion, candidate_table
from linmod.inference.submodels import (
    RANKING_LIMIT,
    UPDATE_LIMIT,
    SolvedSubmodel,
    Submodel,
    Submodels,
    TermKey,
    UpdatedSubmodel,
    UpdateInDoubtError,
    extended,
    key_of,
    keyed,
    with_terms,
)
from linmod.inference.summary import formula_text
from linmod.printing import Table, anova_layout, format_number

_DIRECTIONS = ("both", "backward", "forward")
_TIE = 1e-7  # a change in the criterion that counts as none
# What rounding may do to a criterion from updated factors: in any move, and for each sigma of the move's effect.
_LEAST_DOUBT, _EFFECT_DOUBT = 1e-8, 5 * RANKING_LIMIT
_MANY_TERMS = 12  # a search among fewer has too few steps to repay setting up the factors


def step(
    fit: Fit, direction: str | None, scope: str | Mapping[str, str] | None, criterion: str, trace: bool = False
) -> Fit:
    Criterion.named(criterion, fit)  # refuses a wrong name before any rows are read
    if direction is None:
        direction = "backward" if scope is None else "both"
    if direction not in _DIRECTIONS:
        raise LinmodError(f"direction must be 'both', 'backward' or 'forward', not {direction!r}.")
    lower, upper = _bounds(fit, scope)
    if fit.is_perfect:
        raise LinmodError(
            f"The model fits every row exactly, so its {criterion} is minus infinity and cannot fall. "
            "Start from fewer terms, and give the rest as the scope."
        )
    present = keyed(fit.terms)
    absent = [term for key, term in keyed(upper).items() if key not in present] if upper else []
    if direction == "forward" and not absent:
        warn("There is no term to add. Give the largest model as the scope: step('forward', '~ a + b').")
    largest = fit
    if direction == "backward":
        upper = None
    elif upper and absent:
        largest = largest_model(fit, extended(fit.terms, absent, upper), "A search that adds terms")

    search = _Search(largest, None if direction == "forward" else lower, upper, criterion, trace)
    chosen = search.run(fit.terms, formula_text(fit) if trace else "")
    if chosen is fit.terms and largest.nobs == fit.nobs:
        result = replace(fit, cache=dict(fit.cache))
    else:
        result = with_terms(largest, chosen)
    step_path.seed(result, search.path())
    return result


@OncePerFit
def step_path(fit: Fit) -> Table:
    """The moves of the search that ended at this fit. `step` supplies them."""
    raise LinmodError("Only the model that step() returns has a path, and saving leaves it out. Call step() first.")


def _bounds(fit: Fit, scope: str | Mapping[str, str] | None) -> tuple[Set[TermKey], Terms | None]:
    """The terms that must stay, and the largest model if terms may be added."""
    if scope is None:
        return set(), fit.terms
    given = scope if isinstance(scope, Mapping) else {"upper": scope}
    if unknown := given.keys() - {"lower", "upper"}:
        raise LinmodError(f"A scope has the keys 'lower' and 'upper', not {unknown.pop()!r}.")
    bounds = {name: read_scope(fit, text) for name, text in given.items() if text is not None}
    if upper := bounds.get("upper"):
        fit.terms.addable(upper)  # which refuses a scope that lacks terms of the model
    if lower := bounds.get("lower"):
        require_in_model(fit, lower, "lower scope")
    return keyed(lower).keys() if lower else set(), upper


class _Move(NamedTuple):
    """Dropping or adding a term, or with no term staying put, and the model that it seems to lead to."""

    sign: str
    term: Term | None
    df: float
    sumsq: float
    rss: float
    rank: int

    @property
    def candidate(self) -> Candidate:
        label = f"{self.sign} {self.term.label}" if self.term else "<none>"
        return Candidate(label, self.df, self.sumsq, self.rss, self.rank)


class _Search:
    """A greedy search among terms. With no `lower` it drops nothing, and with no `upper` it adds nothing.

    Among many terms each model is updated from the last, and is solved afresh wherever that leaves any doubt.
    """

    def __init__(
        self, largest: Fit, lower: Set[TermKey] | None, upper: Terms | None, criterion: str, trace: bool
    ) -> None:
        self._submodels, self._lower, self._upper = Submodels(largest), lower, upper
        self._own_bases = self._submodels.rank_depends_on_centring()
        self._updates = len(largest.terms.terms) >= _MANY_TERMS and not self._own_bases
        self._criterion, self._trace = Criterion.named(criterion, largest), trace
        # Each move with its sum of squares, and the df, RSS and criterion after it.
        self._visits: list[tuple[str, float, int, float, float]] = []
        self._visited: set[frozenset[TermKey]] = set()

    def run(self, terms: Terms, formula: str) -> Terms:
        model: Submodel = self._solve(terms)
        self._announce("Start", model, formula)
        self._record(model, model, math.nan)
        while improvement := self._improve(model):
            better, sumsq = improvement
            self._record(model, better, sumsq)
            model = better
            self._announce("\nStep", model, "")
            if model.is_perfect:
                warn("The search stopped at an essentially perfect fit.")
                break
        return model.terms

    def path(self) -> Table:
        moves, sumsq, df, rss, criteria = zip(*self._visits, strict=True)
        columns = {"step": moves, "df": [math.nan, *np.abs(np.diff(df))], "sumsq": sumsq, "df_residual": df, "rss": rss}
        headers = {"df": "Df", "sumsq": "Sum of Sq", "df_residual": "Res.Df", "rss": "RSS", "aic": self._criterion.name}
        return Table({**columns, "aic": criteria}, labels="step", layout=anova_layout(headers))

    def _record(self, before: Submodel, after: Submodel, sumsq: float) -> None:
        old, new = before.keyed, after.keyed
        moves = [f"- {old[key].label}" for key in old.keys() - new] + [
            f"+ {new[key].label}" for key in new.keys() - old
        ]
        df = self._submodels.df_residual(after.rank)
        self._visits.append((" ".join(moves) or "<start>", sumsq, df, after.rss, self._criterion.of(after)))
        self._visited.add(frozenset(new))

    def _solve(self, terms: Terms) -> SolvedSubmodel:
        return self._submodels.solve(terms, self._own_bases)

    def _improve(self, model: Submodel) -> tuple[Submodel, float] | None:
        """The best neighbouring model that has not been visited, and the move's sum of squares, if any is better."""
        solved, limit = model if isinstance(model, SolvedSubmodel) else None, self._criterion.of(model) + _TIE
        if self._updates:
            with serial_blas, suppress(UpdateInDoubtError):
                updated = self._submodels.for_updating(solved, self._upper is not None) if solved else model
                return self._best(updated, limit)
        return self._best(solved or self._solve(model.terms), limit)

    def _best(self, model: Submodel, limit: float) -> tuple[Submodel, float] | None:
        """A change of terms can recode the others, so a move is judged by the model that it leads to."""
        for move in self._promising(model):
            after = self._after(model, move)
            if frozenset(after.keyed) not in self._visited and self._criterion.of(after) < limit:
                # The difference of two residual sums cancels, so it serves only if the move recoded other terms.
                difference = abs(after.rss - model.rss)
                is_as_foreseen = abs(difference - move.sumsq) <= UPDATE_LIMIT * max(after.rss, model.rss)
                return after, move.sumsq if is_as_foreseen else difference
        return None

    def _promising(self, model: Submodel) -> Iterator[_Move]:
        """The moves that look better than staying, the best first."""
        deletions = self._deletions(model)
        # As in R, a term whose columns are all aliased is dropped before any other move, starting from the last.
        yield from (move for move in reversed(deletions) if not move.df)
        moves = self._ranked(model, deletions, self._additions(model))
        if isinstance(model, UpdatedSubmodel) and len(tied := self._leaders(moves)) > 1:
            moves[: len(tied)] = self._ranked_by_solving(model.terms, tied)
        if self._trace and len(moves) > 1:
            print(candidate_table([move.candidate for move in moves], self._criterion))
        yield from takewhile(lambda move: move.term is not None, moves)

    def _ranked(self, model: Submodel, deletions: list[_Move], additions: list[_Move]) -> list[_Move]:
        stay = _Move("", None, math.nan, math.nan, model.rss, model.rank)
        return sorted([stay, *(move for move in deletions if move.df), *additions], key=self._criterion.of)

    def _leaders(self, moves: list[_Move]) -> list[_Move]:
        """The best move, and those that only the rounding of updated factors may have put behind it."""
        criterion = self._criterion

        def doubt(move: _Move) -> float:
            # The criterion changes by about the square of the move's effect in sigmas, and by the penalty.
            squared = criterion.nobs * move.sumsq / move.rss if move.term and move.rss else 0.0
            return _LEAST_DOUBT + _EFFECT_DOUBT * math.sqrt(squared)

        limit = criterion.of(moves[0]) + doubt(moves[0])
        return list(takewhile(lambda move: criterion.of(move) - doubt(move) <= limit, moves))

    def _ranked_by_solving(self, terms: Terms, moves: list[_Move]) -> list[_Move]:
        solved, labels = self._solve(terms), {move.term.label if move.term else None for move in moves}
        ranked = self._ranked(solved, self._deletions(solved, labels), self._additions(solved, labels))
        return [move for move in ranked if move.term or None in labels]

    def _after(self, model: Submodel, move: _Move) -> Submodel:
        assert move.term
        if move.sign == "+" and self._upper:
            key, terms = key_of(move.term, self._upper), extended(model.terms, [move.term], self._upper)
        else:
            key = key_of(move.term, model.terms)
            terms = model.terms.with_terms(term for term in model.terms.terms if term is not move.term)
        if isinstance(model, UpdatedSubmodel):
            with suppress(UpdateInDoubtError):
                return model.moved(terms, key, move.df)
        return self._solve(terms)

    def _deletions(self, model: Submodel, among: Set[str | None] | None = None) -> list[_Move]:
        if self._lower is None:
            return []
        droppable = {term.label for term in model.terms.droppable() if among is None or term.label in among}
        free = {key: term for key, term in model.keyed.items() if term.label in droppable and key not in self._lower}
        return [
            _Move("-", term, df, sumsq, model.rss + sumsq, model.rank - df)
            for term, (df, sumsq) in zip(free.values(), model.losses(list(free)), strict=True)
        ]

    def _additions(self, model: Submodel, among: Set[str | None] | None = None) -> list[_Move]:
        if self._upper is None or self._submodels.is_saturated(model.rank + 1):
            return []
        added = [term for term in model.terms.addable(self._upper) if among is None or term.label in among]
        additions = self._submodels.additions(model, added, self._upper)
        return [
            _Move("+", term, *addition)
            for term, addition in zip(added, additions, strict=True)
            # A model with no residuals would always win, whatever its terms.
            if addition.df and not self._submodels.is_saturated(addition.rank)
        ]

    def _announce(self, stage: str, model: Submodel, formula: str) -> None:
        if self._trace:
            value = format_number(round(self._criterion.of(model), 2))
            print(f"{stage}:  {self._criterion.name}={value}\n{formula or model.terms.text}\n")
