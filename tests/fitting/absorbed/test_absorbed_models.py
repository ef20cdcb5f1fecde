"""What a model with absorbed effects gives, beside the same model with a column for each level."""

import datetime as dt
import json
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support.panels import panel

import linmod
from linmod import DataError, FormulaError, LinmodError, lm, lm_by, lm_many
from linmod.data import memory
from linmod.solver.absorb import system

DATA = panel()
DUMMIES = "factor(worker) + factor(year)"


def both(terms, data=DATA, **options):
    return lm(f"y ~ {terms} | worker + year", data, **options), lm(f"y ~ {DUMMIES} + {terms}", data, **options)


def assert_same_rows(table, larger, columns=("estimate", "std_error", "p_value")):
    rows = [larger["term"].tolist().index(term) for term in table["term"]]
    for column in columns:
        assert_allclose(table[column], larger[column][rows], rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("terms", ["x * kind + z", "kind / x", "poly(x, 2) + log(z)", "x * z + offset(w)", "x:kind"])
@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w", "se": "HC3"}, {"frequency": "count", "se": "HC1"}, {"contrasts": {"kind": "sum"}}],
    ids=str,
)
def test_estimates_rows_and_measures_are_those_of_the_dummies(terms, options):
    absorbed, explicit = both(terms, **options)
    assert "(Intercept)" not in absorbed.coef()
    assert_same_rows(absorbed.tidy(), explicit.tidy())
    for name in ("r_squared", "adj_r_squared", "sigma", "aic", "bic", "df_residual", "nobs"):
        assert_allclose(absorbed.glance()[name], explicit.glance()[name], rtol=1e-10)
    for name in ("fitted", "residuals", "hatvalues", "cooks_distance", "rstudent"):
        assert_allclose(getattr(absorbed, name)(), getattr(explicit, name)(), atol=1e-10)
    new = DATA.with_columns(pl.col("x", "year").reverse())
    assert_allclose(absorbed.predict(new), explicit.predict(new), atol=1e-10)


def test_tests_of_terms_and_selection_are_those_of_the_dummies():
    absorbed, explicit = both("x * kind + z")
    for call in (
        lambda model: model.anova(),
        lambda model: model.anova(type=2),
        lambda model: model.anova(type=3),
        lambda model: model.drop1(),
        lambda model: model.add1("~ . + w + kind:z"),
    ):
        table = call(absorbed)
        assert_same_rows(table, call(explicit), {"sumsq", "statistic", "df", "aic"} & {*table.columns})
    assert_allclose(absorbed.test("x = z")["p_value"], explicit.test("x = z")["p_value"], rtol=1e-9)
    chosen = absorbed.step(criterion="BIC")
    assert chosen.formula.endswith("| worker + year")
    assert len(chosen.coef()) < len(absorbed.coef())
    assert_allclose(chosen.predict(DATA), lm(chosen.formula, DATA).fitted(), atol=1e-10)


def test_anova_tests_the_effects_themselves():
    found = linmod.anova(lm("y ~ x", DATA), lm("y ~ x | worker", DATA), lm("y ~ x | worker + year", DATA))
    expected = linmod.anova(*(lm(f"y ~ x{each}", DATA) for each in ("", " + factor(worker)", f" + {DUMMIES}")))
    assert_allclose(found["statistic"], expected["statistic"], rtol=1e-9)


def test_within_r_squared_is_the_share_of_what_the_effects_leave():
    absorbed, explicit = both("x + z")
    alone = lm("y ~ 1 | worker + year", DATA)
    assert_allclose(alone.residuals(), lm(f"y ~ {DUMMIES}", DATA).residuals(), atol=1e-12)
    expected = 1 - explicit.glance()["deviance"] / alone.glance()["deviance"]
    assert_allclose(absorbed.glance()["within_r_squared"], expected, rtol=1e-11)
    assert f"Within R-squared:  {expected[0]:.4g}" in str(absorbed.summary())
    assert "Absorbed effects: worker (40 levels), year (5 levels)" in str(alone.summary())


def test_what_the_effects_explain_has_no_estimate_and_leaves_the_rest_alone():
    data = DATA.with_columns(age=pl.col("year") - pl.col("school") * 100, noise=pl.col("z") + 0.1 - pl.col("z"))
    model, plain = lm("y ~ school + x + age + noise | worker + year", data), lm("y ~ x | worker + year", data)
    assert np.isnan(model.tidy()["estimate"]).tolist() == [True, False, True, True]
    assert any("school, age and noise" in note for note in model.tidy().notes)
    assert_same_rows(plain.tidy(), model.tidy())
    assert_allclose(model.test("x = 1")["p_value"], plain.test("x = 1")["p_value"], rtol=1e-9)
    assert_allclose(model.predict(data), plain.fitted(), atol=1e-10)
    with pytest.warns(match="cannot predict 1 of"):
        assert np.isnan(model.predict(data[:1].with_columns(pl.col("school") + 1)))


