import numpy as np
import pytest
from support import effects_cases
from support.comparing_cases import DATA, assert_table, each_case, fit, reloaded, timestamps

from linmod import LinmodError, LinmodWarning, anova, lm
from linmod.data.memory import MemorySource


def assert_same_fit(found, expected):
    assert list(found.coef()) == list(expected.coef())
    np.testing.assert_allclose(np.asarray(found.tidy()), np.asarray(expected.tidy()), rtol=1e-8)
    np.testing.assert_allclose(np.asarray(found.glance()), np.asarray(expected.glance()), rtol=1e-9)


@each_case("step")
def test_matches_r(case, capsys):
    chosen = fit(case["formula"], **case["options"]).step(**case["arguments"] or {}, trace=True)
    assert_table(chosen.tidy(), case["table"])
    if case["trace"]:
        assert capsys.readouterr().out == case["trace"] + "\n"


@each_case("step")
def test_the_result_is_an_ordinary_fit_of_its_formula(case, capsys):
    chosen = fit(case["formula"], **case["options"]).step(**case["arguments"] or {})
    expected = fit(chosen.formula, **case["options"])
    assert not capsys.readouterr().out
    assert_same_fit(chosen, expected)
    assert str(chosen.summary()) == str(expected.summary())
    np.testing.assert_allclose(chosen.hatvalues(), expected.hatvalues())


@pytest.mark.parametrize("gappy", ["gappy", "poly(gappy, 2)", "scale(gappy)", "I(gappy > 9):v", "cut(gappy, 2)"])
@pytest.mark.parametrize("subset", [None, "u > 2 | z > 0", np.arange(64) != 8], ids=["all", "text", "array"])
def test_the_rows_stay_when_a_variable_with_gaps_goes(gappy, subset, tmp_path):
    model = fit(f"y ~ x + u + v + {gappy}", subset=subset)
    chosen = model.step(criterion="BIC")
    assert chosen.formula == "y ~ x + u"
    used = ~np.isnan(model.residuals())
    assert_same_fit(chosen, fit("y ~ x + u", subset=used))
    assert_same_fit(chosen, chosen.update())
    assert_same_fit(chosen, reloaded(chosen, tmp_path))
    np.testing.assert_array_equal(np.isnan(chosen.residuals()), ~used)
    assert "is.na(v)" not in repr(chosen)
    assert np.isfinite(chosen.predict({"x": 1, "u": 2})).all()
    assert anova(chosen, model)["p_value"][1] > 0.05


def test_a_scope_with_gaps_narrows_the_rows_once():
    with pytest.warns(LinmodWarning, match="60 of the model's 64 rows"):
        chosen = fit("y ~ 1").step(scope="~ x + gappy + u", criterion="BIC")
    assert_same_fit(chosen, fit(chosen.formula, subset="!is.na(gappy)"))


@pytest.mark.parametrize("options", [{"se": "HC3"}, {"cluster": "site"}, {"weights": np.array(DATA["w"])}])
def test_the_options_carry_over(options):
    options = options | {"baseline": {"b": "lo"}, "contrasts": {"c": "sum"}, "ordered": {"a": ["r", "p", "q"]}}
    chosen = fit("y ~ x + v + z * a + b + c + u", **options).step(criterion="BIC")
    assert "v" not in chosen.coef()
    assert_same_fit(chosen, fit(chosen.formula, **options))
    assert_same_fit(chosen, chosen.update())


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize(
    "formula", ["(t + g + h + s)^2 + I(t^2)", "t + I(t^2) + I(t^3) + g:t + z", "0 + h + g + t * z"]
)
def test_far_from_zero(formula, copies, tmp_path):
    data = {name: np.tile(values, copies) for name, values in timestamps().items()}
    data["z"], data["s"] = np.random.default_rng(0).normal([0, 1.6e9], size=(len(data["z"]), 2)).T
    model = lm(f"y ~ {formula}", data)
    chosen = model.step(criterion="BIC")
    assert len(chosen.coef()) < len(model.coef())
    assert_same_fit(chosen, lm(chosen.formula, data))
    assert_same_fit(reloaded(model, tmp_path).step(criterion="BIC"), chosen)


