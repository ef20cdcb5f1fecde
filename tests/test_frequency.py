"""With frequency weights, every result is that of the repeated rows."""

import numpy as np
import polars as pl
import pytest
from support.diagnostic_cases import remote

from linmod import LinmodError, anova, lm, lm_by, lm_many, load


def tallied(seed, rows=45):
    random = np.random.default_rng(seed)
    x, z, count = random.normal(size=rows), random.uniform(1, 5, rows), random.integers(0, 6, rows)
    columns = {
        "y": x + np.log(z) + random.normal(size=rows),
        "x": x,
        "z": z,
        "w": random.uniform(0.5, 2, rows),
        "g": np.resize(["a", "b", "c"], rows).tolist(),
        "site": random.integers(0, 9, rows),
        "year": random.integers(0, 12, rows),
        "count": count,
    }
    columns["g"][0], count[0], z[0] = "absent", 0, 50  # neither the level nor the value may be seen
    x[1], count[1] = np.nan, 3
    return pl.DataFrame(columns)


def repeated(data):
    return data[np.arange(len(data)).repeat(data["count"])]


def assert_same(table, expected):
    assert list(table.columns) == list(expected.columns)
    for name in expected.columns:
        if any(isinstance(value, str) for value in expected[name]):
            assert list(table[name]) == list(expected[name])
        else:
            np.testing.assert_allclose(np.array(table[name], float), np.array(expected[name], float), 1e-8, 1e-10)


@pytest.fixture(params=["whole", "batches", "doubling"])
def any_way(request, monkeypatch):
    if request.param == "batches":
        monkeypatch.setattr("linmod.data.memory.BATCH_ROWS", 7)
    elif request.param == "doubling":
        monkeypatch.setattr("linmod.data.repeated._MOST_COPIES_AT_ONCE", 4)


MODELS = [
    ("y ~ x * g + z", {}),
    ("y ~ poly(z, 2) + scale(x) + g", {"weights": "w"}),
    ("y ~ ns(z, 3) + x + g + offset(w)", {"se": "HC3", "weights": "w", "subset": "site > 0"}),
    ("y ~ x + I(2 * x) + g + z + count", {"se": "HC1"}),
    ("y ~ x + z + g", {"se": "HC2"}),
    ("y ~ x + z + g", {"cluster": "site"}),
    ("y ~ x + z + g", {"cluster": ["site", "year"], "weights": "w"}),
    ("y ~ x + z + g", {"se": "HAC", "time": "year"}),
]
TABLES = [
    lambda model: model.tidy(),
    lambda model: model.glance(),
    lambda model: model.anova(),
    lambda model: model.anova(type=2),
    lambda model: model.drop1(),
    lambda model: model.step().tidy(),
    lambda model: model.emmeans("g"),
    lambda model: model.pairs("g"),
    lambda model: model.cv(folds="loo"),
    lambda model: model.predict(tallied(9)[2:].drop("y"), interval="confidence"),
    lambda model: anova(model.update(". ~ . - g"), model),
]


@pytest.mark.usefixtures("any_way")
@pytest.mark.filterwarnings("ignore::linmod.LinmodWarning")
@pytest.mark.parametrize(("seed", "case"), list(enumerate(MODELS)), ids=str)
def test_every_table_is_that_of_the_repeated_rows(seed, case):
    (formula, options), data = case, tallied(seed)
    model, expected = lm(formula, data, frequency="count", **options), lm(formula, repeated(data), **options)
    for table_of in TABLES:
        assert_same(table_of(model), table_of(expected))
    assert_same(model.evaluate(data[1:]), expected.evaluate(repeated(data)))
    if "count" not in formula:
        assert_same(model.evaluate(data[1:].drop("count")), expected.evaluate(data[1:]))
    assert str(model.summary()).partition("Residuals:")[2] == str(expected.summary()).partition("Residuals:")[2]


