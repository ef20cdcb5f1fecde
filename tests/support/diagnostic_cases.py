"""R's results for the influence measures, checks and held-out errors, and other ways to hold the same rows."""

import json
import operator
import pickle
import tracemalloc
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from linmod import Model, lm
from linmod.data import Source, memory

R = json.loads((Path(__file__).parents[1] / "references" / "diagnostics.json").read_text("utf-8"))
DATA = pl.DataFrame(R["data"], strict=False)

each_case = pytest.mark.parametrize("case", R["cases"].values(), ids=R["cases"])


def model_of(case, data=DATA):
    return lm(case["formula"], data, **case["options"])


def assert_close(got, expected, rtol=1e-9, atol=1e-11):
    np.testing.assert_allclose(np.asarray(got, float), np.asarray(expected, float), rtol, atol)


@pytest.fixture(params=[memory.BATCH_ROWS, 5], ids=["whole", "batches"])
def any_batches(request, monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", request.param)


class _Remote(Source):
    """Behaves as a cluster does: functions and results are pickled, and batches do not know where they start."""

    def __init__(self, source, rearrange):
        self.source, self.kinds, self.rearrange = source, source.kinds, rearrange

    def map(self, function):
        function = pickle.loads(pickle.dumps(function))
        for batch in self.source.map(self.rearrange):
            yield pickle.loads(pickle.dumps(function(replace(batch, start=None))))

    def reduce(self, function, merge=operator.add):
        return reduce(pickle.loads(pickle.dumps(merge)), self.map(function))

    def sample(self):
        return replace(self.source.sample(), start=None)


def remote(model, rearrange=lambda batch: batch):
    return Model(replace(model._fit, source=_Remote(model._fit.source, rearrange), cache={}))


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
