"""Keys to integer codes, from numbers, text or categories. Empty text is missing, as a blank cell is in a file."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike

from linmod import arrays
from linmod.arrays import Integers, Numbers
from linmod.data.batch import Column, Factor
from linmod.data.labels import as_level
from linmod.data.text_levels import MOST_PLAIN_LEVELS, TextLevels

if TYPE_CHECKING:
    import polars as pl

FEW_ROWS = 512  # up to here a Python dict beats the overhead of calls to Polars
_BLOCK_ROWS = 1 << 16
_CACHED_ROWS = 1 << 15
_SCOUTED_ROWS = 1 << 12
_ROWS_PER_NEW_LEVEL = 512
_SLOTS = 1 << 16
_WIDEST_RANGE = 8  # times the number of values; beyond it, sorting them is cheaper than a table of their range


def encode_numbers(values: Numbers) -> tuple[Numbers, Integers]:
    """The distinct values in ascending order, and the position of each value among them. All NaNs are one value."""
    return _encode(values, np.intp)


def encode_present(numbers: Numbers) -> tuple[list[Any], Integers]:
    """The distinct numbers other than NaN in ascending order, and each number's position among them, or -1 for NaN."""
    missing = np.flatnonzero(np.isnan(numbers)) if numbers.dtype.kind == "f" else np.empty(0, np.intp)
    if len(missing) == len(numbers):
        return [], np.full(len(numbers), -1, np.int32)
    if len(missing):
        numbers = numbers.copy()
        numbers[missing] = np.fmin.reduce(numbers)  # a value that is present, so it adds no level
    distinct, codes = _encode(numbers, np.int32)
    codes[missing] = -1
    return distinct.tolist(), codes


def grouping_codes(column: Column) -> tuple[Integers, int]:
    """A code from 0 for each row, which only equal values share, and a bound on the codes. Some may be unused."""
    if isinstance(column, Factor):
        return np.add(column.codes, 1, dtype=np.int32), len(column.levels) + 1
    if offsets := _offsets(column):
        return offsets.codes, offsets.greatest - offsets.least + 1
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, len(distinct)


class _Offsets(NamedTuple):
    codes: Integers  # each value less the least
    least: int
    greatest: int


def _offsets(values: Numbers) -> _Offsets | None:
    """Codes without a sort, if the values are whole numbers in a narrow range."""
    if not values.size:
        return None
    least, greatest = arrays.least(values), arrays.greatest(values)
    # NaN and infinite values fail this test too.
    if not (greatest - least < _WIDEST_RANGE * values.size and max(-least, greatest) < 2**63):
        return None
    codes = values.astype(np.intp)
    if values.dtype.kind == "f" and not np.array_equal(codes, values):
        return None
    codes -= int(least)
    return _Offsets(codes, int(least), int(greatest))


def _encode(values: Numbers, code_type: DTypeLike) -> tuple[Numbers, Integers]:
    offsets = _offsets(values)
    if offsets is None:
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct, codes.astype(code_type, copy=False)
    present = np.bincount(offsets.codes) > 0
    positions = present.cumsum(dtype=code_type) - 1
    return (present.nonzero()[0] + offsets.least).astype(values.dtype), positions.take(offsets.codes, mode="wrap")


def encode_list(values: Collection[str | None]) -> Factor:
    """Text as a factor whose levels are in the order of their first appearance."""
    index: dict[str | None, int] = dict.fromkeys(values, -1)
    levels = tuple(filter(None, index))
    index.update(zip(levels, itertools.count()))
    return Factor(np.fromiter(map(index.__getitem__, values), np.int32, len(values)), levels)


