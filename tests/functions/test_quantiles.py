import pickle

import numpy as np
import pytest
from support.expression_cases import Batches

from linmod.functions import exact_quantiles, quantiles

PROBABILITIES = [0, 0.001, 0.25, 1 / 3, 0.5, 0.75, 1]
SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "far from zero": lambda rng, n: 1.7e9 + rng.normal(size=n),
    "every magnitude": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-200, 200, n),
    "constant": lambda rng, n: np.full(n, 0.1),
    "two values": lambda rng, n: np.arange(n) % 2.0,
    "mostly zero": lambda rng, n: np.where(rng.random(n) < 0.6, 0, rng.normal(size=n)),
    "with gaps": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
    "with infinities": lambda rng, n: np.where(np.arange(n) % 5 == 1, np.inf, 1) * rng.normal(size=n),
}


def read(batch):
    return batch.columns["x"]


def by_definition(x):
    x = np.sort(x[~np.isnan(x)])
    positions = 1 + (len(x) - 1) * np.array(PROBABILITIES)
    low, high, share = x[np.floor(positions).astype(int) - 1], x[np.ceil(positions).astype(int) - 1], positions % 1
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, (1 - share) * low + share * high)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "size"), [(4, 1), (10, None), (50_001, None), (200_000, 37_000), (60_000, 999)])
def test_quantiles_are_exact_in_two_passes(shape, rows, size):
    x = SHAPES[shape](np.random.default_rng(1), rows)
    source = Batches({"x": x}, size)
    np.testing.assert_array_equal(exact_quantiles(source, read, PROBABILITIES), by_definition(x))
    assert source.passes <= (2 if size else 1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [50, 3001])
def test_quantiles_stay_exact_when_sketches_are_far_too_small(shape, size, monkeypatch):
    monkeypatch.setattr(quantiles, "_FIRST_CAPACITY", 32)
    monkeypatch.setattr(quantiles, "_LATER_CAPACITY", 32)
    x = SHAPES[shape](np.random.default_rng(2), 10_000)
    np.testing.assert_array_equal(exact_quantiles(Batches({"x": x}, size), read, PROBABILITIES), by_definition(x))


@pytest.mark.parametrize("shape", ["normal", "constant", "mostly zero"])
def test_only_small_results_leave_a_pass(shape):
    class Measured(Batches):
        def reduce(self, function, merge):
            result = super().reduce(function, merge)
            sizes.append(len(pickle.dumps(result)))
            return result

    sizes = []
    x = SHAPES[shape](np.random.default_rng(3), 2_000_000)
    exact_quantiles(Measured({"x": x}, 100_000), read, PROBABILITIES)
    assert max(sizes) < x.nbytes / 20


@pytest.mark.parametrize("size", [None, 2])
def test_no_values_give_nan(size):
    assert np.isnan(exact_quantiles(Batches({"x": np.full(3, np.nan)}, size), read, [0, 0.5])).all()
