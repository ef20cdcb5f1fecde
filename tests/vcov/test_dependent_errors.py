"""Errors clustered in several ways, and Newey-West errors."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support.diagnostic_cases import any_batches, remote  # noqa: F401

from linmod import LinmodError, lm, lm_by, lm_many, load
from linmod.data.memory import take
from linmod.vcov import estimate_covariance

RECORD = json.loads((Path(__file__).parent.parent / "references" / "errors.json").read_text())
PANEL = pl.DataFrame(RECORD["data"], strict=False)


def errors(model):
    values = np.array(model.tidy()["std_error"])
    return values[~np.isnan(np.array(model.tidy()["estimate"]))]


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("hold", [lambda frame: frame, pl.DataFrame.lazy], ids=["memory", "stream"])
@pytest.mark.parametrize("case", RECORD["cases"], ids=lambda case: f"{case['formula']} {case['options']}")
def test_the_errors_are_those_of_sandwich(case, hold):
    model = lm(case["formula"], hold(PANEL), **case["options"])
    np.testing.assert_allclose(errors(model), np.sqrt(np.diag(case["covariance"])), 1e-9)
    assert ("negative eigenvalues" in str(model.summary())) == case["clipped"]


def test_the_record_has_a_covariance_that_needs_clipping():
    assert any(case["clipped"] for case in RECORD["cases"])


@pytest.mark.parametrize(
    "options", [{"cluster": ["firm", "year"]}, {"se": "HAC", "lags": 3, "time": "day"}, {"se": "HAC", "time": "year"}]
)
def test_saved_and_grouped_models_have_the_same_errors(options, tmp_path):
    model = lm("y ~ x", PANEL, **options)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert str(loaded.summary()) == str(model.summary())
    np.testing.assert_allclose(errors(loaded.update(data=PANEL)), errors(model))
    np.testing.assert_allclose(errors(lm_many("~ x", PANEL.lazy(), ["y", "w"], **options)["y"]), errors(model))
    by_day = lm("y ~ x", PANEL.filter(kind="day"), **options)
    for data in (PANEL, PANEL.lazy()):
        np.testing.assert_allclose(errors(lm_by("y ~ x", data, "kind", **options)["day"]), errors(by_day))


def test_a_clustering_within_another_adds_nothing():
    data = PANEL.with_columns(team=pl.col("worker") // 3)
    both, coarser = lm("y ~ x", data, cluster=["worker", "team"]), lm("y ~ x", data, cluster="team")
    np.testing.assert_allclose(both.tidy()["p_value"], coarser.tidy()["p_value"], 1e-9)


@pytest.mark.parametrize("hold", [lambda frame: frame, pl.DataFrame.lazy], ids=["memory", "stream"])
def test_many_clusters_give_the_sums_by_cluster_whatever_their_keys(hold, monkeypatch):
    monkeypatch.setattr("linmod.data.memory.BATCH_ROWS", 2**14)
    monkeypatch.setattr("linmod.vcov.score_sums._LEAST_TO_POOL", 1)
    random, rows = np.random.default_rng(3), 50_000
    group, x, y = random.integers(0, 30_000, rows), random.normal(size=rows), random.normal(size=rows)
    data = pl.DataFrame({"x": x, "y": y, "near": group, "far": 2**62 - group * 977, "half": group / 2})
    data = data.with_columns(text=pl.format("id {}", "near"))
    scores, count = np.bincount(group, x * (y - x * (x @ y) / (x @ x))), len(set(group))
    expected = np.sqrt(scores @ scores * count / (count - 1)) / (x @ x)
    for column in ("near", "far", "half", "text"):
        np.testing.assert_allclose(errors(lm("y ~ 0 + x", hold(data), cluster=column)), expected, 1e-11)


@pytest.mark.usefixtures("any_batches")
def test_the_order_of_the_rows_does_not_matter_given_the_time():
    expected = errors(lm("y ~ x", PANEL.sort("day"), se="HAC", lags=7))
    dates = PANEL.with_columns(pl.col("day").cast(pl.Date))
    late_swap = pl.concat([PANEL.sort("day")[:-2], PANEL.sort("day")[-2:].reverse()])
    for data in (PANEL, PANEL.sort("day"), PANEL.sort("day", descending=True), dates, late_swap.lazy()):
        np.testing.assert_allclose(errors(lm("y ~ x", data, se="HAC", lags=7, time="day")), expected, 1e-10)


def test_a_panel_is_tested_on_its_periods_and_gaps_are_noted():
    printed = str(lm("y ~ x", PANEL, se="HAC", time="year").summary())
    assert "t on 13 DF" in printed
    assert "gaps" not in printed
    assert "gaps" in str(lm("y ~ x", PANEL, se="HAC", time="year", subset="year != 2005").summary())


def test_text_is_a_time_once_it_has_an_order():
    data, years = PANEL.with_columns(label=pl.format("'{}", pl.col("year") - 2000)), [f"'{i}" for i in range(1, 15)]
    with pytest.raises(LinmodError, match="ordered="):
        lm("y ~ x", data, se="HAC", time="label")
    ordered = lm("y ~ x", data, se="HAC", time="label", ordered={"label": years})
    np.testing.assert_allclose(errors(ordered), errors(lm("y ~ x", data, se="HAC", time="year")))


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("hold", [lambda frame: frame, pl.DataFrame.lazy], ids=["memory", "stream"])
@pytest.mark.parametrize(
    ("effects", "options", "nested"),
    [
        (["worker"], {"cluster": "worker"}, 11),
        (["worker", "year"], {"cluster": "team", "weights": "w"}, 11),
        (["worker", "year"], {"cluster": "nearly_team"}, 0),
        (["worker", "year"], {"cluster": "firm"}, 0),
        (["worker"], {"cluster": ["year", "team"]}, 11),
        (["worker", "team"], {"cluster": "team"}, 11),
        (["worker", "year"], {"se": "HAC", "time": "year"}, 0),
        (["worker"], {"se": "HAC", "lags": 2}, 0),
    ],
)
def test_absorbed_effects_count_as_dummies_unless_nested_in_a_clustering(effects, options, nested, hold):
    team = pl.format("team {}", pl.col("worker") % 5)
    strays = pl.int_range(pl.len()) == len(PANEL) - 2  # the last complete row
    data = PANEL.with_columns(team=team, nearly_team=pl.when(strays).then(pl.lit("another")).otherwise(team))
    absorbed = lm(f"y ~ x | {' + '.join(effects)}", hold(data), **options)
    dummies = lm(f"y ~ x + {' + '.join(f'factor({each})' for each in effects)}", data, **options)
    df = dummies.glance()["df_residual"][0]
    expected = errors(dummies)[1] * np.sqrt(df / (df + nested))
    if isinstance(options.get("cluster"), list):  # the dummies' covariance is clipped, so x is taken within workers
        within = data.drop_nulls().with_columns(pl.col("x", "y") - pl.col("x", "y").mean().over("worker"))
        expected = errors(lm("y ~ x", within, **options))[1]
    np.testing.assert_allclose(errors(absorbed), expected, 1e-8)


def shuffled(batch):
    return replace(take(batch, np.random.default_rng().permutation(batch.rows)), start=None)


def test_a_cluster_without_a_steady_order_needs_the_time(monkeypatch):
    monkeypatch.setattr("support.diagnostic_cases._Remote.remote", True)

    def covariance(model, *rearrange):
        return estimate_covariance(remote(model, *rearrange)._fit.rows("")).sandwich.root

    by_row, by_day = lm("y ~ x", PANEL, se="HAC"), lm("y ~ x", PANEL, se="HAC", time="day")
    np.testing.assert_allclose(covariance(by_row), by_row._fit.covariance.sandwich.root)
    np.testing.assert_allclose(covariance(by_day, shuffled), by_day._fit.covariance.sandwich.root)
    with pytest.raises(LinmodError, match="time="):
        covariance(by_row, shuffled)


def test_another_kind_of_error_drops_the_settings_of_newey_west():
    model = lm("y ~ x", PANEL, se="HAC", lags=2, time="day").update(se="HC1")
    np.testing.assert_allclose(errors(model), errors(lm("y ~ x", PANEL, se="HC1")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": []}, "a list of up to 4"),
        ({"cluster": ["firm", "firm"]}, "twice"),
        ({"cluster": ["firm", "yaer"]}, "year"),
        ({"cluster": ["firm", "year"], "subset": "year == 2003"}, "'year' has one"),
        ({"cluster": "firm", "se": "HAC"}, "Drop one"),
        ({"lags": 2}, "se='HAC'"),
        ({"time": "year"}, "se='HAC'"),
        ({"se": "HAC", "lags": -1}, "whole number"),
        ({"se": "HAC", "lags": 1.5}, "whole number"),
        ({"se": "HAC", "lags": 14, "time": "year"}, "periods, which is 14"),
        ({"se": "HAC", "time": "year", "subset": "year == 2003"}, "two periods"),
        ({"se": "HAC", "frequency": "worker"}, "time="),
    ],
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ x", PANEL, **options)
