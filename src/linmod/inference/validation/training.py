"""The fit without each fold. Nothing that could change a prediction is learned from the held-out rows."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from linmod.basis.working_basis import Design, Structure
from linmod.data import Batch, Source
from linmod.data.derived import Derived
from linmod.design.model_frame import Framer, Numeric
from linmod.design.specification import Specification, specify
from linmod.errors import DataError, LinmodError
from linmod.fit import Fit
from linmod.fitting.cross_products import Moments, accumulate, batch_moments
from linmod.fitting.estimation import estimate, pose
from linmod.fitting.rows import Evaluator
from linmod.formula import Call, Node, Terms
from linmod.functions import needs_learning
from linmod.inference.validation.folds import Folds
from linmod.inference.validation.scores import Scorer
from linmod.solver.solution import Solution, solve

# What these learn changes the coefficients but not the predictions, so long as the model has every term's margins.
_CHANGES_OF_BASIS = ("poly", "scale", "relevel")
_ACCURACY = 1e-10


@np.errstate(all="ignore")
def train(fit: Fit, folds: Folds) -> dict[int, Scorer]:
    """For each fold, what scores its rows."""
    if unlearned := _unlearned(fit):
        return {fold: _learn_afresh(fit, unlearned, folds, fold) for fold in range(folds.count)}
    design, source, scorers = fit.design, fit.data("cv()")[1], {}
    for fold, moments in _complements(source.reduce(partial(_fold_moments, design, folds), _merge_by_fold)):
        scorers[fold] = _solved(design, _training(source, folds, fold, observations_only=True), moments)
    return scorers


def _training(source: Source, folds: Folds, fold: int, observations_only: bool) -> Source:
    return Derived(source, partial(folds.training_rows, fold, observations_only), {})


def _fold_moments(design: Design, folds: Folds, batch: Batch) -> dict[int, Moments]:
    return {fold: batch_moments(design, False, part) for fold, part in folds.split(batch)}


def _merge_by_fold(left: dict[int, Moments], right: dict[int, Moments]) -> dict[int, Moments]:
    return left | {fold: left[fold] + moments if fold in left else moments for fold, moments in right.items()}


def _complements(by_fold: Mapping[int, Moments]) -> Iterator[tuple[int, Moments]]:
    """Each fold with the sum of the others. Subtracting it from the total would keep its rounding errors."""
    if len(by_fold) < 2:
        raise DataError("All the rows fell in one fold. Use folds='loo', or another seed.")
    folds = sorted(by_fold)
    parts = [by_fold[fold] for fold in folds]
    before, after = list(itertools.accumulate(parts[:-1])), list(itertools.accumulate(parts[:0:-1]))[::-1]
    yield from zip(folds, [after[0], *map(operator.add, before, after[1:]), before[-1]], strict=True)


def _solved(design: Design, source: Source, moments: Moments, skips_new_levels: bool = False) -> Scorer:
    solution = solve(pose(design, moments))
    if not _predicts_well(solution):
        design, solution, _ = estimate(design, source, moments)
    return Scorer.of(Evaluator(design, solution), design.structure.framer, skips_new_levels)


def _predicts_well(solution: Solution) -> bool:
    """The engine's standard for large fits. It refines small ones to digits that a prediction error cannot use."""
    sigma, guard = math.sqrt(solution.rss / max(solution.df_residual, 1)), solution.guard
    errors = (guard.variance_error(), guard.rss_error(solution.rss), guard.estimate_error(sigma))
    return not solution.null_limits.size and max(errors) <= _ACCURACY


def _unlearned(fit: Fit) -> Specification | None:
    """The specification with its predictors and offsets yet to be learned, if what they learn matters.

    The response, weights and subset stay as they were in the fit, since they define the errors that are measured.
    """
    frozen = fit.structure.specification
    if not frozen.learns:
        return None
    written = specify(frozen.formula, fit.data("cv()")[0], fit.options)[0]
    has_margins = _has_every_margin(fit.terms)
    pending = {
        variable.label: variable
        for variable in written.variables
        if needs_learning(variable.node) and not (has_margins and _changes_only_basis(variable.node))
    }
    if not pending and not any(needs_learning(offset.node) for offset in written.offsets):
        return None
    variables = tuple(pending.get(variable.label, variable) for variable in frozen.variables)
    return replace(frozen, variables=variables, offsets=written.offsets)


def _has_every_margin(terms: Terms) -> bool:
    present = {term.variables for term in terms.terms} | ({()} if terms.intercept else set())
    return all(margin in present for term in present if term for margin in itertools.combinations(term, len(term) - 1))


def _changes_only_basis(node: Node) -> bool:
    return (
        isinstance(node, Call) and node.function in _CHANGES_OF_BASIS and not any(map(needs_learning, node.arguments))
    )


def _learn_afresh(fit: Fit, unlearned: Specification, folds: Folds, fold: int) -> Scorer:
    # As in any fit, a basis also learns from the rows that are dropped afterwards.
    source = _training(fit.data("cv()")[1], folds, fold, observations_only=False)
    try:
        framer = Framer.learn(unlearned, source)
        learns_levels = any(needs_learning(unlearned.variables[index].node) for index in framer.factors)
        if learns_levels or _columns(framer) != _columns(fit.structure.framer):
            design = Design.learn(replace(framer.specification, learns=False), source)
        else:
            # Only the basis differs. The fit's levels serve, and so do its shifts, which affect only the rounding.
            structure = Structure(framer, tuple(fit.structure.codings.values()))
            design = replace(fit.design, structure=structure)
        return _solved(design, source, accumulate(design, source), skips_new_levels=True)
    except LinmodError as error:
        raise type(error)(f"The model cannot be fitted without fold {fold + 1}. {error}") from None


def _columns(framer: Framer) -> list[object]:
    return [variable if isinstance(variable, Numeric) else variable.input for variable in framer.variables]
