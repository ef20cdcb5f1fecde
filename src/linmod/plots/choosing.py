"""Which coefficients to plot: those that a user means by `terms=`, and of too many the clearest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linmod.arrays import Integers
from linmod.design.specification import refers_to
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Term
from linmod.inference.coefficients import tidy
from linmod.inference.emmeans.nested_factors import term_sources
from linmod.printing.phrases import listed


def as_list(terms: str | Sequence[str]) -> list[str]:
    names = [terms] if isinstance(terms, str) else list(terms) if isinstance(terms, list | tuple | np.ndarray) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise LinmodError(f"terms must be a name or a list of names, not {terms!r}.")
    return names


def chosen_columns(fit: Fit, terms: str | Sequence[str]) -> Integers:
    """In the order given."""
    return np.array(list(dict.fromkeys(column for name in as_list(terms) for column in _columns(fit, name))), np.intp)


def _columns(fit: Fit, name: str) -> list[int]:
    """Those of a term, or else one coefficient, or else those of every term that is made from a column of the data."""
    terms = fit.terms.terms
    found = [index for index, term in enumerate(terms) if _is_term(fit, name, term)]
    if not found and name in fit.names:
        return [fit.names.index(name)]
    if not (found := found or [index for index, columns in enumerate(term_sources(fit)) if name in columns]):
        known = f"Its terms are {listed([term.label for term in terms], 12)}." if terms else "It has none."
        raise LinmodError(f"'{name}' is not a term or a coefficient of the model. {known}")
    return [int(column) for index in found for column in fit.schema.columns_of(index)]


def _is_term(fit: Fit, name: str, term: Term) -> bool:
    """An interaction's parts may come in any order, and a factor may go by its column's name."""
    variables, parts = [fit.specification.variables[index] for index in term.variables], name.split(":")
    return name == term.label or (
        len(parts) == len(variables) and all(any(refers_to(part.strip(), each) for part in parts) for each in variables)
    )


def clearest(fit: Fit, columns: Integers, most: int) -> Integers:
    """Those with the largest |t|, taken from the terms in turn so that a large factor crowds out nothing else."""
    terms = fit.schema.column_terms[columns]
    by_size = np.argsort(-np.abs(tidy(fit)["statistic"][columns]), kind="stable")
    turns = np.empty(len(terms), np.intp)
    for term in np.unique(terms):
        turns[terms[by_size] == term] = np.arange(np.count_nonzero(terms == term))
    return columns[np.sort(by_size[np.argsort(turns, kind="stable")[:most]])]
