"""Models with some of a fit's terms, on its rows, and from its cross-products wherever those span them."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.design.design import Design, Structure
from linmod.design.frame import Framer, empty_batch
from linmod.design.options import ROW_OPTIONS, array_column
from linmod.design.specification import Specification
from linmod.expressions import Matrix, evaluate
from linmod.fitting.covariance import Covariance
from linmod.fitting.estimation import Estimate, estimate, is_settled
from linmod.fitting.fit import Fit
from linmod.formula import Call, Node, Term, Terms, Variable, deparse, names_in, parse
from linmod.inference.recasting import Recast, recast
from linmod.inference.reductions import Reduction, overlap, reduction, term_columns
from linmod.solver.doubled import Real, combine, rounded
from linmod.solver.solution import Solution, solve
from linmod.sources import Batch, Factor

# What identifies a term across formulas, where `a:b` may be `b:a`: the labels of its variables.
Key: TypeAlias = frozenset[str]

_RSS_ALLOWANCE = 1e-12


def key_of(term: Term, terms: Terms) -> Key:
    return frozenset([terms.variables[index].label for index in term.variables])


def keyed(terms: Terms) -> dict[Key, Term]:
    return {key_of(term, terms): term for term in terms.terms}


def formula_text(fit: Fit) -> str:
    """The formula as R shows it above a table, with any dot spelt out."""
    tree = parse(fit.structure.specification.formula)
    return fit.terms.text if any(name.name == "." for name in names_in(tree)) else deparse(tree)


class Pool:
    """A solved model, as a stock of columns from which to solve smaller ones."""

    def __init__(self, structure: Structure, solution: Solution) -> None:
        terms = structure.terms
        self.solution, self._intercept = solution, terms.intercept
        self.columns = dict(zip(keyed(terms), term_columns(structure.column_terms, len(terms.terms)), strict=True))
        self.factors = {coding.label for coding in structure.codings.values()}
        self._coding = self._contrasted(terms)

    def holds(self, terms: Terms) -> bool:
        """Whether a fit of `terms` would have these very columns. Without a margin, a factor is coded otherwise."""
        return terms.intercept <= self._intercept and self._contrasted(terms).items() <= self._coding.items()

    def _contrasted(self, terms: Terms) -> dict[Key, set[str]]:
        """The factors in each term that have contrasts, not a dummy per level."""
        if not self.factors:
            return {key: set() for key in keyed(terms)}
        coded = terms.contrast_coded([variable.label in self.factors for variable in terms.variables])
        return {
            key: {terms.variables[index].label for index, flag in zip(term.variables, flags, strict=True) if flag}
            for (key, term), flags in zip(keyed(terms).items(), coded, strict=True)
        }

    def select(self, keys: Iterable[Key], intercept: bool) -> Integers:
        return np.concatenate([np.arange(int(intercept)), *map(self.columns.__getitem__, keys)])

    def solve(self, columns: Integers) -> Solution:
        if columns.tolist() == self.solution.columns.tolist():
            return self.solution
        solution = solve(self.solution.problem, columns)
        _mend_rss(solution, self.solution, None)
        return solution


def _shortfall(smaller: Solution, larger: Solution, basis: Real | None) -> Real:
    """The difference between two fits' residuals, as a column of multipliers of the larger one's working columns."""
    recipe = smaller.residual_recipe if basis is None else combine(basis, smaller.residual_recipe)
    return (recipe - larger.residual_recipe)[:, None]


def _mend_rss(smaller: Solution, larger: Solution, basis: Real | None) -> None:
    """Where the residual sum cancels in the cross-products, build on the larger fit's, which the rows confirmed."""
    if smaller.df_residual and smaller.guard.rss_error(smaller.rss) > _RSS_ALLOWANCE:
        gap = _shortfall(smaller, larger, basis)
        smaller.rss = larger.rss + max(rounded(combine(gap.T, combine(larger.problem.gram, gap))).item(), 0.0)


def restriction(fit: Fit, terms: Terms) -> Reduction | None:
    """What the fit would lose if it had only `terms`, or None if its own terms do not span them."""
    solution, pool = fit.solution, Pool(fit.structure, fit.solution)
    if pool.holds(terms):
        return reduction(solution, np.delete(solution.columns, pool.select(keyed(terms), terms.intercept)))
    terms = terms.with_terms(terms.terms)
    variables = fit.terms.variables
    in_use = {variables[index].label for term in fit.terms.terms for index in term.variables}
    if not {variable.label for variable in terms.variables} <= in_use:
        return None
    if not (derived := _derive(fit, _structure(fit, terms, []))):
        return None
    (_, _, basis), smaller = derived
    within = overlap(solution, rounded(combine(basis, smaller.working_root)))
    directions: Floats = np.linalg.qr(within.T, mode="complete")[0][:, smaller.rank :].T.astype(np.float64)
    return Reduction(directions, directions @ overlap(solution, rounded(_shortfall(smaller, solution, basis)))[0])


def pool_of(fit: Fit, terms: Terms) -> Pool:
    """The columns that a fit of `terms` would have."""
    design, solution, _ = _estimate(fit, terms)
    return Pool(design.structure, solution)


