"""The levels that a factor takes in some rows, in a form that can be merged over batches."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linmod.arrays import Mask
from linmod.data.batch import Factor
from linmod.data.codes import codes_in_use
from linmod.functions.collation import sort_levels

_NO_CODES = np.empty(0, np.intp)


@dataclass(slots=True)
class LevelsInUse:
    """`a | b` are the levels in the rows of either."""

    labels: frozenset[str]
    template: Factor  # without rows: how the levels are ordered, and all of them if they are declared

    @classmethod
    def of(cls, factor: Factor, used: Mask | None = None) -> LevelsInUse:
        """The levels in the `used` rows, or in all. A missing value is no level."""
        codes = factor.codes if used is None else factor.codes[used]
        return cls.with_codes(factor, codes_in_use(codes, len(factor.levels)).tolist())

    @classmethod
    def with_codes(cls, factor: Factor, codes: Iterable[int]) -> LevelsInUse:
        """For a caller that has already found which codes occur."""
        declared = factor.levels if factor.order in ("declared", "logical") else ()
        template = Factor(_NO_CODES, declared, factor.order, factor.ordered)
        return cls(frozenset(map(factor.levels.__getitem__, codes)), template)

    def __or__(self, other: LevelsInUse) -> LevelsInUse:
        if other.labels <= self.labels:
            return self
        return LevelsInUse(self.labels | other.labels, self.template if self.labels else other.template)

    def in_order(self) -> tuple[str, ...]:
        """The labels in R's order: the declared ones as declared, and then any others, sorted."""
        declared = tuple(level for level in self.template.levels if level in self.labels)
        others = self.labels.difference(declared)
        return declared + sort_levels(others, "number" if self.template.order == "number" else "text")
