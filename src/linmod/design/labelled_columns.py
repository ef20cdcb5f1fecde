"""What a model does with value labels, beyond what its expressions do."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from linmod.data import Batch, Kind, Source
from linmod.data.batch import labels_of
from linmod.data.value_labels import listed, spells
from linmod.design.specification import Specification
from linmod.errors import warn
from linmod.formula import Name
from linmod.functions import as_numbers, evaluate
from linmod.functions.labelled_values import as_codes, measured_columns

if TYPE_CHECKING:
    from linmod.design.model_frame import FrameBuilder


def with_codes(specification: Specification, kinds: Mapping[str, Kind]) -> Specification:
    """A labelled response, weight or offset is its stored codes."""
    numeric = (specification.response, specification.weights, *specification.offsets)
    return specification.with_nodes(
        as_codes(variable.node, kinds) if any(variable is role for role in numeric) else variable.node
        for variable in specification.expressions()
    )


def warn_of_labelled_codes(builder: FrameBuilder, source: Source) -> None:
    """Name the labelled codes that the fitted rows use as numbers, since -9 "refused" is seldom a quantity."""
    specification = builder.specification
    in_terms = sorted({index for term in specification.terms.terms for index in term.variables})
    variables = (specification.response, specification.weights, *specification.offsets)
    variables += tuple(specification.variables[index] for index in in_terms)
    names = sorted({name for each in variables if each for name in measured_columns(each.node, builder.kinds)})
    found = source.reduce(partial(_codes_in_use, builder, names), operator.or_) if names else set()
    for name in names:
        labels = labels_of(builder.kinds[name]).items()
        used = {label: code for label, code in labels if (name, code) in found and not spells(label, code)}
        if used and set(used.values()) != {0, 1}:  # an indicator means what it says
            warn(
                f"`{name}` is used as a number, but has codes with labels: {listed(used)}. "
                "If some are not quantities, leave them out with subset."
            )


def _codes_in_use(builder: FrameBuilder, names: Sequence[str], batch: Batch) -> set[tuple[str, float]]:
    used = builder.frame(batch).used_weights() > 0
    found: set[tuple[str, float]] = set()
    for name in names:
        codes = as_numbers(evaluate(as_codes(Name(name), builder.kinds), batch))[used]
        found.update((name, code) for code in np.intersect1d(codes, list(labels_of(builder.kinds[name]).values())))
    return found
