"""What an explanation finds, in data whose truth is known."""

import itertools
import json
import re

import numpy as np
import pytest
from support.explained import assert_rounds_to, bullets

from linmod import lm, load


def lead(text):
    return text.blocks[0].text


def noise(size, sd=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sd, size)


def factorial(interaction):
    block, variety, dose = np.array(list(itertools.product(range(6), range(3), range(4)))).T
    y = 50 + 3 * block + 10 * dose + interaction * (variety == 2) * dose + noise(72)
    return {
        "y": y,
        "block": [f"b{i}" for i in block],
        "variety": np.array([*"PQR"])[variety],
        "dose": np.array([*"abcd"])[dose],
    }


def test_a_factorial_without_interaction_leads_with_its_main_effect():
    data = factorial(0)
    text = lm("y ~ block + variety * dose", data).explain()
    low, high = re.search(
        r"differs with dose \(p < 0.0001\): it ranges from (\S+) \(dose = a\) to (\S+) \(dose = d\)", lead(text)
    ).groups()
    assert_rounds_to(low, data["y"][data["dose"] == "a"].mean())
    assert_rounds_to(high, data["y"][data["dose"] == "d"].mean())
    assert "no clear evidence of an association with variety, nor of the interaction variety:dose" in lead(text)
    assert len(re.findall(r"\.(?: |$)", lead(text))) <= 3
    assert "where variety" not in "".join(bullets(text)["dose"].details)


def test_a_factorial_with_interaction_gets_simple_effects():
    data = factorial(-20)
    text = lm("y ~ block + variety * dose", data, ordered={"dose": [*"abcd"]}).explain()
    assert " depends on " in lead(text)
    for variety, detail in zip("PQR", bullets(text)["dose"].details, strict=True):
        assert detail.startswith(f"where variety is {variety}:")
        for dose, mean in zip("abcd", re.findall(r"(\S+) \(dose = ", detail), strict=True):
            assert_rounds_to(mean, data["y"][(data["dose"] == dose) & (data["variety"] == variety)].mean())


@pytest.mark.parametrize(("sign", "verb"), [(1, "rises"), (-1, "falls")])
def test_an_ordered_factor_has_a_direction(sign, verb):
    data = factorial(0)
    text = lm("y ~ dose + block", data | {"y": sign * data["y"]}, ordered={"dose": [*"abcd"]}).explain()
    assert re.search(rf"it {verb} from \S+ \(dose = a\) to \S+ \(dose = d\)", lead(text))


def test_main_effects_of_unbalanced_data_are_those_without_the_interaction():
    random = np.random.default_rng(3)
    g = random.random(90) < 0.25
    data = {"g": g, "x": (x := random.normal(size=90) * (1 + 2 * g) + g), "y": 2 * x - 3 * g + noise(90, 4)}
    model, additive = lm("y ~ g * x", data), lm("y ~ g + x", data)
    assert model.anova(type=2)["p_value"][2] > 0.05
    rescale = model.glance()["sigma"][0] / additive.glance()["sigma"][0]
    for row, name in enumerate("gx", 1):
        found = re.search(r"(\S+) (higher|lower) \(95% CI (\S+) to", bullets(model.explain())[name].text)
        estimate, error = additive.tidy()["estimate"][row], additive.tidy()["std_error"][row] * rescale
        assert_rounds_to(found[1], estimate if found[2] == "higher" else -estimate)
        assert_rounds_to(found[3], estimate - 1.987934 * error)  # t on 86 DF


@pytest.mark.parametrize("contrast", ["sum", "helmert", "poly", [-3, 1]])
def test_two_levels_are_one_difference_under_any_coding(contrast):
    data = {"g": ["0", "1"] * 20, "y": np.tile([5.0, 1.0], 20) + noise(40, 0.01)}
    text = lm("y ~ factor(g)", data, contrasts={"factor(g)": contrast}).explain()
    size = re.search(r"The mean y is (\S+) lower .* where g is 1 rather than 0\.", lead(text))[1]
    assert float(size) == pytest.approx(4, abs=0.02)


def test_a_logarithm_to_base_two_is_read_per_doubling():
    x = np.geomspace(1, 64, 40)
    text = lm("y ~ log2(x)", {"x": x, "y": 3 * np.log2(x) + noise(40, 0.01)}).explain()
    assert float(re.search(r"is (\S+) higher .* for each doubling of x", lead(text))[1]) == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("curve", ["poly(x, 3)", "x + I(x^2) + I(x^3)", "bs(x, df = 6)"])
