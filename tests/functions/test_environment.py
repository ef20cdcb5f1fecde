"""`env`: the user's own values and functions."""

import datetime

import numpy as np
import polars as pl
import pytest
from support.native_cases import DATA, PLAIN, RECORDED, assert_matches_r, assert_same_fit

from linmod import FormulaError, LinmodError, LinmodWarning, anova, lm, lm_by, lm_many, load
from linmod.data import memory


def hinge(x, at=1):
    return np.maximum(x - at, 0)


ENV = {
    "k": 3,
    "breaks": np.array([0, 1, 2, 20]),
    "hinge": hinge,
    "waves": lambda x: np.column_stack([np.sin(x), np.cos(x)]),
    "size": np.vectorize(lambda x: "large" if x > 1.2 else "small"),
    "early": lambda g: np.isin(g, ["a", "b"]),
}
OWN, BUILT_IN = "y ~ hinge(x) * g + I(w^k)", "y ~ pmax(x - 1, 0) * g + I(w^3)"


@pytest.mark.parametrize("case", RECORDED["env"], ids=lambda case: case["formula"])
def test_against_r_and_through_a_file(case, tmp_path):
    model = assert_matches_r(case, env=ENV)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json", env=ENV | {"k": 99})
    few = {name: values[:3] for name, values in PLAIN.items()}
    np.testing.assert_allclose(loaded.predict(few), model.fitted()[:3])
    assert_same_fit(loaded.update(data=DATA), model)


@pytest.mark.parametrize(
    "result",
    [
        lambda model: model.predict({"x": 2.0, "g": "a", "w": 1.0}),
        lambda model: model.update(". ~ . - g", se="HC3").tidy()["std_error"],
        lambda model: model.step().fitted(),
        lambda model: model.step(scope="~ . + x").fitted(),
        lambda model: model.emmeans("g")["estimate"],
        lambda model: model.average_effects()["estimate"],
        lambda model: model.cv(folds=40)["rmse"],
        lambda model: model.drop1()["aic"],
    ],
)
def test_analyses_equal_those_with_built_in_functions(result):
    np.testing.assert_allclose(result(lm(OWN, PLAIN, env=ENV)), result(lm(BUILT_IN, PLAIN)), rtol=1e-6)


def test_options_groups_and_absorbed_effects():
    model = lm("y ~ x", PLAIN, subset="early(g) | x > k", weights="1 + hinge(w)", env=ENV)
    expected = lm("y ~ x", PLAIN, subset='g %in% c("a", "b") | x > 3', weights="pmax(w, 1)")
    assert_same_fit(model, expected)
    upper = model.predict(PLAIN, "prediction", weights="k + hinge(w)")["upr"]
    np.testing.assert_allclose(upper, expected.predict(PLAIN, "prediction", weights="2 + pmax(w, 1)")["upr"])
    expected = "y ~ pmax(x - 1, 0)"
    assert_same_fit(lm_by("y ~ hinge(x)", PLAIN, "g", env=ENV)["b"], lm(expected, PLAIN, subset='g == "b"'))
    assert_same_fit(lm_many("~ hinge(x)", PLAIN, ["y", "w"], env=ENV)["y"], lm(expected, PLAIN))
    assert_same_fit(lm("y ~ hinge(x) | g", PLAIN, env=ENV), lm(f"{expected} | g", PLAIN))


def test_a_value_is_frozen_and_a_column_comes_first():
    env = {"breaks": [0, 1, 20], "x": 7}
    model = lm("y ~ cut(x, breaks)", PLAIN, env=env)
    env["breaks"][1] = 2
    assert_same_fit(model.update(se="HC1"), lm("y ~ cut(x, c(0, 1, 20))", PLAIN))
    assert_same_fit(
        model.update(". ~ . + hinge(w)", env={"hinge": hinge}), lm("y ~ cut(x, c(0, 1, 20)) + pmax(w - 1, 0)", PLAIN)
    )


def test_dates_and_strings_are_values_not_code():
    data = PLAIN | {"day": np.datetime64("2024-01-01") + np.arange(40)}
    model = lm("y ~ x", data, subset="day >= start", env={"start": datetime.date(2024, 1, 11)})
    assert model.glance()[0, "nobs"] == 30
    assert lm("y ~ x", data, subset="g != level", env={"level": 'a" | TRUE'}).glance()[0, "nobs"] == 40


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_function_is_given_times_on_their_own_clock(zone, tmp_path):
    times = [None, *(datetime.datetime(2024, 1, 1, 5) + datetime.timedelta(hours=101 * step) for step in range(39))]
    data = pl.DataFrame(PLAIN).with_columns(t=pl.Series(times).dt.replace_time_zone(zone))
    data = data.with_columns(day=pl.col("t").dt.date(), h=pl.col("t").dt.hour(), m=pl.col("t").dt.month())
    env = {"hour": lambda t: pl.Series(t).dt.hour(), "month": lambda day: pl.Series(day).dt.month()}
    model, expected = lm("y ~ hour(t) + month(day)", data, env=env), lm("y ~ h + m", data)
    assert_same_fit(model, expected)
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json", env=env).predict(data), expected.fitted())


def test_a_pandas_array_is_a_list_of_values():
    kept = pytest.importorskip("pandas").Series(["a", "b", "a"]).unique()
    assert_same_fit(
        lm("y ~ x", PLAIN, subset="g %in% kept", env={"kept": kept}), lm("y ~ x", PLAIN, subset="early(g)", env=ENV)
    )


