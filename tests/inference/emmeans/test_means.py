import datetime as dt
import itertools

import numpy as np
import pytest
from support.means_cases import DATA, RECORDED, assert_table, describe

from linmod import LinmodError, lm


@pytest.mark.parametrize("case", RECORDED["cases"], ids=describe)
def test_agrees_with_emmeans(case):
    table = getattr(lm(case["formula"], DATA, **case["options"]), case["method"])(**case["arguments"])
    assert sorted(table.columns) == sorted(case["table"])
    # emtrends takes a forward difference, which has about six digits.
    tolerance = 1e-5 if case["method"] == "slopes" else 1e-8
    assert_table(table, case["table"], tolerance=tolerance, tukey=case["method"] == "pairs")


def test_small_batches_give_the_same_means(monkeypatch):
    whole = lm("y ~ a + plot + z * gappy", DATA).emmeans("a")
    monkeypatch.setattr("linmod.data.memory.BATCH_ROWS", 7)
    np.testing.assert_allclose(np.asarray(lm("y ~ a + plot + z * gappy", DATA).emmeans("a")), np.asarray(whole), 1e-11)


@pytest.mark.parametrize("formula", ["y ~ a * t + u", "y ~ 0 + a + a:t", "y ~ a * (t + I(t^2))", "y ~ a * poly(t, 2)"])
def test_moving_a_predictor_far_from_zero_changes_nothing(formula):
    times = np.round(np.array(DATA["x"]) * 64) / 64
    near, far = (lm(formula, DATA | {"t": times + origin}) for origin in (0, 1.7e9))
    for method, arguments in (("emmeans", ("a",)), ("pairs", ("a",)), ("slopes", ("t", "a"))):
        expected = getattr(near, method)(*arguments, at={"t": 3})
        np.testing.assert_allclose(getattr(far, method)(*arguments, at={"t": 1.7e9 + 3}), expected, 1e-9)


def test_differences_survive_a_response_far_from_zero():
    y = np.round(np.array(DATA["y"]) * 64) / 64
    near, far = (lm("y ~ a * b + x", DATA | {"y": y + origin}).pairs("a") for origin in (0, 1.7e9))
    np.testing.assert_allclose(np.asarray(far), np.asarray(near), 1e-10)


@pytest.mark.parametrize(
    ("term", "rate"), [("x", 1), ("I(x / 10 - 3)", 0.1), ("scale(x)", 1 / np.std(DATA["x"], ddof=1))]
)
def test_the_slope_of_a_line_is_exact(term, rate):
    model = lm(f"y ~ b/{term}", DATA)
    np.testing.assert_allclose(model.slopes("x", by="b")["estimate"], rate * model.tidy()["estimate"][2:], 1e-14)


@pytest.mark.parametrize(
    ("term", "x", "rate"),
    [
        ("log(x)", 0.001, 1000),
        ("sqrt(x)", 4, 0.25),
        ("exp(x)", 2, np.exp(2)),
        ("sin(x * 2 * pi)", 3, 2 * np.pi),
        ("pmax(x, 5)", 5.01, 1),
        ("ifelse(abs(x - 5) < 0.3, x, 0)", 5, 1),
    ],
)
def test_the_slope_of_a_curve_is_its_derivative(term, x, rate):
    model = lm(f"y ~ {term}", DATA)
    assert model.slopes("x", at={"x": x})["estimate"][0] == pytest.approx(rate * model.tidy()["estimate"][1], rel=1e-7)


def test_a_slope_that_an_aliased_column_shares_is_unknown_in_any_units():
    for unit in (1e-9, 1, 1e9):
        x = np.array(DATA["x"]) * unit
        model = lm("y ~ x + twice + u", DATA | {"x": x, "twice": 2 * x})
        assert np.isnan(model.slopes("x")["estimate"][0])
        assert model.slopes("u")["estimate"][0] == pytest.approx(model.coef()["u"])


def test_forty_factors_need_no_grid_of_all_their_combinations():
    random = np.random.default_rng(1)
    data = {f"g{i}": random.choice(list("abc"), 400) for i in range(40)} | {"y": random.normal(size=400)}
    model = lm("y ~ .", data, contrasts={f"g{i}": "sum" for i in range(40)})
    intercept, first, second = model.tidy()["estimate"][:3]
    np.testing.assert_allclose(model.emmeans("g0")["estimate"], intercept + np.array([first, second, -first - second]))


def test_every_pair_of_two_hundred_levels():
    random = np.random.default_rng(2)
    y, levels = random.normal(size=(3, 200)), [f"g{i:03}" for i in range(200)]
    model = lm("y ~ g", {"y": y.ravel(), "g": levels * 3})
    table = model.pairs("g")
    np.testing.assert_allclose(
        table["estimate"], [a - b for a, b in itertools.combinations(y.mean(axis=0), 2)], atol=1e-12
    )
    np.testing.assert_allclose(table["std_error"], model.summary().sigma * np.sqrt(2 / 3), 1e-11)


def test_by_takes_values_and_dates():
    model = lm("y ~ x * day + a", DATA)
    days = [dt.date(2024, 2, 1), dt.date(2024, 12, 1)]
    table = model.slopes("x", by={"day": ["2024-02-01", "2024-12-01"]})
    assert table["day"].tolist() == days
    rises = np.diff([model.predict({"x": [x, x], "day": days, "a": ["A", "A"]}) for x in (3, 4)], axis=0)
    np.testing.assert_allclose(table["estimate"], rises[0])


