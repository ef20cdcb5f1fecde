"""The columns of R's model matrix: their names, their terms and what each is a product of."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Integers
from linmod.design.contrasts import MOST_COLUMNS, Coding
from linmod.design.model_frame import BaseColumn, Categorical, FrameBuilder, Monomial, Numeric
from linmod.errors import DataError

INTERCEPT = "(Intercept)"

# Factors by their index among the variables, in ascending order, each with whether contrasts code it.
Crossing: TypeAlias = tuple[tuple[int, bool], ...]


class Subterm(NamedTuple):
    """The columns of a term that share a numeric part: one monomial times each column of the crossed factors."""

    crossing: Crossing
    monomial: Monomial
    columns: Integers  # with the last factor varying fastest, as in a Kronecker product


class ModelColumns(NamedTuple):
    names: tuple[str, ...]
    terms: Integers  # R's `assign`: 0 for the intercept, then the terms from 1
    subterms: tuple[Subterm, ...]


def lay_out_columns(builder: FrameBuilder, codings: Mapping[int, Coding]) -> ModelColumns:
    terms = builder.specification.terms
    coded = terms.contrast_coded([isinstance(variable, Categorical) for variable in builder.variables])

    def suffixes(index: int, contrasts: bool) -> tuple[str, ...]:
        variable = builder.variables[index]
        if isinstance(variable, Numeric):
            return variable.suffixes
        return codings[index].suffixes if contrasts else codings[index].levels

    parts = [list(map(suffixes, term.variables, flags)) for term, flags in zip(terms.terms, coded, strict=True)]
    widths = [math.prod(map(len, part)) for part in parts]
    if (total := terms.intercept + sum(widths)) > MOST_COLUMNS:
        raise DataError(
            f"The model would have {total:,} columns, and may have {MOST_COLUMNS:,}. The widest term is "
            f"{terms.terms[widths.index(max(widths))].label}, with {max(widths):,}: leave it out or merge its levels."
        )

    names = [INTERCEPT] if terms.intercept else []
    subterms = [Subterm((), (), np.zeros(1, np.intp))] if terms.intercept else []
    for term, flags, part, width in zip(terms.terms, coded, parts, widths, strict=True):
        positions = np.arange(len(names), len(names) + width).reshape([len(each) for each in part], order="F")
        subterms += _subterms(builder, dict(zip(term.variables, flags, strict=True)), positions)
        labelled = [[terms.variables[i].label + s for s in each] for i, each in zip(term.variables, part, strict=True)]
        names += (":".join(reversed(product)) for product in itertools.product(*reversed(labelled)))
    return ModelColumns(
        tuple(names), np.repeat(np.arange(len(widths) + 1), [terms.intercept, *widths]), tuple(subterms)
    )


def _subterms(builder: FrameBuilder, coded: dict[int, bool], positions: Integers) -> list[Subterm]:
    """`positions` has an axis for each variable in `coded`."""
    numerics = {index: variable for index in coded if isinstance(variable := builder.variables[index], Numeric)}
    crossing = tuple((index, coded[index]) for index in sorted(coded) if index not in numerics)
    positions = positions.transpose([list(coded).index(index) for index in (*numerics, *dict(crossing))])
    products = list(itertools.product(*(variable.monomials for variable in numerics.values())))
    rows = positions.reshape(len(products), -1)
    return [Subterm(crossing, _multiply(product), columns) for product, columns in zip(products, rows, strict=True)]


def _multiply(monomials: tuple[Monomial, ...]) -> Monomial:
    powers: Counter[BaseColumn] = Counter()
    for base_column, power in itertools.chain(*monomials):
        powers[base_column] += power
    return tuple(sorted(powers.items()))