def test_a_predictor_far_from_zero_is_kept():
    shifted = DATA.with_columns(pl.col("count") + 1_700_000_000)
    assert_same_rows(lm("y ~ count | worker", shifted).tidy(), lm("y ~ count | worker", DATA).tidy())


def test_fixed_effects_are_the_coefficients_of_the_dummies():
    absorbed, explicit = both("x * kind + I(x^2)")
    expected, workers, years = explicit.coef(), absorbed.fixed_effects("worker"), absorbed.fixed_effects("year")
    assert workers["worker"].tolist() == sorted(set(DATA["worker"]))
    offsets = [expected.get(f"factor(worker){each}", 0) for each in workers["worker"]]
    assert_allclose(workers["estimate"], np.add(offsets, expected["(Intercept)"]), atol=1e-10)
    assert_allclose(years["estimate"], [expected.get(f"factor(year){each}", 0) for each in years["year"]], atol=1e-10)
    assert absorbed.fixed_effects()["level"].tolist()[-2:] == ["2004", "2005"]
    with pytest.raises(LinmodError, match='"worker", "year"'):
        absorbed.fixed_effects("firm")
    with pytest.raises(LinmodError, match=r"after a \|"):
        explicit.fixed_effects()


def test_crossed_effects_of_any_types_join_back_to_the_data():
    data = DATA.with_columns(day=pl.date(pl.col("year"), 1, 1), big=pl.col("z") > 2, half=pl.col("count") / 2)
    model = lm("y ~ x | day^big + kind^half", data)
    explicit = lm("y ~ x + factor(day):big + kind:factor(half)", data)
    assert_same_rows(model.tidy(), explicit.tidy())
    total = data["x"] * model.coef()["x"]
    for factor in ("day^big", "kind^half"):
        effects = model.fixed_effects(factor).to_polars()
        total += data.join(effects, factor.split("^"), "left", maintain_order="left")["estimate"]
    assert_allclose(total, explicit.fitted(), atol=1e-10)
    assert model.fixed_effects()["level"][0] == f"{dt.date(2001, 1, 1)}^FALSE"


def test_an_unseen_level_is_predicted_as_nan_with_a_warning():
    model = lm("y ~ x | firm + year", DATA)
    new = {"x": [0, 0, 0, 0], "firm": ["firm 1", "other", "firm 1", None], "year": [2001.0, 2001, 1999, 2001]}
    with pytest.warns(match="cannot predict 2 of these rows.*firm or year"):
        assert np.isnan(model.predict(new)).tolist() == [False, True, True, True]
    with pytest.warns(match="2 rows cannot be predicted"):
        assert model.evaluate(new | {"y": [1, 1, 1, 1]})["nobs"] == 1


def test_a_row_with_several_copies_is_not_alone():
    data = DATA.with_columns(
        pl.when(pl.int_range(pl.len()) < 12).then(pl.int_range(pl.len())).otherwise("worker").alias("worker")
    )
    repeated = data[np.repeat(np.arange(len(data)), data["count"])]
    found, expected = lm("y ~ x | worker + year", data, frequency="count"), lm("y ~ x | worker + year", repeated)
    assert found.nobs == expected.nobs < len(repeated)
    assert_allclose(np.asarray(found.glance()), np.asarray(expected.glance()), rtol=1e-10)


def test_update_keeps_adds_and_drops_effects():
    model = lm("y ~ x + z | worker", DATA)
    assert model.update(". ~ . - z").formula == "y ~ x | worker"
    assert model.update(". ~ . | . + firm^year").formula == "y ~ x + z | worker + firm^year"
    assert model.update(". ~ . | . - worker + year").formula == "y ~ x + z | year"
    assert model.update(". ~ . | 0").formula == "y ~ x + z"
    assert list(lm("y ~ . | worker", DATA.select("y", "x", "worker")).coef()) == ["x"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + (1 | firm)", "random effects"),
        ("y ~ (x | firm)", "random effects"),
        ("y ~ x | worker + (1 | firm)", "random effects"),
        ("y ~ 1 | firm | x ~ z", "instrumental variables, which linmod does not fit"),
        ("y ~ 1 | x ~ z", "instrumental variables, which linmod does not fit"),
        ("y ~ x | z", "does not fit instrumental variables"),
        ("y ~ x + school | count + school", "does not fit instrumental variables"),
        ("y ~ x | firm | year", "at most one"),
        ("y ~ x | firm * year", "cross them with"),
        ("y ~ x | 1", "names no column"),
        ("y ~ x | poly(z, 2)", "several columns"),
        ("y ~ x | frim", "firm"),
    ],
)
def test_faulty_formulas(formula, message):
    with pytest.raises(FormulaError, match=message):
        lm(formula, DATA)


