"""A model for each group of rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

from linmod.arrays import Integers
from linmod.data import Batch, Dataset, Source, open_data
from linmod.data.memory import MemorySource, cut, gather, held_if_small, without_unused
from linmod.data.names import find_columns
from linmod.data.parallel import map_ordered
from linmod.data.row_labels import check_row_labels
from linmod.design.specification import Specification, specify
from linmod.errors import DataError
from linmod.groups.keys import Grouping, Key, as_given, in_order
from linmod.groups.models import DeferredFit, Models
from linmod.groups.sharing import Member, Outcome, fit_together
from linmod.groups.small_groups import easy_estimates
from linmod.groups.views import GroupDataset, GroupSource, NamesOnly, Pooled, Reserved, first_rows, merge_first_rows
from linmod.options import DEFAULTS, FitOptions, Options, spells_out_options


@spells_out_options
def lm_by(formula: str, data: Any, by: str | Sequence[str], **options: Unpack[FitOptions]) -> Models:
    """Fit a model to each group of rows, as `lm` would fit that group alone, without a scan of the data for each.

    Args:
        formula: As for `lm`. A `.` leaves out the grouping columns.
        data: Anything that `lm` takes.
        by: The column whose values name the groups, or a list of several. A missing value names a group too: None.
        **options: Those of `lm`. An array has a value for each row of all the data.

    Returns:
        A mapping from each value, or tuple of values, to its model. Groups that cannot be fitted are in `failures`.

    Raises:
        LinmodError: If the formula, the data or an option is at fault, or if no group can be fitted.

    Examples:
        >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
        >>> round(models["Hummock"].coef()["WatrCont"], 4)
        0.0207
    """
    checked, whole = DEFAULTS.with_changes(options), open_data(data)
    check_row_labels(whole.row_labels(), checked.arrays)
    columns = [*find_columns("by", by, whole).values()]
    dataset, checked = Reserved(whole, columns, checked.arrays), replace(checked, arrays={})
    specification, _ = specify(formula, NamesOnly(dataset), checked)
    # The grouping columns are read under other names, since the formula may use the same columns as numbers.
    names = {f"(by {column})": column for column in columns}
    source = held_if_small(dataset.select(specification.columns | names, {*specification.factors, *names}))

    fitter = _GroupFitter(specification, checked, dataset, names)
    outcomes = fitter.in_memory(source) if isinstance(source, MemorySource) else fitter.streamed(source)
    if not outcomes:
        raise DataError("The data has no rows.")
    sample = source.sample()
    keys = in_order(list(outcomes), [sample.columns[name] for name in names])
    values = map(as_given, columns, zip(*keys, strict=True), map(source.kinds.__getitem__, names))
    return Models(dict(zip(columns, values, strict=True)), [outcomes[key] for key in keys], "group")


class _GroupFitter(NamedTuple):
    """What the fits of all the groups share."""

    specification: Specification
    options: Options
    dataset: Dataset
    by: Mapping[str, str]

    def member(self, key: Key, source: Source, positions: Integers | None = None) -> Member:
        return Member(self.specification, self.options, GroupDataset(self.dataset, self.by, key, positions), source)

    def in_memory(self, source: MemorySource) -> Mapping[Key, Outcome | DeferredFit]:
        kinds = {name: kind for name, kind in source.kinds.items() if name not in self.by}
        whole = source.batch(0, source.rows)
        grouping = Grouping.of([whole.columns[name] for name in self.by])
        columns = map_ordered(lambda name: gather(whole.columns[name], grouping.order), kinds)
        ordered = MemorySource(dict(zip(kinds, columns, strict=True)), kinds, source.rows)
        easy = easy_estimates(self.specification, ordered, grouping.bounds)
        outcomes: dict[Key, Outcome | DeferredFit] = {}
        for number, (key, rows) in enumerate(grouping.spans()):
            fit = partial(self.fit_rows, key, ordered, rows, grouping.order[rows])
            outcomes[key] = DeferredFit(easy[number], fit) if number in easy else fit()
        return outcomes

    def fit_rows(self, key: Key, source: MemorySource, rows: slice, positions: Integers) -> Outcome:
        batch = source.batch(rows.start, rows.stop)
        columns = {name: without_unused(column) for name, column in batch.columns.items()}
        return self.member(key, MemorySource(columns, source.kinds, batch.rows), positions).fit_alone()

    def streamed(self, source: Source) -> Mapping[Key, Outcome | DeferredFit]:
        by = tuple(self.by)
        scanned = source if source.remote else Pooled(source)
        census = scanned.reduce(partial(_count, by), _merge_counts)
        members = {key: self.member(key, GroupSource(source, by, key, *found)) for key, found in census.items()}
        return fit_together(members, scanned, partial(_divide, by))


def _divide(by: Sequence[str], batch: Batch) -> Iterator[tuple[Key, Batch]]:
    grouping = Grouping.of([batch.columns[name] for name in by])
    columns = {name: gather(column, grouping.order) for name, column in batch.columns.items() if name not in by}
    for key, rows in grouping.spans():
        share = {name: without_unused(cut(column, rows)) for name, column in columns.items()}
        yield key, Batch(share, rows.stop - rows.start, None)


_Census = dict[Key, tuple[int, Batch]]  # each group's number of rows, and the first few


def _count(by: Sequence[str], batch: Batch) -> _Census:
    return {key: (share.rows, first_rows(share)) for key, share in _divide(by, batch)}


def _merge_counts(left: _Census, right: _Census) -> _Census:
    merged = left | right
    for key in left.keys() & right.keys():
        merged[key] = left[key][0] + right[key][0], merge_first_rows(left[key][1], right[key][1])
    return merged