@pytest.mark.usefixtures("any_way")
@pytest.mark.parametrize("options", [{}, {"weights": "w"}])
def test_a_row_has_the_influence_of_each_of_its_copies(options):
    data = tallied(1)
    model, expected = lm("y ~ x + g", data, frequency="count", **options), lm("y ~ x + g", repeated(data), **options)
    for name in ("residuals", "fitted", "hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits"):
        values = np.asarray(getattr(model, name)())
        np.testing.assert_allclose(values.repeat(data["count"]), getattr(expected, name)(), 1e-9)
        assert np.isnan(values[data["count"].to_numpy() == 0]).all()
    np.testing.assert_allclose(np.repeat(model.dfbetas()["x"], data["count"]), expected.dfbetas()["x"], 1e-9)


def test_other_sources_and_saved_and_grouped_models_count_the_copies(tmp_path):
    data, formula = tallied(2), "y ~ poly(z, 2) + x"
    expected = lm(formula, repeated(data), se="HC1")
    options = {"frequency": "count", "se": "HC1"}
    lm(formula, data, **options).save(tmp_path / "model.json")
    data.write_csv(tmp_path / "data.csv")
    for model in (
        load(tmp_path / "model.json"),
        lm(formula, data.lazy(), **options),
        lm(formula, tmp_path / "data.csv", **options),
        lm(formula, data, frequency=data["count"].to_numpy(), se="HC1"),
        remote(lm(formula, data, **options)),
        lm_many(formula, data.lazy(), ["y", "w"], **options)["y"],
    ):
        assert_same(model.glance(), expected.glance())
        assert str(model.summary()).partition("Residuals:")[2] == str(expected.summary()).partition("Residuals:")[2]
    many = tallied(3, 600).with_columns(group=pl.int_range(600) % 20)
    for each in (many, many.lazy()):
        assert_same(
            lm_by("y ~ x", each, "group", frequency="count").tidy(), lm_by("y ~ x", repeated(many), "group").tidy()
        )


@pytest.mark.usefixtures("any_way")
@pytest.mark.parametrize(
    "options",
    [{}, {"se": "HC1", "weights": "w"}, {"cluster": "site"}, {"cluster": ["g", "year"]}, {"se": "HAC", "time": "year"}],
)
@pytest.mark.parametrize("formula", ["y ~ x + poly(z, 2) | site", "y ~ x + g | site + year", "y ~ x | site^g"])
def test_absorbed_fits_are_those_of_the_repeated_rows(formula, options):
    data = tallied(6, 70)
    model, expected = lm(formula, data, frequency="count", **options), lm(formula, repeated(data), **options)
    assert_same(model.tidy(), expected.tidy())
    assert_same(model.glance(), expected.glance())
    assert str(model.summary()).partition("Residuals:")[2] == str(expected.summary()).partition("Residuals:")[2]


def test_nesting_that_only_the_rows_show_is_tested_on_the_copies():
    def table(data, **options):
        return anova(lm("y ~ z", data, **options), lm("y ~ poly(z, 3)", data, **options))

    assert_same(table(tallied(5), frequency="count"), table(repeated(tallied(5))))


def test_counts_in_the_billions_are_not_expanded():
    data = {"y": [1.0, 2, 4, 8], "x": [0.0, 0, 1, 1], "count": [3 * 10**9, 10**9, 2 * 10**9, 2 * 10**9]}
    model = lm("y ~ scale(x)", data, frequency="count", se="HC0")
    assert model.nobs == 8 * 10**9
    np.testing.assert_allclose(model.summary().residuals, [-2, -0.6875, -0.25, 1.0625, 2])
    np.testing.assert_allclose(model.coef()["scale(x)"], 4.75 / 2)


def test_clustered_folds_are_those_of_the_repeated_rows():
    data = tallied(4, 90)
    model, expected = lm("y ~ x", data, frequency="count", cluster="site"), lm("y ~ x", repeated(data), cluster="site")
    assert_same(model.cv(folds=3), expected.cv(folds=3))
    with pytest.raises(LinmodError, match="folds='loo'"):
        model.update(cluster=None).cv(folds=3)


@pytest.mark.parametrize(
    ("frequency", "message"),
    [("w", "weights="), ("count - 1", "whole number"), ("g", "frequency"), ("0 * count", "frequency of zero")],
)
def test_what_is_not_a_count_is_refused(frequency, message):
    for formula in ("y ~ z",) if "zero" in message else ("y ~ z", "y ~ scale(z)"):
        with pytest.raises(LinmodError, match=message):
            lm(formula, tallied(0), frequency=frequency)