def test_faulty_data():
    with pytest.raises(DataError, match="Every row is alone"):
        lm("y ~ x | factor(z)", DATA)
    with pytest.raises(DataError, match="over 15 digits"):
        lm("y ~ x | id", pl.DataFrame({"y": [1, 2, 4], "x": [1, 3, 2], "id": [2**60, 2**60 + 1, None]}))
    with pytest.raises(DataError, match="No rows"):
        lm("y ~ x | worker + firm", DATA, subset="z > 5")


def test_a_factor_too_large_for_columns_is_told_the_formula_that_works():
    codes = np.arange(24_000) // 2
    data = {
        "y": np.sin(np.arange(24_000)),
        "x": np.cos(np.arange(24_000) ** 2),
        "id": codes,
        "a": codes % 120,
        "b": codes // 120,
    }
    for terms in ("factor(id)", "factor(a) * factor(b)"):
        with pytest.raises(DataError, match=r"y ~ x.* \| factor") as error:
            lm(f"y ~ x + {terms}", data)
        assert lm(re.search("y ~ .*", str(error.value))[0], data).df_residual == 11_999


def test_what_has_no_meaning_is_refused(monkeypatch):
    model = lm("y ~ x + kind | worker + firm", DATA)
    for call in (lambda: model.predict(DATA, interval="confidence"), lambda: model.emmeans("kind"), model.cv):
        with pytest.raises(LinmodError, match=r"absorbed effects \(worker, firm\)"):
            call()
    monkeypatch.setattr(system, "MOST_DENSE", 3)
    large = lm(model.formula, DATA)
    with pytest.raises(LinmodError, match="leverage"):
        large.hatvalues()
    assert large.augment().columns[-2:] == ["fitted", "resid"]
    assert_allclose(large.augment()["resid"], model.residuals(), atol=1e-10)


def test_a_saved_model_tells_of_no_level_unless_asked(tmp_path):
    model, path = lm("y ~ x * kind + school | worker + firm^year", DATA, cluster="worker"), tmp_path / "model.json"
    model.save(path)
    assert "firm 1" not in path.read_text()
    assert not any(str(worker) in re.findall(r"[\d.]+", path.read_text()) for worker in set(DATA["worker"]))
    loaded = linmod.load(path)
    assert str(loaded.summary()) == str(model.summary())
    for call in (loaded.fixed_effects, lambda: loaded.predict(DATA), lambda: loaded.evaluate(DATA)):
        with pytest.raises(LinmodError, match="fixed_effects=True"):
            call()

    model.save(path, fixed_effects=True)
    loaded = linmod.load(path)
    new = DATA.with_columns(pl.col("x", "firm").reverse(), school=pl.col("school") + (pl.col("z") > 2.8))
    with pytest.warns(match="cannot predict"):
        assert_allclose(loaded.predict(new), model.predict(new), atol=1e-10)
    assert loaded.fixed_effects()["level"].tolist() == model.fixed_effects()["level"].tolist()
    assert_allclose(loaded.fixed_effects()["estimate"], model.fixed_effects()["estimate"], atol=1e-10)

    document = json.loads(path.read_text())
    document["absorbed"]["effects"]["worker"]["estimates"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(LinmodError, match=r"damaged: absorbed\.effects\.worker"):
        linmod.load(path)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_streams_groups_and_responses(tmp_path, monkeypatch, suffix):
    data, formula, path = panel(1, workers=200), "y ~ x + z | worker + firm^year", tmp_path / f"panel.{suffix}"
    getattr(data, f"write_{suffix}")(path)
    whole = lm(formula, data, cluster="firm").tidy()
    groups = {kind: lm(formula, data.filter(kind=kind)).tidy() for kind in "abc"}
    other = lm(formula.replace("y ~", "w ~"), data).tidy()
    monkeypatch.setattr(memory, "BATCH_ROWS", 100)
    monkeypatch.setattr(memory, "HELD_CELLS", 10)
    monkeypatch.setattr("linmod.groups.sharing._MOST_ROWS_IN_SHIFT", 700)
    query = getattr(pl, f"scan_{suffix}")(path)
    for source in (data, path, query):
        assert_same_rows(lm(formula, source, cluster="firm").tidy(), whole)
        for kind, model in lm_by(formula, source, by="kind").items():
            assert_same_rows(model.tidy(), groups[kind])
        assert_same_rows(lm_many(formula, source, responses=["y", "w"])["w"].tidy(), other)