@pytest.mark.filterwarnings("error")
def test_an_undefined_result_gives_a_warning_and_a_chosen_gap_none():
    with pytest.warns(LinmodWarning, match=f"undefined in {(PLAIN['x'] < 0.9).sum()} of the rows"):
        lm("y ~ f(x - 0.9)", PLAIN, env={"f": np.sqrt})
    lm("y ~ f(x)", PLAIN, env={"f": lambda x: np.where(x < 0.9, np.nan, x)})


def test_one_name_never_shares_a_cached_fit():
    for power in (1, 2, 3):
        expected = lm(f"y ~ I(x^{power})", PLAIN)
        assert_same_fit(lm("y ~ f(x)", PLAIN, env={"f": lambda x, power=power: x**power}), expected)
        assert_same_fit(lm("y ~ I(x^k)", PLAIN, env={"k": power}), expected)
    with pytest.raises(FormulaError, match="Unknown function f"):
        lm("y ~ f(x)", PLAIN)


def test_models_that_differ_only_in_env_are_not_nested():
    with pytest.raises(LinmodError):
        anova(lm("f(y) ~ x", PLAIN, env={"f": np.abs}), lm("f(y) ~ x + w", PLAIN, env={"f": np.square}))


def test_a_response_is_transformed_back_with_its_values():
    means = lm("log(y + k) ~ g", PLAIN, env=ENV).emmeans("g", scale="response")
    expected = lm("log(y + 3) ~ g", PLAIN).emmeans("g", scale="response")
    np.testing.assert_allclose(means["estimate"], expected["estimate"])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.mean(),
        lambda x: x / x.max(),
        lambda x: x.argsort().argsort(),
        lambda x: np.roll(x, 1),
        lambda x: np.r_[np.nan, x[:-1]],
        lambda x: x > np.median(x),
        lambda x: np.minimum(x, np.quantile(x, 0.99)),
        lambda x: x + np.random.default_rng().normal(size=len(x)),
        lambda x: np.arange(len(x)),
        lambda x: np.where(x > x.mean(), "high", "low"),
        np.cumsum,
        np.gradient,
        np.sort,
    ],
)
@pytest.mark.parametrize(
    "place", [{"formula": "y ~ log(1 + abs(as.numeric(f(x))))"}, {"formula": "y ~ x", "subset": "!is.na(f(x))"}]
)
def test_a_function_that_looks_at_other_rows_is_refused(function, place):
    with pytest.raises(FormulaError, match="must treat each row alone"):
        lm(data=PLAIN, env={"f": function}, **place)


def test_one_filled_gap_in_a_late_batch_is_found(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 1000)
    x, y = np.random.default_rng(0).normal(size=(2, 5000))
    x[4321] = np.nan
    with pytest.raises(FormulaError, match="each row alone"):
        lm("y ~ f(x)", {"x": x, "y": y}, env={"f": lambda x: np.where(np.isnan(x), np.nan_to_num(x).mean(), x)})
    assert lm("y ~ f(x)", {"x": x, "y": y}, env={"f": np.nan_to_num}).glance()[0, "nobs"] == 5000
    assert lm("y ~ f(x)", {"x": x, "y": y}, env={"f": np.tanh}).glance()[0, "nobs"] == 4999


def test_a_function_cannot_change_the_data():
    def center(x):
        x -= 1
        return x

    assert_same_fit(lm("y ~ center(x) + I(x^2)", PLAIN, env={"center": center}), lm("y ~ I(x - 1) + I(x^2)", PLAIN))


@pytest.mark.parametrize(
    ("formula", "env", "message"),
    [
        ("y ~ f(x)", {"f": np.mean}, "a value for each row"),
        ("y ~ f(x)", {"f": lambda x: x.nothing}, "raised AttributeError"),
        ("y ~ log(x)", {"log": np.log2}, "another name"),
        ("y ~ np.log(x)", {"np": np}, r"Write log\(x\)"),
        ("y ~ I(x * k)", {"k": {}}, "\\(dict\\) cannot be used"),
        ("y ~ z", {"z": PLAIN["x"]}, "Make it a column"),
        ("y ~ I(x * z)", {"z": PLAIN["x"]}, "c\\("),
        ("y ~ hinge(x)", {}, "env="),
        ("y ~ x", ["k"], "takes a dict"),
    ],
)
def test_faults_are_named(formula, env, message):
    with pytest.raises(LinmodError, match=message):
        lm(formula, PLAIN, env=env)


def test_a_file_holds_only_the_values_in_use_and_asks_for_its_functions(tmp_path):
    path = tmp_path / "model.json"
    lm(OWN, PLAIN, env=ENV | {"password": "swordfish"}).save(path)
    assert "swordfish" not in path.read_text()
    with pytest.raises(LinmodError, match=r"calls hinge\(\), and.*env=\{'hinge': hinge\}"):
        load(path)
    lm("y ~ I(x^k)", PLAIN, env=ENV).save(path)
    assert_same_fit(load(path).update(data=PLAIN), lm("y ~ I(x^3)", PLAIN))


@pytest.mark.dask
def test_on_dask():
    import dask.dataframe as dd
    import pandas as pd
    from distributed import Client

    frame = dd.from_pandas(pd.DataFrame(PLAIN), npartitions=3)
    env = {"k": 3, "hinge": lambda x: np.maximum(x - 1, 0)}
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        model, expected = lm(OWN, frame, env=env), lm(BUILT_IN, PLAIN)
        assert_same_fit(model, expected)
        np.testing.assert_allclose(model.predict(frame).compute()["fit"], expected.fitted())
        with pytest.raises(FormulaError, match="each row alone"):
            lm("y ~ f(x)", frame, env={"f": lambda x: x - x.mean()})
