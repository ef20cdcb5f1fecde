"""R's `step`: add or drop one term at a time for as long as a criterion falls."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from linmod.errors import LinmodError, warn
from linmod.fit import Fit
from linmod.formula import Term, Terms
from linmod.inference.selection.scopes import extended, largest_model, read_scope, require_in_model
from linmod.inference.selection.single_terms import Candidate, Criterion, additions, candidate_table
from linmod.inference.submodels.extra_sum_of_squares import extra_sum_of_squares, is_perfect
from linmod.inference.submodels.narrowing import Key, key_of, keyed
from linmod.inference.submodels.refitting import Pool, pool_of, submodel
from linmod.inference.summary import formula_text
from linmod.printing import format_number
from linmod.solver.double_double import rounded
from linmod.solver.solution import Solution

_DIRECTIONS = ("both", "backward", "forward")
_TIE = 1e-7
_FAR = 1e5  # a column's norm over what its shifts leave of it


def step(
    fit: Fit, direction: str | None, scope: str | Mapping[str, str] | None, criterion: str, trace: bool = False
) -> Fit:
    Criterion.named(criterion, fit)
    if direction is None:
        direction = "backward" if scope is None else "both"
    if direction not in _DIRECTIONS:
        raise LinmodError(f"direction must be 'both', 'backward' or 'forward', not {direction!r}.")
    lower, upper = _bounds(fit, scope)
    if is_perfect(fit.solution):
        raise LinmodError(
            f"The model fits every row exactly, so its {criterion} is minus infinity and cannot fall. "
            "Start from fewer terms, and give the rest as the scope."
        )
    present = keyed(fit.terms)
    absent = [term for key, term in keyed(upper).items() if key not in present] if upper else []
    if direction == "forward" and not absent:
        message = "There is no term to add. Give the largest model as the scope: step('forward', '~ a + b')."
        warn(message)
    largest = fit
    if direction == "backward":
        upper = None
    elif upper and absent:
        largest = largest_model(fit, extended(fit.terms, absent, upper), "A search that adds terms")

    search = _Search(largest, None if direction == "forward" else lower, upper, criterion, trace)
    chosen = search.run(fit.terms, formula_text(fit) if trace else "")
    if chosen is fit.terms and largest.nobs == fit.nobs:
        return fit
    return submodel(largest, chosen)


def _bounds(fit: Fit, scope: str | Mapping[str, str] | None) -> tuple[Set[Key], Terms | None]:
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


def _leans_on_shifts(fit: Fit) -> bool:
    """Whether a product is so far from zero that a model without its lower powers might drop it as aliased."""
    if not fit.basis.plan.has_products:
        return False
    problem = fit.solution.problem
    uncentred = problem.norms @ np.abs(rounded(problem.from_model))
    return bool((uncentred > _FAR * problem.norms)[(problem.degrees > 1) & (problem.norms > 0)].any())


class _State(NamedTuple):
    terms: Terms
    pool: Pool
    solution: Solution


class _Move(NamedTuple):
    candidate: Candidate
    drop: Term | None = None
    add: Term | None = None


class _Search:
    """With no `lower` it drops nothing, and with no `upper` it adds nothing."""

    def __init__(self, largest: Fit, lower: Set[Key] | None, upper: Terms | None, criterion: str, trace: bool) -> None:
        self._largest, self._pool = largest, Pool(largest.schema, largest.solution)
        self._lower, self._upper, self._fragile = lower, upper, _leans_on_shifts(largest)
        self._criterion, self._trace = Criterion.named(criterion, largest), trace

    def run(self, terms: Terms, formula: str) -> Terms:
        state = self._state(terms)
        self._announce("Start", state, formula)
        visited = {frozenset(keyed(terms))}
        while (better := self._improve(state, visited)) is not None:
            state = better
            visited.add(frozenset(keyed(state.terms)))
            self._announce("\nStep", state, "")
            if is_perfect(state.solution):
                warn("The search stopped at an essentially perfect fit.")
                break
        return state.terms

    def _improve(self, state: _State, visited: Set[frozenset[Key]]) -> _State | None:
        """A change of terms can recode the others, so the model may not be as good as the candidate that won."""
        limit = self._criterion.of(state.solution) + _TIE
        for terms in self._promising(state):
            if frozenset(keyed(terms)) not in visited:
                after = self._state(terms)
                if self._criterion.of(after.solution) < limit:
                    return after
        return None

    def _promising(self, state: _State) -> Iterator[Terms]:
        """The neighbouring models that look better, the best first."""
        moves = self._deletions(state)
        # As in R, a term that adds nothing goes at once, the last first.
        yield from (self._after(state.terms, move) for move in reversed(moves) if not move.candidate.df)
        stay = _Move(Candidate.unchanged(state.solution))
        moves = [stay, *(move for move in moves if move.candidate.df), *self._additions(state)]
        moves.sort(key=lambda move: self._criterion.of(move.candidate))
        if self._trace and len(moves) > 1:
            print(candidate_table([move.candidate for move in moves], self._criterion))
        yield from (self._after(state.terms, move) for move in takewhile(lambda move: move is not stay, moves))

    def _after(self, terms: Terms, move: _Move) -> Terms:
        if move.add and self._upper:
            return extended(terms, [move.add], self._upper)
        return terms.with_terms(term for term in terms.terms if term is not move.drop)

    def _state(self, terms: Terms) -> _State:
        pool = self._pool if self._pool.holds(terms) and not self._fragile else pool_of(self._largest, terms)
        return _State(terms, pool, pool.solve(pool.select(keyed(terms), terms.intercept)))

    def _deletions(self, state: _State) -> list[_Move]:
        if self._lower is None:
            return []
        terms, pool, solution = state
        positions = np.empty(len(pool.solution.columns), np.intp)
        positions[solution.columns] = np.arange(len(solution.columns))
        return [
            _Move(
                Candidate.without(
                    f"- {term.label}", solution, extra_sum_of_squares(solution, positions[pool.columns[key]])
                ),
                term,
            )
            for term in terms.droppable()
            if (key := key_of(term, terms)) not in self._lower
        ]

    def _additions(self, state: _State) -> list[_Move]:
        if self._upper is None or not (added := state.terms.addable(self._upper)):
            return []
        candidates = additions(self._largest, self._pool, state.terms, added, self._upper)
        return [
            _Move(candidate._replace(label=f"+ {candidate.label}"), add=term)
            for term, candidate in zip(added, candidates, strict=True)
            # A model with no residuals would always win, whatever its terms.
            if candidate.df and candidate.rank < self._criterion.rows
        ]

    def _announce(self, stage: str, state: _State, formula: str) -> None:
        if self._trace:
            value = format_number(round(self._criterion.of(state.solution), 2))
            print(f"{stage}:  {self._criterion.name}={value}\n{formula or state.terms.text}\n")
