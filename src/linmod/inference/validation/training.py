"""The fit without each fold. Nothing that could change a prediction is learned from the held-out rows."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from linmod.basis.working_basis import Basis, plan_of
from linmod.data import Batch, Source
from linmod.data.derived import Derived
from linmod.design.model_frame import FrameBuilder
from linmod.design.schema import Schema
from linmod.design.specification import Specification, specify
from linmod.design.variables import Numeric
from linmod.errors import DataError, LinmodError
from linmod.fit import Fit
from linmod.fitting.cross_products import CrossProducts, accumulate, batch_cross_products
from linmod.fitting.estimation import estimate, normal_equations
from linmod.fitting.rows import Projection
from linmod.formula import Call, Node, Terms
from linmod.functions import needs_learning
from linmod.inference.validation.folds import Folds
from linmod.inference.validation.scores import Scorer
from linmod.solver import accuracy
from linmod.solver.solution import solve

# What these learn changes the coefficients but not the predictions, so long as the model has every term's margins.
_CHANGES_OF_BASIS = ("poly", "scale", "relevel")


@np.errstate(all="ignore")
def train(fit: Fit, folds: Folds) -> dict[int, Scorer]:
    """For each fold, what scores its rows."""
    if unlearned := _unlearned(fit):
        return {fold: _learn_afresh(fit, unlearned, folds, fold) for fold in range(folds.count)}
    basis, source, scorers = fit.basis, fit.data("cv()")[1], {}
    for fold, cross_products in _complements(source.reduce(partial(_fold_products, basis, folds), _merge_by_fold)):
        scorers[fold] = _solved(basis, _training(source, folds, fold, observations_only=True), cross_products)
    return scorers


def _training(source: Source, folds: Folds, fold: int, observations_only: bool) -> Source:
    return Derived(source, partial(folds.training_rows, fold, observations_only), {})


def _fold_products(basis: Basis, folds: Folds, batch: Batch) -> dict[int, CrossProducts]:
    return {fold: batch_cross_products(basis, False, part) for fold, part in folds.split(batch)}


def _merge_by_fold(left: dict[int, CrossProducts], right: dict[int, CrossProducts]) -> dict[int, CrossProducts]:
    return left | {
        fold: left[fold] + cross_products if fold in left else cross_products for fold, cross_products in right.items()
    }


def _complements(by_fold: Mapping[int, CrossProducts]) -> Iterator[tuple[int, CrossProducts]]:
    """Each fold with the sum of the others. Subtracting it from the total would keep its rounding errors."""
    if len(by_fold) < 2:
        raise DataError("All the rows fell in one fold. Use folds='loo', or another seed.")
    folds = sorted(by_fold)
    parts = [by_fold[fold] for fold in folds]
    before, after = list(itertools.accumulate(parts[:-1])), list(itertools.accumulate(parts[:0:-1]))[::-1]
    yield from zip(folds, [after[0], *map(operator.add, before, after[1:]), before[-1]], strict=True)


def _solved(basis: Basis, source: Source, cross_products: CrossProducts, skips_new_levels: bool = False) -> Scorer:
    solution = solve(normal_equations(basis, cross_products))
    if not accuracy.predicts_accurately(solution):
        basis, solution, _ = estimate(basis, source, cross_products)
    return Scorer.of(Projection(basis, solution), basis.schema.builder, skips_new_levels)


def _unlearned(fit: Fit) -> Specification | None:
    """The specification with its predictors and offsets yet to be learned, if what they learn matters.

    The response, weights and subset stay as they were in the fit, since they define the errors that are measured.
    """
    frozen = fit.schema.specification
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
    # As in any fit, functions such as poly() also learn from the rows that are dropped afterwards.
    source = _training(fit.data("cv()")[1], folds, fold, observations_only=False)
    try:
        builder = FrameBuilder.learn(unlearned, source)
        learns_levels = any(needs_learning(unlearned.variables[index].node) for index in builder.factors)
        if learns_levels or _columns(builder) != _columns(fit.schema.builder):
            basis = Basis.learn(replace(builder.specification, learns=False), source)
        else:
            # Only what the functions learned differs. The fit's levels serve, and its centres only affect rounding.
            schema = Schema(builder, tuple(fit.schema.codings.values()))
            basis = replace(fit.basis, plan=plan_of(schema))
        return _solved(basis, source, accumulate(basis, source), skips_new_levels=True)
    except LinmodError as error:
        raise type(error)(f"The model cannot be fitted without fold {fold + 1}. {error}") from None


def _columns(builder: FrameBuilder) -> list[object]:
    return [variable if isinstance(variable, Numeric) else variable.input for variable in builder.variables]
