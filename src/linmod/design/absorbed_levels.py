"""The levels of the absorbed factors, which may be millions: from a model frame's values to codes, and to labels.

Levels are numbered as they are met, so one pass can both find them and sum by them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linmod.arrays import Integers, Numbers
from linmod.data import Column, Factor
from linmod.data.hashing import level_keys
from linmod.data.key_table import Keys, KeyTable, paired
from linmod.data.text_levels import TextLevels
from linmod.formula import Terms

_NOT_WHOLE = 2.0**63  # no float from here up is a 64-bit integer


def number_keys(values: Numbers) -> Keys:
    """Equal numbers get equal keys, whatever their type: a missing value turns one batch of integers into floats."""
    if values.dtype.kind != "f":
        return values.astype(np.int64, copy=False)
    floats = values.astype(np.float64, copy=False)
    with np.errstate(invalid="ignore"):
        keys = floats.astype(np.int64)
    is_whole = (keys == floats) & (floats < _NOT_WHOLE)
    return keys if is_whole.all() else np.where(is_whole, keys, floats.view(np.int64))


def _labels_at(levels: Sequence[str], positions: Integers) -> Any:
    if isinstance(levels, TextLevels):
        return levels.series[positions] + ""  # a copy of the text, lest it keep the whole batch's in memory
    return [levels[position] for position in positions.tolist()]


class VariableLevels:
    """The distinct values of one variable. Text is known by a 64-bit hash, and its labels are kept beside it."""

    def __init__(self) -> None:
        self.table = KeyTable()
        self._labels: list[Any] = []  # of text, in lists or Polars series, in the order of the codes
        self._fractions: list[Integers] = []  # the codes of numbers whose key is their bits
        self._dictionary: tuple[object, Integers] | None = None  # the last factor's levels, and their codes

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dictionary": None}

    def add(self, column: Column) -> Integers:
        """The codes of values of which none is missing."""
        if isinstance(column, Factor):
            return self._dictionary_codes(column, may_add=True).take(column.codes)
        keys, known = number_keys(column), self.table.size
        codes = self.table.add(keys)
        if column.dtype.kind == "f" and self.table.size > known:
            self._fractions.append(codes[(codes >= known) & (keys != column)])
        return codes

    def find(self, column: Column) -> Integers:
        """The codes of any values, with -1 for one that is unseen or missing."""
        if isinstance(column, Factor):
            return self._dictionary_codes(column, may_add=False).take(column.codes)
        return self.table.find(number_keys(column))

    def _dictionary_codes(self, factor: Factor, may_add: bool) -> Integers:
        """The code of each of the factor's levels, and then -1. The batches of data in memory share their levels."""
        if (last := self._dictionary) and last[0] is factor.levels:
            return last[1]
        keys, known = level_keys(factor.levels).view(np.int64), self.table.size
        codes = self.table.add(keys) if may_add else self.table.find(keys)
        if self.table.size > known:
            new = np.flatnonzero(codes >= known)
            positions = np.empty(self.table.size - known, np.intp)
            positions[codes[new] - known] = new
            self._labels.append(_labels_at(factor.levels, positions))
        self._dictionary = last = (factor.levels, np.append(codes, -1))
        return last[1]

    @property
    def has_fractions(self) -> bool:
        return any(map(len, self._fractions))

    def values(self) -> NDArray[Any]:
        """The value of each code: text, integers or floats."""
        if self._labels:
            return np.concatenate([np.array(list(each), np.dtypes.StringDType()) for each in self._labels])
        keys = self.table.keys
        if not self.has_fractions:
            return keys
        floats, fractions = keys.astype(np.float64), np.concatenate(self._fractions)
        floats[fractions] = keys[fractions].view(np.float64)
        return floats


class AbsorbedLevels:
    """The levels of each absorbed term. The methods take a column for each of `terms.absorbed_variables`."""

    def __init__(self, terms: Terms) -> None:
        labels = [variable.label for variable in terms.absorbed_variables]
        self.variables = [VariableLevels() for _ in labels]
        self.members = [[labels.index(each.label) for each in term.variables] for term in terms.absorbed]
        # A crossed term takes in one variable at a time, each with a table of the pairs so far.
        self._crossings = [[KeyTable() for _ in members[1:]] for members in self.members]

    @property
    def sizes(self) -> list[int]:
        """For each term, a bound on its codes. Some may belong to no row that is fitted."""
        return [
            (crossings[-1] if crossings else self.variables[members[0]].table).size
            for members, crossings in zip(self.members, self._crossings, strict=True)
        ]

    def add(self, columns: Sequence[Column]) -> list[Integers]:
        """Each term's codes, with new ones for levels that were unseen."""
        return self._crossed(list(map(VariableLevels.add, self.variables, columns)), may_add=True)

    def find(self, columns: Sequence[Column]) -> list[Integers]:
        """Each term's codes, with -1 for a level that is unseen."""
        return self._crossed(list(map(VariableLevels.find, self.variables, columns)), may_add=False)

    def _crossed(self, by_variable: list[Integers], may_add: bool) -> list[Integers]:
        members = enumerate(self.members)
        return [self._term_codes(term, [by_variable[each] for each in own], may_add) for term, own in members]

    def _term_codes(self, term: int, by_member: list[Integers], may_add: bool) -> Integers:
        codes, *others = by_member
        for other, table in zip(others, self._crossings[term], strict=True):
            codes = (table.add if may_add else table.find)(paired(codes, other))
        return codes

    def add_to_term(self, term: int, columns: Sequence[Column]) -> Integers:
        """`add` for one term, given a column for each of its own variables."""
        variables = (self.variables[each] for each in self.members[term])
        return self._term_codes(term, list(map(VariableLevels.add, variables, columns)), may_add=True)

    def trim(self) -> None:
        """Free what only adding needs."""
        for table in (*(each.table for each in self.variables), *(t for own in self._crossings for t in own)):
            table.trim()

    def values(self, term: int) -> list[NDArray[Any]]:
        """For each variable of a term, its value at each of the term's codes."""
        codes, positions = np.arange(self.sizes[term]), []
        for table in reversed(self._crossings[term]):
            keys = table.keys[codes]
            codes = keys >> 32
            positions.append(keys & 0xFFFFFFFF)
        positions = [codes, *reversed(positions)]
        return [self.variables[each].values()[at] for each, at in zip(self.members[term], positions, strict=True)]


def distinct_rows(columns: Sequence[Column]) -> tuple[Integers, Integers]:
    """A code for each row, which rows share if all their values are equal; and for each code, one of its rows."""
    codes: Integers | None = None
    for column in columns:
        own = KeyTable().add(number_keys(column.codes if isinstance(column, Factor) else column))
        codes = own if codes is None else KeyTable().add(paired(codes, own))
    assert codes is not None
    examples = np.empty(codes.max(initial=-1) + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    return codes, examples
