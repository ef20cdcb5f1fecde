"""The codings under which terms are tested with sums of squares of type 3."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from linmod.design.contrasts import Coding
from linmod.design.schema import Schema


def sum_to_zero_codings(schema: Schema) -> dict[int, Coding]:
    """The schema's codings, with contrasts that sum to zero wherever that changes the test of another term."""
    terms = schema.terms
    # Beside an intercept, the coding of a factor matters to other terms only if it interacts.
    interacting = {
        i for term in terms.terms if len(term.variables) > 1 or not terms.has_constant for i in term.variables
    }
    return {i: _summing_to_zero(coding) if i in interacting else coding for i, coding in schema.codings.items()}


def _summing_to_zero(coding: Coding) -> Coding:
    """Contrasts that sum to zero and, with the constant, span what these do."""
    if coding.contrast in ("sum", "helmert", "poly"):
        return coding
    if coding.contrast == "treatment" or coding.dummies_from_contrasts is not None:
        return replace(coding, contrast="sum", names=())
    sums = coding.matrix.sum(axis=0)
    if np.allclose(sums, 0.0, atol=1e-14 * np.abs(coding.matrix).sum()):
        return coding
    return replace(coding, contrast=tuple(map(tuple, (coding.matrix - sums / len(coding.levels)).tolist())))