@pytest.mark.parametrize("origin", [0, 2000])
def test_a_curve_is_read_by_its_turning_points(curve, origin):
    t = np.linspace(0, 10, 200)
    y = t**3 / 3 - 5 * t**2 + 21 * t + noise(200, 0.01)  # its slope is (t - 3)(t - 7)
    text = lead(lm(f"y ~ {curve}", {"x": t + origin, "y": y}).explain())
    turns = re.search(r"rises until x is about (\S+), then falls until about (\S+), then rises", text).groups()
    assert np.array(turns, float) - origin == pytest.approx([3, 7], abs=0.02)


def test_a_turn_beyond_the_data_is_not_told():
    x = np.linspace(0, 4, 50)
    text = lead(lm("y ~ poly(x, 2)", {"x": x, "y": -((x - 6) ** 2) + noise(50, 0.1)}).explain())
    assert "rises as x goes from 0 to 4, though not at a steady rate" in text


def test_the_wiggles_of_a_flexible_curve_are_seldom_told_as_turns():
    x = np.linspace(0, 10, 100)
    leads = [lead(lm("y ~ ns(x, 8)", {"x": x, "y": 0.4 * x + noise(100, seed=seed)}).explain()) for seed in range(30)]
    assert all("rises" in each for each in leads)
    assert sum("falls" in each for each in leads) <= 4


def test_groups_are_compared_only_where_both_have_rows():
    x, g = np.r_[np.linspace(0, 6, 30), np.linspace(5, 20, 30)], np.repeat(["p", "q"], 30)
    y = np.where(g == "p", x, -2 * x) + noise(60)
    details = bullets(lm("y ~ x * g", {"x": x, "g": g, "y": y}).explain())["g"].details
    places = [float(each) for each in re.findall(r"where x is ([\d.]+)", "".join(details))]
    assert places
    assert all(5 <= each <= 6 for each in places)
    apart = bullets(lm("y ~ x * g", {"x": x + 10 * (g == "q"), "g": g, "y": y}).explain())
    assert "CI" not in apart["g"].text + "".join(apart["g"].details)
    assert len(apart["x"].details) == 3


def test_each_group_has_its_own_curve_within_its_own_rows():
    x, g = np.r_[np.linspace(0, 6, 40), np.linspace(5, 20, 40)], np.repeat(["p", "q"], 40)
    y = np.where(g == "p", -((x - 2) ** 2), (x - 12) ** 2) + noise(80, 0.01)
    details = bullets(lm("y ~ poly(x, 2) * g", {"x": x, "g": g, "y": y}).explain())["poly(x, 2)"].details
    assert [each.partition(":")[0].replace(", as x goes from", "") for each in details] == [
        "where g is p 0 to 2 (a peak)",
        "where g is p 2 to 6",
        "where g is q 5 to 12 (a trough)",
        "where g is q 12 to 20",
    ]


def test_predictors_that_matter_only_together_are_not_called_unrelated():
    x = noise(40, seed=1)
    text = lead(lm("y ~ x + z", {"x": x, "z": x + noise(40, 0.01, 2), "y": 3 * x + noise(40)}).explain())
    assert text.startswith("Together the predictors are clearly associated with y")


def test_noise_is_no_finding_and_no_proof():
    text = lead(lm("y ~ x", {"x": noise(40, seed=1), "y": noise(40)}).explain())
    assert text.startswith("There is no clear evidence")
    assert "does not show that there is no association" in text


def test_an_intercept_outside_the_data_has_no_interval_or_test():
    text = bullets(lm("y ~ x", {"x": 100 + noise(40, seed=1), "y": 50 + noise(40)}).explain())["Intercept"].text
    assert not re.search("CI|evidence", text)


def test_frequencies_are_read_as_repeated_rows():
    data, counts = factorial(-3) | {"x": noise(72, seed=5)}, np.arange(72) % 3
    repeated = {name: np.repeat(values, counts) for name, values in data.items()}
    counted = lm("y ~ variety * dose + poly(x, 2)", data | {"n": counts}, frequency="n").explain()
    expected = lm("y ~ variety * dose + poly(x, 2)", repeated).explain()
    assert (lead(counted), bullets(counted)) == (lead(expected), bullets(expected))
    assert "48 rows. By their frequencies those stand for 72 observations." in counted


