import datetime as dt
from collections import Counter

import numpy as np
import polars as pl
import pytest
from support.means_cases import DATA

from linmod import lm
from linmod.inference.prediction import make_predictor
from linmod.inference.predictors.summaries import summarise_predictors


@pytest.fixture(params=[7, 1000], autouse=True)
def batch_rows(request, monkeypatch):
    monkeypatch.setattr("linmod.data.memory.BATCH_ROWS", request.param)


def test_numbers_are_described_over_the_rows_used():
    t = np.array(DATA["x"]) + 1.7e9
    described = summarise_predictors(lm("y ~ log(t) + gappy + z", DATA | {"t": t}, subset="e > 2")._fit)
    used = t[(np.array(DATA["e"]) > 2) & ~np.isnan(np.array(DATA["gappy"], float))] - 1.7e9
    assert list(described) == ["t", "gappy", "z"]
    assert (described["t"].min - 1.7e9, described["t"].max - 1.7e9) == (used.min(), used.max())
    assert described["t"].mean - 1.7e9 == pytest.approx(used.mean(), abs=1e-6)
    assert described["t"].sd == pytest.approx(used.std(ddof=1), rel=1e-7)
    assert [described[name].two_valued for name in described] == [False, False, True]


def test_values_that_a_term_lets_be_missing_are_left_out():
    described = summarise_predictors(lm("y ~ ifelse(is.na(gappy), 0, gappy)", DATA)._fit)["gappy"]
    assert described.mean == pytest.approx(np.nanmean(np.array(DATA["gappy"], float)))


def test_levels_are_in_the_models_order_with_their_counts():
    data = pl.DataFrame(DATA, strict=False).with_columns(pl.col("o").cast(pl.Enum(["none", "low", "mid", "high"])))
    described = summarise_predictors(lm('y ~ a + relevel(factor(k), "5") + o + l', data, baseline={"a": "B"})._fit)
    levels = [("B", "A", "C"), ("5", "2", "10"), ("low", "mid", "high"), ("FALSE", "TRUE")]
    assert [described[name].levels for name in described] == levels
    assert dict(zip(described["a"].levels, described["a"].counts, strict=True)) == Counter(DATA["a"])
    assert described["a"].typical == Counter(DATA["a"]).most_common(1)[0][0]


def test_a_batch_made_to_order_predicts_as_new_data_does():
    model = lm("y ~ day + factor(k) + a + l + x", DATA)
    chosen = {"day": [dt.date(2024, 3, 1), dt.date(2024, 9, 9)], "k": [10, 2], "l": True, "a": "C"}
    values, _ = make_predictor(model._fit, None, 0.95, False, None)(summarise_predictors(model._fit).batch(chosen))
    new = chosen | {"l": [True] * 2, "a": ["C"] * 2, "x": [np.mean(DATA["x"])] * 2}
    np.testing.assert_allclose(values[0], model.predict(new), 1e-13)
