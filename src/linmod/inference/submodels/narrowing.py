"""The schema of a model with some of a fit's terms, which keeps that fit's levels, bases and rows."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Mask
from linmod.data import Batch, Factor
from linmod.design.model_frame import FrameBuilder, empty_batch
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.fit import Fit
from linmod.formula import Call, Node, Terms, Variable, deparse, names_in, parse
from linmod.functions import Matrix, evaluate
from linmod.inference.submodels.term_keys import keyed
from linmod.options import ROW_OPTIONS, array_column


class Gap(NamedTuple):
    """A dropped variable whose missing values must still keep their rows out."""

    written: Node  # as in the formula
    frozen: Node  # with what the fit learned, such as the centre of `scale`


def narrowed(fit: Fit, terms: Terms, gaps: list[Gap]) -> Schema:
    """The schema of `terms`, with the fit's levels and learned bases, and with no rows where `gaps` are missing."""
    old, builder = fit.specification, fit.schema.builder
    variables = {variable.label: variable for variable in old.variables}
    terms = terms.with_terms(terms.terms)
    new = replace(old, formula=terms.text, terms=terms, variables=tuple(variables[v.label] for v in terms.variables))
    if gaps:
        new = _without_gaps(new, gaps)
    named = {name.name for variable in new.expressions() for name in names_in(variable.node)}
    columns = {written: column for written, column in old.columns.items() if written in named}
    new = replace(new, columns=columns, factors=old.factors & named)
    named.update(map(array_column, ROW_OPTIONS))
    builder = FrameBuilder(new, {name: kind for name, kind in builder.kinds.items() if name in named})
    codings = {coding.label: coding for coding in fit.schema.codings.values()}
    return Schema(builder, tuple(codings[terms.variables[index].label] for index in builder.factors))


def _without_gaps(specification: Specification, gaps: list[Gap]) -> Specification:
    """Leave out the rows where any of `gaps` is missing. In `subset`, that condition is printed, updated and saved."""

    def condition(subset: Node | None, nodes: Iterable[Node]) -> Node:
        present: list[Node] = [Call("!", (Call("is.na", (node,)),)) for node in nodes]
        parts = present if subset is None else [Call("(", (subset,)), *present]
        return parts[0] if len(parts) == 1 else Call("&", tuple(parts))

    options, subset = specification.options, specification.subset
    text = deparse(condition(None if options.subset is None else parse(options.subset), (gap.written for gap in gaps)))
    frozen = condition(subset.node if subset else None, (gap.frozen for gap in gaps))
    return replace(specification, options=replace(options, subset=text), subset=Variable(text, frozen))


def gaps_outside(fit: Fit, terms: Terms) -> list[Gap]:
    """The variables outside `terms` whose missing values keep some rows out of the fit."""
    if not fit.counts.missing:
        return []
    specification, empty = fit.specification, empty_batch(fit.schema.kinds)
    in_use = frozenset().union(*keyed(terms))
    kept, dropped = [specification.response.node], []
    for variable in specification.variables:
        written, frozen = parse(variable.label), variable.node
        # A basis such as poly(x, 2) is missing where its first argument is.
        while isinstance(evaluate(frozen, empty), Matrix) and isinstance(frozen, Call):
            if isinstance(written, Call) and frozen.definition is None:
                written, frozen = written.arguments[0], frozen.arguments[0]
            else:  # a matrix among the data, or from a user's function
                written, frozen = Call("rowSums", (written,)), Call("rowSums", (frozen,))
        if variable.label in in_use:
            kept.append(frozen)
        elif Gap(written, frozen) not in dropped:
            dropped.append(Gap(written, frozen))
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