def submodel(fit: Fit, terms: Terms, classical: bool = False) -> Fit:
    """An ordinary fit of `terms`, to the rows of `fit` and with its options. Robust errors take a pass."""
    result = _estimate(fit, terms)
    options = replace(result.design.structure.specification.options, arrays=fit.options.arrays)
    if classical or (fit.source is None and not fit.covariance.robust):
        return Fit(*result, Covariance.classical(result.solution), options, fit.data_name, fit.dataset, fit.source)
    return Fit.of(result, options, *fit.data("A smaller model with robust errors"))


def _estimate(fit: Fit, terms: Terms) -> Estimate:
    structure = _structure(fit, terms, _gaps(fit, terms))
    derived = _derive(fit, structure)
    if derived and (fit.source is None or is_settled(derived[1])):
        return Estimate(derived[0].design, derived[1], fit.counts)
    source = fit.data(f"The model {terms.text} codes its factors in another way, so it")[1]
    design = derived[0].design if derived else Design.learn(structure.specification, source)
    return estimate(design, source)._replace(counts=fit.counts)


def _derive(fit: Fit, structure: Structure) -> tuple[Recast, Solution] | None:
    if (posed := recast(fit.design, fit.solution.problem, structure)) is None:
        return None
    solution = solve(posed.problem)
    _mend_rss(solution, fit.solution, posed.basis)
    return posed, solution


class _Gap(NamedTuple):
    """An expression that must not be missing: as it is written, and with what the fit learned."""

    written: Node
    frozen: Node


def _structure(fit: Fit, terms: Terms, gaps: list[_Gap]) -> Structure:
    """The structure of `terms`, with the fit's levels and learned bases, and with no rows where `gaps` are missing."""
    old, framer = fit.structure.specification, fit.structure.framer
    variables = {variable.label: variable for variable in old.variables}
    terms = terms.with_terms(terms.terms)
    new = replace(old, formula=terms.text, terms=terms, variables=tuple(variables[v.label] for v in terms.variables))
    if gaps:
        new = _without_gaps(new, gaps)
    named = {name.name for variable in new.expressions() for name in names_in(variable.node)}
    columns = {written: column for written, column in old.columns.items() if written in named}
    new = replace(new, columns=columns, factors=old.factors & named)
    named.update(map(array_column, ROW_OPTIONS))
    framer = Framer(new, {name: kind for name, kind in framer.kinds.items() if name in named})
    codings = {coding.label: coding for coding in fit.structure.codings.values()}
    return Structure(framer, tuple(codings[terms.variables[index].label] for index in framer.factors))


def _without_gaps(specification: Specification, gaps: list[_Gap]) -> Specification:
    """Putting the condition in `subset` shows it in the call, and carries it into updates and saved files."""

    def condition(subset: Node | None, nodes: Iterable[Node]) -> Node:
        present: list[Node] = [Call("!", (Call("is.na", (node,)),)) for node in nodes]
        parts = present if subset is None else [Call("(", (subset,)), *present]
        return parts[0] if len(parts) == 1 else Call("&", tuple(parts))

    options, subset = specification.options, specification.subset
    text = deparse(condition(None if options.subset is None else parse(options.subset), (gap.written for gap in gaps)))
    frozen = condition(subset.node if subset else None, (gap.frozen for gap in gaps))
    return replace(specification, options=replace(options, subset=text), subset=Variable(text, frozen))


def _gaps(fit: Fit, terms: Terms) -> list[_Gap]:
    """The variables outside `terms` whose missing values keep some rows out of the fit."""
    if not fit.counts.missing:
        return []
    specification, empty = fit.structure.specification, empty_batch(fit.structure.framer.kinds)
    in_use = frozenset().union(*keyed(terms))
    kept, dropped = [specification.response.node], []
    for variable in specification.variables:
        written, frozen = parse(variable.label), variable.node
        # A basis such as poly(x, 2) is missing where its first argument is.
        while isinstance(evaluate(frozen, empty), Matrix) and isinstance(written, Call) and isinstance(frozen, Call):
            written, frozen = written.arguments[0], frozen.arguments[0]
        if variable.label in in_use:
            kept.append(frozen)
        elif _Gap(written, frozen) not in dropped:
            dropped.append(_Gap(written, frozen))
    if fit.source is None or not dropped:
        return dropped
    matter = fit.source.reduce(partial(_missing_alone, kept, [gap.frozen for gap in dropped]), operator.or_)
    return [gap for gap, matters in zip(dropped, matter, strict=True) if matters]


@np.errstate(all="ignore")
def _missing_alone(kept: list[Node], dropped: list[Node], batch: Batch) -> Mask:
    """For each of `dropped`, whether it is missing in a row that has all of `kept`."""

    def missing(node: Node) -> Mask:
        value = evaluate(node, batch)
        assert not isinstance(value, Matrix)
        return value.codes < 0 if isinstance(value, Factor) else np.isnan(value)

    complete = np.ones(batch.rows, bool)
    for node in kept:
        complete &= ~missing(node)
    return np.array([(missing(node) & complete).any() for node in dropped])
