"""Reading a source back as plain lists."""

import math

from linmod.data import Factor, open_data


def plain(column):
    if isinstance(column, Factor):
        return [None if code < 0 else column.levels[code] for code in column.codes]
    return [None if math.isnan(value) else value for value in column.tolist()]


def contents(source):
    batches = list(source.map(lambda batch: batch))
    return {name: [value for batch in batches for value in plain(batch.columns[name])] for name in source.kinds}


def select(data, *names, factors=()):
    dataset = open_data(data)
    return dataset.select({name: name for name in names or dataset.columns}, factors)


def column_x(data):
    source = select(data, "x")
    return source.kinds["x"], contents(source)["x"]
