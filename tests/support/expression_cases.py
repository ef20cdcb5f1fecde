"""R's recorded expressions, and a source that cuts columns into batches of any size."""

import json
import pickle
from pathlib import Path

import numpy as np

from linmod.data.batch import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Factor
from linmod.data.source import Source
from linmod.formula import from_json, parse, to_json
from linmod.functions import Matrix, check, evaluate, freeze

REFERENCE = json.loads((Path(__file__).parents[1] / "references" / "expressions.json").read_text(encoding="utf-8"))


def floats(values):
    return np.array([floats(v) if isinstance(v, list) else np.nan if v == "NA" else float(v) for v in values])


class Batches(Source):
    """Like a cluster, it pickles the work, has an empty batch, and gives each batch its own text dictionary."""

    def __init__(self, columns, size=None, kinds=None, levels=None):
        self.columns, self.levels, self.passes = columns, levels or {}, 0
        self.rows = len(next(iter(columns.values())))
        self.in_memory, self.size = size is None, size or max(self.rows, 1)
        guessed = {name: "text" if isinstance(values, list) else "float" for name, values in columns.items()}
        self.kinds = guessed | (kinds or {})

    def batch(self, start=0, stop=None):
        stop = self.rows if stop is None else min(stop, self.rows)
        return Batch({name: self._column(name, slice(start, stop)) for name in self.columns}, stop - start, start)

    def _column(self, name, rows):
        values, kind = self.columns[name][rows], self.kinds[name]
        if kind not in FACTOR_KINDS:
            values.flags.writeable = False
            return values
        present = [value for value in values if value not in ("NA", None)]
        levels = LOGICAL_LEVELS if kind == "logical" else tuple(self.levels.get(name) or dict.fromkeys(present))
        codes = np.array([levels.index(value) if value in levels else -1 for value in values], np.int8)
        codes.flags.writeable = False
        return Factor(codes, levels, kind if kind in ("text", "logical") else "declared", kind == "ordered")

    def batches(self):
        yield self.batch(0, 0)
        for start in range(0, self.rows, self.size):
            yield self.batch(start, start + self.size)

    def map(self, function):
        self.passes += 1
        return map(pickle.loads(pickle.dumps(function)), self.batches())

    def reduce(self, function, merge):
        return super().reduce(function, pickle.loads(pickle.dumps(merge)))

    def sample(self):
        return self.batch(0, 100)


def recorded(which="data", size=None):
    columns = {}
    for name, column in REFERENCE[which].items():
        values = column["values"] if column["kind"] in FACTOR_KINDS else floats(column["values"])
        columns[name] = values.astype(np.int32) if column["kind"] == "integer" else values
    kinds, levels = ({name: column[key] for name, column in REFERENCE[which].items()} for key in ("kind", "levels"))
    return Batches(columns, size, kinds, levels)


def frozen(text, source):
    """The tree as a saved model would hold it."""
    node = parse(text) if isinstance(text, str) else text
    check(node, source.kinds)
    (node,) = freeze([node], source)
    return from_json(json.loads(json.dumps(to_json(node), allow_nan=False)))


def plain(value):
    """Labels for a factor, and an array for numbers."""
    if isinstance(value, Factor):
        return [None if code < 0 else value.levels[code] for code in value.codes]
    return value.values if isinstance(value, Matrix) else value


def computed(text, source, new=None):
    return plain(evaluate(frozen(text, source), (new or source).batch()))
