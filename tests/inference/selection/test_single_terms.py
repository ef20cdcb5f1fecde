import numpy as np
import pytest
from support.comparing_cases import assert_case, assert_sum_of_squares, each_case, exact_rss, fit, reloaded, timestamps

from linmod import LinmodError, LinmodWarning, lm


@each_case("drop1")
def test_drop1_matches_r(case):
    assert_case(fit(case["formula"], **case["options"]).drop1(case.get("scope"), case.get("criterion", "AIC")), case)


@each_case("add1")
def test_add1_matches_r(case):
    assert_case(fit(case["formula"], **case["options"]).add1(case["scope"]), case)


@pytest.mark.parametrize(("unexplained", "copies"), [(1, 1), (1, 200), (1e-3, 200)])
@pytest.mark.parametrize("scope", ["s + z + t:g + I(t^2) + h", "I(t^2) + I(t^3) + z", "poly(s, 3, raw = TRUE) + h"])
def test_additions_are_exact_far_from_zero(scope, unexplained, copies):
    data = timestamps(60, unexplained)
    model = lm("y ~ t + g", {name: np.tile(values, copies) for name, values in data.items()}, weights="w")
    before = exact_rss(data, ["t", "g"])
    for row in model.add1(scope).rows()[1:]:
        after = exact_rss(data, ["t", "g", row["term"]])
        assert_sum_of_squares(row["sumsq"], copies * (before - after), model)
        assert row["rss"] == pytest.approx(float(copies * after), rel=1e-9)


def test_a_nearly_perfect_addition_keeps_its_residual_sum():
    data = timestamps(60, 1e-3)
    model = lm("y ~ t * g + h", {name: np.tile(values, 200) for name, values in data.items()}, weights="w")
    expected = 200 * exact_rss(data, ["t", "g", "h", "t:g", "I(t^2)"])
    assert model.add1("I(t^2) + I(2 * t) + z")["rss"][1] == pytest.approx(float(expected), 1e-9)


@pytest.mark.parametrize(
    ("formula", "scope"),
    [("y ~ 0 + x", "a + b"), ("y ~ x:b", "x + c"), ("y ~ c + z:x", "x + u"), ("y ~ u", "x:z + x:a"), ("y ~ a:b", "a")],
)
def test_each_addition_is_the_model_that_update_gives(formula, scope):
    # R codes all the candidates in one matrix, so in these cases its rows are not those of the refitted models.
    model = fit(formula)
    table = model.add1(scope)
    refits = [model, *(model.update(f". ~ . + {term}") for term in table["term"][1:])]
    np.testing.assert_allclose(table["rss"], [refit.glance()["deviance"][0] for refit in refits])
    assert table["df"][1:].tolist() == [model.df_residual - refit.df_residual for refit in refits[1:]]
    np.testing.assert_allclose(table["sumsq"][1:], table["rss"][0] - table["rss"][1:], atol=1e-10)


def test_additions_with_missing_values_share_their_rows():
    with pytest.warns(LinmodWarning, match="60 of the model's 64 rows"):
        table = fit("y ~ x").add1("~ . + gappy + a")
    expected = fit("y ~ x", subset="!is.na(gappy)").add1("~ . + gappy + a")
    np.testing.assert_allclose(np.asarray(table), np.asarray(expected))
    assert "60 of the model's 64 rows" in str(table)


def test_a_subtracted_variable_still_keeps_its_rows_out():
    model = fit("y ~ x + gappy - gappy")
    assert model.add1("a")["rss"][0] == pytest.approx(model.glance()["deviance"][0])


def test_a_weight_of_zero_is_as_good_as_no_row():
    zeros, absent = fit("y ~ x + a", weights="w0"), fit("y ~ x + a", weights="w", subset="w0 > 0")
    np.testing.assert_allclose(np.asarray(zeros.drop1(criterion="BIC")), np.asarray(absent.drop1(criterion="BIC")))
    np.testing.assert_allclose(np.asarray(zeros.add1("z + b")), np.asarray(absent.add1("z + b")))


def test_a_saved_model_can_drop_but_not_add(tmp_path):
    model = fit("y ~ x * a + z", cluster="site")
    loaded = reloaded(model, tmp_path)
    assert str(loaded.drop1()) == str(model.drop1())
    assert "Wald" in str(loaded.drop1())
    with pytest.raises(LinmodError, match="needs the rows"):
        loaded.add1("~ . + b")


def test_nothing_to_drop():
    assert list(fit("y ~ 1").drop1()["term"]) == ["<none>"]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("drop1", ["~ z"], "terms that the model lacks: z"),
        ("drop1", [None, "Cp"], "'AIC' or 'BIC'"),
        ("drop1", [["x"]], "formula as text"),
        ("add1", ["~ ."], "no term that the model lacks"),
        ("add1", ["~ z"], "lacks terms of the model"),
        ("add1", ["u ~ . + z"], "has the response u"),
        ("add1", ["~ . + nowhere"], "no column 'nowhere'"),
    ],
)
def test_bad_arguments_are_refused(method, arguments, message):
    with pytest.raises(LinmodError, match=message):
        getattr(fit("y ~ x + a"), method)(*arguments)
