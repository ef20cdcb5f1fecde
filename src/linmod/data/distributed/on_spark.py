"""Spark frames, by way of `mapInArrow`. No RDD is touched, so Spark Connect works too."""

from __future__ import annotations

import contextlib
import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import functions, types

from linmod.data.adapters.from_numpy import unusable
from linmod.data.batch import Kind, annotated
from linmod.data.distributed.partitions import ClusterDataset, Job, Results
from linmod.errors import LinmodError

FAN_IN = 64  # results that one task, or the driver, merges

_PARCELS = "place long, parcel binary"  # a pickled result, and its place in the order of merging
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("byte", "short", "integer", "long"), "integer"),
    **dict.fromkeys(("double", "decimal", "void"), "float"),
    **dict.fromkeys(("string", "char", "varchar"), "text"),
    **dict.fromkeys(("timestamp", "timestamp_ntz"), "timestamp"),
    **dict.fromkeys(("daytimeinterval", "time"), "duration"),
    "float": "float32",
    "boolean": "logical",
    "date": "date",
}


class SparkDataset(ClusterDataset):
    def __init__(self, frame: Any) -> None:
        if frame.isStreaming:
            raise LinmodError(
                "A streaming Spark frame has no last row. Write it to a table, and fit the model to that."
            )
        self._fields = frame.schema.fields
        super().__init__([field.name for field in self._fields])
        # Spark would read a dot or a backtick in a name as syntax.
        self._frame = frame.toDF(*map(_name, range(len(self._fields))))

    def kinds(self, columns: Sequence[int]) -> list[Kind]:
        for field in map(self._fields.__getitem__, columns):
            if field.dataType.typeName() not in _KINDS:
                raise unusable(field.name, f"values of type {field.dataType.simpleString()}")
        names = [self._fields[column].dataType.typeName() for column in columns]
        session = self._frame.sparkSession
        zone = session.conf.get("spark.sql.session.timeZone")
        return [annotated(_KINDS[name], zone if name == "timestamp" else None) for name in names]

    def _select(self, columns: Sequence[int]) -> Any:
        return self._frame.select(*map(_name, columns) if columns else [functions.lit(0)])

    def head(self, columns: Sequence[int], rows: int) -> Any:
        return self._select(columns).limit(rows).toArrow()

    def map(self, columns: Sequence[int], job: Job) -> Iterator[Results]:
        return _fetched(self._select(columns).mapInArrow(partial(_map_partition, job), _PARCELS))

    def reduce(self, columns: Sequence[int], job: Job) -> Results:
        parcels = self._select(columns).mapInArrow(partial(_reduce_partition, job), _PARCELS)
        count = self._partition_count
        while count > FAN_IN:
            neighbours = parcels.groupBy(functions.floor(functions.col("place") / FAN_IN))
            parcels, count = (
                neighbours.applyInArrow(lambda table: _merge(job, FAN_IN, table), _PARCELS),
                -(-count // FAN_IN),
            )
        with _explained():
            return job.join(_opened((row.place, row.parcel) for row in parcels.collect()))

    @cached_property
    def _partition_count(self) -> int:
        """The partitions up to the last that has rows. Spark reads only that one for this, and none of its columns."""
        last = self._frame.select(functions.spark_partition_id()).tail(1)
        return int(last[0][0]) + 1 if last else 0

    def annotate(self, columns: Sequence[int], job: Job, names: Sequence[str]) -> Any:
        added = [types.StructField(name, types.DoubleType()) for name in names]
        schema = types.StructType([*self._frame.schema.fields, *added])
        extended = self._frame.mapInArrow(partial(_annotate_partition, list(columns), job, names), schema)
        return extended.toDF(*(field.name for field in self._fields), *names)

    def blocks(self) -> Iterator[Any]:
        empty = self._frame.limit(0).toArrow()
        yield empty.rename_columns(self.columns)
        for block in _fetched(self._frame.mapInArrow(_send_partition, _PARCELS)):
            # The workers give timestamps the session's zone, and the driver gives them UTC.
            yield block.cast(empty.schema).rename_columns(self.columns)


def _name(column: int) -> str:
    return f"c{column}"


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        if not (found := re.search(r"No module named '(linmod|pyarrow|pandas|numpy)'", str(error))):
            raise
        raise LinmodError(
            f"The Python that Spark's workers run has no {found[1]}. Point PYSPARK_PYTHON to one that has linmod, "
            'which pip install ".[spark]" installs from its folder.'
        ) from None


def _fetched(parcels: Any) -> Iterator[Any]:
    with _explained():
        for row in parcels.toLocalIterator(prefetchPartitions=True):
            yield pickle.loads(row.parcel)


def _parcel(place: int, contents: Any) -> Any:
    return pa.record_batch({"place": [place], "parcel": pa.array([pickle.dumps(contents)], pa.binary())})


def _opened(parcels: Iterable[tuple[int, bytes]]) -> Iterator[Any]:
    return (pickle.loads(parcel) for _, parcel in sorted(parcels))


def _gathered(batches: Iterable[Any], rows: int) -> Iterator[Any]:
    """Spark's batches are short, so several make a block."""
    held: list[Any] = []
    count = 0
    for batch in batches:
        if held and count + len(batch) > rows:
            yield pa.Table.from_batches(held)
            held, count = [], 0
        held.append(batch)
        count += len(batch)
    if held:
        yield pa.Table.from_batches(held)


def _reduce_partition(job: Job, batches: Iterable[Any]) -> Iterator[Any]:
    context = TaskContext.get()
    assert context is not None
    yield _parcel(context.partitionId(), job.run(_gathered(batches, job.reader.height)))


def _merge(job: Job, fan_in: int, table: Any) -> Any:
    places, parcels = table["place"].to_pylist(), table["parcel"].to_pylist()
    return pa.Table.from_batches([_parcel(places[0] // fan_in, job.join(_opened(zip(places, parcels, strict=True))))])


def _map_partition(job: Job, batches: Iterable[Any]) -> Iterator[Any]:
    return (_parcel(0, job.run([block])) for block in _gathered(batches, job.reader.height))


def _send_partition(batches: Iterable[Any]) -> Iterator[Any]:
    return (_parcel(0, batch) for batch in batches)


def _annotate_partition(columns: list[int], job: Job, names: Sequence[str], batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        for name, values in zip(names, job.per_row(batch.select(columns), len(names)), strict=True):
            batch = batch.append_column(name, pa.array(values, from_pandas=True))  # Spark's missing value is null
        yield batch
