"""Data and models that must come out the same however the rows are held or divided."""

import numpy as np
import polars as pl

from linmod.data import Dataset, Source, open_data

MODELS = [
    ("y ~ x + z", {}),
    ("y ~ x * h + offset(z)", {"weights": "w", "subset": "z > -1.5"}),
    ("y ~ poly(x, 2) + ns(z, 3) + scale(w)", {}),
    ("y ~ t * h + I(2 * t)", {}),
    ("y ~ x + h", {"se": "HC3", "contrasts": {"h": "sum"}}),
    ("y ~ x + flag", {"cluster": "site"}),
]


def sample_data(rows=600, groups=4, seed=0):
    """Each group has its own slope, and the first lacks a level of h. Some values are missing, and t is near 1.7e9."""
    rng = np.random.default_rng(seed)
    g, x, z = rng.integers(groups, size=rows), rng.normal(size=rows), rng.normal(size=rows)
    h = np.where(g == 0, rng.choice(["q", "r"], rows), rng.choice(["p", "q", "r"], rows))
    columns = {
        "g": g,
        "h": h,
        "x": np.where(rng.random(rows) < 0.03, np.nan, x + g),
        "z": z,
        "t": 1.7e9 + rng.integers(1000, size=rows),
        "w": rng.integers(5, size=rows) / 2,
        "flag": rng.random(rows) < 0.5,
        "site": [f"s{number}" for number in rng.integers(12, size=rows)],
        "y": np.where(rng.random(rows) < 0.03, np.nan, g * x + z + (h == "q") + rng.normal(size=rows)),
    }
    return pl.DataFrame(columns)


def assert_same_table(table, expected, tolerance=1e-9):
    for name in expected:
        if expected[name].dtype.kind == "f":
            np.testing.assert_allclose(table[name], expected[name], rtol=tolerance, atol=1e-13, err_msg=name)
        else:
            assert list(table[name]) == list(expected[name])


def assert_same_model(model, expected):
    assert_same_table(model.tidy(), expected.tidy())
    assert_same_table(model.glance(), expected.glance())


class Counted(Dataset):
    """A stream that counts how often it is scanned."""

    def __init__(self, frame):
        self._whole, self.columns, self.scans = open_data(frame.lazy()), tuple(frame.columns), 0

    def select(self, columns, factors=()):
        return _CountedSource(self, self._whole.select(columns, factors))

    def frames(self):
        return self._whole.frames()


class _CountedSource(Source):
    def __init__(self, dataset, source):
        self._dataset, self._source, self.kinds = dataset, source, source.kinds

    def map(self, function):
        self._dataset.scans += 1
        return self._source.map(function)

    def sample(self):
        return self._source.sample()