@pytest.mark.parametrize("terms", ["variety * dose + x", "poly(x, 2) + dose", "x * variety"])
def test_absorbed_effects_give_the_changes_that_dummies_do(terms):
    data = factorial(-3) | {"x": (x := noise(72, seed=5))}
    data["y"] += 20 * x**2 + 30 * x * (data["variety"] == "Q")
    absorbed, dummies = lm(f"y ~ {terms} | block", data), lm(f"y ~ {terms} + block", data)
    text, expected = absorbed.explain(), dummies.explain()
    changes = re.findall(r"\S+ (?:higher|lower) \(95% CI [^)]*\)|F = .*? DF", text.partition("How well")[0])
    assert len(changes) > 2
    assert all(each in expected for each in changes)
    assert "block held fixed" in lead(text)
    assert not re.search("origin|uncentred", text)
    assert "+ (effect of block)" in absorbed.equation()


def test_a_predictor_that_the_absorbed_effects_explain_is_not_read():
    data = factorial(0) | {"x": noise(72, seed=5), "size": np.repeat(noise(6), 12)}
    read = bullets(lm("y ~ x + size | block", data).explain())
    assert "explained by the absorbed effects" in read["size"].text
    assert "CI" in read["x"].text


def test_the_best_of_many_noise_predictors_is_not_passed_off_as_a_finding():
    model = lm("y ~ .", {"y": noise(200), **{f"x{i}": noise(200, seed=i) for i in range(1, 101)}})
    assert model.tidy()["p_value"][1:].min() < 0.05 < model.glance()["p_value"][0]
    assert "this may be chance" in lead(model.explain())


def test_a_polynomial_of_degree_one_is_not_called_curved():
    x = np.linspace(1, 9, 50)
    assert not re.search("steady|curvature", lm("y ~ poly(x, 1)", {"x": x, "y": x + noise(50)}).explain())


def test_a_factor_that_merges_levels_has_a_slope_for_each_of_its_own():
    data = factorial(0) | {"x": (x := noise(72, seed=5))}
    data["y"] = x * np.where(data["variety"] == "Q", -5, 2) + noise(72, 0.001)
    text = lead(lm('y ~ x * I(variety == "Q")', data).explain())
    assert re.search(r"2.00 higher where .* is FALSE and 5.00 lower where .* is TRUE", text)


def test_an_interaction_that_does_not_lead_is_still_named():
    data = {name: noise(200, seed=seed) for seed, name in enumerate("pqrs", 1)}
    data["y"] = 9 * data["p"] + 8 * data["q"] + data["r"] * data["s"] + noise(200)
    assert "and of the interaction r:s" in lead(lm("y ~ p + q + r * s", data).explain())


@pytest.mark.parametrize("has_grid", [True, False])
def test_a_saved_model_gives_slopes_by_level_and_nothing_that_needs_ranges(has_grid, tmp_path):
    data = factorial(0) | {"x": (x := noise(72, seed=5))}
    data["y"] = x * np.where(data["variety"] == "Q", -5, 2) + noise(72)
    # A file leaves the grid out if that would reveal labels that the model does not have.
    model = lm("y ~ x * variety" + ("" if has_grid else ' + I(block == "b1")'), data)
    model.save(path := tmp_path / "model.json")
    assert (json.loads(path.read_text())["predictors"] is not None) == has_grid
    read = bullets(load(path).explain())
    assert read["x"] == bullets(model.explain())["x"]
    assert not read["variety"].details
    assert "never" not in read["Intercept"].text


def test_a_saved_factorial_is_read_as_it_was(tmp_path):
    model = lm("y ~ block + variety * dose", factorial(-20))
    model.save(path := tmp_path / "model.json")
    assert bullets(load(path).explain()) == bullets(model.explain())


@pytest.mark.parametrize(
    ("doses", "read"), [([0.5, 1, 2], [0.5, 1, 2]), ([1, 2, 100], [1, 2, 100]), ([1, 3, 5, 7, 9], [3, 5, 7])]
)
def test_a_number_with_few_values_is_held_at_values_that_occur(doses, read):
    dose, group = np.repeat(doses, 100), np.resize(["a", "b"], 100 * len(doses))
    data = {"dose": dose, "group": group, "y": np.log2(dose) * (group == "b") + noise(len(dose))}
    text = lm("y ~ group * log2(dose)", data).explain()
    assert [float(each) for each in re.findall(r"- where dose is ([\d.]+):", text)] == read
