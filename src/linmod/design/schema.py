"""The schema: a model's terms once the data has fixed their levels, and so the columns of R's model matrix."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache

import numpy as np

from linmod.arrays import Integers, least
from linmod.data import Batch, Source
from linmod.design.contrasts import Coding
from linmod.design.factor_coding import MOST_COLUMNS, learn_codings
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.design.specification import Specification
from linmod.design.variables import Categorical, Numeric
from linmod.errors import DataError

INTERCEPT = "(Intercept)"


class Schema:
    """All that R needs to build the model matrix of any rows. It holds none, so many fits can share it."""

    def __init__(self, builder: FrameBuilder, codings: tuple[Coding, ...]) -> None:
        self.builder, self.specification = builder, builder.specification
        self.terms, self.options = self.specification.terms, self.specification.options
        self.kinds, self.inputs = builder.kinds, builder.inputs
        self.variables, self.factors = builder.variables, builder.factors
        self.codings = dict(zip(self.factors, codings, strict=True))  # by the index of the variable
        # For each variable of each term: whether contrasts code it, rather than a dummy per level.
        self.contrast_coded = self.terms.contrast_coded([isinstance(each, Categorical) for each in self.variables])
        # For each variable of each term: what its columns add to its label.
        self.term_suffixes = [
            list(map(self.suffixes, term.variables, coded))
            for term, coded in zip(self.terms.terms, self.contrast_coded, strict=True)
        ]
        widths = self._term_widths()
        self.names = self._column_names()
        # R's `assign`: the term of each column, with 0 for the intercept.
        self.column_terms: Integers = np.repeat(np.arange(len(widths) + 1), [self.terms.intercept, *widths])

    @classmethod
    def learn(cls, specification: Specification, source: Source) -> Schema:
        """Read from the rows the factors' levels, and whatever functions such as `poly` need."""
        builder = FrameBuilder.learn(specification, source)
        return shared_schema(builder, learn_codings(builder, source))

    def frame(self, batch: Batch, screened: bool = True) -> ModelFrame:
        """The model frame of rows to fit. Unless `screened`, it counts every row as used."""
        return self.builder.frame(batch, screened)

    def new_frame(self, batch: Batch) -> ModelFrame:
        """The model frame of rows to predict, which has no response."""
        return self.builder.new_frame(batch)

    def codes(self, frame: ModelFrame, index: int) -> Integers:
        """Each row's position in the levels of the factor with this index; 0 if the row is not used."""
        coding, factor = self.codings[index], frame.factor(self.factors[index])
        codes = coding.codes(factor)
        if frame.used is not None:
            codes = codes * frame.used
        if codes.size and least(codes) < 0:
            row = int(codes.argmin())
            raise DataError(
                f"{coding.label} is '{factor.levels[factor.codes[row]]}' {frame.batch.place(row)}, "
                f"a level that the model was not fitted to. Its levels are: {coding.listing()}."
            )
        return codes

    @property
    def predictor_columns(self) -> list[str]:
        """The data's columns that a prediction needs."""
        return self.builder.predictor_columns

    def columns_of(self, term: int) -> Integers:
        """The columns of the term with this index in `terms.terms`."""
        return np.flatnonzero(self.column_terms == term + 1)

    def suffixes(self, index: int, contrast_coded: bool) -> tuple[str, ...]:
        """What each column of the variable with this index adds to the variable's label."""
        if isinstance(variable := self.variables[index], Numeric):
            return variable.suffixes
        return self.codings[index].suffixes if contrast_coded else self.codings[index].levels

    def _term_widths(self) -> list[int]:
        widths = [math.prod(map(len, suffixes)) for suffixes in self.term_suffixes]
        if (total := self.terms.intercept + sum(widths)) > MOST_COLUMNS:
            widest = self.terms.terms[widths.index(max(widths))]
            remedy = "leave it out or merge its levels."
            if all(index in self.factors for index in widest.variables):
                remedy = f"absorb its effects, as in {self.terms.with_absorbed(widest.variables).text}"
            raise DataError(
                f"The model would have {total:,} columns, and may have {MOST_COLUMNS:,}. The widest term is "
                f"{widest.label}, with {max(widths):,}: {remedy}"
            )
        return widths

    def _column_names(self) -> tuple[str, ...]:
        """Within a term, the first variable varies fastest."""
        names = [INTERCEPT] if self.terms.intercept else []
        for term, suffixes in zip(self.terms.terms, self.term_suffixes, strict=True):
            labels = [self.terms.variables[index].label for index in term.variables]
            parts = [[label + suffix for suffix in own] for label, own in zip(labels, suffixes, strict=True)]
            names += (":".join(reversed(product)) for product in itertools.product(*reversed(parts)))
        return tuple(names)


shared_schema = lru_cache(maxsize=16)(Schema)