def encode_series(series: pl.Series) -> Factor:
    """Polars' strings or categoricals as a factor. Both give the same codes, unless the levels are very many."""
    if len(series) <= FEW_ROWS:
        return encode_list(series.to_list())
    if type(series.dtype).__name__ == "Categorical":
        return _encode_categorical(series)
    if len(series) <= 2 * _SCOUTED_ROWS:
        return _encode_exactly(series)
    # A run from each part of the column finds the common levels even if the rows are sorted.
    runs = [series.slice(start, _SCOUTED_ROWS // 16) for start in range(0, len(series), len(series) // 16)]
    common = _encode_exactly(functools.reduce(type(series).append, runs)).levels
    return _encode_by_guessing(series, common) if len(common) < _SCOUTED_ROWS // 2 else _encode_exactly(series)


def _encode_by_guessing(series: pl.Series, common: tuple[str, ...]) -> Factor:
    """Look each hash up in a plain table, then check the guesses: about three times as fast as a hash map.

    Rare levels and colliding hashes fail the check and are encoded afterwards, so the result is exact.
    """
    import polars as pl

    known = pl.Series([None, *common], dtype=pl.String)
    table = np.zeros(_SLOTS, np.uint32)
    table[_slots(known)] = np.arange(len(known))
    codes = np.empty(len(series), np.int32)
    wrong = []
    for start in range(0, len(series), _BLOCK_ROWS):
        block = series.slice(start, _BLOCK_ROWS)
        guesses = table.take(_slots(block), mode="wrap")
        np.subtract(guesses.view(np.int32), 1, out=codes[start : start + _BLOCK_ROWS])
        is_wrong = known[pl.Series(guesses)].ne_missing(block)
        if is_wrong.any():
            wrong.append((start + np.flatnonzero(is_wrong.to_numpy()), block.filter(is_wrong)))
    if not wrong:
        return Factor(codes, common)
    rows, texts = zip(*wrong, strict=True)
    rest = _encode_exactly(functools.reduce(pl.Series.append, texts))
    index = dict(zip(dict.fromkeys(common + rest.levels), itertools.count()))
    codes[np.concatenate(rows)] = recode(rest.codes, map(index.__getitem__, rest.levels))
    factor = Factor(codes, tuple(index))
    return _in_sorted_order(factor) if len(index) <= MOST_PLAIN_LEVELS else factor


def _in_sorted_order(factor: Factor) -> Factor:
    levels = tuple(sorted(factor.levels))
    index = dict(zip(levels, itertools.count()))
    return Factor(recode(factor.codes, map(index.__getitem__, factor.levels)), levels)


def _slots(series: pl.Series) -> Integers:
    return series.hash().to_numpy().view(np.int64) & (_SLOTS - 1)


def few_levels(text: pl.Series) -> list[str]:
    """The sorted levels of the first rows, or none if new ones keep coming.

    A reader's dictionary lasts for a whole pass, so IDs are kept out of it.
    """
    cells = text.head(_SCOUTED_ROWS).to_list()
    levels = set(cells)
    are_few = len(levels.difference(cells[: len(cells) // 2])) <= len(cells) // _ROWS_PER_NEW_LEVEL
    return sorted(filter(None, levels)) if are_few else []


def categorical(text: pl.Series | list[str]) -> pl.Series:
    """The text with categories of its own, which go when their series do. The global ones would keep every level.

    While this series lasts, other text that is cast to its type gets the same codes. So a reader that starts from the
    sorted levels gives the codes that a model wants, and no row needs a new one.
    """
    import polars as pl

    return pl.Series(text, dtype=pl.String).cast(pl.Categorical(pl.Categories.random()))


def _encode_exactly(series: pl.Series) -> Factor:
    return _encode_categorical(categorical(series))


def _encode_categorical(series: pl.Series) -> Factor:
    """The result depends on the values alone, for the categories may be shared, and numbered by racing threads."""
    ids = physical_codes(series)
    size = int(ids.max(initial=-1)) + 1
    present = codes_in_use(ids, size) if size <= _WIDEST_RANGE * len(ids) else np.setdiff1d(ids, [-1])
    if len(present) <= MOST_PLAIN_LEVELS:
        categories: Any = cast("pl.Categorical", series.dtype).categories
        names = _in_sorted_order(encode_list([categories[code] for code in present.tolist()]))
    else:
        distinct = series.unique(maintain_order=True).drop_nulls()
        present, names = physical_codes(distinct), _encode_distinct(distinct)
    if np.array_equal(present, names.codes):
        return Factor(ids, names.levels)
    table = np.empty(size + 1, np.int32)
    table[present], table[-1] = names.codes, -1
    return Factor(_looked_up(table, ids), names.levels)


def codes_in_use(codes: Integers, size: int) -> Integers:
    """Which of `size` codes occur, in ascending order. The first rows often have them all, and then settle it."""
    is_present = np.zeros(size + 1, bool)  # the last entry takes the code -1
    is_present[codes[:_SCOUTED_ROWS]] = True
    if len(codes) > _SCOUTED_ROWS and not is_present[:-1].all():
        is_present[codes] = True
    return is_present[:-1].nonzero()[0]


def _looked_up(table: Integers, codes: Integers) -> Integers:
    """`table[codes]`, in runs: NumPy first widens the codes, and a short copy stays in the processor's cache."""
    result = np.empty(len(codes), table.dtype)
    for run in arrays.slices(len(codes), _CACHED_ROWS):
        table.take(codes[run], out=result[run], mode="wrap")
    return result


def _encode_distinct(categories: pl.Series) -> Factor:
    """`encode_list` for values that all differ."""
    import polars as pl

    labels = categories.cast(pl.String)
    is_level = labels.ne_missing(pl.Series([""]))
    kept = is_level.to_numpy()
    return Factor(np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1), TextLevels.of(labels.filter(is_level)))


def physical_codes(series: pl.Series) -> Integers:
    """The integers under a series, with -1 for null."""
    physical = series.to_physical()
    if len(physical) > _SCOUTED_ROWS and physical.null_count():  # four times as fast as by way of NaN
        import polars as pl

        # `wide == wide` is null at the nulls, which so take the bits of an int32's -1.
        wide = physical.cast(pl.UInt32)
        physical = wide.zip_with(wide == wide, pl.Series([2**32 - 1], dtype=pl.UInt32))
    codes = physical.to_numpy()
    return codes.view(np.int32) if codes.dtype == np.uint32 else fill_codes(codes)


def fill_codes(codes: np.ndarray[Any, Any]) -> Integers:
    """Codes with -1 for NaN, since integers with nulls reach NumPy as floats."""
    return (np.where(np.isnan(codes), -1, codes) if codes.dtype.kind == "f" else codes).astype(np.int32)


def recode(codes: Integers, new_codes: Iterable[int]) -> Integers:
    """Replace each code by its entry in `new_codes`; -1 stays."""
    return _looked_up(np.array([*new_codes, -1], np.int32), codes)


def declare(codes: Integers, categories: Iterable[object], ordered: bool) -> Factor:
    """A factor from another library's categories, which may be of any type."""
    names = [None if category is None else as_level(category) for category in categories]
    index = dict(zip(dict.fromkeys(name for name in names if name is not None), itertools.count()))
    if len(index) < len(names):
        codes = recode(codes, (-1 if name is None else index[name] for name in names))
    return Factor(codes.astype(np.int32, copy=False), tuple(index), "declared", ordered)
