"""The model's columns, grouped by their numeric part.

A subterm is one product of numbers times each column of some crossed factors. The term `poly(x, 2, raw = TRUE):g` has
two: x times the contrasts of g, and x² times them. Centring and cell sums both work a subterm at a time.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Integers
from linmod.design.model_frame import BaseColumn, Monomial, Numeric
from linmod.design.schema import Schema

# Factors by their index among the variables, in ascending order, each with whether contrasts code it.
Crossing: TypeAlias = tuple[tuple[int, bool], ...]


class Subterm(NamedTuple):
    """The columns of a term that share a numeric part: one monomial times each column of the crossed factors."""

    crossing: Crossing
    monomial: Monomial
    columns: Integers  # with the last factor varying fastest, as in a Kronecker product


def subterms_of(schema: Schema) -> tuple[Subterm, ...]:
    """Every column of the schema is in exactly one of these."""
    subterms = [Subterm((), (), np.zeros(1, np.intp))] if schema.terms.intercept else []
    start = len(subterms)
    for term, coded, suffixes in zip(schema.terms.terms, schema.contrast_coded, schema.term_suffixes, strict=True):
        shape = [len(own) for own in suffixes]
        columns = np.arange(start, start + math.prod(shape)).reshape(shape, order="F")
        subterms += _split_term(schema, dict(zip(term.variables, coded, strict=True)), columns)
        start += columns.size
    return tuple(subterms)


def _split_term(schema: Schema, coded: dict[int, bool], columns: Integers) -> list[Subterm]:
    """`columns` has an axis for each variable in `coded`."""
    numerics = {index: variable for index in coded if isinstance(variable := schema.variables[index], Numeric)}
    crossing = tuple((index, coded[index]) for index in sorted(coded) if index not in numerics)
    columns = columns.transpose([list(coded).index(index) for index in (*numerics, *dict(crossing))])
    products = list(itertools.product(*(variable.monomials for variable in numerics.values())))
    rows = columns.reshape(len(products), -1)
    return [Subterm(crossing, _multiply(product), own) for product, own in zip(products, rows, strict=True)]


def _multiply(monomials: tuple[Monomial, ...]) -> Monomial:
    powers: Counter[BaseColumn] = Counter()
    for base_column, power in itertools.chain(*monomials):
        powers[base_column] += power
    return tuple(sorted(powers.items()))