def test_a_power_is_not_left_without_the_terms_that_keep_it_estimable():
    data = timestamps()
    data["y"] = data["t"] - 1.7e9 + data["z"]
    for formula in ("y ~ t + I(t^2) + h", "y ~ t + I(t^2) + I(t^3)"):
        assert lm(formula, data).step(scope={"lower": "~ I(t^2)"}).glance()["r_squared"][0] > 0.8


def test_a_move_whose_refit_is_worse_is_not_made():
    # Without v:z, a gets a dummy per level in v:a, which brings in a slope of v that the model never had.
    model = fit("y ~ v:z + v:a + x")
    assert model.drop1()["aic"].min() < model.drop1()["aic"][0]
    assert model.update(". ~ . - v:z").glance()["aic"][0] > model.glance()["aic"][0]
    assert model.step().formula == model.formula


def test_a_search_reads_only_its_largest_model(monkeypatch):
    rng = np.random.default_rng(1)
    data = dict(zip("abcdef", rng.normal(size=(6, 20_000)), strict=True))
    data["y"] = data["a"] + data["b"] + rng.normal(size=20_000)
    full, null, passes, original = lm("y ~ .", data), lm("y ~ 1", data), [], MemorySource.reduce
    monkeypatch.setattr(MemorySource, "reduce", lambda *arguments: passes.append(1) or original(*arguments))
    assert full.step(criterion="BIC").formula == "y ~ a + b"
    assert not passes
    assert set(null.step(scope="~ a + b + c + d + e + f", criterion="BIC").coef()) == {"(Intercept)", "a", "b"}
    assert len(passes) == 1


def test_forward_among_more_columns_than_rows():
    rng = np.random.default_rng(2)
    data = {f"x{i}": rng.normal(size=8) for i in range(10)}
    scope = " + ".join(data)
    data["y"] = 5 * data["x7"] + rng.normal(size=8)
    chosen = lm("y ~ 1", data).step("forward", scope)
    assert chosen.formula.startswith("y ~ x7")
    assert chosen.df_residual > 0
    assert_same_fit(chosen, lm(chosen.formula, data))


@pytest.mark.parametrize("formula", ["y ~ (x + z + a + b)^2 + poly(u, 2)", "y ~ x + v + gappy", "y ~ u + I(u^2) + x"])
def test_a_saved_model_needs_no_rows(formula, tmp_path):
    model = fit(formula, weights="w")
    chosen, expected = reloaded(model, tmp_path).step(criterion="BIC"), model.step(criterion="BIC")
    assert_same_fit(chosen, expected)
    np.testing.assert_allclose(chosen.predict(DATA), expected.predict(DATA))


@pytest.mark.parametrize(("options", "scope"), [({"se": "HC1"}, None), ({}, "~ . + z")])
def test_a_saved_model_says_when_it_needs_rows(options, scope, tmp_path):
    with pytest.raises(LinmodError, match="needs the rows"):
        reloaded(fit("y ~ x + v", **options), tmp_path).step(scope=scope, criterion="BIC")


def test_forward_without_a_scope_warns():
    with pytest.warns(LinmodWarning, match="no term to add"):
        assert fit("y ~ x + v").step("forward").formula == "y ~ x + v"


def test_an_exact_fit_is_refused():
    with pytest.raises(LinmodError, match="minus infinity"):
        lm("y ~ x", {"y": [1, 5], "x": [1, 2]}).step()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"direction": "up"}, "direction must be"),
        ({"criterion": 2}, "'AIC' or 'BIC'"),
        ({"scope": {"least": "~ x"}}, "'lower' and 'upper'"),
        ({"scope": {"lower": "~ z"}}, "lower scope has terms that the model lacks: z"),
        ({"scope": "~ z"}, "lacks terms of the model"),
        ({"scope": 3}, "formula as text"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(LinmodError, match=message):
        fit("y ~ x + a").step(**arguments)


def test_the_path_is_that_of_r():
    start, expected = lm("y ~ x + z + w + side + g", effects_cases.DATA), effects_cases.R["path"]
    path = start.step(scope="~ x * z + w + side + treat * g").step_path()
    assert path["step"].tolist() == ["<start>", *expected["step"][1:]]
    for name in path.value_columns:
        np.testing.assert_allclose(path[name], np.abs(np.array(expected[name], float)), 1e-9)


def test_a_search_that_stays_put_gives_the_starting_model_no_path():
    start = lm("y ~ x", effects_cases.DATA)
    assert len(start.step().step_path()) == 1
    with pytest.raises(LinmodError, match="step"):
        start.step_path()
