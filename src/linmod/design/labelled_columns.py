"""Columns with value labels, as Stata and SPSS files have, where a model uses their codes as numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from linmod.arrays import Mask
from linmod.data import Batch, Kind, Source
from linmod.data.batch import labels_of
from linmod.data.value_labels import listed, spells
from linmod.design.specification import Specification
from linmod.errors import warn
from linmod.formula import Name
from linmod.functions import as_numbers, evaluate
from linmod.functions.labelled_values import as_codes, measured_columns


def with_codes(specification: Specification, kinds: Mapping[str, Kind]) -> Specification:
    """A labelled response, weight or offset is its stored codes."""
    numeric = (*specification.responses, specification.weights, specification.frequency, *specification.offsets)
    return specification.with_nodes(
        as_codes(variable.node, kinds) if any(variable is role for role in numeric) else variable.node
        for variable in specification.expressions()
    )


def warn_of_labelled_codes(specification: Specification, source: Source, observed: Callable[[Batch], Mask]) -> None:
    """Name the labelled codes that the fitted rows use as numbers, since -9 "refused" is seldom a quantity.

    `observed` marks the rows of a batch that count in the fit.
    """
    kinds = dict(source.kinds)
    in_terms = sorted({index for term in specification.terms.terms for index in term.variables})
    variables = (*specification.responses, specification.weights, *specification.offsets)
    variables += tuple(specification.variables[index] for index in in_terms)
    names = sorted({name for each in variables if each for name in measured_columns(each.node, kinds)})
    found = source.reduce(partial(_codes_in_use, kinds, names, observed), operator.or_) if names else set()
    for name in names:
        labels = labels_of(kinds[name]).items()
        used = {label: code for label, code in labels if (name, code) in found and not spells(label, code)}
        if used and set(used.values()) != {0, 1}:  # 0 and 1 are a fair number whatever their labels
            warn(
                f"`{name}` is used as a number, but has codes with labels: {listed(used)}. "
                "If some are not quantities, leave them out with subset."
            )


def _codes_in_use(
    kinds: Mapping[str, Kind], names: Sequence[str], observed: Callable[[Batch], Mask], batch: Batch
) -> set[tuple[str, float]]:
    used = observed(batch)
    found: set[tuple[str, float]] = set()
    for name in names:
        codes = as_numbers(evaluate(as_codes(Name(name), kinds), batch))[used]
        found.update((name, code) for code in np.intersect1d(codes, list(labels_of(kinds[name]).values())))
    return found
