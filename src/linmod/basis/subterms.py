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
from linmod.design.schema import Schema
from linmod.design.variables import BaseColumn, Monomial, Numeric

# Crossed factors, by ascending index among the variables. Each has True for contrasts, False for a dummy per level.
Crossing: TypeAlias = tuple[tuple[int, bool], ...]


class Subterm(NamedTuple):
    """The columns of a term that share a numeric part: one monomial times each column of the crossed factors."""

    crossing: Crossing
    monomial: Monomial
    columns: Integers  # with the last factor varying fastest, as in a Kronecker product

    def multiplicands(self) -> list[BaseColumn]:
        """The base columns that are multiplied, each as often as its power."""
        return [base_column for base_column, power in self.monomial for _ in range(power)]


def subterms_of(schema: Schema) -> tuple[Subterm, ...]:
    """Every column of [X y] is in exactly one of these. The last are the responses, with one each."""
    subterms = [Subterm((), (), np.zeros(1, np.intp))] if schema.terms.intercept else []
    start = len(subterms)
    for term, coded, suffixes in zip(schema.terms.terms, schema.contrast_coded, schema.term_suffixes, strict=True):
        shape = [len(own) for own in suffixes]
        columns = np.arange(start, start + math.prod(shape)).reshape(shape, order="F")
        subterms += _split_term(schema, dict(zip(term.variables, coded, strict=True)), columns)
        start += columns.size
    responses = len(schema.specification.responses)
    for number in range(responses):
        # A response is no input, so its position is negative. That sorts the responses first among the base columns.
        base_column = (number - responses, None)
        subterms.append(Subterm((), ((base_column, 1),), np.array([start + number])))
    return tuple(subterms)


def is_response(base_column: BaseColumn) -> bool:
    """Whether this base column stands for a response, less any offset."""
    return base_column[0] < 0


def _split_term(schema: Schema, coded: dict[int, bool], columns: Integers) -> list[Subterm]:
    """The subterms of one term. `coded` tells for each of its variables whether contrasts code it.

    `columns` holds the numbers of the term's columns, with an axis for each of those variables.
    """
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
