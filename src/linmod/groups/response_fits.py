"""The fits of `lm_many`: each response in each group, numbered a group after another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from linmod.data import Batch, Dataset, Source, attach, match_column
from linmod.data.derived import narrow, project
from linmod.data.memory import MemorySource, cut, held_if_small
from linmod.design.model_frame import empty_batch
from linmod.design.specification import Specification, specify
from linmod.design.variables import check_numeric
from linmod.errors import LinmodError
from linmod.formula import Variable, names_in, parse
from linmod.functions import freeze, needs_learning
from linmod.functions.environment import EMPTY
from linmod.groups.division import Groups, key_columns
from linmod.groups.estimates import Estimates
from linmod.groups.left_side import LeftSide
from linmod.groups.shared_predictors import Responses, response_estimates
from linmod.groups.sharing import Member, Outcome, fit_together
from linmod.groups.small_groups import FEWEST_GROUPS
from linmod.groups.stacked import suits_a_stack
from linmod.groups.views import NamesOnly, Reserved
from linmod.options import ROW_OPTIONS, Options

# Fewer responses are fitted at once by the engine. In a stream, models that are made later cost further scans.
_FEWEST_IN_MEMORY, _FEWEST_STREAMED = 4, 8
_PLAIN_KINDS = ("float", "float32", "integer")


class ResponseFits:
    """Reads the columns once, and makes a response's specification and fits only when they are asked for."""

    def __init__(self, left: LeftSide, whole: Dataset, by: Sequence[str], options: Options) -> None:
        self.left, self._whole, self._by, self.options = left, whole, by, options
        # Arrays are divided with the rows of groups, and otherwise stay among the options.
        self._dataset = Reserved(whole, {*left.reserved, *by}, options.arrays if by else None)
        self._names_only, self._keys = NamesOnly(self._dataset), key_columns(by)
        self._specifications: dict[int, Specification] = {}
        self._unreadable: dict[int, LinmodError] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._named = self._named_elsewhere()
        source = self._read()
        self.groups = Groups(self._dataset, held_if_small(source), self._keys) if by else None
        self._source = source

    def with_options(self, options: Options) -> ResponseFits:
        return ResponseFits(self.left, self._whole, self._by, options)

    def labels(self) -> dict[str, Sequence[Any]]:
        names = self.left.names
        if self.groups is None:
            return {"response": names}
        labels: dict[str, Sequence[Any]] = {
            column: [value for value in values for _ in names] for column, values in self.groups.labels.items()
        }
        heading = "response"
        while heading in labels:
            heading += "_"
        return labels | {heading: names * len(self.groups)}

    def estimates(self) -> list[Estimates]:
        """Those of the fits that can be solved together: by response if the groups are more, and else by group."""
        groups, count = self.groups, len(self.left.names)
        if groups is None:
            return self._of_responses([self._source], _FEWEST_IN_MEMORY if self._source.in_memory else _FEWEST_STREAMED)
        if not groups.in_memory:
            return []
        if len(groups) < max(count, FEWEST_GROUPS):
            return self._of_responses(map(groups.source, range(len(groups))), _FEWEST_IN_MEMORY)
        return [
            stack.renumbered(np.arange(len(groups)) * count + index)
            for index in self._readable()
            for stack in groups.estimates(self.specification(index))
        ]

    def fit_unstacked(self, stacks: Sequence[Estimates]) -> None:
        """In a stream, fit the responses that are in no stack, without the others."""
        if self.groups is None and not self._source.in_memory:
            stacked = {number for stack in stacks for number in stack.numbers.tolist()}
            self._fit_streamed([index for index in self._readable() if index not in stacked])

    def fit(self, number: int) -> Outcome:
        """In a stream, the scans for one fit make all that remain."""
        group, index = divmod(number, len(self.left.names))
        if index in self._unreadable:
            return self._unreadable[index]
        if number not in self._outcomes:
            if self.groups is None and self._source.in_memory:
                self._outcomes[number] = self._member(index).fit_alone()
            elif self.groups is not None and self.groups.in_memory:
                self._outcomes[number] = self.groups.member(group, self.specification(index)).fit_alone()
            else:
                self._fit_streamed([each for each in self._readable() if each not in self._outcomes])
        return self._outcomes[number]

    def source(self, group: int) -> Source:
        """The rows of one group, or all of them, with the columns of every response."""
        return self._source if self.groups is None else self.groups.source(group)

    def specification(self, index: int) -> Specification:
        if index not in self._specifications:
            options = replace(self.options, arrays={}) if self.options.arrays else self.options
            self._specifications[index], _ = specify(self.left.formula(index), self._names_only, options)
        return self._specifications[index]

    def _readable(self) -> list[int]:
        return [index for index in range(len(self.left.names)) if index not in self._unreadable]

    def _named_elsewhere(self) -> set[str | None]:
        """The columns that the right side or an option names. As responses, these have models unlike the others'."""
        options, columns = self.options, self._whole.columns
        trees = [self.left.right, *(parse(text) for name in ROW_OPTIONS if (text := getattr(options, name)))]
        names = {name.name for tree in trees for name in names_in(tree)} - {"."}
        names |= {*options.clusters, *dict(options.levels), *dict(options.ordered)}
        return {None, *(match_column(name, columns) for name in names)}

    def _read(self) -> Source:
        try:
            return self._select(self._readable())
        except LinmodError:
            for index in self._readable():
                self.specification(index)  # a fault in the formula is no fault of one response
                try:
                    self._select([index])
                except LinmodError as error:
                    self._unreadable[index] = error
            if not self._readable() and len({str(error) for error in self._unreadable.values()}) == 1:
                raise
            return self._select(self._readable())

    def _select(self, indexes: Sequence[int]) -> Source:
        """Ordinary responses differ in one column alone, so the specification of one serves for all."""
        own = self.left.columns
        ordinary = [index for index in indexes if own[index] not in self._named]
        unusual = [index for index in indexes if own[index] in self._named]
        specifications = [self.specification(index) for index in (*ordinary[:1], *unusual)]
        columns = {name: column for each in specifications for name, column in each.columns.items()}
        columns |= {column: column for index in ordinary if (column := own[index])}
        factors = {name for each in specifications for name in each.factors}
        source = self._dataset.select(columns | self._keys, {*factors, *self._keys})
        for name, values in self.options.arrays.items() if indexes and not self._by else ():
            source = attach(source, name, values)
        return source

    def _of_responses(self, sources: Iterable[Source], fewest: int) -> list[Estimates]:
        """From a factorisation for each of `sources`, which are the groups in order."""
        left, kinds = self.left, self._source.kinds
        columns = {
            index: str(column)
            for index, column in enumerate(left.columns)
            if column and column not in self._named and type(kind := kinds.get(column)) is str and kind in _PLAIN_KINDS
        }
        if len(columns) < fewest or not suits_a_stack(specification := self.specification(next(iter(columns)))):
            return []
        nodes = None
        if not left.is_plain:
            if needs_learning(specification.response.node):
                return []
            try:
                env = self.options.env or EMPTY
                nodes = freeze([env.bind(left.node(index), kinds) for index in columns], self._source)
                check_numeric("response", Variable("", nodes[0]), empty_batch(kinds))
            except LinmodError:
                return []  # each response's own fit will give the reason
        responses, indexes = Responses([*columns.values()], nodes), np.array([*columns])
        return [
            stack.renumbered(group * len(left.names) + indexes)
            for group, source in enumerate(sources)
            for stack in response_estimates(specification, responses, source)
        ]

    def _member(self, index: int) -> Member:
        specification = self.specification(index)
        source = project(self._source, {*specification.columns, *self.options.arrays})
        if isinstance(source, MemorySource):  # its batches are cut otherwise than those that the estimates came from
            for name, checksums in source.checksums.items():
                checksums.check_all(partial(cut, source.stored[name]))
        return Member(specification, self.options, self._dataset, source)

    def _fit_streamed(self, indexes: Sequence[int]) -> None:
        if self.groups is None:
            members = {index: self._member(index) for index in indexes}
            shares = {index: tuple(member.source.kinds) for index, member in members.items()}
            self._outcomes |= fit_together(members, self._source, partial(_divide, shares))
            return
        indexes, count = self._readable(), len(self.left.names)
        numbers = [group * count + index for group in range(len(self.groups)) for index in indexes]
        self._outcomes |= zip(numbers, self.groups.fit_streamed([*map(self.specification, indexes)]), strict=True)


def _divide(shares: Mapping[int, Sequence[str]], batch: Batch) -> Iterator[tuple[int, Batch]]:
    return ((index, narrow(names, batch)) for index, names in shares.items())