def test_intervals_of_a_number_count_as_levels():
    model = lm("y ~ cut(x, c(0, 3, 6, 9)) + b", DATA)
    cells = np.array([model.predict({"x": [2, 5, 8], "b": [b] * 3}) for b in "uv"])
    assert model.emmeans("x")["x"].tolist() == ["(0,3]", "(3,6]", "(6,9]"]
    np.testing.assert_allclose(model.emmeans("cut(x, c(0, 3, 6, 9))")["estimate"], cells.mean(axis=0))
    np.testing.assert_allclose(model.emmeans("b")["estimate"], cells.mean(axis=1))


def test_a_combination_that_interaction_never_made_is_unknown():
    model = lm("y ~ interaction(a, b)", DATA, subset='!(a == "C" & b == "v")')
    assert np.isnan(model.emmeans("interaction(a, b)")["estimate"]).tolist() == [False] * 5 + [True]
    assert np.isnan(model.pairs("a")["estimate"]).tolist() == [False, True, True]


def test_an_offset_option_is_held_at_its_mean_unless_it_is_set():
    plain = lm("I(y - log(e)) ~ a", DATA).emmeans("a")["estimate"]
    logs = np.log(DATA["e"])
    np.testing.assert_allclose(lm("y ~ a", DATA, offset=logs).emmeans("a")["estimate"], plain + logs.mean())
    np.testing.assert_allclose(lm("y ~ a", DATA, offset="log(e)").emmeans("a", at={"e": 1})["estimate"], plain)


def test_the_printout_says_what_was_held_and_averaged():
    notes = lm("log(y) ~ a * b + x", DATA, se="HC1").pairs("a", at={"x": 2}).notes
    assert notes[:3] == ("Averaged over b, with equal weights.", "At x = 2.", "On the scale of log(y).")
    assert "a interacts with b" in notes[3]
    assert "Tukey" in notes[5]
    assert "HC1" in notes[6]


@pytest.mark.parametrize(
    ("formula", "ask"),
    [
        ("y ~ z * a", lambda m: m.slopes("z")),
        ("y ~ z + a", lambda m: m.slopes("z")),
        ("y ~ z * a", lambda m: m.slopes("z", by="a")),
        ("y ~ log(x) + a", lambda m: m.slopes("x")),
        ("y ~ z * a", lambda m: m.pairs("z", control=0)),
        ("y ~ z + a * b", lambda m: m.pairs("z", control=0)),
    ],
)
def test_the_printout_points_to_average_effects_where_they_differ(formula, ask):
    model = lm(formula, DATA)
    table = ask(model)
    if "x" in formula:
        changes = model.coef()["log(x)"] / np.array(DATA["x"])
    else:
        changes = np.subtract(*(model.predict(DATA | {"z": [z] * len(DATA["z"])}) for z in (1, 0)))
    groups = [changes[np.array(DATA["a"]) == a] for a in "ABC"] if "a" in table else [changes]
    differ = not np.allclose(table["estimate"], [np.mean(group) for group in groups])
    assert ("average_effects" in str(table)) == differ


def test_a_factor_may_share_a_name_with_a_result():
    table = lm("y ~ df", DATA | {"df": DATA["b"]}).emmeans("df")
    assert (table["df.1"].tolist(), table["df"].tolist()) == (["u", "v"], [118, 118])


def test_a_saturated_model_has_means_without_errors():
    model = lm("y ~ g", {"y": [1.0, 2, 4], "g": list("abc")})
    np.testing.assert_allclose(model.pairs("g")["estimate"], [-1, -3, -2])
    assert np.isnan(model.pairs("g")["p_value"]).all()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.emmeans("plott"), "Did you mean plot"),
        (lambda m: m.emmeans(3), "as text"),
        (lambda m: m.emmeans("x"), "x is numeric"),
        (lambda m: m.emmeans("a", by="a"), "both the factor and in by"),
        (lambda m: m.emmeans("a", at=[1]), "at takes a dict"),
        (lambda m: m.emmeans("a", at={"a": "Z"}), "'Z' is not a level of a"),
        (lambda m: m.emmeans("a", at={"x": []}), "one value, or a list"),
        (lambda m: m.emmeans("a", at={"x": "high"}), "needs a number"),
        (lambda m: m.emmeans("a", at={"x": None, "u": 1}), "not one of the model's predictors"),
        (lambda m: m.emmeans("a", at={"x": np.nan}), "missing or infinite"),
        (lambda m: m.emmeans("a", at={"x": -1}), r"log\(x\) is undefined"),
        (lambda m: m.emmeans("a", at={"log(x)": 1}), "Name the column itself: x"),
        (lambda m: m.emmeans("a", at={"a": "A", "plot": "Bu"}), "never occur together"),
        (lambda m: m.emmeans("a", level=95), "level must be between"),
        (lambda m: m.pairs("a", at={"a": "A"}), "nothing to compare"),
        (lambda m: m.slopes("a"), "has no slope"),
        (lambda m: m.slopes("e"), "only in the offset"),
    ],
)
def test_a_bad_request_is_refused_with_the_reason(ask, message):
    with pytest.raises(LinmodError, match=message):
        ask(lm("y ~ a + plot + log(x) + offset(e)", DATA))
